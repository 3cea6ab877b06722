package dev.idempotency.spring.internal.identity;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.internal.request.Caller;
import dev.idempotency.spring.async.ReactiveCallerResolver;
import dev.idempotency.spring.internal.async.BlockingExecutor;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Resolves the identity of a reactive call, without blocking an event loop. */
public final class ReactiveIdentityResolver {

  private final SpringIdentityResolver threadResolver;
  private final Mono<Caller> contextCaller;

  public ReactiveIdentityResolver(BeanFactory beanFactory) {
    this.threadResolver = beanFactory.getBean(SpringIdentityResolver.class);
    ReactiveCallerResolver custom =
        beanFactory.getBeanProvider(ReactiveCallerResolver.class).getIfAvailable();
    if (custom != null) {
      this.contextCaller = Mono.defer(custom::currentCaller).mapNotNull(Caller::ofResolved);
    } else if (Libraries.SPRING_SECURITY) {
      this.contextCaller =
          ReactiveSecurityContextHolder.getContext()
              .mapNotNull(
                  context -> SpringSecurityCallerDetector.findCaller(context.getAuthentication()));
    } else {
      this.contextCaller = Mono.empty();
    }
  }

  /**
   * Returns the identity of this thread, completed from the subscribing thread and then from the
   * subscriber's context. An exception from resolving the caller becomes the identity's {@link
   * CallIdentity#callerFailure()}.
   */
  public Mono<CallIdentity> resolveIdentity(boolean shared) {
    Mono<CallIdentity> identity = resolveFromThreadsAndContext(shared);
    // A subscriber that the request creates, as block() does, lacks the request's context.
    return PropagatedRequest.CURRENT.get() instanceof ReactiveRequestBinding request
        ? Mono.deferContextual(context ->
            context.hasKey(HttpRequestView.class)
                ? identity
                : identity.contextWrite(request::addDefaults))
        : identity;
  }

  private Mono<CallIdentity> resolveFromThreadsAndContext(boolean shared) {
    ServletRequestView assemblyRequest = SpringIdentityResolver.findServletRequest();
    boolean ignoresThread = SpringIdentityResolver.isFromAnotherRequest(assemblyRequest);
    CallIdentity tenantAtAssembly =
        ignoresThread
            ? CallIdentity.NONE
            : threadResolver.addTenant(CallIdentity.NONE, assemblyRequest);
    CallIdentity inherited = findInheritedIdentity();
    ThreadCallers atAssembly =
        shared || ignoresThread ? ThreadCallers.NONE : captureThreadCallers();
    return Mono.deferContextual(context -> {
      ServletRequestView servletRequest = SpringIdentityResolver.findServletRequest();
      if (SpringIdentityResolver.isFromAnotherRequest(servletRequest)) {
        return completeIdentity(
            tenantAtAssembly,
            shared ? Mono.empty() : resolveCallerWithoutThread(atAssembly),
            inherited.orElse(findInheritedIdentity()));
      }
      HttpRequestView request = context.getOrDefault(HttpRequestView.class, servletRequest);
      return completeIdentity(
          threadResolver.addTenant(tenantAtAssembly, request),
          shared ? Mono.empty() : resolveCaller(atAssembly, request),
          inherited);
    });
  }

  private static CallIdentity findInheritedIdentity() {
    return Objects.requireNonNullElse(InheritedIdentity.find(), CallIdentity.NONE);
  }

  private static Mono<CallIdentity> completeIdentity(
      CallIdentity identity, Mono<Caller> caller, CallIdentity inherited) {
    return caller
        .map(identity::withCaller)
        .defaultIfEmpty(identity)
        .map(resolved -> resolved.orElse(inherited))
        .onErrorResume(RuntimeException.class, e -> Mono.just(identity.withCallerFailure(e)));
  }

  /** The callers that one thread has, from the highest precedence to the lowest. */
  private record ThreadCallers(Mono<Caller> primary, Mono<Caller> login, Mono<Caller> request) {

    static final ThreadCallers NONE = new ThreadCallers(Mono.empty(), Mono.empty(), Mono.empty());
  }

  private ThreadCallers captureThreadCallers() {
    try {
      Caller primary = threadResolver.detectPrimaryCaller();
      if (primary != null) {
        return new ThreadCallers(Mono.just(primary), Mono.empty(), Mono.empty());
      }
      ServletRequestView request = SpringIdentityResolver.findServletRequest();
      return new ThreadCallers(Mono.empty(), captureLogin(request), findRequestCaller(request));
    } catch (RuntimeException e) {
      return new ThreadCallers(Mono.error(e), Mono.empty(), Mono.empty());
    }
  }

  private Mono<Caller> resolveCaller(ThreadCallers atAssembly, @Nullable HttpRequestView request) {
    // The context's caller may arrive on another thread, so the subscribing one is read first.
    return atAssembly
        .primary()
        .switchIfEmpty(
            Mono.defer(() -> {
              Caller primary = threadResolver.detectPrimaryCaller();
              if (primary != null) {
                return Mono.just(primary);
              }
              return contextCaller
                  .switchIfEmpty(atAssembly.login())
                  .switchIfEmpty(captureLogin(request))
                  .switchIfEmpty(atAssembly.request())
                  .switchIfEmpty(findRequestCaller(request));
            }));
  }

  private Mono<Caller> resolveCallerWithoutThread(ThreadCallers atAssembly) {
    return atAssembly
        .primary()
        .switchIfEmpty(contextCaller)
        .switchIfEmpty(atAssembly.login())
        .switchIfEmpty(atAssembly.request());
  }

  private Mono<Caller> captureLogin(@Nullable HttpRequestView request) {
    Supplier<@Nullable Caller> login = threadResolver.captureLogin(request);
    if (login == null) {
      return Mono.empty();
    }
    Mono<Caller> lookup = Mono.defer(() -> Mono.justOrEmpty(login.get()));
    return Mono.defer(() ->
        BlockingExecutor.isOnEventLoop()
            ? lookup.subscribeOn(Schedulers.boundedElastic())
            : lookup);
  }

  private Mono<Caller> findRequestCaller(@Nullable HttpRequestView request) {
    if (request instanceof ReactiveRequestView reactive && !reactive.isFiltered()) {
      return Mono.error(() ->
          new IdempotencyConfigurationException(
              "An idempotent method was called in a WebFilter, where the request's caller is not known, so it could return another caller's result.",
              "Call it from the handler. Or return a Mono from the method, and subscribe to it after the filter that authenticates the caller for Spring Security or a ReactiveCallerResolver. If all callers may share its records, set shared = true."));
    }
    if (!threadResolver.usesRequestCaller()) {
      return Mono.empty();
    }
    if (request instanceof ReactiveRequestView reactive) {
      return reactive.findCaller();
    }
    return request instanceof ServletRequestView servlet
        ? Mono.justOrEmpty(servlet.findCaller())
        : Mono.empty();
  }
}
