package dev.idempotency.compatibility;

import java.util.List;

/** An initially empty store whose records can be exported and imported as text. */
interface DumpableStore extends AutoCloseable {

  /** Returns the name of this store's file in a fixture directory. */
  String getFileName();

  /** Returns the application properties that select this store. */
  List<String> getProperties();

  /** Creates the schema of the release on the class path, if the store has a schema. */
  default void createSchema() throws Exception {}

  String dump() throws Exception;

  /** Imports the output of {@link #dump}, and renews each expiry. */
  void load(String dump) throws Exception;

  @Override
  void close();
}
