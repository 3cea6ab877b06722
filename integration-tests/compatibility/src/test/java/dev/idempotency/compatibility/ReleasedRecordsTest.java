package dev.idempotency.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Operator;
import dev.idempotency.Operator.RecordView;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestInstance;
import org.springframework.core.io.ClassPathResource;

/** Retries requests against the records that commit 5838314 wrote for them. */
class ReleasedRecordsTest {

  @Nested
  class H2Records extends AbstractFixtureTests {
    H2Records() {
      super(ApplicationVariant.TOMCAT, DumpableTable::createH2);
    }
  }

  @Nested
  class PostgresqlRecords extends AbstractFixtureTests {
    PostgresqlRecords() {
      super(ApplicationVariant.TOMCAT, () -> DumpableTable.create(ServerKind.POSTGRESQL));
    }
  }

  @Nested
  class MysqlRecords extends AbstractFixtureTests {
    MysqlRecords() {
      super(ApplicationVariant.TOMCAT, () -> DumpableTable.create(ServerKind.MYSQL));
    }
  }

  @Nested
  class MariadbRecords extends AbstractFixtureTests {
    MariadbRecords() {
      super(ApplicationVariant.TOMCAT, () -> DumpableTable.create(ServerKind.MARIADB));
    }
  }

  @Nested
  class RedisRecords extends AbstractFixtureTests {
    RedisRecords() {
      super(ApplicationVariant.TOMCAT, DumpableRedis::new);
    }
  }

  @Nested
  class LayeredRecords extends AbstractFixtureTests {
    LayeredRecords() {
      super(ApplicationVariant.TOMCAT, DumpableLayeredStore::create);
    }
  }

  @Nested
  class NettyRecords extends AbstractFixtureTests {
    NettyRecords() {
      super(ApplicationVariant.NETTY, DumpableRedis::new);
    }
  }

  @Nested
  class RecordsWithoutSecurity extends AbstractFixtureTests {
    RecordsWithoutSecurity() {
      super(ApplicationVariant.TOMCAT_WITHOUT_SECURITY, DumpableTable::createH2);
    }
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class AbstractFixtureTests {

    private final ApplicationVariant variant;
    private final Supplier<DumpableStore> storeFactory;
    private DumpableStore store;
    private OrderApplication application;
    private Map<String, String> expectedResponses;

    AbstractFixtureTests(ApplicationVariant variant, Supplier<DumpableStore> storeFactory) {
      this.variant = variant;
      this.storeFactory = storeFactory;
    }

    @BeforeAll
    void loadFixtureAndStartApplication() throws Exception {
      expectedResponses =
          readFixture("responses.tsv")
              .lines()
              .map(line -> line.split("\t", 2))
              .collect(Collectors.toMap(fields -> fields[0], fields -> fields[1]));
      store = storeFactory.get();
      store.load(readFixture(store.getFileName()));
      application = OrderApplication.start(variant, store.getProperties(), true);
    }

    @AfterAll
    void stopApplication() {
      if (application != null) {
        application.close();
      }
      if (store != null) {
        store.close();
      }
    }

    @TestFactory
    Stream<DynamicTest> retryFollowsStoredRecord() {
      return DynamicTest.stream(
          variant.getScenarios().stream(), RetryScenario::name, this::verifyScenario);
    }

    @Test
    void operatorListsHeldRecords() {
      List<String> expectedKeys =
          variant == ApplicationVariant.TOMCAT_WITHOUT_SECURITY
              ? List.of()
              : List.of("hold-threw", "hold-abandoned");

      assertThat(application.getBean(Operator.class).held(10))
          .allMatch(held ->
              held.operation().equals("orders.notify") && held.attempt() == 1 && !held.running())
          .extracting(RecordView::key)
          .containsExactlyInAnyOrderElementsOf(expectedKeys);
    }

    private void verifyScenario(RetryScenario scenario) {
      String name = scenario.name();
      ScenarioRequest request = scenario.request();
      for (ScenarioRequest mismatch : scenario.mismatches()) {
        assertResponseWithoutExecution(name + ", changed", mismatch, "error request-mismatch");
      }
      switch (scenario.state()) {
        case COMPLETED, COMPLETED_ENCRYPTED, FAILED, FAILED_ENCRYPTED ->
            assertResponseWithoutExecution(name, request, expectedResponses.get(name));
        case SPENT -> assertResponseWithoutExecution(name, request, "error result-unavailable");
        case HELD, ABANDONED_HELD ->
            assertResponseWithoutExecution(name, request, "error outcome-unknown");
        case RELEASED, ABANDONED_RUNNING -> {
          String response = assertExecution(name, request, 2);
          String marker =
              request instanceof HttpScenarioRequest http
                      && !http.target().startsWith("/business/service")
                  ? HttpScenarioRequest.REPLAYED_MARKER
                  : "";
          assertResponseWithoutExecution(name + ", after attempt 2", request, marker + response);
        }
      }
      for (ScenarioRequest independentRequest : scenario.independentRequests()) {
        assertExecution(name + ", other record", independentRequest, 1);
      }
    }

    private void assertResponseWithoutExecution(
        String description, ScenarioRequest request, String expected) {
      int initialCount = application.getRecorder().getExecutionCount();
      String response = request.send(application);
      assertThat(application.getRecorder().getExecutionCount() - initialCount)
          .as("executions of %s", description)
          .isZero();
      assertThat(response).as(description).isEqualTo(expected);
    }

    private String assertExecution(
        String description, ScenarioRequest request, int expectedAttempt) {
      ExecutionRecorder recorder = application.getRecorder();
      int initialCount = recorder.getExecutionCount();
      String response = request.send(application);
      assertThat(recorder.getExecutionCount() - initialCount)
          .as("executions of %s, with response %s", description, response)
          .isOne();
      assertThat(recorder.getLastAttempt())
          .as("attempt of %s", description)
          .isEqualTo(expectedAttempt);
      return response;
    }

    private String readFixture(String fileName) throws IOException {
      return new ClassPathResource("5838314/" + variant.getDirectoryName() + "/" + fileName)
          .getContentAsString(UTF_8);
    }
  }
}
