package dev.idempotency.web

import dev.idempotency.internal.hash.RequestHasher
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test

class LazyHashTest {

  class Payment(text: String) {
    val amount by lazy { text.toInt() }
  }

  @Test
  fun lazyPropertyIsHashedByValue() {
    assertThat(hash(Payment("1"))).isEqualTo(hash(Payment("1").also { it.amount }))
    assertThat(hash(Payment("1"))).isNotEqualTo(hash(Payment("2")))
  }

  private fun hash(payment: Payment) =
      RequestHasher(10).hashVersion1(null, arrayOf(Payment::class.java), arrayOf(payment))
}
