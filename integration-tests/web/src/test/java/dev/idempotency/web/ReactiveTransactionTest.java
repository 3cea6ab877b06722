package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.web.HandlerBehavior.Receipt;
import dev.idempotency.web.TestHttpClient.TestResponse;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.transaction.ReactiveTransaction;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** A reactive transaction commits after its handler has emitted a value. */
class ReactiveTransactionTest {

  @Test
  void failedCommitUnderPathsReleasesKey() {
    try (WebApplication app =
        WebApplication.start(
            WebApplicationType.REACTIVE,
            List.of(Payments.class, FailOnceTransactionManager.class),
            "idempotency.store=memory",
            "idempotency.http.paths=/payments",
            "idempotency.http.shared=true")) {
      TestHttpClient client = new TestHttpClient(app.port(), "/payments").header("Authorization");
      client.send().assertNotReplayed(500);

      TestResponse second = client.send();
      second.assertNotReplayed(201);
      client.send().assertReplays(second);
      assertThat(client.behavior.executionCount).hasValue(2);
    }
  }

  @RestController
  static class Payments {

    @Bean
    static SecurityWebFilterChain security(ServerHttpSecurity http) {
      return http.csrf(csrf -> csrf.disable()).build();
    }

    @PostMapping("/payments")
    @Transactional
    public Mono<ResponseEntity<Receipt>> pay(
        @RequestHeader(HandlerBehavior.HEADER) String behavior) {
      return HandlerBehavior.findById(behavior).executeAsMono();
    }
  }

  static class FailOnceTransactionManager implements ReactiveTransactionManager {

    private volatile boolean failed;

    @Override
    public Mono<ReactiveTransaction> getReactiveTransaction(TransactionDefinition definition) {
      return Mono.just(new ReactiveTransaction() {});
    }

    @Override
    public Mono<Void> commit(ReactiveTransaction transaction) {
      if (failed) {
        return Mono.empty();
      }
      failed = true;
      return Mono.error(new TransactionSystemException("A deferred constraint is violated"));
    }

    @Override
    public Mono<Void> rollback(ReactiveTransaction transaction) {
      return Mono.empty();
    }
  }
}
