package com.example.statistics;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.springframework.stereotype.Component;

/** Runs one job, waits until all its messages are acknowledged, and prints the counters. */
@Component
class Demo {

  private static final int ITEM_COUNT = 10_000;
  private static final int MESSAGE_COUNT = 13_000;

  private final ResultProducer job;
  private final ConsumerProgress progress;
  private final StatisticsMapper statistics;

  Demo(ResultProducer job, ConsumerProgress progress, StatisticsMapper statistics) {
    this.job = job;
    this.progress = progress;
    this.statistics = statistics;
  }

  /** Returns whether the counters are exact. */
  boolean run() {
    long initialOffsetSum = progress.getAcknowledgedCount();
    List<Counts> expected = job.run(ITEM_COUNT);
    Instant deadline = Instant.now().plusSeconds(300);
    while (progress.getAcknowledgedCount() < initialOffsetSum + MESSAGE_COUNT
        && Instant.now().isBefore(deadline)) {
      LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
    }
    List<Counts> actual = statistics.findAll();
    actual.forEach(System.out::println);
    boolean exact = actual.equals(expected);
    System.out.printf(
        "%d messages for %d items: the counters are %s.%n",
        MESSAGE_COUNT, ITEM_COUNT, exact ? "exact" : "wrong");
    return exact;
  }
}
