package dev.idempotency.messaging;

import dev.idempotency.Idempotent;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSProducer;
import jakarta.jms.Queue;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.transaction.annotation.Transactional;

@Tag("load")
class JmsKilledConsumerTest extends KilledConsumerContract {

  private static final String QUEUE = "numbers";

  static class Listener {

    @Autowired CounterApplication counters;

    @JmsListener(destination = QUEUE, concurrency = "4-4")
    @Idempotent(name = "counters.add", key = "#number")
    @Transactional
    public void onMessage(String number) {
      counters.add(Integer.parseInt(number));
    }
  }

  /** In this mode, a container without the library would lose the killed consumer's messages. */
  @Override
  List<String> createChannel() throws Exception {
    ArtemisBroker.createQueue(QUEUE, 10);
    return List.of(
        "spring.main.sources=" + Listener.class.getName(),
        "spring.artemis.broker-url=" + ArtemisBroker.URL,
        "spring.jms.listener.session.transacted=false",
        "spring.jms.listener.session.acknowledge-mode=auto");
  }

  @Override
  void send(List<String> bodies) {
    try (JMSContext jms =
        ArtemisBroker.CONNECTION_FACTORY.createContext(JMSContext.SESSION_TRANSACTED)) {
      JMSProducer producer = jms.createProducer();
      Queue queue = jms.createQueue(QUEUE);
      bodies.forEach(body -> producer.send(queue, body));
      jms.commit();
    }
  }

  @Override
  long countUnacknowledged(ConfigurableApplicationContext consumer) {
    return ArtemisBroker.countUnacknowledged(QUEUE);
  }
}
