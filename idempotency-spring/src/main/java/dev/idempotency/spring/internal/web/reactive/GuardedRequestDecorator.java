package dev.idempotency.spring.internal.web.reactive;

import dev.idempotency.spring.internal.web.HandlerMetadata;
import dev.idempotency.spring.internal.web.PathOperation;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.reactive.result.method.RequestMappingInfo;
import org.springframework.web.reactive.result.method.RequestMappingInfoHandlerMapping;

/**
 * Decorates the server's request and response before WebFlux creates the exchange, if the method
 * and path match a guarded handler. The exchange can then parse a body that was read for the hash,
 * and the application's decorators remain outermost.
 */
final class GuardedRequestDecorator
    implements HttpHandlerDecoratorFactory, SmartInitializingSingleton {

  private final BeanFactory beanFactory;
  private volatile @Nullable PathOperation pathOperation;
  private volatile List<RequestMappingInfo> annotatedMappings = List.of();

  GuardedRequestDecorator(BeanFactory beanFactory) {
    this.beanFactory = beanFactory;
  }

  @Override
  public void afterSingletonsInstantiated() {
    pathOperation = beanFactory.getBeanProvider(PathOperation.class).getIfAvailable();
    annotatedMappings =
        beanFactory.getBeanProvider(RequestMappingInfoHandlerMapping.class).stream()
            .flatMap(mapping -> mapping.getHandlerMethods().entrySet().stream())
            .filter(entry ->
                HandlerMetadata.forMethod(
                        entry.getValue().getBeanType(), entry.getValue().getMethod())
                    .annotated())
            .map(Map.Entry::getKey)
            .toList();
  }

  @Override
  public HttpHandler apply(HttpHandler handler) {
    return (request, response) -> {
      if (!mayBeGuarded(request)) {
        return handler.handle(request, response);
      }
      RepeatableBodyRequest repeatable = new RepeatableBodyRequest(request);
      return handler
          .handle(repeatable, new DivertibleResponse(response))
          .contextWrite(context -> context.put(RepeatableBodyRequest.class, repeatable));
    };
  }

  private boolean mayBeGuarded(ServerHttpRequest request) {
    PathContainer path = request.getPath().pathWithinApplication();
    RequestMethod method = RequestMethod.resolve(request.getMethod());
    for (RequestMappingInfo mapping : annotatedMappings) {
      Set<RequestMethod> methods = mapping.getMethodsCondition().getMethods();
      if ((methods.isEmpty() || methods.contains(method))
          && mapping.getPatternsCondition().getPatterns().stream()
              .anyMatch(pattern -> pattern.matches(path))) {
        return true;
      }
    }
    PathOperation operation = pathOperation;
    return operation != null
        && operation.matchesRequest(
            request.getMethod().name(),
            name -> request.getHeaders().getFirst(name) != null,
            () -> path);
  }
}
