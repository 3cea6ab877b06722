package dev.idempotency.spring.internal.web.servlet;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/**
 * Exposes a guarded handler's request and response through {@link RequestContextHolder}. Attributes
 * and destruction callbacks remain those of the dispatcher's instance.
 */
final class HandlerRequestAttributes extends ServletRequestAttributes {

  private static final @Nullable ThreadLocal<?> INHERITABLE_HOLDER = findInheritableHolder();

  private final RequestAttributes delegate;

  private HandlerRequestAttributes(
      RequestAttributes delegate, HttpServletRequest request, HttpServletResponse response) {
    super(request, response);
    this.delegate = delegate;
  }

  /** Binds the arguments to the current thread, and returns the action that undoes the binding. */
  static Runnable bindToThread(HttpServletRequest request, HttpServletResponse response) {
    if (!(RequestContextHolder.getRequestAttributes()
        instanceof ServletRequestAttributes previous)) {
      return () -> {};
    }
    boolean inheritable = INHERITABLE_HOLDER != null && INHERITABLE_HOLDER.get() != null;
    RequestContextHolder.setRequestAttributes(
        new HandlerRequestAttributes(previous, request, response), inheritable);
    return () -> RequestContextHolder.setRequestAttributes(previous, inheritable);
  }

  /** RequestContextHolder has no method that reports whether its binding is inheritable. */
  private static @Nullable ThreadLocal<?> findInheritableHolder() {
    Field field =
        ReflectionUtils.findField(RequestContextHolder.class, "inheritableRequestAttributesHolder");
    return field != null && field.trySetAccessible()
        ? (ThreadLocal<?>) ReflectionUtils.getField(field, null)
        : null;
  }

  @Override
  public @Nullable Object getAttribute(String name, int scope) {
    return delegate.getAttribute(name, scope);
  }

  @Override
  public void setAttribute(String name, Object value, int scope) {
    delegate.setAttribute(name, value, scope);
  }

  @Override
  public void removeAttribute(String name, int scope) {
    delegate.removeAttribute(name, scope);
  }

  @Override
  public String[] getAttributeNames(int scope) {
    return delegate.getAttributeNames(scope);
  }

  @Override
  public void registerDestructionCallback(String name, Runnable callback, int scope) {
    delegate.registerDestructionCallback(name, callback, scope);
  }

  @Override
  public String getSessionId() {
    return delegate.getSessionId();
  }

  @Override
  public Object getSessionMutex() {
    return delegate.getSessionMutex();
  }
}
