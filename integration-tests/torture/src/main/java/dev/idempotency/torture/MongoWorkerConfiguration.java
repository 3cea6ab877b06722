package dev.idempotency.torture;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.net.InetAddress;
import java.util.List;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;

/** Has a worker's ledger and transactions on MongoDB. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty(MongoWorkerConfiguration.URI)
final class MongoWorkerConfiguration {

  static final String URI = "torture.mongodb-uri";
  static final String PROXY_HOST = "torture.proxy-host";
  static final String DATABASE = "torture";

  private MongoWorkerConfiguration() {}

  /** The members announce their own ports, so the worker's proxies have those on another host. */
  @Bean
  static MongoClient mongoClient(
      @Value("${" + URI + "}") String uri,
      @Value("${" + PROXY_HOST + ":127.0.0.1}") String proxyHost) {
    return MongoClients.create(
        MongoClientSettings.builder()
            .applyConnectionString(new ConnectionString(uri))
            .inetAddressResolver(_ -> List.of(InetAddress.ofLiteral(proxyHost)))
            .build());
  }

  @Bean
  static MongoDatabaseFactory mongoDatabaseFactory(MongoClient client) {
    return new SimpleMongoClientDatabaseFactory(client, DATABASE);
  }

  @Bean
  static MongoTransactionManager transactionManager(MongoDatabaseFactory factory) {
    return new MongoTransactionManager(factory);
  }

  @Bean
  static Ledger mongoLedger(MongoDatabaseFactory factory) {
    return new MongoLedger(new MongoTemplate(factory));
  }
}
