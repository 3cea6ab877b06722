package dev.idempotency.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.lettuce.core.RedisURI;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class LettuceConnectorTest {

  @Test
  void uriCopyLimitsSentinelTimeoutAndKeepsTlsSettings() {
    RedisURI uri = RedisURI.Builder.sentinel("127.0.0.1", 26379, "primary").build();
    RedisURI sentinel = uri.getSentinels().getFirst();
    sentinel.setSsl(true);
    Duration maxTimeout = Duration.ofSeconds(2);

    RedisURI copy = LettuceConnector.copyWithMaxTimeout(uri, maxTimeout);

    assertThat(copy).returns(maxTimeout, RedisURI::getTimeout).returns(false, RedisURI::isSsl);
    assertThat(copy.getSentinels())
        .singleElement()
        .returns(maxTimeout, RedisURI::getTimeout)
        .returns(true, RedisURI::isSsl);
    assertThat(sentinel.getTimeout()).isEqualTo(RedisURI.DEFAULT_TIMEOUT_DURATION);
  }
}
