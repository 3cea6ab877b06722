package dev.idempotency.scenarios;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.NotHashed;
import dev.idempotency.ResultCodec;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.memory.MemoryStore;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import jakarta.annotation.PostConstruct;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Type;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.annotation.AliasFor;

/** Tests the supported locations of the annotation and its key expressions. */
class AnnotationTest {

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(AopAutoConfiguration.class, IdempotencyAutoConfiguration.class))
          .withPropertyValues("idempotency.store= Memory");

  interface Handler<T> {
    @Idempotent(key = "#id")
    T handle(String id, @NotHashed long sentAt);
  }

  static class Implementation implements Handler<UUID> {
    @Override
    public UUID handle(String renamed, long sentAt) {
      return UUID.randomUUID();
    }
  }

  abstract static class Base<T> {
    @Idempotent(key = "#id")
    public List<T> getInherited(String id) {
      return List.of(createValue());
    }

    abstract T createValue();
  }

  @Retention(RetentionPolicy.RUNTIME)
  @Idempotent(ttl = "${retention:PT1h}")
  @interface Payment {
    @AliasFor(annotation = Idempotent.class, attribute = "key")
    String value();
  }

  static class Service extends Base<UUID> {
    @Override
    UUID createValue() {
      return UUID.randomUUID();
    }

    @Payment("#a0")
    UUID payWithMetaAnnotation(long id) {
      return createValue();
    }

    @Idempotent(key = "'order:' + #id", scope = "@environment.getProperty('tenant', 'main')")
    public UUID payWithConcatenatedKey(Object id) {
      return createValue();
    }

    @Idempotent(key = "#first ? ('a''s:' + #id).toUpperCase() : 'b:' + (#id ?: 'none')")
    public UUID payWithConditionalKey(boolean first, Object id) {
      return createValue();
    }

    @Idempotent(key = "#id", required = false, ttl = "Never")
    public String payWithOptionalKey(Object id) {
      return IdempotencyContext.find().map(context -> context.deriveKey("step")).orElse("none")
          + createValue();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spring.aop.auto=true",
        "spring.aop.auto=false",
        "spring.aop.proxy-target-class=false"
      })
  void supportsInterfacesInheritedMethodsAndMetaAnnotations(String proxying) {
    runner
        .withPropertyValues(proxying)
        .withUserConfiguration(Implementation.class, Service.class)
        .run(context -> {
          Handler<?> handler = context.getBean(Handler.class);
          Service service = context.getBean(Service.class);

          assertThat(handler.handle("k", 1))
              .isInstanceOf(UUID.class)
              .isEqualTo(handler.handle("k", 2));
          assertThat(service.getInherited("k")).isEqualTo(service.getInherited("k"));
          assertThat(service.payWithMetaAnnotation(1))
              .isEqualTo(service.payWithMetaAnnotation(1))
              .isNotEqualTo(service.payWithMetaAnnotation(2));
        });
  }

  @Test
  void validatesEachOperandOfConcatenatedKey() {
    runner
        .withUserConfiguration(Service.class)
        .run(context -> {
          Service service = context.getBean(Service.class);

          assertThat(service.payWithConcatenatedKey(7L))
              .isEqualTo(service.payWithConcatenatedKey(7L))
              .isNotEqualTo(service.payWithConcatenatedKey(8L));
          assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
              .isThrownBy(() -> service.payWithConcatenatedKey(null))
              .withMessageContaining("is null");
          assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
              .isThrownBy(() -> service.payWithConditionalKey(true, null));
          assertThat(service.payWithConditionalKey(true, 1))
              .isEqualTo(service.payWithConditionalKey(true, 1));
          assertThat(service.payWithConditionalKey(false, null))
              .isEqualTo(service.payWithConditionalKey(false, null));
          assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
              .isThrownBy(() -> service.payWithConcatenatedKey(new Object()))
              .withMessageContaining("no stable text");
          assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
              .isThrownBy(() -> service.payWithOptionalKey(new int[] {1}))
              .withMessageContaining("no stable text");
        });
  }

  @Test
  void missingOptionalKeySkipsDeduplication() {
    runner
        .withUserConfiguration(Service.class)
        .run(context -> {
          Service service = context.getBean(Service.class);

          assertThat(service.payWithOptionalKey(null))
              .startsWith("none")
              .isNotEqualTo(service.payWithOptionalKey(null));
          assertThat(service.payWithOptionalKey("k"))
              .matches("[0-9a-f]{32}.{36}")
              .isEqualTo(service.payWithOptionalKey("k"));
        });
  }

  static class PostConstructCaller {
    @Autowired Service service;
    final Set<UUID> results = new HashSet<>();

    @PostConstruct
    void start() {
      results.add(service.payWithMetaAnnotation(1));
      results.add(service.payWithMetaAnnotation(1));
    }
  }

  @Test
  void deduplicatesCallsDuringStartup() {
    runner
        .withUserConfiguration(PostConstructCaller.class, Service.class)
        .run(context -> assertThat(context.getBean(PostConstructCaller.class).results).hasSize(1));
  }

  static class SelfInjectingService {
    @Autowired SelfInjectingService self;

    @Idempotent(key = "#id")
    public UUID pay(String id) {
      return UUID.randomUUID();
    }

    public UUID payThroughSelf(String id) {
      return self.pay(id);
    }
  }

  @Test
  void selfInjectedBeanReceivesProxy() {
    runner
        .withAllowCircularReferences(true)
        .withUserConfiguration(SelfInjectingService.class)
        .run(context -> {
          SelfInjectingService bean = context.getBean(SelfInjectingService.class);
          assertThat(bean.payThroughSelf("k")).isEqualTo(bean.pay("k"));
        });
  }

  static class ThreadResultService {
    @Idempotent(key = "#id")
    public Thread pay(String id) {
      return new Thread(TestApplication.createKey());
    }
  }

  static class ThreadCodec implements ResultCodec {
    @Override
    public boolean supports(Type type) {
      return type == Thread.class;
    }

    @Override
    public byte[] encode(Object result, Type type) {
      return ((Thread) result).getName().getBytes(UTF_8);
    }

    @Override
    public Object decode(byte[] bytes, Type type) {
      return new Thread(new String(bytes, UTF_8));
    }
  }

  @Test
  void usesCustomStoreAndCodecBeans() {
    MemoryStore customStore = new MemoryStore(1, 1000);
    runner
        .withPropertyValues("idempotency.store=")
        .withBean(IdempotencyStore.class, () -> customStore)
        .withUserConfiguration(ThreadResultService.class, ThreadCodec.class)
        .run(context -> {
          ThreadResultService bean = context.getBean(ThreadResultService.class);

          assertThat(bean.pay("k").getName()).isEqualTo(bean.pay("k").getName());
          assertThatExceptionOfType(StoreUnavailableException.class)
              .isThrownBy(() -> bean.pay("over-capacity"))
              .withMessageContaining("full");
        });
  }
}
