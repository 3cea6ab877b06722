package dev.idempotency.torture;

import dev.idempotency.test.servers.Database;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** A ledger in a table. */
final class JdbcLedger implements Ledger {

  private static final String ROW = "(?, ?, ?, ?, ?, ?)";

  private final JdbcTemplate jdbc;

  JdbcLedger(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  /** Creates an empty ledger, with direct connections that bypass proxies and pools. */
  static JdbcLedger createIn(Database database) {
    JdbcTemplate jdbc =
        new JdbcTemplate(
            new DriverManagerDataSource(
                database.getJdbcUrl(), database.getUsername(), database.getPassword()));
    jdbc.execute(
        """
        CREATE TABLE posting (
          transfer BIGINT, entry BIGINT, call_id BIGINT, attempt INT, account INT, cents BIGINT)
        """);
    return new JdbcLedger(jdbc);
  }

  @Override
  public void post(Posting... postings) {
    List<Object> values = new ArrayList<>();
    for (Posting p : postings) {
      Collections.addAll(
          values, p.transfer(), p.entry(), p.call(), p.attempt(), p.account(), p.cents());
    }
    String rows = String.join(", ", Collections.nCopies(postings.length, ROW));
    jdbc.update("INSERT INTO posting VALUES " + rows, values.toArray());
  }

  @Override
  public List<Posting> read() {
    return jdbc.query(
        "SELECT * FROM posting",
        (row, _) ->
            new Posting(
                row.getLong("transfer"),
                row.getLong("entry"),
                row.getLong("call_id"),
                row.getInt("attempt"),
                row.getInt("account"),
                row.getLong("cents")));
  }
}
