package dev.idempotency.redis;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Runs an operation on the primaries of a list of items, over one dedicated transport. */
final class RedisExecutor {

  private final TransportHolder holder;
  private final Duration timeout;
  private final Map<NodeAddress, NodeState> nodeStates = new ConcurrentHashMap<>();

  RedisExecutor(RedisConnector connector, Duration timeout) {
    this.holder = new TransportHolder(connector, RedisConnector.getSocketTimeout(timeout));
    this.timeout = timeout;
  }

  /**
   * Calls {@code operation} once per primary, concurrently, so that an unresponsive node does not
   * use up the timeout of the other nodes' items. Returns one result per item within the timeout.
   */
  <T, R> List<RedisItemResult<R>> execute(
      List<T> items,
      Function<T, byte[]> keyFunction,
      BiFunction<NodeSession, List<T>, List<RedisItemResult<R>>> operation) {
    if (items.isEmpty()) {
      return List.of();
    }
    RedisDeadline deadline = new RedisDeadline(timeout);
    RedisTransport transport = holder.getTransport(deadline);
    BiFunction<NodeAddress, List<T>, List<RedisItemResult<R>>> nodeOperation =
        (node, nodeItems) -> {
          NodeState state = nodeStates.computeIfAbsent(node, _ -> new NodeState());
          return operation.apply(
              new NodeSession(holder, transport, node, state, deadline), nodeItems);
        };
    if (!transport.isCluster()) {
      return nodeOperation.apply(NodeAddress.DEFAULT, items);
    }
    Map<NodeAddress, List<Integer>> indexesByNode =
        IntStream.range(0, items.size())
            .boxed()
            .collect(
                Collectors.groupingBy(i -> transport.getNode(keyFunction.apply(items.get(i)))));
    return indexesByNode.size() == 1
        ? nodeOperation.apply(indexesByNode.keySet().iterator().next(), items)
        : executeConcurrently(items, indexesByNode, nodeOperation);
  }

  private static <T, R> List<RedisItemResult<R>> executeConcurrently(
      List<T> items,
      Map<NodeAddress, List<Integer>> indexesByNode,
      BiFunction<NodeAddress, List<T>, List<RedisItemResult<R>>> nodeOperation) {
    Map<NodeAddress, CompletableFuture<List<RedisItemResult<R>>>> futures = new HashMap<>();
    indexesByNode.forEach((node, indexes) -> {
      List<T> nodeItems = indexes.stream().map(items::get).toList();
      futures.put(
          node, BlockingClientExecutor.supplyAsync(() -> nodeOperation.apply(node, nodeItems)));
    });
    List<RedisItemResult<R>> results = new ArrayList<>(Collections.nCopies(items.size(), null));
    futures.forEach((node, future) -> {
      Iterator<RedisItemResult<R>> nodeResults = RedisErrors.join(future).iterator();
      requireNonNull(indexesByNode.get(node)).forEach(i -> results.set(i, nodeResults.next()));
    });
    return results;
  }

  /** Runs one single-key script and returns its first value. */
  Object executeScript(LuaScript script, byte[] key, List<byte[]> arguments) {
    List<RedisItemResult<Object>> results =
        execute(
            List.of(RedisCommand.ofScript(script, List.of(key), arguments)),
            _ -> key,
            (session, commands) -> {
              List<Object> values = session.execute(commands.getFirst()).getValuesOrThrow();
              return List.of(RedisItemResult.ofValue(values.getFirst()));
            });
    return RedisItemResult.getValues(results).getFirst();
  }

  /** Returns the primaries. This method and theirs may block, and may react to an interrupt. */
  List<PrimaryNode> getPrimaries() {
    return holder.getTransport(new RedisDeadline(timeout)).getPrimaries(timeout);
  }

  CompletableFuture<Void> close() {
    return holder.close();
  }
}
