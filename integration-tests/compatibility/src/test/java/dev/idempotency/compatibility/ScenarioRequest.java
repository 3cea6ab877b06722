package dev.idempotency.compatibility;

/** A call to the application, over HTTP or to a bean. */
@FunctionalInterface
interface ScenarioRequest {

  /** Returns the response as one line. A refusal by the library is {@code error <code>}. */
  String send(OrderApplication application);
}
