package dev.idempotency.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.idempotency.web.ServletEchoFilter.LoginRequest;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.Part;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.support.WebDataBinderFactory;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Spring MVC handlers that respond with what they received. */
@Configuration(proxyBeanMethods = false)
@Import(AnnotatedServletEchoHandlers.class)
class ServletEchoApi implements WebMvcConfigurer {

  static final List<String> HANDLERS =
      List.of(
          "/bind",
          "/body",
          "/json",
          "/parameters",
          "/stream",
          "/declared-stream",
          "/lines",
          "/parts",
          "/holder",
          "/forward");

  record Account(String name) {}

  @Bean
  SecurityFilterChain securityFilterChain(HttpSecurity http) throws Exception {
    return http.csrf(csrf -> csrf.disable()).build();
  }

  @Bean
  ServletRegistrationBean<HttpServlet> countingServlet() {
    AtomicInteger callCount = new AtomicInteger();
    return new ServletRegistrationBean<>(
        new HttpServlet() {
          @Override
          protected void doPost(HttpServletRequest request, HttpServletResponse response)
              throws IOException {
            response
                .getWriter()
                .print(request.getParameter("amount") + " " + callCount.incrementAndGet());
          }
        },
        "/paths/servlet");
  }

  @Override
  public void addInterceptors(InterceptorRegistry registry) {
    registry.addInterceptor(
        new HandlerInterceptor() {
          @Override
          public boolean preHandle(
              HttpServletRequest request, HttpServletResponse response, Object handler) {
            response.setHeader("X-Request-Class", request.getClass().getSimpleName());
            response.setHeader("X-Response-Class", response.getClass().getSimpleName());
            return true;
          }
        });
  }

  @Override
  public void addArgumentResolvers(List<HandlerMethodArgumentResolver> resolvers) {
    resolvers.add(
        new HandlerMethodArgumentResolver() {
          @Override
          public boolean supportsParameter(MethodParameter parameter) {
            return parameter.getParameterType() == Account.class;
          }

          @Override
          public Object resolveArgument(
              MethodParameter parameter,
              ModelAndViewContainer container,
              NativeWebRequest request,
              WebDataBinderFactory binderFactory) {
            if ("logged-out".equals(request.getHeader("X-Filter"))) {
              throw new ResponseStatusException(HttpStatus.UNAUTHORIZED);
            }
            return new Account("alice");
          }
        });
  }

  abstract static class Handlers {

    @RequestMapping("/bind")
    public String bindParameters(
        @RequestParam(defaultValue = "1") int amount,
        @RequestParam(required = false) String userId,
        @RequestParam(required = false) String remark) {
      return amount + " " + userId + " " + remark;
    }

    @RequestMapping("/body")
    public String bindBody(
        @RequestBody(required = false) String body, @RequestParam(required = false) String remark) {
      return body + " " + remark;
    }

    @RequestMapping("/json")
    public String bindJson(@RequestBody Map<String, Object> body) {
      return body.toString();
    }

    @RequestMapping("/parameters")
    public String readParameters(HttpServletRequest request) {
      return Collections.list(request.getParameterNames()).stream()
          .map(name -> name + List.of(request.getParameterValues(name)))
          .toList()
          .toString();
    }

    @RequestMapping("/stream")
    public String readStream(HttpServletRequest request) throws Exception {
      String body = new String(request.getInputStream().readAllBytes(), ISO_8859_1);
      return body + "|" + request.getInputStream().read() + "|" + readParameters(request);
    }

    @RequestMapping("/declared-stream")
    public String readDeclaredStream(InputStream body) throws Exception {
      return new String(body.readAllBytes(), ISO_8859_1);
    }

    @RequestMapping("/lines")
    public String readLines(HttpServletRequest request) throws Exception {
      List<String> lines = new ArrayList<>();
      for (String line; lines.size() < 9 && (line = request.getReader().readLine()) != null; ) {
        lines.add(line);
      }
      return lines.toString();
    }

    @RequestMapping("/parts")
    public String readParts(HttpServletRequest request) throws Exception {
      List<String> parts = new ArrayList<>();
      for (Part part : request.getParts()) {
        parts.add(part.getName() + " " + part.getSubmittedFileName() + " " + readPart(part));
      }
      return parts.toString();
    }

    private static String readPart(Part part) throws IOException {
      try (InputStream content = part.getInputStream()) {
        return new String(content.readAllBytes(), ISO_8859_1);
      }
    }

    @RequestMapping("/holder")
    public void useContextHolder() throws Exception {
      var attributes = (ServletRequestAttributes) RequestContextHolder.currentRequestAttributes();
      attributes.getResponse().setContentType("text/plain;charset=UTF-8");
      attributes.getResponse().getWriter().print(readStream(attributes.getRequest()));
    }

    @RequestMapping("/wrapper")
    public String describeWrapper(HttpServletRequest request) {
      return request.getClass().getSimpleName();
    }

    @RequestMapping("/typed-wrapper")
    public String bindWrapper(LoginRequest request) {
      return request.getParameter("userId");
    }

    @RequestMapping("/forward")
    public void forwardRequest(HttpServletRequest request, HttpServletResponse response)
        throws Exception {
      request.getRequestDispatcher("/unguarded/bind").forward(request, response);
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

    @RequestMapping("/listener")
    public void readWithListener(HttpServletRequest request, HttpServletResponse response)
        throws IOException {
      AsyncContext context = request.startAsync(request, response);
      ServletInputStream input = request.getInputStream();
      ByteArrayOutputStream body = new ByteArrayOutputStream();
      input.setReadListener(
          new ReadListener() {
            @Override
            public void onDataAvailable() throws IOException {
              while (!input.isFinished() && input.isReady()) {
                body.write(input.read());
              }
            }

            @Override
            public void onAllDataRead() throws IOException {
              body.writeTo(response.getOutputStream());
              context.complete();
            }

            @Override
            public void onError(Throwable failure) {
              context.complete();
            }
          });
    }
  }
}
