package dev.idempotency.outgoing;

import static dev.idempotency.outgoing.ClientRetryTest.createResponse;
import static dev.idempotency.outgoing.ReceiverApplication.EFFECTS;
import static dev.idempotency.outgoing.ReceiverApplication.SCRIPT;
import static dev.idempotency.outgoing.ReceiverApplication.getReceivedKeys;
import static dev.idempotency.spring.client.IdempotencyClientOptions.DEFAULTS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.outgoing.ClientKind.Client;
import dev.idempotency.outgoing.ClientKind.Response;
import dev.idempotency.outgoing.ReceiverApplication.GuardedCaller;
import dev.idempotency.spring.client.IdempotencyKeyExchangeFilter;
import dev.idempotency.test.servers.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.retry.Retry;

/** The keys of requests that a step sends. */
class StepKeyTest {

  private static final class StepFailedException extends RuntimeException {}

  private static final Duration TIMEOUT = Duration.ofSeconds(40);

  private final FaultProxy proxy = ReceiverApplication.resetAndStartProxy();
  private final GuardedCaller caller =
      ReceiverApplication.getContext().getBean(GuardedCaller.class);
  private final String callKey = UUID.randomUUID().toString();

  @AfterEach
  void closeProxy() {
    proxy.close();
  }

  @ParameterizedTest
  @EnumSource(names = {"REST_CLIENT_JDK", "WEB_CLIENT_NETTY"})
  void requestsOfStepHaveDistinctKeysThatRetryRepeats(ClientKind kind) {
    Runnable requests =
        () -> {
          createClient(kind).post("/charges", "a");
          createClient(kind).post("/charges", "b");
          createClient(kind).post("/charges", "b");
          createClient(kind).post("/orders", "a");
        };

    runFailingStep(requests);
    runStep(requests);

    assertThat(EFFECTS).containsExactly("a", "b", "b", "a");
    assertThat(getReceivedKeys().subList(0, 4))
        .doesNotHaveDuplicates()
        .isEqualTo(getReceivedKeys().subList(4, 8));
  }

  @ParameterizedTest
  @EnumSource(names = {"REST_CLIENT_JDK", "WEB_CLIENT_NETTY"})
  void otherStepsCallsAndCodeOutsideStepsHaveOtherKeys(ClientKind kind) {
    Runnable request = () -> createClient(kind).post("/charges", "a");
    Runnable call =
        () -> {
          request.run();
          IdempotencyContext.current().runStep("first", request::run);
          IdempotencyContext.current().runStep("second", request::run);
        };

    caller.call(callKey, call);
    caller.call(callKey + "-other", call);

    assertThat(getReceivedKeys()).hasSize(6).doesNotHaveDuplicates();
  }

  @Test
  void keyDoesNotDependOnHostQueryOrRequestsToOtherPaths() {
    runFailingStep(() -> {
      createClient(ClientKind.REST_CLIENT_JDK).post("/orders", "token");
      createClient(ClientKind.REST_CLIENT_JDK).post("/charges?time=1", "a");
    });
    int serverPort = ReceiverApplication.getPort();

    runStep(() -> {
      Response response =
          ClientKind.REST_CLIENT_JDK
              .createClient("http://127.0.0.1:" + serverPort, DEFAULTS)
              .post("/charges?time=2", "a");
      assertThat(response.body()).contains("request-mismatch");
    });

    assertThat(EFFECTS).containsExactly("token", "a");
  }

  @Test
  void restClientRequestThatStepRepeatsAfterFailureKeepsItsKey() {
    Client client = createClient(ClientKind.REST_CLIENT_JDK);

    runStep(() -> {
      proxy.dropNextReply();
      assertThatThrownBy(() -> client.post("/charges", "a")).hasMessageContaining("I/O error");
      assertThatThrownBy(() -> client.post("/charges", "a with a new timestamp"))
          .hasMessageContaining("Step 'charge' sends POST /charges");
      for (int status : List.of(500, 429, 401)) {
        SCRIPT.add(createResponse(status, null, ""));
        client.post("/charges", "a");
      }
      client.post("/charges", "a");
      client.post("/charges", "b");
    });

    assertThat(EFFECTS).containsExactly("a", "b");
  }

  @Test
  void webClientRequestThatStepRepeatsAfterFailureIsRejected() {
    Client client = createClient(ClientKind.WEB_CLIENT_NETTY);

    runFailingStep(() -> {
      proxy.dropNextReply();
      assertThatThrownBy(() -> client.post("/charges", "a")).hasMessageContaining("closed");
      assertThatThrownBy(() -> client.post("/charges", "a"))
          .hasMessageContaining("Step 'charge' sends POST /charges");
    });
    runStep(() -> assertThat(client.post("/charges", "a").status()).isEqualTo(200));

    assertThat(EFFECTS).containsExactly("a");
  }

  @Test
  void reactorRetryKeepsDerivedKey() {
    List<UnaryOperator<Mono<String>>> retries =
        List.of(
            request -> request.retry(1),
            request -> request.retryWhen(Retry.backoff(1, Duration.ofMillis(1))));
    Runnable requests =
        () ->
            retries.forEach(retry -> {
              proxy.dropNextReply();
              retry.apply(createCharge("a")).block(TIMEOUT);
            });

    runFailingStep(requests);
    runStep(requests);

    assertThat(EFFECTS).containsExactly("a", "a");
    assertThat(getReceivedKeys()).hasSize(8);
  }

  @Test
  void concurrentRequestsKeepTheirKeysAcrossRetries() {
    SCRIPT.addAll(List.of(createResponse(500, null, ""), createResponse(500, null, "")));
    Sinks.Many<Throwable> failures = Sinks.many().replay().all();
    // Neither request is retried until both have failed.
    Retry retry =
        Retry.max(1)
            .doBeforeRetryAsync(signal -> {
              failures.emitNext(signal.failure(), Sinks.EmitFailureHandler.busyLooping(TIMEOUT));
              return failures.asFlux().take(2).then();
            });
    Flux<String> charges = Flux.just("a", "b").flatMap(body -> createCharge(body).retryWhen(retry));

    runStep(() -> charges.blockLast(TIMEOUT));

    assertThat(getReceivedKeys().subList(2, 4))
        .containsExactlyInAnyOrderElementsOf(getReceivedKeys().subList(0, 2));
  }

  @Test
  void requestThatStartsOnAnotherThreadHasDerivedKey() {
    Mono<String> charge = Mono.delay(Duration.ofMillis(1)).flatMap(_ -> createCharge("a"));

    runFailingStep(() -> charge.block(TIMEOUT));
    runStep(() -> charge.toFuture().join());

    assertThat(EFFECTS).containsExactly("a");
  }

  @Test
  void reactorRetryAfterFinalResponseIsRejected() {
    Mono<String> failing = createCharge("a").then(Mono.error(StepFailedException::new));

    runStep(() ->
        assertThatThrownBy(() -> failing.retry(1).block(TIMEOUT))
            .hasMessageContaining("by subscribing to the same request again"));

    assertThat(EFFECTS).containsExactly("a");
  }

  private Mono<String> createCharge(String body) {
    return WebClient.builder()
        .baseUrl(ReceiverApplication.getBaseUrl(proxy))
        .filter(new IdempotencyKeyExchangeFilter(DEFAULTS.withMaxAttempts(1)))
        .build()
        .post()
        .uri("/charges")
        .bodyValue(body)
        .retrieve()
        .bodyToMono(String.class);
  }

  private void runStep(Runnable work) {
    caller.call(callKey, () -> IdempotencyContext.current().runStep("charge", work::run));
  }

  private void runFailingStep(Runnable work) {
    assertThatThrownBy(() ->
            runStep(() -> {
              work.run();
              throw new StepFailedException();
            }))
        .isInstanceOf(StepFailedException.class);
  }

  private Client createClient(ClientKind kind) {
    return kind.createClient(ReceiverApplication.getBaseUrl(proxy), DEFAULTS.withMaxAttempts(1));
  }
}
