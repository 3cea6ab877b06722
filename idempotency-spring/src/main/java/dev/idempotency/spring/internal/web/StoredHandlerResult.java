package dev.idempotency.spring.internal.web;

import dev.idempotency.ResultUnavailableException;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.Resource;
import org.springframework.http.HttpEntity;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.web.ErrorResponse;

/**
 * The stored result of an annotated handler. The component names are part of the stored format. It
 * contains no Spring class, because Spring's fields change between releases.
 *
 * @param value the return value, or the body of a returned entity
 * @param entityStatus the status of a returned entity; 0 if it has none
 * @param entityHeaders the headers of a returned entity; null if no entity was returned
 * @param written the handler's changes to the response; null outside a request
 * @param resource replaces {@code value} if that is an external resource. A snapshot without
 *     content marks a result that cannot be replayed.
 */
public record StoredHandlerResult<T>(
    @Nullable T value,
    int entityStatus,
    @Nullable List<String> entityHeaders,
    @Nullable StoredResponse written,
    @Nullable ResourceSnapshot resource) {

  /**
   * Returns whether {@code type} is stored as status, headers and body. Subclasses are not, because
   * they cannot be reconstructed.
   */
  public static boolean isEntity(Class<?> type) {
    return type == ResponseEntity.class || type == HttpEntity.class;
  }

  public static StoredHandlerResult<?> fromReturnValue(
      @Nullable Object result, @Nullable StoredResponse written) {
    if (result == null || !isEntity(result.getClass())) {
      return new StoredHandlerResult<>(result, 0, null, written, null);
    }
    HttpEntity<?> entity = (HttpEntity<?>) result;
    Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    entity.getHeaders().forEach(headers::put);
    return new StoredHandlerResult<>(
        entity.getBody(),
        resolveStatus(entity, 0),
        StoredResponse.selectHeaders(headers, Map.of()),
        written,
        null);
  }

  /** Returns a copy with the content of a returned resource instead of a reference to it. */
  public StoredHandlerResult<?> withResourceSnapshot(int maxResultBytes) {
    return value instanceof Resource returned && ResourceSnapshot.isExternalResource(returned)
        ? new StoredHandlerResult<>(
            null,
            entityStatus,
            entityHeaders,
            written,
            ResourceSnapshot.copyResource(returned, maxResultBytes))
        : this;
  }

  /**
   * Checks that this result has the body of the original response.
   *
   * @throws ResultUnavailableException if the body was not stored
   */
  public void checkReplayable() {
    if (ResourceSnapshot.isExternalResource(value)
        || (resource != null && resource.content() == null)) {
      throw new ResultUnavailableException(
          "The body of the first response was not stored. Return a Resource only if it can be read twice and is smaller than idempotency.limits.max-result-size, and write only to the response that the handler receives as a parameter.");
    }
  }

  /** Returns the return value, or the body of a returned entity. */
  @Nullable Object getBody() {
    return resource == null || resource.content() == null ? value : resource.toResource();
  }

  /** Returns the status that {@code result} specifies, or {@code defaultStatus}. */
  public static int resolveStatus(@Nullable Object result, int defaultStatus) {
    if (result instanceof ResponseEntity<?> entity) {
      return entity.getStatusCode().value();
    }
    if (result instanceof ErrorResponse error) {
      return error.getStatusCode().value();
    }
    return result instanceof ProblemDetail problem ? problem.getStatus() : defaultStatus;
  }

  /** Reconstructs the handler's return value. */
  public @Nullable Object toReturnValue() {
    List<String> storedHeaders = entityHeaders;
    if (storedHeaders == null) {
      return getBody();
    }
    // Only the builder is binary compatible between Spring 6 and 7.
    int status = entityStatus != 0 ? entityStatus : written == null ? 200 : written.status();
    return ResponseEntity.status(status)
        .headers(headers -> StoredResponse.copyHeaders(storedHeaders, headers::set, headers::add))
        .body(getBody());
  }

  /** Returns {@code T} if {@code type} is {@code StoredHandlerResult<T>}, or else null. */
  static @Nullable Type findValueType(Type type) {
    return type instanceof ParameterizedType parameterized
            && parameterized.getRawType() == StoredHandlerResult.class
        ? parameterized.getActualTypeArguments()[0]
        : null;
  }

  /** Returns a copy that is marked as lacking its response body, so that a replay fails. */
  StoredHandlerResult<?> withoutContent() {
    return new StoredHandlerResult<>(
        value, entityStatus, entityHeaders, written, new ResourceSnapshot(null, null));
  }
}
