package dev.idempotency.benchmarks;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * The statement sequence of the fastest comparable libraries for a leased call: read, claim,
 * execute, write. It has no proxy, expression evaluation, owner check or lease renewal.
 */
abstract class Baseline {

  static final JsonMapper JSON = JsonMapper.shared();
  static final Duration TTL = Duration.ofHours(24);

  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  /** A stored record. {@code result} is null while its call is running. */
  record Entry(String requestHash, @Nullable Receipt result) {}

  abstract @Nullable Entry read(String key);

  abstract boolean claim(String key, byte[] requestHash);

  abstract void write(String key, byte[] requestHash, Receipt result);

  final Receipt place(Order order) {
    return place(order, () -> {});
  }

  final Receipt place(Order order, Runnable work) {
    byte[] hash = hash(order);
    while (true) {
      Entry entry = read(order.id());
      if (entry == null) {
        if (claim(order.id(), hash)) {
          work.run();
          Receipt receipt = Receipt.of(order);
          write(order.id(), hash, receipt);
          return receipt;
        }
      } else if (!entry.requestHash().equals(toHex(hash))) {
        throw new IllegalStateException("Another request has used the key " + order.id());
      } else if (entry.result() != null) {
        return entry.result();
      } else {
        LockSupport.parkNanos(POLL_INTERVAL.toNanos());
      }
    }
  }

  /** The minimum for a leased call: two writes, with no read and no check. */
  final Receipt writeTwice(Order order) {
    byte[] hash = hash(order);
    claim(order.id(), hash);
    Receipt receipt = Receipt.of(order);
    write(order.id(), hash, receipt);
    return receipt;
  }

  static byte[] hash(Order order) {
    return sha256(JSON.writeValueAsBytes(order));
  }

  static byte[] sha256(byte[] bytes) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(bytes);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  static String toHex(byte[] hash) {
    return HexFormat.of().formatHex(hash);
  }
}
