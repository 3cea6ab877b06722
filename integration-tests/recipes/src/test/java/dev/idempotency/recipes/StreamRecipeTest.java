package dev.idempotency.recipes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.StoreFailureException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.cloud.stream.binder.test.InputDestination;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.integration.channel.AbstractMessageChannel;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.MessageHandler;
import org.springframework.messaging.SubscribableChannel;
import org.springframework.messaging.support.ChannelInterceptor;
import org.springframework.messaging.support.MessageBuilder;

/** The test binder delivers a message, and retries it, on the sender's thread. */
@Timeout(120)
class StreamRecipeTest extends RecipeTestSupport {

  /** More than the binder's default of 3 attempts. */
  private static final int FAILURE_COUNT = 5;

  private static final String THROW_IF_SUSPENDED = "com.zaxxer.hikari.throwIfSuspended";

  private final List<Message<?>> deliveries = new CopyOnWriteArrayList<>();
  private final List<Throwable> errors = new CopyOnWriteArrayList<>();
  private final MessageHandler errorHandler = error -> errors.add((Throwable) error.getPayload());
  private final ChannelInterceptor deliveryRecorder =
      new ChannelInterceptor() {
        @Override
        public Message<?> preSend(Message<?> message, MessageChannel channel) {
          deliveries.add(message);
          return message;
        }
      };

  @Autowired private InputDestination input;
  @Autowired private HikariDataSource pool;

  @Autowired
  @Qualifier("errorChannel")
  private SubscribableChannel errorChannel;

  @Autowired
  @Qualifier("payments-in-0")
  private AbstractMessageChannel inputChannel;

  @BeforeEach
  void observeChannels() {
    errorChannel.subscribe(errorHandler);
    inputChannel.addInterceptor(deliveryRecorder);
  }

  @AfterEach
  void stopObservingChannels() {
    errorChannel.unsubscribe(errorHandler);
    inputChannel.removeInterceptor(deliveryRecorder);
  }

  @Test
  void repeatedMessageIsSkipped() {
    sendPayment("acme", key, 5);
    sendPayment("acme", key, 5);

    assertThat(queryAmounts()).containsExactly(5L);
    assertThat(deliveries).hasSize(2);
    assertThat(errors).isEmpty();
  }

  @Test
  void eachMerchantHasItsOwnKeys() {
    sendPayment("acme", key, 5);
    sendPayment("globex", key, 5);

    assertThat(queryAmounts()).containsExactly(5L, 5L);
  }

  @Test
  void messageIsRetriedUntilStoreRecovers() {
    failNextClaims(FAILURE_COUNT);
    sendPayment("acme", key, 5);

    assertThat(deliveries).hasSize(FAILURE_COUNT + 1);
    assertThat(queryAmounts()).containsExactly(5L);
    assertThat(errors).isEmpty();
  }

  @Test
  void messageIsRetriedUntilOtherConsumerCompletes() {
    sendPayment("acme", key, 5);
    markRecordInProgress();

    CompletableFuture<Void> sent = CompletableFuture.runAsync(() -> sendPayment("acme", key, 5));
    awaitDeliveries(1 + FAILURE_COUNT);
    jdbc.update(
        "UPDATE idempotency_record SET status = 'COMPLETED', lease_until = NULL WHERE idempotency_key = ?",
        key);
    sent.join();

    assertThat(queryAmounts()).containsExactly(5L);
    assertThat(errors).isEmpty();
  }

  @Test
  void messageIsRetriedUntilTransactionCanBegin() {
    CompletableFuture<Void> sent;
    System.setProperty(THROW_IF_SUSPENDED, "true");
    pool.getHikariPoolMXBean().suspendPool();
    try {
      sent = CompletableFuture.runAsync(() -> sendPayment("acme", key, 5));
      awaitDeliveries(FAILURE_COUNT);
    } finally {
      pool.getHikariPoolMXBean().resumePool();
      System.clearProperty(THROW_IF_SUSPENDED);
    }
    sent.join();

    assertThat(queryAmounts()).containsExactly(5L);
    assertThat(errors).isEmpty();
  }

  @Test
  void mismatchIsNotRetried() {
    sendPayment("acme", key, 5);

    assertFailsOnce(key, 6, RequestMismatchException.class);
    assertThat(queryAmounts()).containsExactly(5L);
  }

  @Test
  void invalidKeyIsNotRetried() {
    assertFailsOnce("", 5, InvalidIdempotencyKeyException.class);
  }

  @Test
  void heldOrCorruptRecordIsNotRetried() {
    sendPayment("acme", key, 5);

    setRecordStatus("HELD");
    assertFailsOnce(key, 5, OutcomeUnknownException.class);
    setRecordStatus("CORRUPT");
    assertFailsOnce(key, 5, StoreFailureException.class);
  }

  @Test
  void failureOfMethodIsNotRetriedAndLeavesNoRecord() {
    assertFailsOnce(key, -1, DataIntegrityViolationException.class);
    sendPayment("acme", key, 5);

    assertThat(queryAmounts()).containsExactly(5L);
  }

  private void assertFailsOnce(String id, long amount, Class<? extends Throwable> expected) {
    deliveries.clear();
    errors.clear();
    sendPayment("acme", id, amount);

    assertThat(deliveries).hasSize(1);
    assertThat(errors).hasSize(1);
    assertThat(Stream.iterate(errors.getFirst(), Objects::nonNull, Throwable::getCause))
        .hasAtLeastOneElementOfType(expected);
  }

  private void sendPayment(String merchant, String id, long amount) {
    String json =
        "{\"merchant\": \"%s\", \"id\": \"%s\", \"amount\": %d}".formatted(merchant, id, amount);
    input.send(MessageBuilder.withPayload(json.getBytes(UTF_8)).build(), "payments");
  }

  private void awaitDeliveries(int count) {
    await().atMost(Duration.ofSeconds(60)).until(() -> deliveries.size() >= count);
  }

  private List<Long> queryAmounts() {
    return jdbc.queryForList("SELECT amount FROM payments WHERE id = ?", Long.class, key);
  }
}
