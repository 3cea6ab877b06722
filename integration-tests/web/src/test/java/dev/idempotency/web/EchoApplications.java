package dev.idempotency.web;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Applications whose handlers respond with their arguments. Each handler exists three times: under
 * /unguarded, /annotated and /paths.
 */
final class EchoApplications {

  /** The server's limit for a form, a part or a decoded body, in bytes. */
  static final int CONTAINER_LIMIT = 4096;

  static final int PARAMETER_LIMIT = 50;

  private static final Map<WebStack, WebApplication> APPLICATIONS = new EnumMap<>(WebStack.class);

  private EchoApplications() {}

  static synchronized WebApplication getApplication(WebStack stack) {
    return APPLICATIONS.computeIfAbsent(stack, EchoApplications::startApplication);
  }

  private static WebApplication startApplication(WebStack stack) {
    return WebApplication.start(
        stack.type,
        stack == WebStack.TOMCAT
            ? List.of(ServletEchoApi.class, ServletEchoFilter.class, ResourceApi.class)
            : List.of(ReactiveEchoApi.class, ReactiveEchoFilter.class, ResourceApi.class),
        "idempotency.store=memory",
        "idempotency.http.shared=true",
        "idempotency.http.paths=/paths/**",
        "idempotency.http.max-buffered-size=10MB",
        "idempotency.http.methods=POST,PUT,PATCH",
        "logging.level.org.apache=off",
        "logging.level.org.springframework.web=off",
        "logging.level.org.springframework.boot.webflux=off",
        "logging.level.org.springframework.boot.autoconfigure.web=off",
        "server.tomcat.max-parameter-count=" + PARAMETER_LIMIT,
        "server.tomcat.max-http-form-post-size=" + CONTAINER_LIMIT,
        "spring.servlet.multipart.max-file-size=" + CONTAINER_LIMIT,
        "spring.codec.max-in-memory-size=" + CONTAINER_LIMIT,
        "spring.http.codecs.max-in-memory-size=" + CONTAINER_LIMIT);
  }
}
