package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.spi.RecordId;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Finds the records of one operation with {@code SCAN}, which visits every key of a primary. */
final class KeyScanner {

  private final String operationPrefix;
  private final String operation;
  private final UnaryOperator<List<RecordId>> filter;

  KeyScanner(String keyPrefix, String operation, UnaryOperator<List<RecordId>> filter) {
    this.operationPrefix = RecordFormat.getOperationPrefix(keyPrefix, operation);
    this.operation = operation;
    this.filter = filter;
  }

  List<RecordId> scan(List<PrimaryNode> primaries, int limit) {
    String pattern = operationPrefix.replaceAll("[\\\\*?\\[\\]]", "\\\\$0") + "*";
    Set<RecordId> ids = new LinkedHashSet<>();
    for (PrimaryNode primary : primaries) {
      if (ids.size() < limit) {
        primary.scanKeys(
            pattern,
            keys -> {
              ids.addAll(filter.apply(decodeIds(keys)));
              return ids.size() < limit;
            });
      }
    }
    return ids.stream().limit(limit).toList();
  }

  /** Removes duplicates, because {@code SCAN} may return a key twice. */
  private List<RecordId> decodeIds(List<byte[]> keys) {
    return keys.stream()
        .map(key -> new String(key, UTF_8).substring(operationPrefix.length()))
        .flatMap(suffix -> RecordFormat.decodeId(operation, suffix).stream())
        .distinct()
        .toList();
  }
}
