package dev.idempotency.transactions

import dev.idempotency.Idempotent
import dev.idempotency.NotHashed
import kotlinx.coroutines.reactor.awaitSingle
import kotlinx.coroutines.reactor.mono
import org.springframework.transaction.annotation.Transactional
import reactor.core.publisher.Mono

open class SuspendingService {

  @Idempotent(key = "#key")
  open suspend fun post(key: String, @NotHashed work: Mono<String>): String = work.awaitSingle()

  @Idempotent(key = "#key")
  @Transactional
  open suspend fun postInTransaction(key: String, @NotHashed work: Mono<String>): String =
    work.awaitSingle()
}

fun callSuspending(
  service: SuspendingService,
  transactional: Boolean,
  key: String,
  work: Mono<String>,
): Mono<String> = mono {
  if (transactional) service.postInTransaction(key, work) else service.post(key, work)
}
