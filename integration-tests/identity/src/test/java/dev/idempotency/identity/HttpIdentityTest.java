package dev.idempotency.identity;

import org.junit.jupiter.api.Nested;

/** Runs {@link HttpIdentityContract} on each web stack. */
class HttpIdentityTest {

  @Nested
  class Servlet extends HttpIdentityContract {
    Servlet() {
      super(WebStack.SERVLET);
    }
  }

  @Nested
  class Reactive extends HttpIdentityContract {
    Reactive() {
      super(WebStack.REACTIVE);
    }
  }
}
