package dev.idempotency.web

import dev.idempotency.IdempotencyContext
import dev.idempotency.Idempotent
import java.util.UUID
import java.util.concurrent.atomic.AtomicInteger
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.delay
import kotlinx.coroutines.runBlocking
import org.springframework.web.bind.annotation.PostMapping
import org.springframework.web.bind.annotation.RestController

data class PaymentResult(val key: String, val id: UUID)

@RestController
open class SuspendingController {

  open val executionCount = AtomicInteger()

  @Idempotent(key = "#key", maxWait = "30s")
  open suspend fun pay(key: String): List<PaymentResult> {
    executionCount.incrementAndGet()
    delay(50)
    return listOf(PaymentResult(IdempotencyContext.current().key(), UUID(0, executionCount.get().toLong())))
  }

  @Idempotent(key = "#key")
  open suspend fun notify(key: String) {
    delay(1)
    executionCount.incrementAndGet()
  }

  @Idempotent
  @PostMapping("/annotated/suspending")
  open suspend fun annotated(): String {
    delay(1)
    return "run " + executionCount.incrementAndGet()
  }

  @PostMapping("/advised/suspending")
  open suspend fun advised(): String {
    delay(1)
    return "run " + executionCount.incrementAndGet()
  }
}

/** Makes the same call from several coroutines that share one thread. */
fun payConcurrently(bean: SuspendingController, key: String): List<List<PaymentResult>> = runBlocking {
  List(4) { async { bean.pay(key) } }.awaitAll()
}

fun notifyTwice(bean: SuspendingController, key: String) = runBlocking { repeat(2) { bean.notify(key) } }
