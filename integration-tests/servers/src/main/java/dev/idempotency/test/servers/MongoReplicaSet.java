package dev.idempotency.test.servers;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;

/**
 * Initiates a one-member MongoDB replica set. It uses the wire protocol, because the driver would
 * activate Spring Boot's MongoDB auto-configuration in every module that depends on this one.
 */
final class MongoReplicaSet {

  /** The {@code mongod} options. The cache size is the minimum that the server accepts. */
  static final String OPTIONS = "--replSet test --oplogSize 64 --wiredTigerCacheSizeGB 0.256";

  private static final int OP_MSG = 2013;

  /** The length of an OP_MSG before its document: header, flag bits and section kind. */
  private static final int PREFIX_LENGTH = 16 + 4 + 1;

  private MongoReplicaSet() {}

  /** Initiates the replica set if necessary. Returns true once the member accepts writes. */
  static boolean ensurePrimary(Socket socket) throws IOException {
    BsonDocument status = runCommand(socket, "{hello: 1, $db: 'admin'}");
    if (!status.containsKey("setName")) {
      runCommand(socket, "{replSetInitiate: {}, $db: 'admin'}");
    }
    return status.getBoolean("isWritablePrimary", BsonBoolean.FALSE).getValue();
  }

  static BsonDocument runCommand(Socket socket, String json) throws IOException {
    ByteBuffer command = RawBsonDocument.parse(json).getByteBuffer().asNIO();
    int requestLength = PREFIX_LENGTH + command.remaining();
    ByteBuffer request = ByteBuffer.allocate(requestLength).order(LITTLE_ENDIAN);
    request.putInt(0, requestLength).putInt(12, OP_MSG).position(PREFIX_LENGTH).put(command);
    socket.getOutputStream().write(request.array());

    DataInputStream input = new DataInputStream(socket.getInputStream());
    byte[] reply = new byte[Integer.reverseBytes(input.readInt()) - PREFIX_LENGTH];
    input.skipNBytes(PREFIX_LENGTH - Integer.BYTES);
    input.readFully(reply);
    return new RawBsonDocument(reply);
  }
}
