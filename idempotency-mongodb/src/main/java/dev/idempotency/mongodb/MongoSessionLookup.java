package dev.idempotency.mongodb;

import com.mongodb.ClientSessionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoDatabase;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.core.InfrastructureProxy;
import org.springframework.dao.support.PersistenceExceptionTranslator;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoDatabaseUtils;

/**
 * Finds the session in which a {@code MongoTemplate} would write on this thread. Spring Data has no
 * accessor for it, but passes it to {@link #withSession} of a factory. As an {@link
 * InfrastructureProxy}, this factory has the transaction resources of its target.
 */
final class MongoSessionLookup implements MongoDatabaseFactory, InfrastructureProxy {

  private final MongoDatabaseFactory target;
  private final MongoDatabase database;
  private @Nullable ClientSession session;

  private MongoSessionLookup(MongoDatabaseFactory target, MongoDatabase database) {
    this.target = target;
    this.database = database;
  }

  /** Returns the thread's session on {@code factory}, if it has an active transaction. */
  static Optional<ClientSession> findSession(MongoDatabaseFactory factory, MongoDatabase database) {
    MongoSessionLookup lookup = new MongoSessionLookup(factory, database);
    var _ = MongoDatabaseUtils.getDatabase(lookup);
    return Optional.ofNullable(lookup.session).filter(ClientSession::hasActiveTransaction);
  }

  @Override
  public Object getWrappedObject() {
    return target;
  }

  @Override
  public MongoDatabaseFactory withSession(ClientSession boundSession) {
    session = boundSession;
    return this;
  }

  @Override
  public MongoDatabase getMongoDatabase() {
    return database;
  }

  @Override
  public MongoDatabase getMongoDatabase(String name) {
    return target.getMongoDatabase(name);
  }

  @Override
  public ClientSession getSession(ClientSessionOptions options) {
    return target.getSession(options);
  }

  @Override
  public PersistenceExceptionTranslator getExceptionTranslator() {
    return target.getExceptionTranslator();
  }
}
