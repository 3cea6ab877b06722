package dev.idempotency.messaging;

import java.io.File;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.common.BrokerConfig;
import org.apache.rocketmq.common.MQVersion;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.namesrv.NamesrvConfig;
import org.apache.rocketmq.namesrv.NamesrvController;
import org.apache.rocketmq.remoting.netty.NettyClientConfig;
import org.apache.rocketmq.remoting.netty.NettyServerConfig;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.store.config.MessageStoreConfig;
import org.apache.rocketmq.store.ha.DefaultHAService;
import org.springframework.util.Assert;
import org.springframework.util.FileSystemUtils;

/** The main class of a RocketMQ name server and broker, on loopback ports. */
final class RocketMqBroker {

  static final String READY = "Name server: ";
  static final List<String> JVM_OPTIONS =
      Stream.of("java.nio", "sun.nio.ch", "jdk.internal.ref")
          .map("--add-opens=java.base/%s=ALL-UNNAMED"::formatted)
          .toList();

  private static final String LOOPBACK = "127.0.0.1";

  /** Replaces the replication service, which listens on all interfaces. See META-INF/service. */
  public static final class NoOpHaService extends DefaultHAService {

    @Override
    public void start() {}

    @Override
    public void shutdown() {}
  }

  private RocketMqBroker() {}

  /** Each argument is a topic and its queue count, as in {@code orders:4}. */
  static void main(String[] topics) throws Exception {
    File home = Files.createTempDirectory("rocketmq").toFile();
    ChildJvm.haltWithParent(() -> FileSystemUtils.deleteRecursively(home));
    System.setProperty("user.home", home.getPath()); // The root of all default paths.
    // The name server ignores the topics of a broker that sends no version.
    System.setProperty(
        RemotingCommand.REMOTING_VERSION_KEY, Integer.toString(MQVersion.CURRENT_VERSION));

    NettyClientConfig clientConfig = new NettyClientConfig();
    clientConfig.setScanAvailableNameSrv(false); // It would connect to the host's external address.
    NamesrvController nameServer =
        new NamesrvController(new NamesrvConfig(), createServerConfig(), clientConfig);
    Assert.state(nameServer.initialize(), "The name server did not initialize");
    nameServer.start();
    String address = LOOPBACK + ":" + nameServer.getRemotingServer().localListenPort();

    BrokerConfig config = new BrokerConfig();
    config.setBrokerName("broker");
    config.setBrokerIP1(LOOPBACK);
    config.setBrokerIP2(LOOPBACK);
    config.setNamesrvAddr(address);
    config.setBrokerFastFailureEnable(false); // It refuses sends on a starved CPU.
    BrokerController broker =
        new BrokerController(
            config, createServerConfig(), new NettyClientConfig(), createStoreConfig());
    Assert.state(broker.initialize(), "The broker did not initialize");
    for (String topic : topics) {
      String[] parts = topic.split(":", 2);
      int queueCount = Integer.parseInt(parts[1]);
      broker
          .getTopicConfigManager()
          .updateTopicConfig(new TopicConfig(parts[0], queueCount, queueCount));
    }
    broker.start();
    while (nameServer.getRouteInfoManager().getAllTopicList().getTopicList().isEmpty()) {
      broker.registerBrokerAll(true, false, true);
    }
    System.out.println(READY + address);
  }

  private static NettyServerConfig createServerConfig() {
    NettyServerConfig config = new NettyServerConfig();
    config.setBindAddress(LOOPBACK);
    config.setListenPort(0);
    return config;
  }

  private static MessageStoreConfig createStoreConfig() {
    MessageStoreConfig config = new MessageStoreConfig();
    config.setMappedFileSizeCommitLog(16 << 20);
    config.setMappedFileSizeConsumeQueue(200_000);
    config.setMessageIndexEnable(false);
    config.setTimerWheelEnable(false);
    config.setOsPageCacheBusyTimeOutMills(60_000);
    return config;
  }
}
