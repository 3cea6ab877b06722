package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotent;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** A handler that writes to the response that an interceptor saved in a thread-local. */
class SavedResponseTest {

  private static final ThreadLocal<HttpServletResponse> RESPONSE = new ThreadLocal<>();

  @ParameterizedTest
  @CsvSource({
    "/saved/leased/writer,X-None",
    "/saved/leased/stream,X-None",
    "/saved/leased/flush,X-None",
    "/saved/leased/stream,X-Log",
    "/saved/transactional/writer,X-None"
  })
  void unrecordedBodyIsSentOnceAndNeverReplayedAsEmpty(String path, String header) {
    TestHttpClient client =
        new TestHttpClient(WebStack.TOMCAT.getApplication().port(), path).header(header, "on");

    TestHttpClient.TestResponse first = client.send();

    first.assertNotReplayed(200);
    assertThat(first.body()).isEqualTo("receipt");
    client.send().assertProblem(410, "result-unavailable");
    assertThat(client.behavior.executionCount).hasValue(1);
  }

  static class SavingInterceptor implements WebMvcConfigurer, HandlerInterceptor {

    @Override
    public void addInterceptors(InterceptorRegistry registry) {
      registry.addInterceptor(this).addPathPatterns("/saved/**");
    }

    @Override
    public boolean preHandle(
        HttpServletRequest request, HttpServletResponse response, Object handler) {
      RESPONSE.set(response);
      return true;
    }
  }

  @RestController
  static class SavedResponseController {

    @Idempotent
    @PostMapping("/saved/leased/{mode}")
    public void writeLeased(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, @PathVariable String mode)
        throws Exception {
      HandlerBehavior.findById(behavior).execute();
      if (mode.equals("writer")) {
        RESPONSE.get().getWriter().print("receipt");
      } else {
        RESPONSE.get().getOutputStream().print("receipt");
      }
      if (mode.equals("flush")) {
        RESPONSE.get().flushBuffer();
      }
    }

    @Idempotent
    @Transactional
    @PostMapping("/saved/transactional/{mode}")
    public void writeInTransaction(
        @RequestHeader(HandlerBehavior.HEADER) String behavior, @PathVariable String mode)
        throws Exception {
      writeLeased(behavior, mode);
    }
  }
}
