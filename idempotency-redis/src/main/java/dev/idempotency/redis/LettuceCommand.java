package dev.idempotency.redis;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@link RedisCommand} as Lettuce dispatches it, and the future of its reply. */
final class LettuceCommand extends AsyncCommand<byte[], byte[], List<Object>> {

  private static final byte[] PING = RedisCommand.encodeText("*1\r\n$4\r\nPING\r\n");

  private final ReplyOutput output;

  LettuceCommand(RedisCommand command) {
    this(command, new ReplyOutput());
  }

  private LettuceCommand(RedisCommand command, ReplyOutput output) {
    super(new Command<>(CommandType.valueOf(command.type().name()), output, toArgs(command)));
    this.output = output;
  }

  private static CommandArgs<byte[], byte[]> toArgs(RedisCommand command) {
    CommandArgs<byte[], byte[]> args = new CommandArgs<>(ByteArrayCodec.INSTANCE);
    for (int i = 0; i < command.arguments().size(); i++) {
      if (i == command.getKeyIndex()) {
        args.addKey(command.arguments().get(i));
      } else {
        args.add(command.arguments().get(i));
      }
    }
    return args;
  }

  /** Waits for the reply, and cancels the command if it times out. */
  RedisReply awaitReply(RedisDeadline deadline) {
    RedisReply reply = RedisReply.await(this, deadline);
    if (!isDone()) {
      cancel();
    }
    return reply;
  }

  /** Returns the last {@code MOVED} or {@code ASK} error that Lettuce followed. */
  @Nullable String getLastRedirect() {
    return output.lastRedirect;
  }

  /**
   * A cluster connection resends cancelled commands after it reconnects. A claim could then be
   * written long after its release, so a {@code PING} takes its position in the pipeline.
   */
  @Override
  public void encode(ByteBuf buffer) {
    if (isCancelled()) {
      buffer.writeBytes(PING);
    } else {
      super.encode(buffer);
    }
  }

  private static final class ReplyOutput extends NestedMultiOutput<byte[], byte[]> {

    private volatile @Nullable String lastRedirect;

    ReplyOutput() {
      super(ByteArrayCodec.INSTANCE);
    }

    @Override
    public void setError(ByteBuffer error) {
      super.setError(error);
      if (NodeAddress.isRedirect(getError())) {
        lastRedirect = getError();
      }
    }
  }
}
