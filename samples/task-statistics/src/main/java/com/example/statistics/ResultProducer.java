package com.example.statistics;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.stereotype.Component;

/** Produces item results in random order and with duplicates, to simulate redelivery. */
@Component
class ResultProducer {

  private static final int TASK_COUNT = 10;

  private final KafkaTemplate<String, ItemResult> kafka;
  private final String topic;

  ResultProducer(
      KafkaTemplate<String, ItemResult> kafka, @Value("${statistics.topic}") String topic) {
    this.kafka = kafka;
    this.topic = topic;
  }

  /** Sends {@code itemCount} results, 30% of them twice, and returns the expected counters. */
  List<Counts> run(int itemCount) {
    Random random = new Random(1);
    List<ItemResult> results =
        IntStream.range(0, itemCount)
            .mapToObj(
                item -> new ItemResult(random.nextInt(TASK_COUNT), item, random.nextInt(10) > 0))
            .toList();
    List<ItemResult> messages = new ArrayList<>(results);
    messages.addAll(results.subList(0, itemCount * 3 / 10));
    Collections.shuffle(messages, random);
    // A random key sends the copies of a result to different consumers.
    messages.stream()
        .map(message -> kafka.send(topic, Integer.toString(random.nextInt()), message))
        .toList()
        .forEach(CompletableFuture::join);
    return List.copyOf(Counts.aggregate(results));
  }
}
