package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.idempotency.Idempotent;
import dev.idempotency.web.ReactiveEchoFilter.LoginExchange;
import java.util.List;
import java.util.Map;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.BindingContext;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.reactive.result.method.HandlerMethodArgumentResolver;
import org.springframework.web.reactive.result.method.annotation.ArgumentResolverConfigurer;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** WebFlux handlers that respond with what they received. */
@Configuration(proxyBeanMethods = false)
class ReactiveEchoApi implements WebFluxConfigurer {

  static final List<String> HANDLERS =
      List.of("/bind", "/body", "/json", "/parameters", "/stream", "/parts");

  record Payment(Integer amount, String userId, String remark) {}

  record Account(String name) {}

  @Bean
  SecurityWebFilterChain securityFilterChain(ServerHttpSecurity http) {
    return http.csrf(csrf -> csrf.disable()).build();
  }

  @Override
  public void configureArgumentResolvers(ArgumentResolverConfigurer configurer) {
    configurer.addCustomResolver(
        new HandlerMethodArgumentResolver() {
          @Override
          public boolean supportsParameter(MethodParameter parameter) {
            return parameter.getParameterType() == Account.class;
          }

          @Override
          public Mono<Object> resolveArgument(
              MethodParameter parameter, BindingContext context, ServerWebExchange exchange) {
            return "logged-out".equals(exchange.getRequest().getHeaders().getFirst("X-Filter"))
                ? Mono.error(new ResponseStatusException(HttpStatus.UNAUTHORIZED))
                : Mono.just(new Account("alice"));
          }
        });
  }

  abstract static class Handlers {

    @RequestMapping("/bind")
    public Mono<String> bindParameters(@ModelAttribute Payment payment) {
      return Mono.just(
          (payment.amount() == null ? 1 : payment.amount())
              + " "
              + payment.userId()
              + " "
              + payment.remark());
    }

    @RequestMapping("/body")
    public String bindBody(@RequestBody(required = false) byte[] body) {
      return body == null ? "null" : new String(body, ISO_8859_1);
    }

    @RequestMapping("/json")
    public Mono<String> bindJson(@RequestBody Mono<Map<String, Object>> body) {
      return body.map(Object::toString);
    }

    @RequestMapping("/parameters")
    public Mono<String> readParameters(ServerWebExchange exchange) {
      return exchange.getFormData().map(Object::toString);
    }

    @RequestMapping("/stream")
    public Mono<String> readStream(ServerWebExchange exchange) {
      return ReactiveEchoFilter.readText(exchange.getRequest().getBody());
    }

    @RequestMapping("/parts")
    public Mono<String> readParts(ServerWebExchange exchange) {
      return exchange
          .getMultipartData()
          .flatMapIterable(parts -> parts.values().stream().flatMap(List::stream).toList())
          .concatMap(part ->
              ReactiveEchoFilter.readText(part.content()).map(text -> part.name() + " " + text))
          .sort()
          .collectList()
          .map(Object::toString);
    }

    @RequestMapping("/wrapper")
    public String describeWrapper(ServerWebExchange exchange) {
      return exchange.getClass().getSimpleName();
    }

    @RequestMapping("/typed-wrapper")
    public String bindWrapper(LoginExchange exchange) {
      return exchange.getUserId();
    }
  }

  @RestController
  @RequestMapping("/unguarded")
  static class UnguardedHandlers extends Handlers {}

  @RestController
  @RequestMapping("/paths")
  static class PathHandlers extends Handlers {

    @RequestMapping("/account")
    public String getAccountName(Account account) {
      return account.name();
    }
  }

  @RestController
  @RequestMapping("/annotated")
  static class AnnotatedHandlers extends Handlers {

    @Override
    @Idempotent
    public Mono<String> bindParameters(Payment payment) {
      return super.bindParameters(payment);
    }

    @Override
    @Idempotent
    public String bindBody(byte[] body) {
      return super.bindBody(body);
    }

    @Override
    @Idempotent
    public Mono<String> bindJson(Mono<Map<String, Object>> body) {
      return super.bindJson(body);
    }

    @Override
    @Idempotent
    public Mono<String> readParameters(ServerWebExchange exchange) {
      return super.readParameters(exchange);
    }

    @Override
    @Idempotent
    public Mono<String> readStream(ServerWebExchange exchange) {
      return super.readStream(exchange);
    }

    @Override
    @Idempotent
    public Mono<String> readParts(ServerWebExchange exchange) {
      return super.readParts(exchange);
    }

    @Override
    @Idempotent
    public String describeWrapper(ServerWebExchange exchange) {
      return super.describeWrapper(exchange);
    }

    @Override
    @Idempotent
    public String bindWrapper(LoginExchange exchange) {
      return super.bindWrapper(exchange);
    }
  }
}
