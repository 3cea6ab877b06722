package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.web.TestHttpClient.TestResponse;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** Transactions, timeouts and the servlet response on Spring MVC. */
class ServletTest {

  private static TestHttpClient createClient(String path) {
    return new EndpointUnderTest(WebStack.TOMCAT, path).createClient();
  }

  private static int countEffects(TestHttpClient client) {
    return WebStack.TOMCAT
        .getApplication()
        .getBean(JdbcTemplate.class)
        .queryForObject(
            "SELECT COUNT(*) FROM effect WHERE name = ?", Integer.class, client.behavior.id);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/annotated/ledger", "/advised/ledger"})
  void transactionOutcomeOverridesStatus(String path) {
    TestHttpClient client = createClient(path);
    client.behavior.allowed = false;
    client.send().assertNotReplayed(201);
    client.behavior.response = () -> HandlerBehavior.createReceipt(503);
    client.send().assertNotReplayed(503);
    assertThat(countEffects(client)).isZero();

    client.behavior.allowed = true;
    TestResponse committed = client.send();

    committed.assertNotReplayed(503);
    client.send().assertReplays(committed);
    assertThat(countEffects(client)).isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/annotated/ledger", "/advised/ledger"})
  void exceptionReleasesKeyOnlyAfterRollback(String path) {
    TestHttpClient client = createClient(path);
    client.behavior.response =
        () -> {
          throw new CommonApi.HandledException();
        };
    client.send().assertNotReplayed(200);
    client.behavior.response =
        () -> {
          throw new TimeoutException("Checked, so the transaction commits");
        };
    client.send().assertNotReplayed(500);

    client.send().assertProblem(410, "result-unavailable");
    assertThat(countEffects(client)).isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/annotated/deferred/1", "/paths/deferred/1"})
  void timedOutDeferredResultIsNotExecutedAgain(String path) {
    TestHttpClient client = createClient(path);
    client.behavior.blockHandler();
    client.send().assertNotReplayed(503);

    client.send().assertProblem(410, "result-unavailable");
    client.behavior.unblockHandler();
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  @Test
  void futureIsRecordedAfterRequestTimeout() {
    TestHttpClient client = createClient("/annotated/short-timeout");
    client.behavior.blockHandler();
    client.send().assertNotReplayed(503);
    client.send().assertProblem(409, "request-in-progress");
    client.behavior.unblockHandler();

    TestResponse retry = client.sendUntilCompleted();

    assertThat(retry.status()).isEqualTo(201);
    assertThat(retry.isReplayed()).isTrue();
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @CsvSource({
    "/annotated/direct,302",
    "/paths/direct,302",
    "/paths/view,302",
    "/annotated/direct,402",
    "/paths/direct,402"
  })
  void redirectsAndErrorPagesAreReplayed(String path, int status) {
    TestHttpClient client = createClient(path);
    client.behavior.response = () -> HandlerBehavior.createReceipt(status);
    TestResponse first = client.send();
    TestResponse second = client.send();

    first.assertNotReplayed(status);
    assertThat(second.status()).isEqualTo(status);
    assertThat(second.isReplayed()).isTrue();
    assertThat(second.header("Location")).isEqualTo(first.header("Location"));
    assertThat(second.body().isEmpty()).isEqualTo(status == 302);
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/annotated/callable/1", "/paths/callable/1"})
  void callableHasIdempotencyContext(String path) {
    TestHttpClient client = createClient(path);
    client.send().assertNotReplayed(201);

    assertThat(client.behavior.received).isEqualTo(client.key);
  }

  @ParameterizedTest
  @CsvSource({"/paths/forward,X-None", "/paths/text,X-Log"})
  void bodyIsCompleteAfterForwardAndInsideCachingFilter(String path, String header) {
    TestHttpClient client = createClient(path).header(header, "on");
    TestResponse first = client.send();

    assertThat(first.body()).isNotEmpty();
    client.send().assertReplays(first);
  }

  @Test
  void streamingAcceptHeaderDoesNotReleaseKey() {
    TestHttpClient client = createClient("/paths/text").header("Accept", "text/event-stream");
    client.send().assertNotReplayed(200);
    client.send();

    assertThat(client.behavior.executionCount).hasValue(1);
  }
}
