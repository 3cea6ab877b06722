package com.example.shop;

import java.time.Instant;
import java.util.UUID;

/** Each execution generates a new {@code number}, so an equal receipt proves a replay. */
public record Receipt(UUID number, String orderId, Instant placedAt) {}
