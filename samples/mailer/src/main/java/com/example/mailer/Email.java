package com.example.mailer;

/** An email. {@code id} is the idempotency key. */
public record Email(String id, String to, String subject, String text) {}
