package com.example.statistics;

import dev.idempotency.IdempotentBatch;
import java.util.List;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** Commits the idempotency records with the counters, so each result is counted once. */
@Component
class StatisticsListener {

  private final StatisticsMapper statistics;

  StatisticsListener(StatisticsMapper statistics) {
    this.statistics = statistics;
  }

  @KafkaListener(topics = "${statistics.topic}", batch = "true")
  @IdempotentBatch(
      name = "statistics.count",
      key = "#item.taskId + ':' + #item.itemId",
      ttl = "15d")
  @Transactional
  public void count(List<ItemResult> results) {
    // All consumers lock the rows in one order.
    Counts.aggregate(results).forEach(statistics::add);
  }
}
