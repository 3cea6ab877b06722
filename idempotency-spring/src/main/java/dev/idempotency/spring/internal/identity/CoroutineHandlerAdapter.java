package dev.idempotency.spring.internal.identity;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.lang.reflect.Method;
import java.util.Optional;
import kotlin.Unit;
import kotlin.coroutines.CoroutineContext;
import kotlinx.coroutines.Dispatchers;
import kotlinx.coroutines.ThreadContextElementKt;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.CoroutinesUtils;
import org.springframework.core.KotlinDetector;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerAdapter;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.servlet.mvc.method.annotation.ServletInvocableHandlerMethod;
import reactor.core.publisher.Mono;

/**
 * Binds the request whenever the coroutine of a Spring MVC handler resumes, on any dispatcher.
 *
 * <p>Spring Framework 7 does that itself. In 6.2, only a subclass of {@link
 * RequestMappingHandlerAdapter} can add to the coroutine's context, so suspending handlers run on a
 * copy of the application's adapter.
 */
public final class CoroutineHandlerAdapter implements HandlerAdapter, Ordered {

  private final SingletonSupplier<Optional<HandlerAdapter>> delegate;

  public CoroutineHandlerAdapter(BeanFactory beanFactory) {
    this.delegate = SingletonSupplier.of(() -> Optional.ofNullable(copyAdapter(beanFactory)));
  }

  /** Returns null for a subclass of the application, whose overrides a copy would lack. */
  private static @Nullable HandlerAdapter copyAdapter(BeanFactory beanFactory) {
    RequestMappingHandlerAdapter original =
        beanFactory.getBeanProvider(RequestMappingHandlerAdapter.class).getIfUnique();
    if (original == null || original.getClass() != RequestMappingHandlerAdapter.class) {
      return null;
    }
    RequestMappingHandlerAdapter copy =
        new RequestMappingHandlerAdapter() {
          @Override
          protected ServletInvocableHandlerMethod createInvocableHandlerMethod(
              HandlerMethod handler) {
            return new SuspendingHandlerMethod(handler);
          }
        };
    ReflectionUtils.shallowCopyFieldState(original, copy);
    return copy;
  }

  /** Directly before the application's adapter, whose default is the lowest precedence. */
  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE - 1;
  }

  @Override
  public boolean supports(Object handler) {
    return handler instanceof HandlerMethod method
        && KotlinDetector.isSuspendingFunction(method.getMethod())
        && delegate.obtain().isPresent();
  }

  @Override
  public @Nullable ModelAndView handle(
      HttpServletRequest request, HttpServletResponse response, Object handler) throws Exception {
    return delegate.obtain().orElseThrow().handle(request, response, handler);
  }

  /** Spring Framework 6.2 declares this method in {@link HandlerAdapter}. */
  public long getLastModified(HttpServletRequest request, Object handler) {
    return -1;
  }

  private static final class SuspendingHandlerMethod extends ServletInvocableHandlerMethod {

    SuspendingHandlerMethod(HandlerMethod handler) {
      super(handler);
    }

    @Override
    protected Object invokeSuspendingFunction(
        Method method, Object target, @Nullable Object[] arguments) {
      CoroutineContext context =
          Dispatchers.getUnconfined()
              .plus(
                  ThreadContextElementKt.asContextElement(
                      PropagatedRequest.CURRENT, PropagatedRequest.CURRENT.get()));
      Publisher<?> result =
          CoroutinesUtils.invokeSuspendingFunction(context, method, target, arguments);
      return result instanceof Mono<?> mono
          ? mono.mapNotNull(SuspendingHandlerMethod::unboxValueClass)
          : result;
    }

    /** The overridden method also returns the content of a value class. */
    private static @Nullable Object unboxValueClass(@Nullable Object value) {
      if (value == null || !KotlinDetector.isInlineClass(value.getClass())) {
        return value instanceof Unit ? null : value;
      }
      return unboxValueClass(
          ReflectionUtils.invokeMethod(
              ClassUtils.getMethod(value.getClass(), "unbox-impl"), value));
    }
  }
}
