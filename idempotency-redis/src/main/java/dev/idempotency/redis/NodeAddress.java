package dev.idempotency.redis;

/** The address of a cluster node. */
record NodeAddress(String host, int port) {

  /** Identifies the server of a transport that does not expose addresses. */
  static final NodeAddress DEFAULT = new NodeAddress("", 0);

  static boolean isRedirect(String errorReply) {
    return errorReply.startsWith("MOVED ") || errorReply.startsWith("ASK ");
  }

  /** Parses {@code MOVED slot host:port} or {@code ASK slot host:port} from this node. */
  NodeAddress resolveRedirect(String errorReply) {
    String target = errorReply.split(" ", -1)[2];
    int separatorIndex = target.lastIndexOf(':');
    return new NodeAddress(
        separatorIndex == 0 ? host : target.substring(0, separatorIndex),
        Integer.parseInt(target.substring(separatorIndex + 1)));
  }

  @Override
  public String toString() {
    return equals(DEFAULT) ? "Redis" : "Redis at " + host + ":" + port;
  }
}
