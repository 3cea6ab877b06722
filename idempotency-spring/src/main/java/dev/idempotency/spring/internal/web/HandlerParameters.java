package dev.idempotency.spring.internal.web;

import java.io.InputStream;
import java.io.Reader;
import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.http.HttpEntity;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;

/**
 * What a handler's signature declares about its use of the request.
 *
 * @param bindsStream whether it has an {@code InputStream} or {@code Reader} parameter
 * @param bindsBody whether it has a {@code @RequestBody} or {@code HttpEntity} parameter
 * @param bindsRawBody whether one of those parameters is not a map of form fields
 * @param requestParameterNames the request parameters that it may bind by name
 */
public record HandlerParameters(
    boolean bindsStream,
    boolean bindsBody,
    boolean bindsRawBody,
    Set<String> requestParameterNames) {

  private static final HandlerParameters NONE =
      new HandlerParameters(false, false, false, Set.of());

  private static final ClassValue<Map<Method, HandlerParameters>> CACHE =
      new ClassValue<>() {
        @Override
        protected Map<Method, HandlerParameters> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  public static HandlerParameters forHandler(HandlerMetadata handler) {
    Method method = handler.method();
    return method == null
        ? NONE
        : CACHE.get(handler.type()).computeIfAbsent(method, HandlerParameters::inspectMethod);
  }

  private static HandlerParameters inspectMethod(Method method) {
    boolean bindsStream = false;
    boolean bindsBody = false;
    boolean bindsRawBody = false;
    Set<String> names = new HashSet<>();
    for (MethodParameter parameter : new AnnotatedMethod(method).getMethodParameters()) {
      Class<?> type = parameter.getParameterType();
      if (InputStream.class.isAssignableFrom(type) || Reader.class.isAssignableFrom(type)) {
        bindsStream = true;
      } else if (parameter.hasParameterAnnotation(RequestBody.class)
          || HttpEntity.class.isAssignableFrom(type)) {
        bindsBody = true;
        bindsRawBody |= !isMap(ResolvableType.forMethodParameter(parameter));
      } else {
        RequestParam annotation = parameter.getParameterAnnotation(RequestParam.class);
        if (annotation != null && !annotation.name().isEmpty()) {
          names.add(annotation.name());
        } else if (annotation != null || !parameter.hasParameterAnnotations()) {
          names.add(parameter.getParameter().getName());
        }
      }
    }
    return new HandlerParameters(
        bindsStream, bindsBody, bindsStream || bindsRawBody, Set.copyOf(names));
  }

  /** Returns whether {@code type} is a map, or a wrapper of one such as {@code Mono}. */
  private static boolean isMap(ResolvableType type) {
    return Map.class.isAssignableFrom(type.toClass())
        || Map.class.isAssignableFrom(type.getGeneric().toClass());
  }
}
