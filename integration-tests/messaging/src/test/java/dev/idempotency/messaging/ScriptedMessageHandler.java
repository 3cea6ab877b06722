package dev.idempotency.messaging;

import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;

/** The listener logic, which a test can replace per invocation. A message body is "id:amount". */
class ScriptedMessageHandler {

  /** Acknowledges or rejects messages. An index refers to the listener's list argument. */
  interface Acknowledger {
    void ackAll() throws Exception;

    void ack(int index) throws Exception;

    void nack(int index) throws Exception;

    /** Rejects a message without requeueing it. */
    default void reject(int index) throws Exception {
      throw new UnsupportedOperationException("Only RabbitMQ supports basicReject");
    }
  }

  interface ListenerAction {
    void run(List<String> bodies, Acknowledger acknowledger) throws Exception;
  }

  final List<List<String>> invocations = new CopyOnWriteArrayList<>();
  final List<String> deliveries = new CopyOnWriteArrayList<>();

  /** The bodies that the application's error handlers have dead-lettered. */
  final List<String> deadLetters = new CopyOnWriteArrayList<>();

  private final Queue<ListenerAction> queuedActions = new ConcurrentLinkedQueue<>();
  private final JdbcTemplate jdbc;

  ScriptedMessageHandler(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  /** Records the delivery and returns the id. Key expressions call this, for duplicates too. */
  public String extractId(String body) {
    deliveries.add(body);
    return body.substring(0, body.indexOf(':'));
  }

  /** Queues {@code action} to replace one invocation of {@link #handleNormally}. */
  void enqueueAction(ListenerAction action) {
    queuedActions.add(action);
  }

  void handle(List<String> bodies, Acknowledger acknowledger) {
    invocations.add(bodies);
    try {
      Objects.requireNonNullElse(queuedActions.poll(), this::handleNormally)
          .run(bodies, acknowledger);
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  void handleNormally(List<String> bodies, Acknowledger acknowledger) throws Exception {
    bodies.forEach(this::insertEffect);
    acknowledger.ackAll();
  }

  void insertEffect(String body) {
    jdbc.update("INSERT INTO effect VALUES (?)", body);
  }

  void execute(String sql) {
    jdbc.execute(sql);
  }

  void reset() {
    Stream.of(invocations, deliveries, deadLetters, queuedActions).forEach(Collection::clear);
  }
}
