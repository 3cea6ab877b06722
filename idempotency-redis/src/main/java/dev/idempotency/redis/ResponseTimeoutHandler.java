package dev.idempotency.redis;

import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Closes a channel that has received nothing for a timeout after a write. Lettuce would keep using
 * a half-open socket to a cluster node until TCP gives up, which takes minutes.
 */
final class ResponseTimeoutHandler extends ChannelDuplexHandler {

  private final long timeoutNanos;
  private boolean awaitingResponse;
  private long awaitingSinceNanos;

  ResponseTimeoutHandler(Duration timeout) {
    this.timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    long period = timeoutNanos / 4;
    Future<?> task =
        context
            .executor()
            .scheduleWithFixedDelay(
                () -> closeIfTimedOut(context), period, period, TimeUnit.NANOSECONDS);
    var _ = context.channel().closeFuture().addListener(_ -> task.cancel(false));
    context.fireChannelActive();
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
    if (!awaitingResponse) {
      awaitingResponse = true;
      awaitingSinceNanos = System.nanoTime();
    }
    var _ = context.write(message, promise);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    awaitingResponse = false;
    context.fireChannelRead(message);
  }

  private void closeIfTimedOut(ChannelHandlerContext context) {
    if (awaitingResponse && System.nanoTime() - awaitingSinceNanos > timeoutNanos) {
      var _ = context.close();
    }
  }
}
