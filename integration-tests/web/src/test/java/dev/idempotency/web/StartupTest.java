package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentResult;
import dev.idempotency.Mode;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import dev.idempotency.spring.IdempotencyHttpAutoConfiguration;
import java.io.File;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class StartupTest {

  @ImportAutoConfiguration({
    IdempotencyAutoConfiguration.class,
    IdempotencyHttpAutoConfiguration.class
  })
  static class LibraryConfiguration {}

  @RestController
  static class FluxController {
    @Idempotent
    @PostMapping
    public Flux<String> handle() {
      return Flux.empty();
    }
  }

  @RestController
  static class SseController {
    @Idempotent
    @PostMapping
    public ResponseEntity<SseEmitter> handle() {
      return ResponseEntity.ok(new SseEmitter());
    }
  }

  @RestController
  static class ReplayFlagController {
    @Idempotent
    @PostMapping
    public IdempotentResult<String> handle() {
      return IdempotentResult.of("done");
    }
  }

  static class TransactionalMonoService {
    @Idempotent(key = "#key", mode = Mode.TRANSACTIONAL)
    public Mono<String> handle(String key) {
      return Mono.empty();
    }
  }

  @RestController
  static class SynchronousController {
    @Idempotent
    @PostMapping
    public String handle() {
      return "done";
    }
  }

  static Stream<Arguments> listInvalidConfigurations() {
    return Stream.of(
        Arguments.of(FluxController.class, "", "Flux, is not complete"),
        Arguments.of(SseController.class, "", "SseEmitter, is not complete"),
        Arguments.of(ReplayFlagController.class, "", "The handler returns IdempotentResult"),
        Arguments.of(
            TransactionalMonoService.class, "", "TRANSACTIONAL, but its store cannot join"),
        Arguments.of(
            SynchronousController.class,
            "idempotency.http.header=My Key",
            "not a valid header name"),
        Arguments.of(SynchronousController.class, "idempotency.http.max-wait=5", "has no unit"),
        Arguments.of(
            SynchronousController.class,
            "idempotency.http.max-body-size=1GB",
            "between 1B and 128MB"),
        Arguments.of(
            SynchronousController.class, "idempotency.http.stored-statuses=200", "from 400 to 599"),
        Arguments.of(
            SynchronousController.class, "idempotency.http.path=/api/**", "idempotency.http.path"));
  }

  @ParameterizedTest
  @MethodSource("listInvalidConfigurations")
  void invalidConfigurationFailsStartup(Class<?> bean, String property, String message) {
    assertThatThrownBy(() -> start(bean, property)).hasStackTraceContaining(message);
  }

  @Test
  void headerKeyRequiresCallerSourceOrSharing() throws Exception {
    List<URL> classPath = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (!entry.isEmpty() && !entry.contains("security")) {
        classPath.add(Path.of(entry).toUri().toURL());
      }
    }
    ClassLoader previous = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader =
        new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Thread.currentThread().setContextClassLoader(loader);
      Class<?> bean = loader.loadClass(SynchronousController.class.getName());
      Method start =
          loader
              .loadClass(getClass().getName())
              .getDeclaredMethod("start", Class.class, String.class);
      start.setAccessible(true);

      assertThatThrownBy(() -> start.invoke(null, bean, ""))
          .hasStackTraceContaining("the application has no caller source");
      start.invoke(null, bean, "idempotency.http.shared=true");
    } finally {
      Thread.currentThread().setContextClassLoader(previous);
    }
  }

  private static void start(Class<?> bean, String property) {
    new SpringApplicationBuilder(bean, LibraryConfiguration.class)
        .web(WebApplicationType.NONE)
        .registerShutdownHook(false)
        .properties("idempotency.store=memory", "spring.main.banner-mode=off", property)
        .run()
        .close();
  }
}
