package dev.idempotency.spring.internal.web.reactive;

import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Mono;

/** A response whose body can be diverted to a buffer without replacing the exchange. */
final class DivertibleResponse extends ServerHttpResponseDecorator {

  private volatile ServerHttpResponse target;

  DivertibleResponse(ServerHttpResponse response) {
    super(response);
    this.target = response;
  }

  void setTarget(ServerHttpResponse target) {
    this.target = target;
  }

  @Override
  public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
    return target.writeWith(body);
  }

  @Override
  public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
    return target.writeAndFlushWith(body);
  }

  @Override
  public Mono<Void> setComplete() {
    return target.setComplete();
  }
}
