package dev.idempotency.torture;

import io.lettuce.core.internal.HostAndPort;
import io.lettuce.core.resource.MappingSocketAddressResolver;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.data.redis.autoconfigure.ClientResourcesBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/**
 * Routes a worker's cluster connections through its proxies. The nodes announce their own ports, so
 * the client would otherwise connect to them directly.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty("spring.data.redis.cluster.nodes[0]")
final class RedisProxyConfiguration {

  /** Followed by a node's port, this is the name of the property that has its proxy's port. */
  static final String PROXY_PORT_PREFIX = "torture.proxy-port.";

  private RedisProxyConfiguration() {}

  @Bean
  static ClientResourcesBuilderCustomizer proxyAddressResolver(Environment environment) {
    return builder ->
        builder.socketAddressResolver(
            MappingSocketAddressResolver.create((HostAndPort node) ->
                HostAndPort.of(
                    node.getHostText(),
                    environment.getRequiredProperty(
                        PROXY_PORT_PREFIX + node.getPort(), Integer.class))));
  }
}
