package dev.idempotency.spring.client;

import static dev.idempotency.spring.client.ResponseClassifier.MAX_PREFETCH_BYTES;
import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.spring.client.ResponseClassifier.ResponseKind;
import dev.idempotency.spring.client.RetrySchedule.RetrySignal;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/**
 * Adds an idempotency key to each POST and PATCH of a {@code WebClient}, and retries the request
 * with that key, by the rules of {@link IdempotencyKeyInterceptor}. Install it only on a client
 * whose server honours the key.
 *
 * <p>The key is derived if the request belongs to a subscription that began on the thread of a
 * step. Reactor's {@code retry} then keeps the key. Outside a step, each subscription has a new
 * key.
 */
public final class IdempotencyKeyExchangeFilter implements ExchangeFilterFunction {

  private record ClassifiedResponse(ClientResponse response, ResponseKind kind) {}

  private final IdempotencyClientOptions options;

  /** Uses {@link IdempotencyClientOptions#DEFAULTS}. */
  public IdempotencyKeyExchangeFilter() {
    this(IdempotencyClientOptions.DEFAULTS);
  }

  /** Uses the given header name and retry limits. */
  public IdempotencyKeyExchangeFilter(IdempotencyClientOptions options) {
    this.options = options;
    StepPropagation.registerHook();
  }

  @Override
  public Mono<ClientResponse> filter(ClientRequest request, ExchangeFunction next) {
    if (!RequestKey.isRequiredFor(request.method())) {
      return next.exchange(request);
    }
    return Mono.deferContextual(
        context -> sendWithKey(request, next, StepPropagation.findCall(context)));
  }

  private Mono<ClientResponse> sendWithKey(
      ClientRequest request, ExchangeFunction next, @Nullable IdempotencyContext call) {
    String callerKey = request.headers().getFirst(options.headerName());
    RequestKey key =
        RequestKey.resolve(
            callerKey,
            call,
            request.method(),
            request.url(),
            () -> RequestIdentity.ofPublisher(request.url(), request.body()));
    RepeatableBodyInserter body = new RepeatableBodyInserter(request.body());
    ClientRequest.Builder keyedRequest = ClientRequest.from(request).body(body);
    if (callerKey == null) {
      keyedRequest.header(options.headerName(), key.value());
    }
    return Mono.defer(() -> sendWithRetries(keyedRequest.build(), body, next))
        .doOnError(_ -> key.onNonFinalResponse().run())
        .doOnCancel(key.onNonFinalResponse())
        .map(result -> {
          if (result.kind() != ResponseKind.FINAL) {
            key.onNonFinalResponse().run();
          }
          return result.response();
        });
  }

  private Mono<ClassifiedResponse> sendWithRetries(
      ClientRequest request, RepeatableBodyInserter body, ExchangeFunction next) {
    RetrySchedule schedule = new RetrySchedule(options);
    return Mono.defer(() -> next.exchange(request))
        .flatMap(response -> prefetchResponse(request, response))
        .onErrorMap(
            WebClientRequestException.class,
            e -> !body.hasFailed() && schedule.scheduleRetry(null) ? new RetrySignal() : e)
        .flatMap(result ->
            result.kind() == ResponseKind.RETRYABLE
                    && schedule.scheduleRetry(result.response().headers().asHttpHeaders())
                ? result
                    .response()
                    .releaseBody()
                    .onErrorComplete()
                    .then(Mono.error(RetrySignal::new))
                : Mono.just(result))
        .retryWhen(
            Retry.indefinitely()
                .filter(RetrySignal.class::isInstance)
                .doBeforeRetryAsync(_ -> Mono.delay(schedule.getDelay()).then()));
  }

  /** Emits when the body has ended or has exceeded the prefetch limit. */
  private static Mono<ClassifiedResponse> prefetchResponse(
      ClientRequest request, ClientResponse response) {
    if (!ResponseClassifier.shouldPrefetch(response.headers().asHttpHeaders())) {
      return Mono.just(classifyResponse(response, new byte[0]));
    }
    AtomicLong byteCount = new AtomicLong();
    return response
        .bodyToFlux(DataBuffer.class)
        .map(RepeatableBodyInserter::readAndRelease)
        .bufferUntil(chunk -> byteCount.addAndGet(chunk.length) > MAX_PREFETCH_BYTES)
        .map(IdempotencyKeyExchangeFilter::joinChunks)
        .defaultIfEmpty(new byte[0])
        .switchOnFirst(
            (first, body) ->
                first.hasValue()
                    ? Mono.just(
                        classifyResponse(replaceBody(response, body), requireNonNull(first.get())))
                    : Mono.<ClassifiedResponse>error(
                        new WebClientRequestException(
                            requireNonNull(first.getThrowable()),
                            request.method(),
                            request.url(),
                            request.headers())),
            false)
        .single();
  }

  private static ClassifiedResponse classifyResponse(ClientResponse response, byte[] prefix) {
    HttpHeaders headers = response.headers().asHttpHeaders();
    return new ClassifiedResponse(
        response, ResponseClassifier.classify(response.statusCode().value(), headers, prefix));
  }

  private static ClientResponse replaceBody(ClientResponse response, Flux<byte[]> body) {
    return response
        .mutate()
        .body(_ -> body.map(DefaultDataBufferFactory.sharedInstance::wrap))
        .build();
  }

  private static byte[] joinChunks(List<byte[]> chunks) {
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    chunks.forEach(joined::writeBytes);
    return joined.toByteArray();
  }
}
