package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotent;
import dev.idempotency.Operator;
import dev.idempotency.Operator.RecordView;
import dev.idempotency.web.HandlerBehavior.Receipt;
import dev.idempotency.web.TestHttpClient.TestResponse;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.http.ResponseEntity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.reactive.AbstractReactiveTransactionManager;
import org.springframework.transaction.reactive.GenericReactiveTransaction;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.config.BlockingExecutionConfigurer;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import reactor.core.publisher.Mono;

/** The reactive transaction of a handler under paths, and the caller of an unguarded handler. */
class ReactiveRequestTest {

  private static final AtomicInteger COMMIT_COUNT = new AtomicInteger();
  private static final String NO_ARGUMENTS_KEY = UUID.randomUUID().toString();

  private static final Duration LEASE = Duration.ofSeconds(2);

  private static WebApplication app;

  @BeforeAll
  static void startApplication() {
    app =
        WebApplication.start(
            WebApplicationType.REACTIVE,
            List.of(OrderController.class, OrderService.class, CountingTransactionManager.class),
            "idempotency.store=memory",
            "idempotency.operations.http.lease=" + LEASE.toSeconds() + "s",
            "idempotency.http.paths=/transactional",
            "idempotency.http.shared=true");
  }

  @AfterAll
  static void stopApplication() {
    app.close();
  }

  @Test
  void committedErrorStatusIsReplayed() {
    TestHttpClient client = new TestHttpClient(app.port(), "/transactional");
    client.behavior.response = () -> HandlerBehavior.createReceipt(503);

    TestResponse first = client.send();

    first.assertNotReplayed(503);
    client.send().assertReplays(first);
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  @Test
  void exceptionReleasesKeyOnlyAfterRollback() {
    TestHttpClient client = new TestHttpClient(app.port(), "/transactional");
    client.behavior.response =
        () -> {
          throw new IllegalStateException("Unchecked, so the transaction rolls back");
        };
    client.send().assertNotReplayed(500);
    client.behavior.response =
        () -> {
          throw new TimeoutException("Checked, so the transaction commits");
        };
    client.send().assertNotReplayed(500);

    client.send().assertProblem(410, "result-unavailable");
    assertThat(client.behavior.executionCount).hasValue(2);
  }

  @Test
  void lostLeasePreventsCommit() {
    TestHttpClient client =
        new TestHttpClient(app.port(), "/transactional").header("Authorization");
    int commitCount = COMMIT_COUNT.get();
    client.behavior.response =
        () -> {
          Operator operator = app.getBean(Operator.class);
          operator.forceRelease("http", "", client.key);
          // A renewal is due within one lease, and finds the claim released.
          await()
              .during(LEASE)
              .until(() ->
                  operator.find("http", "", client.key).filter(RecordView::running).isEmpty());
          return HandlerBehavior.createReceipt(201);
        };

    client.send().assertProblem(409, "lease-lost");

    assertThat(COMMIT_COUNT).hasValue(commitCount);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/path/", "/body/", "/blocking/", "/no-arguments?"})
  void synchronousServiceGetsCallerOfUnguardedHandler(String path) {
    TestHttpClient client = new TestHttpClient(app.port(), path + UUID.randomUUID());
    client.body("text/plain", "x".repeat(200_000)); // Arrives after the filters have subscribed.

    TestResponse first = client.send();

    first.assertNotReplayed(200);
    assertThat(client.send().body()).isEqualTo(first.body());
    client.authenticateAs("bob").send().assertProblem(422, "request-mismatch");
  }

  static class OrderService {

    @Idempotent(key = "#key")
    public Receipt createOrder(String key) {
      return HandlerBehavior.createReceipt(200).getBody();
    }
  }

  @RestController
  static class OrderController implements WebFluxConfigurer {

    private final OrderService service;

    OrderController(OrderService service) {
      this.service = service;
    }

    @Bean
    static SecurityWebFilterChain security(ServerHttpSecurity http) {
      return http.csrf(csrf -> csrf.disable()).build();
    }

    @Override
    public void configureBlockingExecution(BlockingExecutionConfigurer configurer) {
      configurer.setExecutor(new SimpleAsyncTaskExecutor());
    }

    @Transactional
    @PostMapping("/transactional")
    public Mono<ResponseEntity<Receipt>> pay(
        @RequestHeader(HandlerBehavior.HEADER) String behavior) {
      return HandlerBehavior.findById(behavior).executeAsMono();
    }

    @PostMapping("/path/{key}")
    public Mono<Receipt> orderByPath(@PathVariable String key) {
      return Mono.just(service.createOrder(key));
    }

    @PostMapping("/body/{key}")
    public Mono<Receipt> orderWithBody(@PathVariable String key, @RequestBody String body) {
      return Mono.just(service.createOrder(key));
    }

    @PostMapping("/blocking/{key}")
    public Receipt orderOnExecutor(@PathVariable String key, @RequestBody String body) {
      return service.createOrder(key);
    }

    @PostMapping("/no-arguments")
    public Mono<Receipt> orderWithoutArguments() {
      return Mono.just(service.createOrder(NO_ARGUMENTS_KEY));
    }
  }

  static class CountingTransactionManager extends AbstractReactiveTransactionManager {

    @Override
    protected Object doGetTransaction(TransactionSynchronizationManager synchronizations) {
      return new Object();
    }

    @Override
    protected Mono<Void> doBegin(
        TransactionSynchronizationManager synchronizations,
        Object transaction,
        TransactionDefinition definition) {
      return Mono.empty();
    }

    @Override
    protected Mono<Void> doCommit(
        TransactionSynchronizationManager synchronizations, GenericReactiveTransaction status) {
      return Mono.fromRunnable(COMMIT_COUNT::incrementAndGet);
    }

    @Override
    protected Mono<Void> doRollback(
        TransactionSynchronizationManager synchronizations, GenericReactiveTransaction status) {
      return Mono.empty();
    }
  }
}
