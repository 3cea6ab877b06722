package dev.idempotency.redis;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Sends the commands of one store call to one primary. All of them are safe to resend. */
final class NodeSession {

  private static final int MAX_RETRIES = 2;

  /** Precedes the last retry, so that the client can reconnect to a cluster node. */
  private static final Duration RETRY_DELAY = Duration.ofMillis(50);

  private final TransportHolder holder;
  private final NodeAddress node;
  private final NodeState state;
  private final RedisDeadline deadline;
  private RedisTransport transport;

  NodeSession(
      TransportHolder holder,
      RedisTransport transport,
      NodeAddress node,
      NodeState state,
      RedisDeadline deadline) {
    this.holder = holder;
    this.transport = transport;
    this.node = node;
    this.state = state;
    this.deadline = deadline;
  }

  NodeState getState() {
    return state;
  }

  RedisDeadline getDeadline() {
    return deadline;
  }

  boolean supportsNativeCommands() {
    return transport.supportsNativeCommands();
  }

  boolean supportsMultiKeyScripts() {
    return !transport.isCluster() && state.isSupported(NodeState.Feature.CROSS_SLOT_SCRIPTS);
  }

  RedisReply execute(RedisCommand command) {
    return execute(List.of(command)).getFirst();
  }

  /** Returns one reply per command, and does not throw. */
  List<RedisReply> execute(List<RedisCommand> commands) {
    return execute(commands, MAX_RETRIES);
  }

  private List<RedisReply> execute(List<RedisCommand> commands, int remainingRetries) {
    List<RedisReply> replies = send(commands);
    List<Integer> resendIndexes = new ArrayList<>();
    List<RedisCommand> resendCommands = new ArrayList<>();
    boolean connectionFailed = false;
    for (int i = 0; i < replies.size(); i++) {
      RedisReply reply = replies.get(i);
      RedisCommand command = commands.get(i);
      if (reply.kind() == RedisReply.Kind.CONNECTION_FAILURE) {
        connectionFailed = true;
        if (remainingRetries > 0) {
          resendIndexes.add(i);
          resendCommands.add(command);
        }
      } else if (reply.error().startsWith("NOSCRIPT") && command.script() != null) {
        resendIndexes.add(i);
        resendCommands.add(command.withScriptSource());
      }
    }
    if (connectionFailed) {
      transport.recover(node);
      if (remainingRetries == 1) {
        deadline.sleep(RETRY_DELAY);
      }
    }
    if (resendCommands.isEmpty() || deadline.isExpired()) {
      return replies;
    }
    List<RedisReply> resendReplies =
        execute(resendCommands, connectionFailed ? remainingRetries - 1 : remainingRetries);
    List<RedisReply> merged = new ArrayList<>(replies);
    for (int i = 0; i < resendIndexes.size(); i++) {
      merged.set(resendIndexes.get(i), resendReplies.get(i));
    }
    return merged;
  }

  private List<RedisReply> send(List<RedisCommand> commands) {
    try {
      transport = holder.getTransport(deadline);
      deadline.requireNotExpired();
      return transport.execute(node, commands, deadline);
    } catch (RuntimeException e) {
      return Collections.nCopies(commands.size(), RedisReply.ofFailure(e));
    }
  }
}
