package com.example.mailer;

/** The SMTP server did not receive the email, so a retry is safe. */
public class NotSentException extends RuntimeException {

  NotSentException(Email email, Throwable cause) {
    super("Email " + email.id() + " was not sent", cause);
  }
}
