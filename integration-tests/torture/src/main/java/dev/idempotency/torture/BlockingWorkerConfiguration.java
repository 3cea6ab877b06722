package dev.idempotency.torture;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;

/** Executes a worker's transfers through synchronous methods. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnExpression("'${" + R2dbcWorkerConfiguration.URL + ":}'.isEmpty()")
final class BlockingWorkerConfiguration {

  private BlockingWorkerConfiguration() {}

  @Bean
  static TransferService transferService(JdbcTemplate jdbc, ObjectProvider<Ledger> ledger) {
    return new TransferService(ledger.getIfAvailable(() -> new JdbcLedger(jdbc)));
  }

  @Bean
  static TransferExecutor transferExecutor(TransferService service) {
    return command -> {
      Transfer transfer = command.transfer();
      return switch (transfer.guarantee()) {
        case TRANSACTIONAL -> service.transferTransactionally(transfer, command);
        case HOLD -> service.transferWithHold(transfer, command);
        case RETRY -> service.transferWithRetry(transfer, command);
        case RETRY_IN_TRANSACTION -> service.transferWithRetryInTransaction(transfer, command);
      };
    };
  }
}
