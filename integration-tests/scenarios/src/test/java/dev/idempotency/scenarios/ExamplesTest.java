package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.Operation;
import dev.idempotency.ResultCodec;
import dev.idempotency.engine.Engine;
import dev.idempotency.memory.MemoryStore;
import dev.idempotency.test.TestRecords;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** Compiles and runs the code snippets of the documentation. */
class ExamplesTest {

  record Order(String id) {}

  record Receipt(UUID number) {}

  record Payment(String account, BigDecimal amount, @NotHashed Instant sentAt) {}

  record Quote(String text) {
    byte[] toByteArray() {
      return text.getBytes(StandardCharsets.UTF_8);
    }

    static Quote fromBytes(byte[] bytes) {
      return new Quote(new String(bytes, StandardCharsets.UTF_8));
    }
  }

  static class Gateway {
    final List<String> keys = new ArrayList<>();

    void charge(Order order, String key) {
      keys.add(key);
    }
  }

  static class Orders {
    private final Gateway gateway;

    Orders(Gateway gateway) {
      this.gateway = gateway;
    }

    @Idempotent(name = "orders.place", key = "#order.id")
    @Transactional
    public Receipt place(Order order) {
      IdempotencyContext call = IdempotencyContext.current();
      gateway.charge(order, call.deriveKey("charge"));
      return new Receipt(UUID.randomUUID());
    }

    @Idempotent(key = "#payment.account")
    public Quote quote(Payment payment) {
      return new Quote(TestApplication.createKey());
    }
  }

  @Component
  static class QuoteCodec implements ResultCodec {

    @Override
    public boolean supports(Type type) {
      return type == Quote.class;
    }

    @Override
    public byte[] encode(Object result, Type type) {
      return ((Quote) result).toByteArray();
    }

    @Override
    public Object decode(byte[] bytes, Type type) {
      return Quote.fromBytes(bytes);
    }
  }

  private final Order order = new Order(TestApplication.createKey());

  @Test
  void runsExamplesWithStarter() {
    try (TestApplication app =
        StoreEnvironment.H2
            .builder()
            .withOnly(Orders.class)
            .with(Gateway.class, QuoteCodec.class)
            .start()) {
      Orders orders = app.getBean(Orders.class);
      Idempotency idempotency = app.getBean(Idempotency.class);
      assertThat(orders.place(order)).isEqualTo(orders.place(order));
      assertThat(orders.quote(new Payment(order.id(), BigDecimal.ONE, Instant.EPOCH)))
          .isEqualTo(orders.quote(new Payment(order.id(), BigDecimal.ONE, Instant.now())));

      TestRecords records = TestRecords.of(idempotency);
      records.advance(Duration.ofHours(25));
      orders.place(order);
      records.clear();
      orders.place(order);

      assertThat(app.getBean(Gateway.class).keys)
          .hasSize(3)
          .allMatch(key -> key.matches("[0-9a-f]{32}"));
    }
  }

  @Test
  void runsExampleWithoutSpring() {
    Orders orders = new Orders(new Gateway());
    Engine idempotency = Engine.builder(new MemoryStore(100_000, 64 << 20)).build();

    Operation<Receipt> place = idempotency.operation("orders.place", Receipt.class);
    Receipt receipt = place.execute(order.id(), order, () -> orders.place(order));

    assertThat(place.execute(order.id(), order, () -> orders.place(order))).isEqualTo(receipt);
    idempotency.close();
  }
}
