package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.CallerResolver;
import dev.idempotency.IdempotencyException;
import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.ResultCodec;
import dev.idempotency.ResultPolicy;
import dev.idempotency.spring.async.ReactiveCallerResolver;
import dev.idempotency.web.HandlerBehavior.Receipt;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.lang.reflect.Type;
import java.util.function.Supplier;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.ResponseEntity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.server.WebFilter;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;
import reactor.core.publisher.Mono;

/** The beans of {@link CustomConfigurationTest}. */
final class CustomApi {

  private static final ThreadLocal<String> USER = new ThreadLocal<>();

  private CustomApi() {}

  /** The built-in codec cannot store its {@code Supplier} field. */
  public static class Quote {

    private final Supplier<String> text;

    Quote(String text) {
      this.text = () -> text;
    }

    public String getText() {
      return text.get();
    }
  }

  @Configuration(proxyBeanMethods = false)
  static class CustomBeans {

    @Bean
    ResultPolicy policy() {
      return result ->
          result == null
              || (result instanceof ResponseEntity<?> entity
                  && !(entity.getBody() instanceof Quote quote && quote.getText().equals("busy")));
    }

    @Bean
    ResultCodec quoteCodec() {
      return new ResultCodec() {
        @Override
        public boolean supports(Type type) {
          return type.equals(Quote.class);
        }

        @Override
        public byte[] encode(Object result, Type type) {
          return ((Quote) result).getText().getBytes(UTF_8);
        }

        @Override
        public Object decode(byte[] bytes, Type type) {
          return new Quote(new String(bytes, UTF_8));
        }
      };
    }

    @RestControllerAdvice
    static class Errors {

      @ExceptionHandler({RequestMismatchException.class, InvalidIdempotencyKeyException.class})
      ResponseEntity<String> handleIdempotencyException(IdempotencyException failure) {
        return ResponseEntity.status(418).body("our " + failure.code());
      }
    }

    @RestController
    static class Paths {

      @RequestMapping("/paths/own")
      public Mono<ResponseEntity<Receipt>> handleRequest(
          @RequestHeader(HandlerBehavior.HEADER) String behavior) {
        return HandlerBehavior.findById(behavior).executeAsMono();
      }
    }

    @RestController
    static class Annotated {

      @Idempotent
      @RequestMapping("/annotated/own")
      public Mono<ResponseEntity<Receipt>> handleRequest(
          @RequestHeader(HandlerBehavior.HEADER) String behavior) {
        return HandlerBehavior.findById(behavior).executeAsMono();
      }

      @Idempotent
      @PostMapping("/annotated/quote")
      public ResponseEntity<Quote> quote(@RequestHeader(HandlerBehavior.HEADER) String behavior) {
        int run = HandlerBehavior.findById(behavior).executionCount.incrementAndGet();
        return ResponseEntity.ok()
            .header("Link", "</quote>")
            .body(new Quote(run == 1 ? "busy" : "run " + run));
      }
    }
  }

  static class PermitAllServletSecurity {

    @Bean
    SecurityFilterChain security(HttpSecurity http) throws Exception {
      return http.csrf(csrf -> csrf.disable()).build();
    }
  }

  static class ServletAuthentication implements WebMvcConfigurer, HandlerInterceptor {

    @Bean
    CallerResolver callerResolver() {
      return USER::get;
    }

    @Bean
    @Order(0)
    Filter parameterReadingFilter() {
      return (request, response, chain) -> {
        request.getParameter("token");
        chain.doFilter(request, response);
      };
    }

    @Override
    public void addInterceptors(InterceptorRegistry registry) {
      registry.addInterceptor(this).order(Ordered.LOWEST_PRECEDENCE);
    }

    @Override
    public boolean preHandle(
        HttpServletRequest request, HttpServletResponse response, Object handler) {
      USER.set(request.getHeader("X-User"));
      if (!HandlerBehavior.findById(request.getHeader(HandlerBehavior.HEADER)).allowed) {
        response.setStatus(401);
        return false;
      }
      return true;
    }
  }

  static class ReactiveAuthentication {

    @Bean
    SecurityWebFilterChain security(ServerHttpSecurity http) {
      return http.csrf(csrf -> csrf.disable()).build();
    }

    @Bean
    ReactiveCallerResolver callerResolver() {
      return () -> Mono.deferContextual(context -> Mono.just(context.get("user")));
    }

    @Bean
    WebFilter authenticationFilter() {
      return (exchange, chain) -> {
        var headers = exchange.getRequest().getHeaders();
        if (!HandlerBehavior.findById(headers.getFirst(HandlerBehavior.HEADER)).allowed) {
          exchange.getResponse().setRawStatusCode(401);
          return Mono.empty();
        }
        return exchange
            .getFormData()
            .then(exchange.getMultipartData())
            .then(chain.filter(exchange))
            .contextWrite(context -> context.put("user", headers.getFirst("X-User")));
      };
    }
  }
}
