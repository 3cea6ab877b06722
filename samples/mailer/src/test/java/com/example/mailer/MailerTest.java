package com.example.mailer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.icegreen.greenmail.util.GreenMail;
import dev.idempotency.Idempotency;
import dev.idempotency.Operator;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.test.TestRecords;
import dev.idempotency.test.servers.FaultProxy;
import jakarta.mail.MessagingException;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.mail.javamail.JavaMailSenderImpl;

@SpringBootTest
class MailerTest {

  private static final Email EMAIL =
      new Email("order-1", "customer@example.com", "Shipped", "On its way.");

  @Autowired Mailer mailer;
  @Autowired GreenMail server;
  @Autowired JavaMailSenderImpl smtp;
  @Autowired Idempotency idempotency;
  @Autowired Operator operator;

  private FaultProxy proxy;

  @BeforeEach
  void resetRecordsAndMailboxes() throws Exception {
    TestRecords.of(idempotency).clear();
    server.purgeEmailFromAllMailboxes();
    proxy = FaultProxy.start(server.getSmtp().getPort());
    smtp.setPort(proxy.port());
  }

  @AfterEach
  void closeProxy() {
    proxy.close();
  }

  @Test
  void concurrentDuplicatesSendOneEmail() throws Exception {
    ExecutorService executor = Executors.newFixedThreadPool(20);
    Callable<Email> request =
        () -> {
          mailer.send(EMAIL);
          return EMAIL;
        };
    for (Future<Email> future : executor.invokeAll(Collections.nCopies(100, request))) {
      future.get();
    }
    executor.shutdown();

    assertThat(server.getReceivedMessages()).hasSize(1);
  }

  @Test
  void differentIdsWithSameTextSendTwoEmails() throws Exception {
    mailer.send(EMAIL);
    mailer.send(new Email("order-2", EMAIL.to(), EMAIL.subject(), EMAIL.text()));

    assertThat(server.getReceivedMessages()).hasSize(2);
  }

  @Test
  void recordExpiresAfterThreeDays() throws Exception {
    mailer.send(EMAIL);
    TestRecords.of(idempotency).advance(Duration.ofHours(71));
    mailer.send(EMAIL);
    assertThat(server.getReceivedMessages()).hasSize(1);

    TestRecords.of(idempotency).advance(Duration.ofHours(2));
    mailer.send(EMAIL);
    assertThat(server.getReceivedMessages()).hasSize(2);
  }

  @Test
  void connectFailureReleasesKey() throws Exception {
    proxy.refuseConnections();
    assertThatThrownBy(() -> mailer.send(EMAIL)).isInstanceOf(NotSentException.class);
    proxy.acceptConnections();
    mailer.send(EMAIL);

    assertThat(server.getReceivedMessages()).hasSize(1);
  }

  @Test
  void lostReplyAfterTransmissionHoldsRecord() throws Exception {
    proxy.dropNextReply("\r\n.\r\n");
    assertThatThrownBy(() -> mailer.send(EMAIL)).isInstanceOf(MessagingException.class);
    assertThatThrownBy(() -> mailer.send(EMAIL)).isInstanceOf(OutcomeUnknownException.class);
    assertThat(operator.held(10)).extracting(Operator.RecordView::key).containsExactly(EMAIL.id());

    operator.settle(Mailer.SEND, "", EMAIL.id(), true);
    mailer.send(EMAIL);

    assertThat(server.getReceivedMessages()).hasSize(1);
  }
}
