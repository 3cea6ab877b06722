package dev.idempotency.web;

import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.web.HandlerBehavior.Receipt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;

/** A service with asynchronous results. */
class AsyncPaymentService {

  static class DeclinedException extends RuntimeException {}

  @Idempotent(key = "#key", maxWait = "30s", replayFor = DeclinedException.class)
  public Mono<Receipt> payAsMono(String key, int amount, @NotHashed Mono<Receipt> behavior) {
    return behavior;
  }

  @Idempotent(key = "#key")
  public Mono<Void> runWithoutResult(String key, @NotHashed Runnable body) {
    body.run();
    return Mono.empty();
  }

  @Idempotent(key = "#key", maxWait = "0s", replayFor = DeclinedException.class)
  public CompletionStage<Receipt> payAsStage(
      String key, @NotHashed Supplier<CompletableFuture<Receipt>> body) {
    return body.get();
  }
}
