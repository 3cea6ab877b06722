package dev.idempotency.test.servers;

import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;

/** A MongoDB replica set of three members, which elects a new primary within seconds. */
public final class MongoFailoverSet implements AutoCloseable {

  private static final int MEMBER_COUNT = 3;

  private final List<Server> members;

  private MongoFailoverSet(List<Server> members) {
    this.members = members;
  }

  /** Starts the members with {@code extraOptions}, and waits until one of them is the primary. */
  public static MongoFailoverSet start(String... extraOptions) {
    List<String> options =
        Stream.concat(
                Stream.of("--setParameter=shutdownTimeoutMillisForSignaledShutdown=1000"),
                Stream.of(extraOptions))
            .toList();
    MongoFailoverSet set =
        new MongoFailoverSet(
            Stream.generate(() -> Server.startMongoMember(options)).limit(MEMBER_COUNT).toList());
    set.initiate();
    return set;
  }

  private void initiate() {
    String memberList =
        IntStream.range(0, MEMBER_COUNT)
            .mapToObj(i -> "{_id: %d, host: '%s'}".formatted(i, getAddress(members.get(i))))
            .collect(Collectors.joining(", "));
    String command =
        """
        {replSetInitiate: {_id: 'test', members: [%s],
                           settings: {heartbeatIntervalMillis: 500, electionTimeoutMillis: 2000}},
         $db: 'admin'}\
        """
            .formatted(memberList);
    BsonDocument reply = runCommand(members.getFirst(), command);
    if (!reply.isNumber("ok") || reply.getNumber("ok").intValue() != 1) {
      close();
      throw new IllegalStateException("replSetInitiate failed: " + reply.toJson());
    }
    var _ = awaitPrimary();
  }

  public List<Server> getMembers() {
    return members;
  }

  /** Returns the connection string of {@code database}, with which a driver follows failovers. */
  public String getUri(String database) {
    return "mongodb://%s/%s?replicaSet=test&heartbeatFrequencyMS=500"
        .formatted(
            members.stream().map(MongoFailoverSet::getAddress).collect(Collectors.joining(",")),
            database);
  }

  /** Waits until a member accepts writes, and returns it. */
  public Server awaitPrimary() {
    return Server.awaitCondition("the replica set has a primary")
        .until(
            () -> members.stream().filter(MongoFailoverSet::isPrimary).findFirst(),
            Optional::isPresent)
        .orElseThrow();
  }

  private static boolean isPrimary(Server member) {
    return BsonBoolean.TRUE.equals(
        runCommand(member, "{hello: 1, $db: 'admin'}").get("isWritablePrimary"));
  }

  /** Returns an empty document if {@code member} is down. */
  private static BsonDocument runCommand(Server member, String json) {
    try (Socket socket = new Socket(member.host(), member.port())) {
      socket.setSoTimeout(60_000);
      return MongoReplicaSet.runCommand(socket, json);
    } catch (IOException _) {
      return new BsonDocument();
    }
  }

  private static String getAddress(Server member) {
    return member.host() + ":" + member.port();
  }

  @Override
  public void close() {
    members.forEach(Server::close);
  }
}
