package dev.idempotency.spring.internal.identity;

import java.util.Objects;
import kotlin.coroutines.CoroutineContext;
import kotlinx.coroutines.Dispatchers;
import kotlinx.coroutines.ThreadContextElementKt;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.web.server.CoWebFilter;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/** Writes the request to the Reactor context, for guarded calls made while it is handled. */
public final class IdentityWebFilter
    implements WebFilter, Ordered, EnvironmentAware, SmartInitializingSingleton {

  @Override
  public void setEnvironment(Environment environment) {
    ReactorPropagation.enablePropagation(environment);
  }

  @Override
  public void afterSingletonsInstantiated() {
    ReactorPropagation.verifyPropagation();
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
    return filterWithRequest(new ReactiveRequestView(exchange, true), chain);
  }

  static Mono<Void> filterWithRequest(ReactiveRequestView view, WebFilterChain chain) {
    return Mono.defer(() -> chain.filter(view.exchange()))
        .contextWrite(context -> addRequest(context, view));
  }

  private static Context addRequest(Context context, ReactiveRequestView view) {
    Context requestContext =
        context.delete(PropagatedRequest.CONTEXT_KEY).put(HttpRequestView.class, view);
    PropagatedRequest request = new ReactiveRequestBinding(requestContext);
    if (Libraries.KOTLIN_COROUTINES) {
      Coroutines.addRequest(view.exchange(), request);
    }
    return requestContext.put(PropagatedRequest.CONTEXT_KEY, request);
  }

  /** Runs last, so that it sees the principal and the headers that other filters set. */
  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }

  /** Loaded only if Kotlin's coroutines are present. */
  private static final class Coroutines {

    /** Binds {@code request} whenever a coroutine of the handler resumes, on any dispatcher. */
    static void addRequest(ServerWebExchange exchange, PropagatedRequest request) {
      CoroutineContext context =
          Objects.<CoroutineContext>requireNonNullElse(
              exchange.getAttribute(CoWebFilter.COROUTINE_CONTEXT_ATTRIBUTE),
              Dispatchers.getUnconfined());
      exchange
          .getAttributes()
          .put(
              CoWebFilter.COROUTINE_CONTEXT_ATTRIBUTE,
              context.plus(
                  ThreadContextElementKt.asContextElement(PropagatedRequest.CURRENT, request)));
    }
  }
}
