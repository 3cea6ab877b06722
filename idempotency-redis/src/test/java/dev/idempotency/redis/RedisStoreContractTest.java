package dev.idempotency.redis;

import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.test.StoreContract;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInstance;

/** The store contract on each client, each server and a cluster. */
class RedisStoreContractTest {

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class AbstractContract extends StoreContract {
    private final RedisFixture fixture = new RedisFixture();
    private final Function<RedisFixture, RedisStore> storeFactory;
    private RedisStore store;

    AbstractContract(ClientKind client, ServerKind kind) {
      this.storeFactory = fixture -> fixture.createStore(client, Server.getShared(kind));
    }

    AbstractContract(ClientKind clusterClient) {
      this.storeFactory =
          fixture -> fixture.createClusterStore(clusterClient, RedisFixture.LONG_TIMEOUT);
    }

    @BeforeAll
    void openStore() {
      store = storeFactory.apply(fixture);
      RedisFixture.claimAndComplete(store);
    }

    @AfterAll
    void closeStore() throws Exception {
      fixture.close();
    }

    @Override
    protected IdempotencyStore store() {
      return store;
    }
  }

  @Nested
  class LettuceOnRedis extends AbstractContract {
    LettuceOnRedis() {
      super(ClientKind.LETTUCE, ServerKind.REDIS);
    }
  }

  @Nested
  class LettuceOnRedis6 extends AbstractContract {
    LettuceOnRedis6() {
      super(ClientKind.LETTUCE, ServerKind.REDIS_6);
    }
  }

  @Nested
  class LettuceOnValkey extends AbstractContract {
    LettuceOnValkey() {
      super(ClientKind.LETTUCE, ServerKind.VALKEY);
    }
  }

  @Nested
  class LettuceOnCluster extends AbstractContract {
    LettuceOnCluster() {
      super(ClientKind.LETTUCE);
    }
  }

  @Nested
  class JedisOnRedis extends AbstractContract {
    JedisOnRedis() {
      super(ClientKind.JEDIS, ServerKind.REDIS);
    }
  }

  @Nested
  class JedisOnValkey extends AbstractContract {
    JedisOnValkey() {
      super(ClientKind.JEDIS, ServerKind.VALKEY);
    }
  }

  @Nested
  class JedisOnCluster extends AbstractContract {
    JedisOnCluster() {
      super(ClientKind.JEDIS);
    }
  }

  @Nested
  class RedissonOnRedis extends AbstractContract {
    RedissonOnRedis() {
      super(ClientKind.REDISSON, ServerKind.REDIS);
    }
  }

  @Nested
  class RedissonOnCluster extends AbstractContract {
    RedissonOnCluster() {
      super(ClientKind.REDISSON);
    }
  }
}
