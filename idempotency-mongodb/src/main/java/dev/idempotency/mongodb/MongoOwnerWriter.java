package dev.idempotency.mongodb;

import com.mongodb.ReadConcern;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.bson.BsonDocument;

/** Writes completions and renewals, which apply only to a record that has their owner token. */
record MongoOwnerWriter(MongoCommands commands, MongoRequest request) {

  /** The limit of a document is 16 MiB, of which 64 KiB are left for the other fields. */
  static final int MAX_OUTCOME_BYTES = (16 << 20) - (64 << 10);

  /** A command is a document too, so a larger list is split. */
  private static final int MAX_MERGED_BYTES = 1 << 20;

  /**
   * Completes records.
   *
   * @param includeExpired true in a transaction, whose claims are valid until it ends
   */
  List<Ack> complete(List<Completion> completions, boolean includeExpired) {
    List<Ack> acks = new ArrayList<>(completions.size());
    for (List<Completion> part : partitionBySize(completions)) {
      if (part.getFirst().outcome().length > MAX_OUTCOME_BYTES) {
        acks.add(Ack.REJECTED);
        continue;
      }
      acks.addAll(
          write(
              commands.createCompletions(part, request.getVersion(), includeExpired),
              part,
              Completion::id,
              (completion, document) -> document.hasOwner(completion.owner())));
    }
    return acks;
  }

  List<Ack> renew(List<Claim> claims) {
    return claims.isEmpty()
        ? List.of()
        : write(
            commands.createRenewals(claims, request.getVersion()),
            claims,
            Claim::id,
            (claim, document) -> document.hasOwner(claim.owner()) && !document.isCompleted());
  }

  /** Sends {@code command}, and reads the records back unless it has matched all of them. */
  private <T> List<Ack> write(
      BsonDocument command,
      List<T> items,
      Function<T, RecordId> getId,
      BiPredicate<T, RecordDocument> isWritable) {
    if (request.write(command).getNumber("n").intValue() == items.size()) {
      return Collections.nCopies(items.size(), Ack.DONE);
    }
    Map<RecordId, RecordDocument> documents =
        request.read(items.stream().map(getId).toList(), ReadConcern.LOCAL);
    List<Ack> acks = new ArrayList<>(items.size());
    for (T item : items) {
      RecordDocument document = documents.get(getId.apply(item));
      if (document == null || !isWritable.test(item, document)) {
        acks.add(Ack.LOST);
      } else if (document.hasVersion(request.getVersion())) {
        acks.add(Ack.DONE);
      } else {
        acks.add(document.isExpired() ? Ack.LOST : Ack.AGAIN); // Another write came in between.
      }
    }
    return acks;
  }

  /** An outcome above {@link #MAX_MERGED_BYTES} is alone in its part. */
  private static List<List<Completion>> partitionBySize(List<Completion> completions) {
    List<List<Completion>> parts = new ArrayList<>();
    long partBytes = 0;
    for (Completion completion : completions) {
      partBytes += completion.outcome().length;
      if (parts.isEmpty() || partBytes > MAX_MERGED_BYTES) {
        parts.add(new ArrayList<>());
        partBytes = completion.outcome().length;
      }
      parts.getLast().add(completion);
    }
    return parts;
  }
}
