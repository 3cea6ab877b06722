package dev.idempotency.jdbc;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Completion;
import org.jspecify.annotations.Nullable;

/** The statement values of one completion. */
final class CompletionParameters extends RowParameters {

  private final Completion completion;

  CompletionParameters(Completion completion) {
    super(completion.id().digest());
    this.completion = completion;
  }

  /** Returns the result of the completion, given the row as it is after the update. */
  Ack getAck(RecordRow row) {
    if (row.owner() != completion.owner() || row.expired()) {
      return Ack.LOST;
    }
    // The row is still leased if a delayed claim was written after the update.
    return row.leased() || !getStatus().equals(row.status()) ? Ack.AGAIN : Ack.DONE;
  }

  String getStatus() {
    return completion.status().name();
  }

  long getOwner() {
    return completion.owner();
  }

  byte[] getOutcome() {
    return completion.outcome();
  }

  @Nullable Long getTtl() {
    return toMicros(completion.ttl());
  }

  @Nullable Long getTtlWithMargin() {
    return toMicrosWithMargin(completion.ttl());
  }

  @Override
  int estimateSize() {
    return super.estimateSize() + completion.outcome().length;
  }
}
