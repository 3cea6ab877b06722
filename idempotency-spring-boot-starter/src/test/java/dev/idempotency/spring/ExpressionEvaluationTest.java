package dev.idempotency.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;

class ExpressionEvaluationTest {

  @AutoClose private static final AnnotationConfigApplicationContext CONTEXT = createContext();

  private final OrderService service = CONTEXT.getBean(OrderService.class);

  public static class Order {
    public int quantity = 1;
  }

  static class OrderService {

    @Idempotent(key = "#p0.quantity = 2")
    public void assignProperty(Order order) {}

    @Idempotent(key = "#p0.quantity++")
    public void incrementProperty(Order order) {}

    @Idempotent(key = "'order:' + #p0")
    public int echoId(int id) {
      return id;
    }
  }

  private static AnnotationConfigApplicationContext createContext() {
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", Map.of("idempotency.store", "memory")));
    context.register(OrderService.class, IdempotencyAutoConfiguration.class);
    context.refresh();
    return context;
  }

  @Test
  void expressionCannotModifyArgument() {
    Order order = new Order();

    assertThatThrownBy(() -> service.assignProperty(order))
        .isInstanceOf(InvalidIdempotencyKeyException.class)
        .hasMessageContaining("not assignable");
    assertThatThrownBy(() -> service.incrementProperty(order))
        .isInstanceOf(InvalidIdempotencyKeyException.class)
        .hasMessageContaining("increment");
    assertThat(order.quantity).isOne();
  }

  @Test
  void concurrentEvaluationsUseSeparateArguments() {
    assertThat(IntStream.range(0, 2_000).parallel().filter(id -> service.echoId(id) != id))
        .isEmpty();
  }
}
