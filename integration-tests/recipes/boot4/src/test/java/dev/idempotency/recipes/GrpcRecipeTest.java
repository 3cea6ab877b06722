package dev.idempotency.recipes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Idempotency;
import dev.idempotency.Operation;
import dev.idempotency.recipes.proto.OrdersGrpc;
import dev.idempotency.recipes.proto.PlaceOrderRequest;
import dev.idempotency.recipes.proto.PlaceOrderResponse;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.grpc.client.interceptor.security.BasicAuthenticationInterceptor;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

class GrpcRecipeTest extends RecipeTestSupport {

  @Autowired private GrpcServerLifecycle server;
  private ManagedChannel channel;

  @BeforeEach
  void openChannel() {
    openChannel(Map.of());
  }

  private void openChannel(Map<String, ?> serviceConfig) {
    channel =
        Grpc.newChannelBuilderForAddress(
                "127.0.0.1", server.getPort(), InsecureChannelCredentials.create())
            .defaultServiceConfig(serviceConfig)
            .build();
  }

  @AfterEach
  void closeChannel() {
    channel.shutdownNow();
  }

  @Test
  void repeatedCallReplays() {
    assertThat(placeOrder("alice", key, key)).isNotEmpty().isEqualTo(placeOrder("alice", key, key));
    assertThat(countOrders()).isOne();
  }

  @Test
  void otherCallerGetsItsOwnOrder() {
    String first = placeOrder("alice", key, key);
    String second = placeOrder("bob", key, key);

    assertThat(second).isNotEqualTo(first).isEqualTo(placeOrder("bob", key, key));
    assertThat(countOrders()).isEqualTo(2);
  }

  @Test
  void anonymousCallerIsRefused() {
    assertThatThrownBy(() -> placeOrder(null, key, key)).hasMessageStartingWith("UNAUTHENTICATED");
    assertThat(countOrders()).isZero();
  }

  @Test
  void otherRequestIsMismatch() {
    placeOrder("alice", key, key);

    assertStatus(
        () -> placeOrder("alice", key, "tea"), Status.Code.INVALID_ARGUMENT, "request-mismatch");
  }

  @Test
  void unsetKeyIsInvalid() {
    assertStatus(() -> placeOrder("alice", "", key), Status.Code.INVALID_ARGUMENT, "invalid-key");
    assertThat(countOrders()).isZero();
  }

  @Test
  void callInProgressIsAborted() {
    placeOrder("alice", key, key);
    markRecordInProgress();

    assertStatus(() -> placeOrder("alice", key, key), Status.Code.ABORTED, "request-in-progress");
  }

  @Test
  void unavailableStoreIsUnavailable() {
    failNextClaims(1);

    assertStatus(() -> placeOrder("alice", key, key), Status.Code.UNAVAILABLE, "store-unavailable");
    assertThat(countOrders()).isZero();
  }

  @Test
  void retryPolicyOfChannelPlacesOneOrder() {
    Map<String, ?> retryPolicy =
        Map.of(
            "maxAttempts",
            3.0,
            "initialBackoff",
            "0.01s",
            "maxBackoff",
            "0.01s",
            "backoffMultiplier",
            1.0,
            "retryableStatusCodes",
            List.of("ABORTED", "UNAVAILABLE"));
    closeChannel();
    openChannel(
        Map.of(
            "methodConfig",
            List.of(
                Map.of(
                    "name",
                    List.of(Map.of("service", "shop.Orders")),
                    "retryPolicy",
                    retryPolicy))));
    failNextClaims(2);

    assertThat(placeOrder("alice", key, key)).isNotEmpty();
    assertThat(countOrders()).isOne();
  }

  @ParameterizedTest
  @CsvSource({
    "HELD, FAILED_PRECONDITION, outcome-unknown",
    "SPENT, ALREADY_EXISTS, result-unavailable",
    "CORRUPT, INTERNAL, store-failure"
  })
  void recordWithoutResultHasFinalStatus(
      String recordStatus, Status.Code code, String description) {
    placeOrder("alice", key, key);
    setRecordStatus(recordStatus);

    assertStatus(() -> placeOrder("alice", key, key), code, description);
    assertThat(countOrders()).isOne();
  }

  @Test
  void generatedMessageIsStorableResult(@Autowired Idempotency idempotency) {
    Operation<PlaceOrderResponse> operation =
        idempotency.operation("grpc.message", PlaceOrderResponse.class);
    PlaceOrderResponse first =
        operation.execute(key, "", () -> PlaceOrderResponse.newBuilder().setOrderId(key).build());
    PlaceOrderResponse replay = operation.execute(key, "", PlaceOrderResponse::getDefaultInstance);

    assertThat(replay).isEqualTo(first);
    assertThat(replay.toByteArray()).isEqualTo(first.toByteArray());
  }

  private String placeOrder(String user, String requestId, String product) {
    OrdersGrpc.OrdersBlockingStub stub =
        OrdersGrpc.newBlockingStub(channel).withDeadlineAfter(60, TimeUnit.SECONDS);
    if (user != null) {
      stub =
          stub.withInterceptors(
              new BasicAuthenticationInterceptor(user, RecipeApplication.PASSWORD));
    }
    return stub.placeOrder(
            PlaceOrderRequest.newBuilder().setRequestId(requestId).setProduct(product).build())
        .getOrderId();
  }

  private static void assertStatus(ThrowingCallable call, Status.Code code, String description) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            StatusRuntimeException.class,
            e -> {
              assertThat(e.getStatus().getCode()).isEqualTo(code);
              assertThat(e.getStatus().getDescription()).isEqualTo(description);
            });
  }
}
