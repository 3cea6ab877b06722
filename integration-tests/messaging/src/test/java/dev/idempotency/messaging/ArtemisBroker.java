package dev.idempotency.messaging;

import jakarta.jms.ConnectionFactory;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.springframework.util.function.ThrowingSupplier;

/** An embedded Artemis broker on a loopback port, shared by all tests. */
final class ArtemisBroker {

  private static final ActiveMQServer SERVER = ThrowingSupplier.of(ArtemisBroker::start).get();

  static final String URL =
      "tcp://127.0.0.1:" + SERVER.getRemotingService().getAcceptor("tcp").getActualPort();
  static final ConnectionFactory CONNECTION_FACTORY = new ActiveMQConnectionFactory(URL);

  private ArtemisBroker() {}

  private static ActiveMQServer start() throws Exception {
    ActiveMQServer server =
        ActiveMQServers.newActiveMQServer(
            new ConfigurationImpl()
                .setSecurityEnabled(false)
                .setJMXManagementEnabled(false)
                .setMaxDiskUsage(-1)
                .addAcceptorConfiguration("tcp", "tcp://127.0.0.1:0"),
            false);
    server.start();
    return server;
  }

  /** Creates the queue {@code name}, with a dead-letter queue. */
  static void createQueue(String name, int maxDeliveryAttempts) throws Exception {
    SERVER
        .getAddressSettingsRepository()
        .addMatch(
            name,
            new AddressSettings()
                .setMaxDeliveryAttempts(maxDeliveryAttempts)
                .setDeadLetterAddress(SimpleString.of(name + ".dead")));
    SERVER.createQueue(QueueConfiguration.of(name).setRoutingType(RoutingType.ANYCAST));
    SERVER.createQueue(QueueConfiguration.of(name + ".dead").setRoutingType(RoutingType.ANYCAST));
  }

  static long countUnacknowledged(String queue) {
    return SERVER.locateQueue(queue).getMessageCount();
  }

  static long countDeadLetters(String queue) {
    return countUnacknowledged(queue + ".dead");
  }
}
