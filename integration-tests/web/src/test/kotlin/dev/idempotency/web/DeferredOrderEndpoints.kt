package dev.idempotency.web

import dev.idempotency.Idempotent
import java.util.UUID
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.delay
import kotlinx.coroutines.withContext
import org.springframework.context.annotation.Bean
import org.springframework.web.bind.annotation.PostMapping
import org.springframework.web.bind.annotation.RequestBody
import org.springframework.web.bind.annotation.RestController
import org.springframework.web.reactive.function.server.awaitBody
import org.springframework.web.reactive.function.server.bodyValueAndAwait
import org.springframework.web.reactive.function.server.coRouter
import org.springframework.web.reactive.function.server.router

open class BlockingOrderService {
  @Idempotent(key = "#key") open fun placeOrder(key: String) = UUID.randomUUID().toString()
}

@JvmInline value class OrderId(val text: String)

/** Calls a synchronous guarded method from coroutines. */
@RestController
class CoroutineOrderController(private val orders: BlockingOrderService) {

  @PostMapping("/coroutine")
  suspend fun placeOrder(@RequestBody key: String): String {
    delay(1)
    return withContext(Dispatchers.IO) { orders.placeOrder(key) }
  }

  @PostMapping("/value-class") suspend fun echoId(@RequestBody text: String) = OrderId(text)
}

/** Calls a synchronous guarded method from functional endpoints. */
class DeferredOrderEndpoints(private val orders: BlockingOrderService) {

  @Bean
  fun functionalRoutes() = router {
    POST("/functional") { request ->
      request.bodyToMono(String::class.java).map(orders::placeOrder).flatMap { ok().bodyValue(it) }
    }
  }

  @Bean
  fun coroutineRoutes() = coRouter {
    POST("/functional-coroutine") { request ->
      val key = request.awaitBody<String>()
      ok().bodyValueAndAwait(withContext(Dispatchers.IO) { orders.placeOrder(key) })
    }
  }
}
