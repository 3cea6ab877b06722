package dev.idempotency.compatibility;

import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.stream.Stream;

/** The layered store. A dump has the table, a separator line, and the copies in Redis. */
record DumpableLayeredStore(DumpableTable table, DumpableRedis cache) implements DumpableStore {

  private static final String SEPARATOR = "-- Redis\n";

  static DumpableLayeredStore create() {
    return new DumpableLayeredStore(
        DumpableTable.create(ServerKind.POSTGRESQL), new DumpableRedis());
  }

  @Override
  public String getFileName() {
    return "layered.txt";
  }

  @Override
  public List<String> getProperties() {
    // The last value of a property wins.
    return Stream.of(
            table.getProperties(), cache.getProperties(), List.of("idempotency.store=layered"))
        .flatMap(List::stream)
        .toList();
  }

  @Override
  public void createSchema() throws Exception {
    table.createSchema();
  }

  @Override
  public String dump() throws Exception {
    return table.dump() + SEPARATOR + cache.dump();
  }

  @Override
  public void load(String dump) throws Exception {
    String[] sections = dump.split(SEPARATOR, 2);
    table.load(sections[0]);
    cache.load(sections[1]);
  }

  @Override
  public void close() {
    cache.close();
  }
}
