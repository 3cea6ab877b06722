package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.NotHashed;
import dev.idempotency.Operation;
import dev.idempotency.RejectDuplicateSubmit;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import graphql.schema.DataFetchingEnvironment;
import io.grpc.stub.StreamObserver;
import jakarta.jms.TextMessage;
import java.io.InputStream;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.web.multipart.MultipartFile;

/** Tests the start-up checks of declared types. */
class SignatureValidationTest {

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(IdempotencyAutoConfiguration.class))
          .withPropertyValues("idempotency.store=memory");

  public static class Order {
    public Date createdAt;
    public List<Line> lines;

    public long getId() {
      return 1;
    }
  }

  public static class GiftOrder extends Order {
    public String recipient = "bob";
  }

  public record Line(int product, BigDecimal price) {}

  public static class Response<T> {
    public T data;
  }

  public sealed interface Command permits Cancel {}

  public record Cancel(String id) implements Command {}

  public static class OrderEvent extends ApplicationEvent {
    public final String id;

    OrderEvent(Object source, String id) {
      super(source);
      this.id = id;
    }
  }

  static class NumericSum {
    @Idempotent(key = "#user + #order.id + ':x'")
    public void place(int user, Order order) {}
  }

  static class DecimalSumInScope {
    @Idempotent(key = "'k'", scope = "#order.lines[0].price + #order.lines[0].product")
    public void place(Order order) {}
  }

  static class NestedProperty {
    @Idempotent(key = "#order.lines[0].prodcut")
    public void place(Order order) {}
  }

  static class ResultProperty {
    @Idempotent(key = "#id", unless = "#result.data.total == 0")
    public Response<Order> place(String id) {
      return null;
    }
  }

  static class UnstableKey {
    @Idempotent(key = "{#order.id, #order.createdAt}")
    public void place(Order order) {}
  }

  public interface DomainEvent {}

  public record CommandKey(String tenant, List<Command> commands) {}

  static class SealedKey {
    @Idempotent(key = "#command")
    public void place(Command command) {}
  }

  static class InterfaceKeyPart {
    @Idempotent(key = "{#id, #event}")
    public void place(String id, Optional<DomainEvent> event) {}
  }

  static class SealedKeyComponent {
    @Idempotent(key = "#key")
    public void place(CommandKey key) {}
  }

  static class KeyWithClassName {
    @Idempotent(key = "{#command.class.simpleName, #command.id, #line}")
    public String place(Command command, Line line) {
      return IdempotencyContext.current().key();
    }
  }

  public record Pay(String id) implements Serializable {}

  static class UndeclaredRecordKeys {
    @Idempotent(key = "#id")
    public String placeByObject(Object id) {
      return IdempotencyContext.current().key();
    }

    @Idempotent(key = "{#line, #id}")
    public void placeByPart(Line line, Serializable id) {}
  }

  static class StreamParameter {
    @Idempotent(key = "#id")
    public void place(String id, Optional<InputStream> content) {}
  }

  static class UploadParameter {
    @RejectDuplicateSubmit
    public void place(List<MultipartFile> files) {}
  }

  static class FunctionParameter {
    @Idempotent(key = "#id")
    public void place(String id, Supplier<String> work) {}
  }

  static class EventParameter {
    @EventListener
    @Idempotent(key = "#event.id")
    public void handle(OrderEvent event) {}
  }

  static class JmsParameter {
    @Idempotent(key = "#id")
    public void handle(String id, TextMessage[] messages) {}
  }

  static class GraphQlParameter {
    @Idempotent(key = "#id")
    public void place(String id, DataFetchingEnvironment environment) {}
  }

  static class ObserverParameter {
    @Idempotent(key = "#id")
    public void place(String id, @NotHashed StreamObserver<String> response) {}
  }

  static class ConsumerFactory {
    @Bean
    @Idempotent(key = "#order.id")
    public Consumer<Order> consumeOrders() {
      return _ -> {};
    }
  }

  static class ValidService {
    private final List<String> handled = new ArrayList<>();

    @EventListener
    @Idempotent(key = "#event.id", fingerprint = "#event.id")
    public void handle(OrderEvent event) {
      handled.add(event.id);
    }

    @Idempotent(key = "{#order['recipient'], #command.id, #any.id}")
    public void place(Order order, Command command, Object any, @NotHashed InputStream content) {
      handled.add("placed");
    }

    public List<String> getHandled() {
      return handled;
    }
  }

  static Stream<Arguments> getInvalidBeans() {
    return Stream.of(
        arguments(NumericSum.class, "two numeric operands", "{#userId, #productId}"),
        arguments(DecimalSumInScope.class, "two numeric operands", "scope"),
        arguments(NestedProperty.class, "Line has no property 'prodcut'", "Correct"),
        arguments(ResultProperty.class, "Order has no property 'total'", "['total']"),
        arguments(UnstableKey.class, "java.util.Date", "no stable text"),
        arguments(StreamParameter.class, "'content' cannot be hashed", "@NotHashed"),
        arguments(UploadParameter.class, "'files' cannot be hashed", "annotate the web handler"),
        arguments(FunctionParameter.class, "'work' cannot be hashed", "@NotHashed"),
        arguments(EventParameter.class, "'event' cannot be hashed", "fingerprint"),
        arguments(JmsParameter.class, "a JMS message", "#message.text"),
        arguments(GraphQlParameter.class, "one GraphQL execution", "@NotHashed"),
        arguments(ObserverParameter.class, "would never complete", "returns the response"),
        arguments(ConsumerFactory.class, "is a @Bean method", "class that implements Consumer"));
  }

  @ParameterizedTest
  @MethodSource("getInvalidBeans")
  void invalidSignatureFailsStartup(Class<?> bean, String problem, String fix) {
    runner
        .withBean(bean)
        .run(context ->
            assertThat(context).getFailure().hasMessageContainingAll(bean.getName(), problem, fix));
  }

  @ParameterizedTest
  @ValueSource(classes = {SealedKey.class, InterfaceKeyPart.class, SealedKeyComponent.class})
  void supertypeOfRecordsAsKeyStopsStartup(Class<?> service) {
    runner
        .withBean(service)
        .run(context ->
            assertThat(context)
                .getFailure()
                .hasStackTraceContaining("records of different classes"));
  }

  @Test
  void recordWithoutDeclaredClassIsRefusedAsKey() {
    runner
        .withBean(UndeclaredRecordKeys.class)
        .run(context -> {
          UndeclaredRecordKeys service = context.getBean(UndeclaredRecordKeys.class);
          Line line = new Line(7, BigDecimal.ONE);
          Idempotency idempotency = context.getBean(Idempotency.class);
          Operation<String> operation = idempotency.operation("commands", String.class);

          assertThat(service.placeByObject(42L)).isEqualTo("42");
          service.placeByPart(line, "42");
          operation.execute(new Cancel("42"), null, () -> "cancelled");
          operation.inScope(new Cancel("42"));
          assertThat(
                  List.<ThrowingCallable>of(
                      () -> service.placeByObject(new Pay("42")),
                      () -> service.placeByObject(List.of("order", Optional.of(new Pay("42")))),
                      () -> service.placeByPart(line, new Pay("42")),
                      () ->
                          idempotency
                              .operation("commands", String.class)
                              .execute(new Pay("42"), null, () -> "paid"),
                      () -> operation.inScope(new Pay("42"))))
              .allSatisfy(call ->
                  assertThatThrownBy(call)
                      .isInstanceOf(InvalidIdempotencyKeyException.class)
                      .hasMessageContaining(Pay.class.getName()));
        });
  }

  @Test
  void keyMayListClassNameAndRecord() {
    runner
        .withBean(KeyWithClassName.class)
        .run(context ->
            assertThat(
                    context
                        .getBean(KeyWithClassName.class)
                        .place(new Cancel("42"), new Line(7, BigDecimal.ONE)))
                .isEqualTo("[\"Cancel\",\"42\",[\"7\",\"1\"]]"));
  }

  @Test
  void recommendedDeclarationsWork() {
    runner
        .withBean(ValidService.class)
        .run(context -> {
          ValidService service = context.getBean(ValidService.class);
          for (int copy = 0; copy < 2; copy++) {
            context.publishEvent(new OrderEvent(new Object(), "event"));
            service.place(
                new GiftOrder(), new Cancel("a"), new Cancel("b"), InputStream.nullInputStream());
          }

          assertThat(service.getHandled()).containsExactly("event", "placed");
        });
  }
}
