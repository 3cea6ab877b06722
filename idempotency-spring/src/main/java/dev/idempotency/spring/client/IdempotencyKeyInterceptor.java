package dev.idempotency.spring.client;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.spring.client.ResponseClassifier.ResponseKind;
import dev.idempotency.spring.client.RetrySchedule.RetrySignal;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.reflect.Field;
import java.util.Iterator;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpRequest;
import org.springframework.http.client.ClientHttpRequestExecution;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.http.client.support.HttpRequestWrapper;
import org.springframework.util.ReflectionUtils;

/**
 * Adds an idempotency key to each POST and PATCH of a {@code RestClient}, and retries the request
 * with that key. Install it only on a client whose server honours the key.
 *
 * <p>The key is the request's own if it has one, derived if the thread is running a step, and
 * otherwise random. A lost response, 502, 503, 504 and a 409 for a request in progress are retried,
 * after {@code Retry-After} or an exponential back-off. When the limits of the {@link
 * IdempotencyClientOptions} are reached, the caller gets the last response or exception.
 *
 * <p>On Spring Framework 6.2 it requires Spring Retry, and must be the client's last interceptor.
 */
public final class IdempotencyKeyInterceptor implements ClientHttpRequestInterceptor {

  private static final String SINGLE_USE_EXECUTION =
      "org.springframework.http.client.InterceptingClientHttpRequest$InterceptingRequestExecution";

  private final IdempotencyClientOptions options;
  private final RetryExecutor retryExecutor = RetryExecutor.create();

  /** Uses {@link IdempotencyClientOptions#DEFAULTS}. */
  public IdempotencyKeyInterceptor() {
    this(IdempotencyClientOptions.DEFAULTS);
  }

  /** Uses the given header name and retry limits. */
  public IdempotencyKeyInterceptor(IdempotencyClientOptions options) {
    this.options = options;
  }

  @Override
  public ClientHttpResponse intercept(
      HttpRequest request, byte[] body, ClientHttpRequestExecution execution) throws IOException {
    if (!RequestKey.isRequiredFor(request.getMethod())) {
      return execution.execute(request, body);
    }
    requireRepeatable(execution);
    String callerKey = request.getHeaders().getFirst(options.headerName());
    RequestKey key =
        RequestKey.resolve(
            callerKey,
            IdempotencyContext.find().orElse(null),
            request.getMethod(),
            request.getURI(),
            () -> RequestIdentity.ofContent(request.getURI(), body));
    if (callerKey == null) {
      // Set on the original request, so that an earlier interceptor that resends it keeps the key.
      request.getHeaders().set(options.headerName(), key.value());
    }
    RetrySchedule schedule = new RetrySchedule(options);
    boolean answered = false;
    try {
      PrefetchedResponse response =
          retryExecutor.execute(() -> sendAttempt(request, body, execution, schedule), schedule);
      answered = response.classify() == ResponseKind.FINAL;
      return response;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("Interrupted while waiting to retry the request");
    } finally {
      if (!answered) {
        key.onNonFinalResponse().run();
      }
    }
  }

  private static PrefetchedResponse sendAttempt(
      HttpRequest request,
      byte[] body,
      ClientHttpRequestExecution execution,
      RetrySchedule schedule)
      throws IOException {
    PrefetchedResponse response;
    try {
      response = new PrefetchedResponse(execution.execute(copyRequest(request), body));
    } catch (IOException e) {
      if (!Thread.currentThread().isInterrupted() && schedule.scheduleRetry(null)) {
        throw new RetrySignal();
      }
      throw e;
    }
    if (response.classify() == ResponseKind.RETRYABLE
        && schedule.scheduleRetry(response.getHeaders())) {
      response.close();
      throw new RetrySignal();
    }
    return response;
  }

  /** Copies the headers, so that those of later interceptors do not accumulate across attempts. */
  private static HttpRequest copyRequest(HttpRequest request) {
    HttpHeaders headers = new HttpHeaders();
    request.getHeaders().forEach(headers::addAll);
    return new HttpRequestWrapper(request) {
      @Override
      public HttpHeaders getHeaders() {
        return headers;
      }
    };
  }

  /**
   * Spring Framework 6.2 runs each interceptor once per request. A retry would skip the later ones,
   * and could reach the server as another caller or tenant, for whom the key is new.
   */
  private static void requireRepeatable(ClientHttpRequestExecution execution) {
    if (!execution.getClass().getName().equals(SINGLE_USE_EXECUTION)) {
      return;
    }
    Field field = requireNonNull(ReflectionUtils.findField(execution.getClass(), "iterator"));
    ReflectionUtils.makeAccessible(field);
    if (ReflectionUtils.getField(field, execution) instanceof Iterator<?> later
        && later.hasNext()) {
      throw new IllegalStateException(
          ("IdempotencyKeyInterceptor is followed by %s, which Spring Framework 6.2 would skip on a"
                  + " retry. Add IdempotencyKeyInterceptor as the client's last interceptor.")
              .formatted(later.next().getClass().getName()));
    }
  }
}
