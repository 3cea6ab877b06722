package dev.idempotency.redis;

import java.util.List;
import java.util.Properties;
import java.util.function.Predicate;

/** One primary, for the commands that have no key. The methods block. */
interface PrimaryNode {

  int SCAN_COUNT = 500;

  NodeAddress getAddress();

  Properties readInfo(String section);

  /** Returns the result of {@code CONFIG GET parameter}. */
  Properties readConfig(String parameter);

  /** Passes pages of the keys that match {@code pattern}, until the consumer returns false. */
  void scanKeys(String pattern, Predicate<List<byte[]>> pageConsumer);
}
