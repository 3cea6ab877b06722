package com.example.statistics;

import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.stereotype.Component;

/** Reads the committed offsets of the consumer group. */
@Component
class ConsumerProgress implements AutoCloseable {

  private final Admin admin;
  private final String group;

  ConsumerProgress(KafkaAdmin kafka, @Value("${spring.kafka.consumer.group-id}") String group) {
    this.admin = Admin.create(kafka.getConfigurationProperties());
    this.group = group;
  }

  /** Returns how many messages the group has acknowledged. */
  long getAcknowledgedCount() {
    var offsets = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata();
    return offsets.toCompletionStage().toCompletableFuture().join().values().stream()
        .mapToLong(OffsetAndMetadata::offset)
        .sum();
  }

  @Override
  public void close() {
    admin.close();
  }
}
