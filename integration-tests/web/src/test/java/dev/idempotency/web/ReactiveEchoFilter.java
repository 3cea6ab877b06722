package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.List;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Decorates an exchange as applications do. The X-Filter header selects the decorator. */
class ReactiveEchoFilter implements WebFilter {

  static final List<String> NAMES =
      List.of("none", "alice", "xss", "cache", "header", "response", "parameter");

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
    String name = exchange.getRequest().getHeaders().getFirst("X-Filter");
    Mono<String> body = Mono.defer(() -> readText(exchange.getRequest().getBody()));
    Mono<ServerWebExchange> decorated =
        switch (name) {
          case "alice", "dave" -> Mono.just(new LoginExchange(exchange, name));
          case "xss" ->
              Mono.just(replaceBody(exchange, body.map(text -> text.replace("<", "&lt;"))));
          case "cache" -> body.map(text -> replaceBody(exchange, Mono.just(text)));
          case "consume" -> body.thenReturn(exchange);
          case "header" ->
              Mono.just(exchange.mutate().request(request -> request.header("X-Id", "1")).build());
          case "rewrite" ->
              Mono.just(
                  new LoginExchange(
                      exchange
                          .mutate()
                          .request(request ->
                              request.path(
                                  exchange
                                      .getRequest()
                                      .getPath()
                                      .value()
                                      .substring("/v1".length())))
                          .build(),
                      "alice"));
          case "response" ->
              Mono.just(
                  exchange
                      .mutate()
                      .response(new ServerHttpResponseDecorator(exchange.getResponse()))
                      .build());
          case "parameter" -> exchange.getFormData().thenReturn(exchange);
          default -> Mono.just(exchange);
        };
    return decorated.flatMap(chain::filter);
  }

  static Mono<String> readText(Flux<DataBuffer> content) {
    return DataBufferUtils.join(content)
        .map(buffer -> {
          String text = buffer.toString(ISO_8859_1);
          DataBufferUtils.release(buffer);
          return text;
        })
        .defaultIfEmpty("");
  }

  private static ServerWebExchange replaceBody(ServerWebExchange exchange, Mono<String> body) {
    return exchange
        .mutate()
        .request(
            new ServerHttpRequestDecorator(exchange.getRequest()) {
              @Override
              public Flux<DataBuffer> getBody() {
                return body.filter(text -> !text.isEmpty())
                    .<DataBuffer>map(text ->
                        DefaultDataBufferFactory.sharedInstance.wrap(text.getBytes(ISO_8859_1)))
                    .flux();
              }
            })
        .build();
  }

  static final class LoginExchange extends ServerWebExchangeDecorator {

    private final String userId;

    LoginExchange(ServerWebExchange exchange, String userId) {
      super(exchange);
      this.userId = userId;
    }

    String getUserId() {
      return userId;
    }

    @Override
    public Mono<MultiValueMap<String, String>> getFormData() {
      return super.getFormData()
          .map(form -> {
            MultiValueMap<String, String> copy = new LinkedMultiValueMap<>(form);
            copy.set("userId", userId);
            return copy;
          });
    }
  }
}
