package dev.idempotency.messaging;

import dev.idempotency.Idempotent;
import dev.idempotency.OnDuplicate;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.JMSProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.config.AbstractJmsListenerContainerFactory;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.config.JmsListenerContainerFactory;
import org.springframework.jms.config.JmsListenerEndpointRegistry;
import org.springframework.jms.config.SimpleJmsListenerContainerFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.listener.AbstractMessageListenerContainer;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.messaging.handler.annotation.SendTo;
import org.springframework.transaction.annotation.Transactional;

/** An application on Artemis, with a queue and a container for each mode. */
final class JmsApplication extends ListenerApplication {

  enum SessionMode {
    AUTO,
    DUPS_OK,
    /** Automatic acknowledgment in a {@code SimpleMessageListenerContainer}. */
    SIMPLE_AUTO,
    CLIENT,
    /** Client acknowledgment by the listener alone. */
    MANUAL,
    TRANSACTED,
    TRANSACTION_MANAGER
  }

  static final int MAX_DELIVERY_ATTEMPTS = 3;

  /** The modes whose queues {@link #send} uses. */
  List<SessionMode> modes = List.of();

  JmsApplication() throws Exception {
    for (SessionMode mode : SessionMode.values()) {
      // Each redelivery of this mode counts.
      boolean unlimited = mode == SessionMode.TRANSACTION_MANAGER;
      ArtemisBroker.createQueue(getQueue(mode), unlimited ? -1 : MAX_DELIVERY_ATTEMPTS);
    }
    ArtemisBroker.createQueue(channel + "-replies", 1);
    start(
        List.of(
            ContainerConfiguration.class,
            OuterTransactionConfiguration.class,
            Listener.class,
            AdvisedListener.class),
        List.of(
            "spring.artemis.broker-url=" + ArtemisBroker.URL,
            "spring.datasource.hikari.maximum-pool-size=8",
            "idempotency.store-timeout=20s"));
  }

  String getQueue(SessionMode mode) {
    return channel + "-" + mode;
  }

  AbstractMessageListenerContainer getContainer(SessionMode mode) {
    return (AbstractMessageListenerContainer)
        context.getBean(JmsListenerEndpointRegistry.class).getListenerContainer(mode.name());
  }

  /** Returns the failures that have reached an error handler since the last reset. */
  List<Throwable> getFailures() {
    return context.getBean(ContainerConfiguration.class).failures;
  }

  @Override
  void send(String... bodies) {
    modes.forEach(mode -> Stream.of(bodies).forEach(body -> sendTo(getQueue(mode), body)));
  }

  void sendTo(String queue, String body) {
    try (JMSContext jms = ArtemisBroker.CONNECTION_FACTORY.createContext()) {
      JMSProducer producer = jms.createProducer().setProperty("traceparent", createMessageBody());
      for (Map.Entry<String, String> header : headers.entrySet()) {
        producer.setProperty(header.getKey(), header.getValue());
      }
      producer.send(jms.createQueue(queue), body);
    }
  }

  @Override
  long countUnacknowledged() {
    return modes.stream().map(this::getQueue).mapToLong(ArtemisBroker::countUnacknowledged).sum();
  }

  long countDeadLetters() {
    return modes.stream().map(this::getQueue).mapToLong(ArtemisBroker::countDeadLetters).sum();
  }

  @Override
  void reset() {
    super.reset();
    getFailures().clear();
  }

  static class ContainerConfiguration {

    final List<Throwable> failures = new CopyOnWriteArrayList<>();

    /** Creates each container in the mode that its endpoint's id names. */
    @Bean
    JmsListenerContainerFactory<?> modes(ConnectionFactory connectionFactory) {
      return endpoint -> {
        SessionMode mode = SessionMode.valueOf(endpoint.getId().replace("-advised", ""));
        AbstractJmsListenerContainerFactory<?> factory =
            mode == SessionMode.SIMPLE_AUTO
                ? new SimpleJmsListenerContainerFactory()
                : new DefaultJmsListenerContainerFactory();
        factory.setConnectionFactory(connectionFactory);
        factory.setErrorHandler(failures::add);
        AbstractMessageListenerContainer container = factory.createListenerContainer(endpoint);
        switch (mode) {
          case AUTO, SIMPLE_AUTO -> {}
          case DUPS_OK -> container.setSessionAcknowledgeMode(Session.DUPS_OK_ACKNOWLEDGE);
          case CLIENT, MANUAL -> {
            container.setSessionAcknowledgeMode(Session.CLIENT_ACKNOWLEDGE);
            container.setAcknowledgeAfterListener(mode == SessionMode.CLIENT);
          }
          case TRANSACTED -> container.setSessionTransacted(true);
          case TRANSACTION_MANAGER ->
              ((DefaultMessageListenerContainer) container)
                  .setTransactionManager(new JmsTransactionManager(connectionFactory));
        }
        return container;
      };
    }
  }

  static class Listener {

    @Autowired ScriptedMessageHandler handler;

    @JmsListener(id = "AUTO", destination = "${channel}-AUTO", containerFactory = "modes")
    @JmsListener(id = "DUPS_OK", destination = "${channel}-DUPS_OK", containerFactory = "modes")
    @JmsListener(
        id = "SIMPLE_AUTO",
        destination = "${channel}-SIMPLE_AUTO",
        containerFactory = "modes")
    @JmsListener(id = "CLIENT", destination = "${channel}-CLIENT", containerFactory = "modes")
    @JmsListener(id = "MANUAL", destination = "${channel}-MANUAL", containerFactory = "modes")
    @JmsListener(
        id = "TRANSACTED",
        destination = "${channel}-TRANSACTED",
        containerFactory = "modes")
    @JmsListener(
        id = "TRANSACTION_MANAGER",
        destination = "${channel}-TRANSACTION_MANAGER",
        containerFactory = "modes")
    @Idempotent(
        name = "jms",
        key = "@handler.extractId(#message.text)",
        onDuplicate = OnDuplicate.REJECT)
    @Transactional
    public void onMessage(TextMessage message, Session session) throws JMSException {
      handler.handle(List.of(message.getText()), new SessionAcknowledger(message, session));
    }

    /** Uses Spring Boot's container factory, whose sessions are transacted. */
    @JmsListener(destination = "${channel}-requests")
    @SendTo("${channel}-replies")
    @Idempotent(key = "@handler.extractId(#body)", onDuplicate = OnDuplicate.REJECT)
    @Transactional
    public long reply(String body) {
      handler.insertEffect(body);
      return System.nanoTime();
    }
  }

  static class AdvisedListener implements OuterTransactionConfiguration.OuterTransactionListener {

    @Autowired ScriptedMessageHandler handler;

    @JmsListener(
        id = "AUTO-advised",
        destination = "${channel}-advised",
        containerFactory = "modes")
    @Idempotent(key = "#body")
    @Transactional
    public void onMessage(String body) {
      handler.insertEffect(body);
    }
  }

  private record SessionAcknowledger(TextMessage message, Session session)
      implements ScriptedMessageHandler.Acknowledger {

    @Override
    public void ackAll() throws JMSException {
      if (session.getTransacted()) {
        session.commit();
      } else {
        message.acknowledge();
      }
    }

    @Override
    public void ack(int index) throws JMSException {
      ackAll();
    }

    @Override
    public void nack(int index) throws JMSException {
      if (session.getTransacted()) {
        session.rollback();
      } else {
        session.recover();
      }
    }
  }
}
