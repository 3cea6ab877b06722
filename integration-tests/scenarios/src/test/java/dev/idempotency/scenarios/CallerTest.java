package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.CallerResolver;
import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.NotHashed;
import dev.idempotency.RequestMismatchException;
import java.security.Principal;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.annotation.Before;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.annotation.Bean;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.access.prepost.PostFilter;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.transaction.annotation.Transactional;

class CallerTest {

  private static final ThreadLocal<String> USER = new ThreadLocal<>();

  private final String key = TestApplication.createKey();

  @EnableMethodSecurity
  static class SecuredService {

    @Idempotent(key = "#key")
    @PreAuthorize("hasRole('TELLER')")
    @Transactional
    public String readAccount(String key, @NotHashed Callable<String> work) {
      return Payments.callUnchecked(work);
    }

    @Idempotent(key = "#key", shared = true)
    @PostFilter("filterObject == authentication.name")
    public List<String> listOwners(String key) {
      return new ArrayList<>(List.of("user-1", "user-2"));
    }

    @Idempotent(key = "#key")
    @Transactional
    public String audit(String key, @NotHashed Callable<String> work) {
      return Payments.callUnchecked(work);
    }
  }

  /** A custom security aspect without an order, which Spring runs inside the transaction advice. */
  @Aspect
  static class AuthenticationAspect {

    @Before("execution(* *..SecuredService.audit(..))")
    void requireUser() {
      if (USER.get() == null) {
        throw new SecurityException();
      }
    }
  }

  static class Carts {

    @Bean
    static CallerResolver callerResolver() {
      return USER::get;
    }

    @Idempotent(key = "#requestHash", ttl = "1m")
    public String submit(List<String> cart) {
      return TestApplication.createKey();
    }

    @Idempotent(key = "#key", fingerprint = "#amount")
    public String pay(String key, int amount, String note) {
      return TestApplication.createKey();
    }

    @Idempotent(key = "#key")
    public String greet(String key, Principal principal) {
      return principal.getName();
    }
  }

  private static void authenticate(String name, String... authorities) {
    SecurityContextHolder.getContext()
        .setAuthentication(new TestingAuthenticationToken(name, "", authorities));
  }

  @AfterEach
  void clearAuthentication() {
    SecurityContextHolder.clearContext();
    USER.remove();
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MYSQL_AFFECTED_ROWS")
  void appliesSecurityChecksToReplay(StoreEnvironment environment) {
    try (TestApplication app =
        environment.builder().with(SecuredService.class, AuthenticationAspect.class).start()) {
      SecuredService service = app.getBean(SecuredService.class);
      authenticate("user-1", "ROLE_TELLER");
      USER.set("user-1");
      assertThat(service.readAccount(key, () -> "gold"))
          .isEqualTo(service.readAccount(key, FAIL_IF_CALLED));
      assertThat(service.audit(key, () -> "books")).isEqualTo(service.audit(key, FAIL_IF_CALLED));
      assertThat(service.listOwners(key)).containsExactly("user-1");

      authenticate("user-1", "ROLE_GUEST");
      USER.remove();
      assertThatExceptionOfType(AccessDeniedException.class)
          .isThrownBy(() -> service.readAccount(key, FAIL_IF_CALLED));
      assertThatExceptionOfType(SecurityException.class)
          .isThrownBy(() -> service.audit(key, FAIL_IF_CALLED));

      authenticate("user-2", "ROLE_TELLER");
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> service.readAccount(key, FAIL_IF_CALLED));
      assertThat(service.listOwners(key)).containsExactly("user-2");
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MYSQL_AFFECTED_ROWS")
  void isolatesResultsByCaller(StoreEnvironment environment) {
    try (TestApplication app = environment.builder().with(Carts.class).start()) {
      Carts carts = app.getBean(Carts.class);
      List<String> cart = List.of("tea", key);
      USER.set("user-1");
      String first = carts.submit(cart);
      assertThat(carts.submit(cart)).isEqualTo(first);
      assertThat(carts.pay(key, 10, "one note")).isEqualTo(carts.pay(key, 10, "another"));

      USER.set("user-2");
      assertThat(carts.submit(cart)).isNotEqualTo(first);
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> carts.pay(key, 10, "one note"));

      USER.remove();
      assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
          .isThrownBy(() -> carts.submit(cart))
          .withMessageContaining("no caller");
      assertThat(carts.greet(key, () -> "user-1")).isEqualTo(carts.greet(key, () -> "user-1"));
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> carts.greet(key, () -> "user-2"));
    }
  }
}
