package dev.idempotency.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.annotation.TopicPartition;
import org.springframework.kafka.config.ContainerCustomizer;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.listener.KafkaListenerErrorHandler;
import org.springframework.kafka.listener.adapter.RecordFilterStrategy;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.kafka.test.EmbeddedKafkaKraftBroker;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.util.backoff.FixedBackOff;

/** An application on Kafka. */
final class KafkaApplication extends ListenerApplication {

  private static final String BROKER = startBroker();
  private static final Admin ADMIN = Admin.create(Map.of("bootstrap.servers", BROKER));
  private static final Producer<String, String> PRODUCER =
      new KafkaProducer<>(
          Map.of("bootstrap.servers", BROKER, "linger.ms", 60_000),
          new StringSerializer(),
          new StringSerializer());

  private long sent;

  KafkaApplication(List<Class<?>> sources, String... properties) {
    ADMIN
        .createTopics(List.of(new NewTopic(channel, 1, (short) 1)))
        .all()
        .toCompletionStage()
        .toCompletableFuture()
        .join();
    List<String> allProperties = new ArrayList<>(List.of(properties));
    allProperties.add("spring.kafka.bootstrap-servers=" + BROKER);
    allProperties.add("spring.kafka.consumer.group-id=" + channel);
    allProperties.add("spring.kafka.consumer.auto-offset-reset=earliest");
    allProperties.add("spring.kafka.consumer.fetch-max-wait=100ms");
    allProperties.add("spring.kafka.listener.poll-timeout=200ms");
    start(sources, allProperties);
  }

  private static String startBroker() {
    EmbeddedKafkaBroker broker =
        new EmbeddedKafkaKraftBroker(1, 1)
            .brokerProperties(
                Map.of(
                    "offsets.topic.num.partitions",
                    "1",
                    "group.initial.rebalance.delay.ms",
                    "0",
                    "transaction.state.log.num.partitions",
                    "1",
                    "transaction.state.log.replication.factor",
                    "1",
                    "transaction.state.log.min.isr",
                    "1"));
    broker.afterPropertiesSet();
    Runtime.getRuntime().addShutdownHook(new Thread(broker::destroy));
    return broker.getBrokersAsString();
  }

  @Override
  void send(String... bodies) {
    synchronized (PRODUCER) {
      for (String body : bodies) {
        ProducerRecord<String, String> record = new ProducerRecord<>(channel, body);
        record.headers().add("id", body.substring(0, body.indexOf(':')).getBytes(UTF_8));
        record.headers().add("traceparent", createMessageBody().getBytes(UTF_8));
        createHeaders().forEach((name, value) -> record.headers().add(name, value.getBytes(UTF_8)));
        var _ = PRODUCER.send(record);
        sent++;
      }
      PRODUCER.flush();
    }
  }

  @Override
  long countUnacknowledged() {
    var offsets = ADMIN.listConsumerGroupOffsets(channel).partitionsToOffsetAndMetadata();
    return sent
        - offsets.toCompletionStage().toCompletableFuture().join().values().stream()
            .mapToLong(OffsetAndMetadata::offset)
            .sum();
  }

  /** Dead-letters a record after the number of retries in the {@code retries} property. */
  static class DeadLetterConfiguration {

    @Bean
    DefaultErrorHandler errorHandler(
        ScriptedMessageHandler handler, @Value("${retries:0}") int retries) {
      return new DefaultErrorHandler(
          (record, _) -> handler.deadLetters.add((String) record.value()),
          new FixedBackOff(0, retries));
    }

    @Bean
    @ConditionalOnProperty("container-transactions")
    @SuppressWarnings("removal") // The only way to give a container a JDBC transaction manager.
    ContainerCustomizer<Object, Object, ConcurrentMessageListenerContainer<Object, Object>>
        containerTransactions(PlatformTransactionManager transactionManager) {
      return container ->
          container.getContainerProperties().setTransactionManager(transactionManager);
    }

    @Bean
    KafkaListenerErrorHandler suppressingErrorHandler(ScriptedMessageHandler handler) {
      return (_, _) -> {
        handler.deadLetters.add("suppressed");
        return null;
      };
    }
  }

  static class SingleListener {

    @Autowired ScriptedMessageHandler handler;

    @KafkaListener(
        topicPartitions = @TopicPartition(topic = "${channel}", partitions = "0"),
        errorHandler = "${listener-error-handler:}")
    @Idempotent(name = "kafka", key = "@handler.extractId(#record.value()) == #id ? #id : null")
    @Transactional
    public void onMessage(
        ConsumerRecord<String, String> record,
        @Header("id") String id,
        @Header(KafkaHeaders.OFFSET) long offset,
        @Header(name = KafkaHeaders.ACKNOWLEDGMENT, required = false) Acknowledgment ack) {
      handler.handle(List.of(record.value()), new KafkaAcknowledger(ack, false));
    }
  }

  static class BatchListener {

    @Autowired ScriptedMessageHandler handler;

    @KafkaListener(
        topicPartitions = @TopicPartition(topic = "${channel}", partitions = "0"),
        batch = "true")
    @IdempotentBatch(name = "kafka", key = "@handler.extractId(#item.value())")
    @Transactional
    public void onMessage(
        List<ConsumerRecord<String, String>> records,
        @Header(name = KafkaHeaders.ACKNOWLEDGMENT, required = false) Acknowledgment ack) {
      handler.handle(
          records.stream().map(ConsumerRecord::value).toList(), new KafkaAcknowledger(ack, true));
    }
  }

  /** Receives payloads without envelopes, after a filter that discards the amount 0. */
  static class PayloadBatchListener {

    @Autowired ScriptedMessageHandler handler;

    @Bean
    static RecordFilterStrategy<String, String> zeroAmountFilter() {
      return record -> record.value().endsWith(":0");
    }

    @KafkaListener(
        topicPartitions = @TopicPartition(topic = "${channel}", partitions = "0"),
        batch = "true",
        filter = "zeroAmountFilter",
        errorHandler = "${listener-error-handler:}")
    @IdempotentBatch(name = "kafka", key = "@handler.extractId(#item)")
    @Transactional
    public void onMessage(List<String> bodies) {
      handler.handle(List.copyOf(bodies), new KafkaAcknowledger(null, true));
    }
  }

  /** A class-level listener that commits through the consumer. */
  @KafkaListener(topicPartitions = @TopicPartition(topic = "${channel}", partitions = "0"))
  static class ClassLevelListener {

    @Autowired ScriptedMessageHandler handler;

    @KafkaHandler
    @Idempotent(name = "kafka", key = "@handler.extractId(#body)")
    @Transactional
    public void onMessage(String body, Consumer<?, ?> consumer) {
      consumer.commitSync();
      handler.handle(List.of(body), new KafkaAcknowledger(null, false));
    }
  }

  static class RetryTopicListener {

    @Autowired ScriptedMessageHandler handler;

    @Bean
    static ThreadPoolTaskScheduler taskScheduler() {
      return new ThreadPoolTaskScheduler();
    }

    @RetryableTopic(attempts = "1")
    @KafkaListener(topics = "${channel}")
    @Idempotent(name = "kafka", key = "@handler.extractId(#body)")
    @Transactional
    public void onMessage(String body) {
      handler.handle(List.of(body), new KafkaAcknowledger(null, false));
    }
  }

  private record KafkaAcknowledger(Acknowledgment ack, boolean batch)
      implements ScriptedMessageHandler.Acknowledger {

    @Override
    public void ackAll() {
      if (ack != null) {
        ack.acknowledge();
      }
    }

    @Override
    public void ack(int index) {
      ack.acknowledge(index);
    }

    @Override
    public void nack(int index) {
      if (batch) {
        ack.nack(index, Duration.ZERO);
      } else {
        ack.nack(Duration.ZERO);
      }
    }
  }
}
