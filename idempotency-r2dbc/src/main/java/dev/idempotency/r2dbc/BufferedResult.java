package dev.idempotency.r2dbc;

import io.r2dbc.spi.Blob;
import io.r2dbc.spi.Result;
import io.r2dbc.spi.Row;
import io.r2dbc.spi.RowMetadata;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The result of one statement, copied out of the driver's buffers. */
record BufferedResult(List<@Nullable Object[]> rows, int updateCount) {

  static Mono<BufferedResult> read(Result result) {
    AtomicLong updateCount = new AtomicLong();
    // Unlike flatMap, map lets the driver tell an error message from a notice.
    Result observed =
        result.filter(segment -> {
          if (segment instanceof Result.UpdateCount count) {
            updateCount.set(count.value());
          }
          return true;
        });
    return Flux.from(observed.map(BufferedResult::copyRow))
        .collectList()
        .map(rows -> new BufferedResult(rows, updateCount.intValue()));
  }

  private static @Nullable Object[] copyRow(Row row, RowMetadata metadata) {
    @Nullable Object[] values = new Object[metadata.getColumnMetadatas().size()];
    for (int index = 0; index < values.length; index++) {
      Class<?> type = metadata.getColumnMetadata(index).getJavaType();
      boolean binary = type == ByteBuffer.class || type == Blob.class;
      values[index] = binary ? row.get(index, byte[].class) : row.get(index);
    }
    return values;
  }
}
