package dev.idempotency.internal.codec;

/** How the instances of a descriptor are stored. Only {@link OutcomeHeader} stores this. */
enum InstanceLayout {
  /** Has an object index, so it can be the target of a back reference. */
  OBJECT,
  /** Has an object index, and a message before its fields. */
  EXCEPTION,
  /** A record, enum or array, which has no object index. */
  UNINDEXED
}
