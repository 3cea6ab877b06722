package dev.idempotency.spring.internal.web;

import java.util.List;
import java.util.Set;

/** The {@code idempotency.http} properties, which {@code docs/properties.md} describes. */
public interface HttpSettings {

  List<String> paths();

  List<String> methods();

  boolean required();

  String header();

  boolean shared();

  String maxWait();

  String maxBodySize();

  String maxBufferedSize();

  Set<Integer> storedStatuses();

  String problemTypePrefix();

  List<String> hashedHeaders();
}
