package dev.idempotency.internal.codec;

import jakarta.persistence.Basic;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;

/** Loaded only by {@link EntitiesTest}, which enhances its bytecode first. */
@Entity
class EnhancedContract {

  @Id Long id;

  @Basic(fetch = FetchType.LAZY)
  String terms;
}
