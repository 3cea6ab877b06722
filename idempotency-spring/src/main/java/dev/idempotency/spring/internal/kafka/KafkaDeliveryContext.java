package dev.idempotency.spring.internal.kafka;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.DeliveryContext;
import dev.idempotency.spring.internal.messaging.InterfaceProxies;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.kafka.KafkaException;
import org.springframework.kafka.listener.BatchListenerFailedException;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ReflectionUtils;

/** The delivery of one Kafka record, or of the records of one poll. */
final class KafkaDeliveryContext extends DeliveryContext {

  private final ProxyMethodInvocation invocation;
  private final Object data;
  private final List<ConsumerRecord<?, ?>> polledRecords;
  private final List<Runnable> deferredCommits = new ArrayList<>();

  private @Nullable Acknowledgment acknowledgment;
  private @Nullable Runnable deferredNack;
  private int nackIndex;
  private boolean failed;
  private boolean ended;
  private boolean succeeded;

  /** The index in the poll at which the call failed, if all earlier records are processed. */
  private int stopIndex = NONE;

  /** Creates the context for an {@code invocation} of the listener's {@code onMessage}. */
  KafkaDeliveryContext(MethodInvocation invocation, ConnectionLossLimit connectionLossLimit) {
    super(connectionLossLimit);
    this.invocation = (ProxyMethodInvocation) invocation;
    this.data = requireNonNull(invocation.getArguments()[0]);
    this.polledRecords = toRecordList(data);
  }

  private static List<ConsumerRecord<?, ?>> toRecordList(Object data) {
    List<ConsumerRecord<?, ?>> records = new ArrayList<>();
    Iterable<?> elements = data instanceof Iterable<?> iterable ? iterable : List.of(data);
    elements.forEach(record -> records.add((ConsumerRecord<?, ?>) record));
    return records;
  }

  @Nullable Object deliver() throws Throwable {
    Object[] arguments =
        Arrays.stream(invocation.getArguments()).map(this::decorateArgument).toArray();
    try {
      invokeInContext(invocation.invocableClone(arguments)::proceed);
      if (redelivery == null && stopIndex != NONE && stopIndex + 1 < polledRecords.size()) {
        // An error handler consumed the failed record. The later records must be redelivered.
        stopIndex++;
        redelivery = new RedeliveryException(null);
      }
    } catch (Throwable failure) {
      if (redelivery == null) {
        endDelivery(false);
        throw failure;
      }
    }
    endDelivery(redelivery == null);
    if (redelivery != null) {
      throw data instanceof ConsumerRecord
          ? redelivery
          : createBatchFailure(Math.max(stopIndex, 0), redelivery);
    }
    return null;
  }

  private synchronized void endDelivery(boolean returnedNormally) {
    ended = true;
    succeeded = returnedNormally && deferredNack == null;
    if (returnedNormally && deferredNack != null) {
      deferredNack.run();
    } else if (succeeded && TransactionSynchronizationManager.isSynchronizationActive()) {
      TransactionSynchronizationManager.registerSynchronization(
          new TransactionSynchronization() {
            @Override
            public void afterCommit() {
              deferredCommits.forEach(Runnable::run);
            }
          });
    } else if (succeeded) {
      deferredCommits.forEach(Runnable::run);
    }
  }

  private synchronized void deferCommit(Runnable commit) {
    if (!ended) {
      deferredCommits.add(commit);
    } else if (succeeded) {
      commit.run();
    }
  }

  @Override
  protected void beforeListener() {
    failed = false;
  }

  /** A nack supersedes every acknowledgment of the delivery, so there is none to discard. */
  @Override
  protected void discardAcknowledgments() {}

  @Override
  protected List<Function<String, List<String>>> getMessageHeaders() {
    List<ConsumerRecord<?, ?>> itemRecords = getItemRecords();
    return (itemRecords.isEmpty() ? toRecordList(data) : itemRecords)
        .stream()
            .<Function<String, List<String>>>map(record -> name -> getHeaders(record, name))
            .toList();
  }

  private static List<String> getHeaders(ConsumerRecord<?, ?> record, String name) {
    return Arrays.stream(record.headers().toArray())
        .filter(header -> name.equalsIgnoreCase(header.key()) && header.value() != null)
        .map(header -> new String(header.value(), StandardCharsets.ISO_8859_1))
        .toList();
  }

  @Override
  protected List<?> getMessageIds() {
    return polledRecords.stream()
        .map(record -> List.of(record.topic(), record.partition(), record.offset()))
        .toList();
  }

  @Override
  protected int getFailedIndex(Throwable failure) {
    BatchListenerFailedException batchFailure = findBatchFailure(failure);
    if (batchFailure == null) {
      return NONE;
    }
    ConsumerRecord<?, ?> record = batchFailure.getRecord();
    if (record != null) {
      List<ConsumerRecord<?, ?>> records = getItemRecords();
      return deliveredIndexes.indexOf(records.indexOf(record));
    }
    return batchFailure.getIndex() >= 0 && batchFailure.getIndex() < deliveredIndexes.size()
        ? batchFailure.getIndex()
        : NONE;
  }

  @Override
  protected void onResult(int itemIndex) {
    stopIndex = NONE;
    if (deliveredIndexes.isEmpty() && acknowledgment != null) {
      deferCommit(acknowledgment::acknowledge);
    }
  }

  @Override
  protected synchronized Throwable onError(Throwable failure, int itemIndex) {
    deferredCommits.clear();
    deferredNack = null;
    failed = true;
    stopIndex = toPollIndex(itemIndex);
    if (stopIndex != NONE) {
      return createBatchFailure(stopIndex, failure);
    }
    // The error handler would commit the offsets before that index, whose work has rolled back.
    BatchListenerFailedException batchFailure = findBatchFailure(failure);
    return batchFailure == null
        ? failure
        : new KafkaException(
            "The entire batch failed: " + batchFailure.getMessage(), batchFailure.getCause());
  }

  private static @Nullable BatchListenerFailedException findBatchFailure(Throwable failure) {
    return (BatchListenerFailedException)
        RedeliveryException.streamCauses(failure)
            .filter(BatchListenerFailedException.class::isInstance)
            .findFirst()
            .orElse(null);
  }

  /** Sets both the record and its index, because a batch interceptor may have removed records. */
  private BatchListenerFailedException createBatchFailure(int index, Throwable failure) {
    Throwable cause =
        failure instanceof BatchListenerFailedException batchFailure
                && batchFailure.getCause() != null
            ? batchFailure.getCause()
            : failure;
    return new BatchListenerFailedException(
        "Batch processing failed at", cause, polledRecords.get(index)) {
      @Override
      public int getIndex() {
        return index;
      }
    };
  }

  /**
   * Returns the record of each item, or an empty list if items and records do not map one to one.
   */
  private List<ConsumerRecord<?, ?>> getItemRecords() {
    if (items == null || !(data instanceof List<?> filteredRecords)) {
      return List.of();
    }
    if (items.stream().allMatch(ConsumerRecord.class::isInstance)) {
      return toRecordList(items);
    }
    return items.size() == filteredRecords.size() ? toRecordList(filteredRecords) : List.of();
  }

  private int toPollIndex(int itemIndex) {
    List<ConsumerRecord<?, ?>> records = getItemRecords();
    return itemIndex < 0 || itemIndex >= records.size()
        ? NONE
        : polledRecords.indexOf(records.get(itemIndex));
  }

  private @Nullable Object decorateArgument(@Nullable Object argument) {
    if (argument instanceof Acknowledgment delegate) {
      acknowledgment = delegate;
      return new DeferredAcknowledgment(delegate);
    }
    return argument instanceof Consumer<?, ?>
        ? InterfaceProxies.createProxy(argument, this::interceptCommit)
        : argument;
  }

  private @Nullable Object interceptCommit(MethodInvocation consumerInvocation) throws Throwable {
    Method method = consumerInvocation.getMethod();
    if (ended || !method.getName().matches("commitA?[sS]ync")) {
      return consumerInvocation.proceed();
    }
    deferCommit(() ->
        ReflectionUtils.invokeMethod(
            method, consumerInvocation.getThis(), consumerInvocation.getArguments()));
    return null;
  }

  /**
   * Defers acknowledgments, and maps the listener's indexes to the poll's. An error handler's
   * indexes already refer to the poll.
   */
  private final class DeferredAcknowledgment implements Acknowledgment {

    private final Acknowledgment delegate;

    DeferredAcknowledgment(Acknowledgment delegate) {
      this.delegate = delegate;
    }

    @Override
    public void acknowledge() {
      deferCommit(delegate::acknowledge);
    }

    @Override
    public void acknowledge(int index) {
      if (items == null || failed) {
        deferCommit(() -> delegate.acknowledge(index));
        return;
      }
      List<ConsumerRecord<?, ?>> filteredRecords = toRecordList(data);
      int lastAckedIndex;
      if (Objects.checkIndex(index, deliveredIndexes.size()) == deliveredIndexes.size() - 1) {
        lastAckedIndex = filteredRecords.size() - 1; // Only duplicates follow.
      } else {
        int pollIndex = toPollIndex(deliveredIndexes.get(index));
        lastAckedIndex =
            pollIndex == NONE ? NONE : filteredRecords.indexOf(polledRecords.get(pollIndex));
      }
      if (lastAckedIndex != NONE) {
        deferCommit(() -> delegate.acknowledge(lastAckedIndex));
      }
    }

    @Override
    public void nack(Duration sleep) {
      deferNack(0, () -> delegate.nack(sleep));
    }

    @Override
    public void nack(int index, Duration sleep) {
      boolean isPollIndex = items == null || failed;
      int pollIndex = isPollIndex ? index : toPollIndex(deliveredIndexes.get(index));
      nackIndex = deferredNack == null ? pollIndex : Math.min(nackIndex, pollIndex);
      deferNack(
          isPollIndex ? 0 : index,
          () -> {
            // The container commits the offsets before the index, so their work must be committed.
            boolean uncommitted =
                acceptedItemsRolledBack
                    || TransactionSynchronizationManager.isSynchronizationActive();
            delegate.nack(uncommitted || nackIndex == NONE ? 0 : nackIndex, sleep);
          });
    }

    private void deferNack(int fromIndex, Runnable nackAction) {
      if (ended) {
        nackAction.run();
      } else {
        rejectedIndexes.set(fromIndex, deliveredIndexes.size());
        deferredNack = nackAction;
      }
    }

    @Override
    public boolean isOutOfOrderCommit() {
      return delegate.isOutOfOrderCommit();
    }
  }
}
