package dev.idempotency.mongodb;

import com.mongodb.MongoException;
import com.mongodb.MongoIncompatibleDriverException;
import dev.idempotency.spi.PermanentStoreException;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNumber;

/** Classifies the server's errors by their codes. */
final class MongoErrors {

  static final int UNAUTHORIZED = 13;
  static final int NO_SUCH_TRANSACTION = 251;

  private static final int MAX_TIME_EXPIRED = 50;
  private static final int DUPLICATE_KEY = 11000;

  /** The errors with which a transaction loses against a concurrent operation. */
  private static final Set<Integer> CONFLICT_CODES =
      Set.of(
          24, // LockTimeout
          112, // WriteConflict
          246); // SnapshotUnavailable

  /** The errors that the content of one document causes. */
  private static final Set<Integer> DOCUMENT_CODES =
      Set.of(
          121, // DocumentValidationFailure
          10334, // BSONObjectTooLarge
          DUPLICATE_KEY, // In a unique index other than that of _id
          17419, // The updated document is too large.
          17420); // The upserted document is too large.

  private static final Set<Integer> CONFIGURATION_CODES =
      Set.of(
          2, // BadValue
          9, // FailedToParse
          UNAUTHORIZED,
          14, // TypeMismatch
          18, // AuthenticationFailed
          20, // IllegalOperation, such as a transaction on a standalone server
          59, // CommandNotFound
          72, // InvalidOptions
          73, // InvalidNamespace
          85, // IndexOptionsConflict
          100, // UnsatisfiableWriteConcern
          115, // CommandNotSupported
          166, // CommandNotSupportedOnView
          263, // OperationNotSupportedInTransaction
          323, // APIStrictError
          388); // TransactionTooLargeForCache

  private MongoErrors() {}

  /** Throws the first error in {@code reply}. The driver checks only its field {@code ok}. */
  static BsonDocument requireSuccess(BsonDocument reply) {
    if (reply.get("writeErrors") instanceof BsonArray errors && !errors.isEmpty()) {
      throw toException(errors.getFirst().asDocument());
    }
    if (reply.get("writeConcernError") instanceof BsonDocument error) {
      throw toException(error);
    }
    return reply;
  }

  static boolean isDuplicateKey(BsonDocument reply) {
    return reply.get("code") instanceof BsonNumber code && code.intValue() == DUPLICATE_KEY;
  }

  /** Whether the command was executed, and its time limit expired during the replication. */
  static boolean isReplicationPending(BsonDocument reply) {
    return !reply.containsKey("writeErrors")
        && reply.get("writeConcernError") instanceof BsonDocument error
        && isTimeLimitExpired(toException(error));
  }

  private static MongoException toException(BsonDocument error) {
    int code = error.getNumber("code").intValue();
    return new MongoException(
        code,
        "The write failed with error %d: %s".formatted(code, error.getString("errmsg").getValue()));
  }

  /** Whether the server has ended the command at its {@code maxTimeMS}. */
  static boolean isTimeLimitExpired(MongoException failure) {
    return getServerCode(failure) == MAX_TIME_EXPIRED;
  }

  static boolean isConflict(MongoException failure) {
    return CONFLICT_CODES.contains(failure.getCode());
  }

  static boolean isCausedByDocument(MongoException failure) {
    return DOCUMENT_CODES.contains(failure.getCode());
  }

  /** Returns a {@link PermanentStoreException} if no retry can succeed, or else {@code failure}. */
  static RuntimeException classify(MongoException failure) {
    boolean permanent =
        isCausedByDocument(failure)
            || CONFIGURATION_CODES.contains(getServerCode(failure))
            || failure instanceof MongoIncompatibleDriverException;
    return permanent
        ? new PermanentStoreException(String.valueOf(failure.getMessage()), failure)
        : failure;
  }

  /** The driver wraps some of the server's errors in exceptions of its own. */
  private static int getServerCode(MongoException failure) {
    return failure.getCode() < 0 && failure.getCause() instanceof MongoException cause
        ? cause.getCode()
        : failure.getCode();
  }
}
