package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.web.HandlerBehavior.Receipt;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.stereotype.Controller;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RequestPart;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.WebRequest;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.util.ContentCachingResponseWrapper;

/** Handlers and configuration that are specific to Spring MVC. */
@Configuration(proxyBeanMethods = false)
@EnableMethodSecurity
@Import({
  SavedResponseTest.SavingInterceptor.class,
  SavedResponseTest.SavedResponseController.class
})
class ServletApi {

  @Bean
  SecurityFilterChain security(HttpSecurity http) throws Exception {
    return http.csrf(csrf -> csrf.disable()).httpBasic(Customizer.withDefaults()).build();
  }

  /** A logging filter, with no order. */
  @Bean
  Filter caching() {
    return (request, response, chain) -> {
      if (((HttpServletRequest) request).getHeader("X-Log") == null) {
        chain.doFilter(request, response);
        return;
      }
      var cached = new ContentCachingResponseWrapper((HttpServletResponse) response);
      chain.doFilter(request, cached);
      cached.copyBodyToResponse();
    };
  }

  @Bean
  UserDetailsService users() {
    return name -> User.withUsername(name).password("{noop}secret").build();
  }

  @Bean
  RouterFunction<ServerResponse> routes() {
    return RouterFunctions.route()
        .POST(
            "/paths/routed/{id}",
            request -> {
              HandlerBehavior behavior =
                  HandlerBehavior.findById(request.headers().firstHeader(HandlerBehavior.HEADER));
              behavior.received = request.pathVariable("id") + request.body(String.class);
              return ServerResponse.status(201).body(behavior.execute().getBody());
            })
        .build();
  }

  abstract static class Handlers {

    @PostMapping("/callable/{id}")
    public Callable<ResponseEntity<Receipt>> callable(
        @RequestHeader(HandlerBehavior.HEADER) String behavior) {
      return () -> {
        HandlerBehavior.findById(behavior).received = IdempotencyContext.current().key();
        return HandlerBehavior.findById(behavior).execute();
      };
    }

    @PostMapping("/deferred/{timeout}")
    public DeferredResult<ResponseEntity<Receipt>> deferred(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, @PathVariable long timeout) {
      DeferredResult<ResponseEntity<Receipt>> result = new DeferredResult<>(timeout * 1000);
      var _ =
          HandlerBehavior.findById(behavior)
              .executeAsFuture()
              .handle((value, failure) ->
                  failure == null
                      ? result.setResult(value)
                      : result.setErrorResult(failure.getCause()));
      return result;
    }

    @PostMapping("/short-timeout")
    public CompletableFuture<ResponseEntity<Receipt>> runWithShortTimeout(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, WebRequest request) {
      WebAsyncUtils.getAsyncManager(request).getAsyncWebRequest().setTimeout(100L);
      return HandlerBehavior.findById(behavior).executeAsFuture();
    }

    @PostMapping("/direct")
    public void direct(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, HttpServletResponse response)
        throws Exception {
      ResponseEntity<Receipt> entity = HandlerBehavior.findById(behavior).execute();
      if (entity.getStatusCode().is3xxRedirection()) {
        response.sendRedirect("/receipts/" + entity.getBody().id());
      } else if (entity.getStatusCode().isError()) {
        response.sendError(entity.getStatusCode().value());
      } else {
        response.setStatus(202);
        response.setContentType("text/plain");
        response.addHeader("Link", "</direct>");
        response.getWriter().print("reçu " + entity.getBody().id());
        response.flushBuffer();
      }
    }

    @PostMapping("/form")
    public ResponseEntity<Receipt> form(
        @RequestHeader(HandlerBehavior.HEADER) String behavior,
        @RequestParam String a,
        @RequestParam String b)
        throws Exception {
      HandlerBehavior.findById(behavior).received = a + b;
      return HandlerBehavior.findById(behavior).execute();
    }

    @PostMapping("/upload")
    public ResponseEntity<Receipt> upload(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, @RequestPart MultipartFile file)
        throws Exception {
      HandlerBehavior.findById(behavior).received = new String(file.getBytes(), UTF_8);
      return HandlerBehavior.findById(behavior).execute();
    }
  }

  @RestController
  @RequestMapping("/paths")
  static class Paths extends Handlers {

    @PostMapping("/forward")
    public ModelAndView forward(@RequestHeader(HandlerBehavior.HEADER) String behavior)
        throws Exception {
      return new ModelAndView(
          "forward:/paths/page/" + HandlerBehavior.findById(behavior).execute().getBody().id());
    }

    @PostMapping("/page/{receipt}")
    public String page(@PathVariable String receipt) {
      return "Receipt " + receipt;
    }

    @PostMapping("/text")
    public String text(@RequestHeader(HandlerBehavior.HEADER) String behavior) throws Exception {
      return HandlerBehavior.findById(behavior).execute().getBody().id();
    }
  }

  @RestController
  @RequestMapping("/annotated")
  static class Annotated extends Handlers {

    @Override
    @Idempotent
    public Callable<ResponseEntity<Receipt>> callable(String behavior) {
      return super.callable(behavior);
    }

    @Override
    @Idempotent
    public DeferredResult<ResponseEntity<Receipt>> deferred(String behavior, long timeout) {
      return super.deferred(behavior, timeout);
    }

    @Override
    @Idempotent
    public CompletableFuture<ResponseEntity<Receipt>> runWithShortTimeout(
        String behavior, WebRequest request) {
      return super.runWithShortTimeout(behavior, request);
    }

    @Override
    @Idempotent
    public void direct(String behavior, HttpServletResponse response) throws Exception {
      super.direct(behavior, response);
    }

    @Override
    @Idempotent
    public ResponseEntity<Receipt> form(String behavior, String a, String b) throws Exception {
      return super.form(behavior, a, b);
    }

    @Override
    @Idempotent
    public ResponseEntity<Receipt> upload(String behavior, MultipartFile file) throws Exception {
      return super.upload(behavior, file);
    }
  }

  @Controller
  static class Pages {

    @PostMapping("/paths/view")
    public String view(@RequestHeader(HandlerBehavior.HEADER) String behavior) throws Exception {
      return "redirect:/receipts/" + HandlerBehavior.findById(behavior).execute().getBody().id();
    }
  }

  @RestController
  static class Ledger {

    private final JdbcTemplate jdbc;

    Ledger(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
      jdbc.execute("CREATE TABLE effect (name VARCHAR(100))");
    }

    @Idempotent
    @Transactional
    @PostMapping("/annotated/ledger")
    public ResponseEntity<Receipt> annotated(@RequestHeader(HandlerBehavior.HEADER) String behavior)
        throws Exception {
      return write(behavior);
    }

    @Transactional
    @PostMapping("/advised/ledger")
    public ResponseEntity<Receipt> advised(@RequestHeader(HandlerBehavior.HEADER) String behavior)
        throws Exception {
      return write(behavior);
    }

    private ResponseEntity<Receipt> write(String behavior) throws Exception {
      jdbc.update("INSERT INTO effect VALUES (?)", behavior);
      if (!HandlerBehavior.findById(behavior).allowed) {
        TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
      }
      return HandlerBehavior.findById(behavior).execute();
    }
  }
}
