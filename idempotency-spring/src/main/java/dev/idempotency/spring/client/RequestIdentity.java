package dev.idempotency.spring.client;

import dev.idempotency.internal.digest.Sha256;
import java.net.URI;
import java.util.HexFormat;

/**
 * Is equal for a request and its repetition within one execution of a step.
 *
 * @param publisher whether an equal value means a new subscription to the same request object
 */
record RequestIdentity(URI uri, String token, boolean publisher) {

  static RequestIdentity ofContent(URI uri, byte[] body) {
    return new RequestIdentity(uri, HexFormat.of().formatHex(Sha256.start().digest(body)), false);
  }

  /**
   * The body is not serialized yet, but all subscriptions to one request share both arguments. The
   * result does not refer to {@code bodyInserter}, which may be large or refer to the step.
   */
  static RequestIdentity ofPublisher(URI uri, Object bodyInserter) {
    return new RequestIdentity(
        uri, System.identityHashCode(uri) + " " + System.identityHashCode(bodyInserter), true);
  }
}
