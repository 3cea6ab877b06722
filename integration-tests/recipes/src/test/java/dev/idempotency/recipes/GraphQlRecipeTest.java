package dev.idempotency.recipes;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.graphql.execution.ErrorType;
import org.springframework.graphql.test.tester.GraphQlTester;
import org.springframework.graphql.test.tester.HttpGraphQlTester;
import org.springframework.test.web.reactive.server.WebTestClient;

class GraphQlRecipeTest extends RecipeTestSupport {

  @LocalServerPort private int port;

  @Test
  void repeatedMutationReplaysWithItsOwnSelectionSet() {
    String id = getOrderId(placeOrder("alice", key, key));

    GraphQlTester.Response replay =
        createTester("alice")
            .document(
                "mutation($key: ID!, $product: String!) { placeOrder(requestId: $key, product: $product) { id product } }")
            .variable("key", key)
            .variable("product", key)
            .execute();

    assertThat(getOrderId(replay)).isEqualTo(id);
    replay.path("placeOrder.product").entity(String.class).isEqualTo(key);
    assertThat(countOrders()).isOne();
  }

  @Test
  void aliasesWithOneKeyPlaceOneOrder() {
    String field = "placeOrder(requestId: \"%s\", product: \"%s\") { id }".formatted(key, key);
    GraphQlTester.Response response =
        createTester("alice")
            .document("mutation { %s again: %s }".formatted(field, field))
            .execute();

    response.path("again.id").entity(String.class).isEqualTo(getOrderId(response));
    assertThat(countOrders()).isOne();
  }

  @Test
  void otherCallerGetsItsOwnOrder() {
    String first = getOrderId(placeOrder("alice", key, key));
    String second = getOrderId(placeOrder("bob", key, key));

    assertThat(second).isNotEqualTo(first);
    assertThat(getOrderId(placeOrder("bob", key, key))).isEqualTo(second);
    assertThat(countOrders()).isEqualTo(2);
  }

  @Test
  void anonymousCallerIsRefused() {
    placeOrder(null, key, key)
        .errors()
        .satisfy(errors ->
            assertThat(errors)
                .singleElement()
                .satisfies(
                    error -> assertThat(error.getErrorType()).isEqualTo(ErrorType.UNAUTHORIZED)));
    assertThat(countOrders()).isZero();
  }

  @Test
  void otherArgumentsAreMismatch() {
    getOrderId(placeOrder("alice", key, key));

    assertError(placeOrder("alice", key, "tea"), ErrorType.BAD_REQUEST, "request-mismatch", false);
  }

  @Test
  void blankKeyIsInvalid() {
    assertError(placeOrder("alice", "", key), ErrorType.BAD_REQUEST, "invalid-key", false);
    assertThat(countOrders()).isZero();
  }

  @Test
  void callInProgressIsRetryable() {
    getOrderId(placeOrder("alice", key, key));
    markRecordInProgress();

    assertError(
        placeOrder("alice", key, key), ErrorType.INTERNAL_ERROR, "request-in-progress", true);
  }

  @Test
  void unavailableStoreIsRetryable() {
    failNextClaims(1);

    assertError(placeOrder("alice", key, key), ErrorType.INTERNAL_ERROR, "store-unavailable", true);
    getOrderId(placeOrder("alice", key, key));
    assertThat(countOrders()).isOne();
  }

  @ParameterizedTest
  @CsvSource({"HELD, outcome-unknown", "SPENT, result-unavailable", "CORRUPT, store-failure"})
  void recordWithoutResultIsNotRetryable(String status, String code) {
    getOrderId(placeOrder("alice", key, key));
    setRecordStatus(status);

    assertError(placeOrder("alice", key, key), ErrorType.INTERNAL_ERROR, code, false);
    assertThat(countOrders()).isOne();
  }

  private GraphQlTester.Response placeOrder(String user, String requestId, String product) {
    return createTester(user)
        .document(
            "mutation { placeOrder(requestId: \"%s\", product: \"%s\") { id } }"
                .formatted(requestId, product))
        .execute();
  }

  private GraphQlTester createTester(String user) {
    WebTestClient.Builder client =
        WebTestClient.bindToServer()
            .baseUrl("http://127.0.0.1:" + port + "/graphql")
            .responseTimeout(Duration.ofSeconds(60));
    if (user != null) {
      client.defaultHeaders(headers -> headers.setBasicAuth(user, RecipeApplication.PASSWORD));
    }
    return HttpGraphQlTester.builder(client).responseTimeout(Duration.ofSeconds(60)).build();
  }

  private static String getOrderId(GraphQlTester.Response response) {
    return response.path("placeOrder.id").entity(String.class).get();
  }

  private static void assertError(
      GraphQlTester.Response response, ErrorType type, String code, boolean retryable) {
    response
        .errors()
        .satisfy(errors -> {
          assertThat(errors).hasSize(1);
          assertThat(errors.getFirst().getErrorType()).isEqualTo(type);
          assertThat(errors.getFirst().getPath()).isEqualTo("placeOrder");
          assertThat(errors.getFirst().getExtensions())
              .containsEntry("code", code)
              .containsEntry("retryable", retryable);
        });
  }
}
