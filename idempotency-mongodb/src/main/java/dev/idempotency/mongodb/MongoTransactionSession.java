package dev.idempotency.mongodb;

import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.TransactionOptions;
import com.mongodb.WriteConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoDatabase;
import com.mongodb.session.ServerSession;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.spi.TransactionalStore;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.springframework.dao.support.PersistenceExceptionTranslator;

/**
 * The store within one transaction. Its writes never wait: on a conflict, the server aborts the
 * transaction. The driver permits no other timeout here than the transaction's own.
 */
record MongoTransactionSession(
    ClientSession session,
    MongoDatabase database,
    MongoCommands commands,
    MongoLeasedClient leasedClient,
    PersistenceExceptionTranslator exceptionTranslator)
    implements TransactionalStore.Session, MongoRequest {

  private static final TransactionOptions MAJORITY_COMMIT =
      TransactionOptions.builder().writeConcern(WriteConcern.MAJORITY).build();

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return translateFailures(() -> MongoClaimWriter.writeClaims(commands, this, claims));
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return translateFailures(
        () -> new MongoOwnerWriter(commands, this).complete(completions, true));
  }

  @Override
  public void executeAfterCompletion(Runnable calls) {
    session.startTransaction(MAJORITY_COMMIT);
    try {
      calls.run();
    } catch (RuntimeException | Error e) {
      session.abortTransaction();
      throw e;
    }
    session.commitTransaction();
  }

  /** The same for all writes of one transaction, which thereby recognizes its own records. */
  @Override
  public long getVersion() {
    ServerSession serverSession = session.getServerSession();
    return serverSession.getIdentifier().getBinary("id").asUuid().getLeastSignificantBits()
        + serverSession.getTransactionNumber();
  }

  @Override
  public boolean isTransactional() {
    return true;
  }

  @Override
  public BsonDocument write(BsonDocument command) {
    try {
      return MongoErrors.requireSuccess(database.runCommand(session, command, BsonDocument.class));
    } catch (IllegalStateException e) {
      if (!String.valueOf(e.getMessage()).contains("same MongoClient")) {
        throw e;
      }
      throw new PermanentStoreException(
          "The transaction belongs to another MongoClient than the record database '%s'. Set mode=LEASED, or define one MongoStore bean per client."
              .formatted(database.getName()),
          e);
    }
  }

  @Override
  public FindIterable<BsonDocument> find(BsonDocument filter, ReadConcern readConcern) {
    return database
        .getCollection(commands.collectionName(), BsonDocument.class)
        .find(session, filter);
  }

  /** A transaction reads the primary's latest data, which a majority may not have yet. */
  @Override
  public List<RecordId> findUnreplicated(List<RecordDocument> documents) {
    List<RecordDocument> committed =
        documents.stream().filter(document -> !document.hasVersion(getVersion())).toList();
    if (committed.isEmpty()) {
      return List.of();
    }
    Map<RecordId, RecordDocument> replicated =
        leasedClient.read(committed.stream().map(RecordDocument::id).toList());
    return committed.stream()
        .filter(document -> {
          RecordDocument majorityCopy = replicated.get(document.id());
          return majorityCopy == null || !majorityCopy.getVersion().equals(document.getVersion());
        })
        .map(RecordDocument::id)
        .toList();
  }

  private <T> T translateFailures(Supplier<T> request) {
    try {
      return request.get();
    } catch (MongoException e) {
      if (MongoErrors.isConflict(e)) {
        throw new TransactionAbortedException(e);
      }
      if (e.getCode() == MongoErrors.NO_SUCH_TRANSACTION) {
        // An earlier error has aborted it, which may recur on each retry. That is not an outage.
        throw TransactionAbortedException.ofSerializationFailure(
            Objects.requireNonNullElse(exceptionTranslator.translateExceptionIfPossible(e), e));
      }
      throw MongoErrors.classify(e);
    }
  }
}
