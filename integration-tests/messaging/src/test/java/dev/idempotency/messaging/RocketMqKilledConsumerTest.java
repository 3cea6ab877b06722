package dev.idempotency.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.Idempotent;
import java.util.List;
import java.util.stream.Gatherers;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.junit.jupiter.api.Tag;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.annotation.Transactional;

@Tag("load")
class RocketMqKilledConsumerTest extends KilledConsumerContract {

  private static final String TOPIC = "numbers";

  @RocketMQMessageListener(
      topic = TOPIC,
      consumerGroup = "counters",
      consumeThreadNumber = 4,
      consumeFromWhere = ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET)
  static class Listener implements RocketMQListener<String> {

    @Autowired CounterApplication counters;

    @Override
    @Idempotent(name = "counters.add", key = "#number")
    @Transactional
    public void onMessage(String number) {
      counters.add(Integer.parseInt(number));
    }
  }

  @Override
  List<String> createChannel() {
    return List.of(
        "spring.main.sources=" + Listener.class.getName(),
        "rocketmq.name-server=" + RocketMqClient.NAME_SERVER);
  }

  @Override
  void send(List<String> bodies) {
    bodies.stream()
        .map(body -> new Message(TOPIC, body.getBytes(UTF_8)))
        .gather(Gatherers.windowFixed(500))
        .forEach(RocketMqClient::send);
  }

  @Override
  long countUnacknowledged(ConfigurableApplicationContext consumer) {
    return RocketMqClient.countUnacknowledged(consumer, TOPIC);
  }
}
