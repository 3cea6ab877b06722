package com.example.mailer;

import dev.idempotency.Idempotent;
import dev.idempotency.OnUncertain;
import jakarta.mail.MessagingException;
import jakarta.mail.Transport;
import jakarta.mail.internet.MimeMessage;
import org.springframework.mail.javamail.JavaMailSenderImpl;
import org.springframework.mail.javamail.MimeMessageHelper;
import org.springframework.stereotype.Service;

/** Sends emails over SMTP. */
@Service
public class Mailer {

  /** The operation's name. */
  public static final String SEND = "mail.send";

  private final JavaMailSenderImpl smtp;

  Mailer(JavaMailSenderImpl smtp) {
    this.smtp = smtp;
  }

  /**
   * Sends the email, unless one with its id was sent in the last three days. After a failure with
   * an unknown outcome, the record is held until an operator settles it.
   */
  @Idempotent(
      name = SEND,
      key = "#email.id",
      ttl = "3d",
      onUncertain = OnUncertain.HOLD,
      retryFor = NotSentException.class)
  public void send(Email email) throws MessagingException {
    MimeMessage message;
    Transport connection;
    try {
      message = createMessage(email);
      connection = smtp.getSession().getTransport("smtp");
      connection.connect(smtp.getHost(), smtp.getPort(), smtp.getUsername(), smtp.getPassword());
    } catch (MessagingException e) {
      throw new NotSentException(email, e);
    }
    try (connection) {
      connection.sendMessage(message, message.getAllRecipients());
    }
  }

  private MimeMessage createMessage(Email email) throws MessagingException {
    MimeMessageHelper message = new MimeMessageHelper(smtp.createMimeMessage());
    message.setFrom("shop@example.com");
    message.setTo(email.to());
    message.setSubject(email.subject());
    message.setText(email.text());
    return message.getMimeMessage();
  }
}
