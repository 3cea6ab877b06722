package dev.idempotency.internal.hash;

import dev.idempotency.internal.reflect.ClassHierarchy;
import java.util.Optional;
import java.util.Set;

/**
 * Rejects lambdas, proxies, streams and asynchronous values, whose fields do not contain their
 * data.
 */
final class UnhashableTypes {

  private static final Set<String> STREAMING_TYPES =
      Set.of(
          "java.io.InputStream",
          "java.io.OutputStream",
          "java.io.Reader",
          "java.io.Writer",
          "java.nio.channels.Channel",
          "java.sql.Blob",
          "java.sql.Clob",
          "java.util.Enumeration",
          "java.util.Iterator",
          "java.util.concurrent.Flow$Publisher",
          "java.util.concurrent.Future",
          "java.util.stream.BaseStream",
          "jakarta.servlet.http.Part",
          "org.reactivestreams.Publisher",
          "org.springframework.web.multipart.MultipartFile");

  private UnhashableTypes() {}

  static Optional<ValueHasher> findRejectingHasher(Class<?> type) {
    if (type.isHidden()) {
      return rejectType(type, "is a lambda or hidden class", "Pass the computed value");
    }
    if (java.lang.reflect.Proxy.class.isAssignableFrom(type)
        || type.getName().contains("CGLIB$$")) {
      return rejectType(type, "is a proxy", "Pass a plain object");
    }
    if (ClassHierarchy.streamSupertypes(type)
        .map(Class::getName)
        .anyMatch(STREAMING_TYPES::contains)) {
      return rejectType(type, "is a stream, upload or asynchronous value", "Pass its content");
    }
    return Optional.empty();
  }

  private static Optional<ValueHasher> rejectType(Class<?> type, String problem, String fix) {
    return Optional.of(HashingException.createRejectingHasher(type, problem, fix));
  }
}
