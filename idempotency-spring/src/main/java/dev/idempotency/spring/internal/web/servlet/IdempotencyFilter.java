package dev.idempotency.spring.internal.web.servlet;

import dev.idempotency.spring.internal.web.PathInvocation;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRegistration;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.servlet.DispatcherServlet;

/**
 * The last filter. It buffers the response of a request under {@code idempotency.http.paths}, which
 * a view may write after the handler has returned. Other requests are not wrapped.
 */
public final class IdempotencyFilter implements Filter {

  private final Supplier<IdempotencyHandlerAdapter> adapter;
  private final Map<String, Boolean> dispatcherServletClasses = new ConcurrentHashMap<>();

  /** Defers the bean lookup to the first request, because filters are created with the server. */
  public IdempotencyFilter(BeanFactory beanFactory) {
    this.adapter = SingletonSupplier.of(() -> beanFactory.getBean(IdempotencyHandlerAdapter.class));
  }

  @Override
  public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    ServletExchangeAdapter exchange = ServletExchangeAdapter.findInRequest(request);
    if (exchange == null && adapter.get().isUnderPaths((HttpServletRequest) request)) {
      startExchange((HttpServletRequest) request, (HttpServletResponse) response, chain);
    } else if (exchange == null || !exchange.isGuarded()) {
      chain.doFilter(request, response);
    } else if (request.getDispatcherType() != DispatcherType.ASYNC) {
      chain.doFilter(request, response);
      finishForward(exchange, request);
    } else if (exchange.managedByFilter) {
      runChain(exchange, request, exchange.rewrapResponse((HttpServletResponse) response), chain);
    } else {
      chain.doFilter(request, response);
    }
  }

  private void startExchange(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    ServletExchangeAdapter exchange = new ServletExchangeAdapter(request, response, true);
    runChain(
        exchange,
        request,
        exchange.getBufferingResponse(),
        isMappedToSpringMvc(request)
            ? chain
            : (_, _) -> adapter.get().guardServlet(exchange, chain));
  }

  /** MockMvc registers no servlet. */
  private boolean isMappedToSpringMvc(HttpServletRequest request) {
    ServletRegistration servlet =
        request
            .getServletContext()
            .getServletRegistration(request.getHttpServletMapping().getServletName());
    return servlet == null
        || (servlet.getClassName() != null
            && dispatcherServletClasses.computeIfAbsent(
                servlet.getClassName(),
                name ->
                    ClassUtils.isPresent(name, null)
                        && DispatcherServlet.class.isAssignableFrom(
                            ClassUtils.resolveClassName(name, null))));
  }

  /** The container closes the response after a forward, so the buffered body must be sent now. */
  private static void finishForward(ServletExchangeAdapter exchange, ServletRequest request)
      throws IOException {
    if (request.isAsyncStarted()) {
      return;
    }
    if (exchange.inHandler) {
      exchange.getBufferingResponse().sendBufferedBytes();
    } else {
      finishExchange(exchange);
      exchange.getBufferingResponse().stopBuffering();
    }
  }

  private static void runChain(
      ServletExchangeAdapter exchange,
      ServletRequest request,
      BufferingResponseWrapper response,
      FilterChain chain)
      throws IOException, ServletException {
    try {
      chain.doFilter(request, response);
    } catch (IOException | ServletException | RuntimeException | Error e) {
      response.discardBuffer();
      exchange.closeExchange();
      response.stopBuffering();
      throw e;
    }
    if (!exchange.isGuarded()) {
      return;
    }
    if (request.isAsyncStarted()) {
      request.getAsyncContext().addListener(exchange);
      if (WebAsyncUtils.getAsyncManager(request).isConcurrentHandlingStarted()) {
        return; // Spring dispatches again. A handler that calls startAsync itself need not.
      }
    } else {
      finishExchange(exchange);
    }
    response.stopBuffering();
  }

  private static void finishExchange(ServletExchangeAdapter exchange) {
    PathInvocation invocation = exchange.getPathInvocation();
    if (invocation != null && (invocation.hasFinalStatus() || !exchange.awaitsView)) {
      invocation.completeWithResponse();
    }
    exchange.closeExchange();
  }
}
