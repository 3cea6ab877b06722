package com.example.statistics;

/** The Kafka message: whether one item of a task succeeded. */
public record ItemResult(long taskId, long itemId, boolean success) {}
