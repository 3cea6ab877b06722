package dev.idempotency.test.servers;

/** The local process or container of a server. Its data is retained until {@link #close}. */
interface ServerRuntime extends AutoCloseable {

  String getHost();

  /** Starts the server, without waiting until it is ready. */
  void launch();

  boolean isRunning();

  /** Sends a signal, named as for {@code kill -s}, to the server's main process. */
  void sendSignal(String name);

  void kill();

  void suspend();

  void resume();

  String readLog();

  @Override
  void close();
}
