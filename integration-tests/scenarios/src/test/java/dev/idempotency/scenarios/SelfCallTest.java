package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotent;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Lazy;

class SelfCallTest {

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(AopAutoConfiguration.class, IdempotencyAutoConfiguration.class))
          .withPropertyValues("idempotency.store=memory");

  static class Payer {
    @Idempotent(key = "#id")
    public UUID pay(String id) {
      return UUID.randomUUID();
    }
  }

  static class DirectSelfCall extends Payer {
    public UUID retry(String id) {
      Payer same = this;
      return same.pay(id.isEmpty() ? "none" : id.strip());
    }
  }

  static class LambdaSelfCall extends Payer {
    public void retry(List<String> ids) {
      ids.forEach(id -> pay(id.strip()));
    }
  }

  static class MethodReferenceSelfCall extends Payer {
    public void retry(List<String> ids) {
      ids.forEach(this::pay);
    }
  }

  static class InnerClassSelfCall extends Payer {
    final class Task {
      void retry() {
        pay("1");
      }
    }
  }

  abstract static class Template<T> {
    public void retry(T message) {
      handle(message);
    }

    abstract void handle(T message);
  }

  static class SuperclassSelfCall extends Template<String> {
    @Override
    @Idempotent(key = "#id")
    public void handle(String id) {}
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        DirectSelfCall.class,
        LambdaSelfCall.class,
        MethodReferenceSelfCall.class,
        InnerClassSelfCall.class,
        SuperclassSelfCall.class
      })
  void selfInvocationFailsStartup(Class<?> bean) {
    runner
        .withUserConfiguration(bean)
        .run(context ->
            assertThat(context)
                .getFailure()
                .hasMessageContaining(".retry calls the @Idempotent method " + bean.getName()));
  }

  static class ProxiedSelfCall extends Payer {
    @Lazy @Autowired ProxiedSelfCall self;

    public UUID retry(String id) {
      return self.pay(id);
    }

    @Override
    public UUID pay(String id) {
      return super.pay(id.strip());
    }

    @Idempotent(key = "#order")
    public void payAll(String order, List<String> ids) {
      ids.forEach(id -> pay(order + id));
    }
  }

  @Test
  void allowsCallsThroughProxyOrFromIdempotentMethod() {
    runner
        .withUserConfiguration(ProxiedSelfCall.class)
        .run(context ->
            assertThat(context.getBean(ProxiedSelfCall.class).retry("1"))
                .isEqualTo(context.getBean(ProxiedSelfCall.class).retry("1")));
  }
}
