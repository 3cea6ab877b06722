package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.Idempotent;
import dev.idempotency.web.HandlerBehavior.Receipt;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.http.codec.multipart.FilePart;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableReactiveMethodSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.ReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestPart;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Handlers and configuration that are specific to WebFlux. */
@Configuration(proxyBeanMethods = false)
@EnableReactiveMethodSecurity
class ReactiveApi {

  @Bean
  SecurityWebFilterChain security(ServerHttpSecurity http) {
    return http.csrf(csrf -> csrf.disable())
        .httpBasic(Customizer.withDefaults())
        .anonymous(Customizer.withDefaults())
        .authorizeExchange(requests -> requests.anyExchange().permitAll())
        .build();
  }

  @Bean
  ReactiveUserDetailsService users() {
    return name -> Mono.just(User.withUsername(name).password("{noop}secret").build());
  }

  @Bean
  RouterFunction<ServerResponse> routes() {
    return RouterFunctions.route()
        .POST(
            "/paths/lazy",
            request ->
                ServerResponse.ok()
                    .body(
                        HandlerBehavior.findById(
                                request.headers().firstHeader(HandlerBehavior.HEADER))
                            .executeAsMono()
                            .map(ResponseEntity::getBody),
                        Receipt.class))
        .POST(
            "/paths/routed/{id}",
            request -> {
              HandlerBehavior behavior =
                  HandlerBehavior.findById(request.headers().firstHeader(HandlerBehavior.HEADER));
              return request
                  .bodyToMono(String.class)
                  .doOnNext(body -> behavior.received = request.pathVariable("id") + body)
                  .then(behavior.executeAsMono())
                  .flatMap(response -> ServerResponse.status(201).bodyValue(response.getBody()));
            })
        .build();
  }

  static class NoContentException extends RuntimeException {}

  abstract static class Handlers {

    @ExceptionHandler(NoContentException.class)
    public void respondWithNoContent(ServerHttpResponse response) {
      response.setStatusCode(HttpStatus.NO_CONTENT);
    }

    @PostMapping("/direct")
    public Mono<Void> direct(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, ServerHttpResponse response) {
      return HandlerBehavior.findById(behavior)
          .executeAsMono()
          .flatMap(entity -> {
            response.setStatusCode(HttpStatus.ACCEPTED);
            response.getHeaders().add("Link", "</direct>");
            return response.writeWith(
                Mono.just(response.bufferFactory().wrap(entity.getBody().id().getBytes(UTF_8))));
          });
    }

    @PostMapping("/form")
    public Mono<ResponseEntity<Receipt>> form(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, ServerWebExchange exchange) {
      return exchange
          .getFormData()
          .doOnNext(form ->
              HandlerBehavior.findById(behavior).received = form.getFirst("a") + form.getFirst("b"))
          .then(HandlerBehavior.findById(behavior).executeAsMono());
    }

    @PostMapping("/upload")
    public Mono<ResponseEntity<Receipt>> upload(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, @RequestPart FilePart file) {
      return DataBufferUtils.join(file.content())
          .doOnNext(
              content -> HandlerBehavior.findById(behavior).received = content.toString(UTF_8))
          .then(HandlerBehavior.findById(behavior).executeAsMono());
    }
  }

  @RestController
  @RequestMapping("/paths")
  static class Paths extends Handlers {}

  @RestController
  @RequestMapping("/annotated")
  static class Annotated extends Handlers {

    @Override
    @Idempotent
    public Mono<Void> direct(String behavior, ServerHttpResponse response) {
      return super.direct(behavior, response);
    }

    @Override
    @Idempotent
    public Mono<ResponseEntity<Receipt>> form(String behavior, ServerWebExchange exchange) {
      return super.form(behavior, exchange);
    }

    @Override
    @Idempotent
    public Mono<ResponseEntity<Receipt>> upload(String behavior, FilePart file) {
      return super.upload(behavior, file);
    }
  }
}
