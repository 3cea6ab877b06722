package dev.idempotency.benchmarks;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;
import org.springframework.util.function.SingletonSupplier;

/** One server, and the applications on it. Each is started on first use. */
final class BenchmarkEnvironment implements AutoCloseable {

  private final ServerKind kind;
  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final Supplier<Server> server = SingletonSupplier.of(this::startServer);
  private final Supplier<FaultProxy> proxy = SingletonSupplier.of(this::startProxy);
  private final Supplier<ApplicationFactory> primaryFactory =
      SingletonSupplier.of(this::createApplicationFactory);
  private final Supplier<ServerApplication> primary = SingletonSupplier.of(this::startApplication);
  private final Supplier<ServerApplication> second = SingletonSupplier.of(this::startApplication);
  private final Supplier<ServerApplication> proxied =
      SingletonSupplier.of(this::startProxiedApplication);
  private final Supplier<WebApplication> web = SingletonSupplier.of(this::startWeb);
  private int redisDatabaseCount;

  /** Starts applications on one database of the server. */
  private interface ApplicationFactory {
    ServerApplication start(int port);
  }

  BenchmarkEnvironment(ServerKind kind) {
    this.kind = kind;
  }

  ServerKind getKind() {
    return kind;
  }

  Server getServer() {
    return server.get();
  }

  ServerApplication getPrimaryApplication() {
    return primary.get();
  }

  /** Returns an instance that shares only its records with the primary one. */
  ServerApplication getSecondApplication() {
    return second.get();
  }

  /** Returns an instance that accesses the records through the {@link #getProxy}. */
  ServerApplication getProxiedApplication() {
    return proxied.get();
  }

  /** Returns an instance that serves HTTP, on the primary instance's Redis database. */
  WebApplication getWebApplication() {
    return web.get();
  }

  FaultProxy getProxy() {
    return proxy.get();
  }

  /** Starts an application on a new database. The caller closes it. */
  ServerApplication startIsolatedApplication() {
    return createApplicationFactory().start(server.get().port());
  }

  /** Clears the records and the proxy delay, so that benchmarks are independent. */
  void reset() {
    getPrimaryApplication().clear();
    getProxy().setLatency(Duration.ZERO);
  }

  private Server startServer() {
    Server started = Server.start(kind);
    closers.push(started::close);
    return started;
  }

  private FaultProxy startProxy() {
    FaultProxy started = FaultProxy.start(server.get());
    closers.push(started::close);
    return started;
  }

  private WebApplication startWeb() {
    WebApplication started = new WebApplication(server.get().host(), server.get().port(), 0);
    closers.push(started::close);
    return started;
  }

  private ApplicationFactory createApplicationFactory() {
    if (kind.isDatabase()) {
      Database database = server.get().createDatabase();
      return port -> new JdbcApplication(database.withPort(port));
    }
    int database = redisDatabaseCount++;
    return port -> new RedisApplication(server.get().host(), port, database);
  }

  private ServerApplication startApplication() {
    return startApplication(server.get().port());
  }

  private ServerApplication startProxiedApplication() {
    return startApplication(getProxy().port());
  }

  private ServerApplication startApplication(int port) {
    ServerApplication application = primaryFactory.get().start(port);
    closers.push(application::close);
    return application;
  }

  @Override
  public void close() {
    closers.forEach(Runnable::run);
  }
}
