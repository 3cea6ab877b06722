package com.example.mailer;

import com.icegreen.greenmail.util.GreenMail;
import com.icegreen.greenmail.util.ServerSetup;
import jakarta.mail.MessagingException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.mail.javamail.JavaMailSenderImpl;

/** Sends emails to an embedded SMTP server, and prints how many it received. */
@SpringBootApplication(proxyBeanMethods = false)
public class MailerApplication {

  MailerApplication() {}

  @Bean(initMethod = "start", destroyMethod = "stop")
  static GreenMail smtpServer() {
    return new GreenMail(ServerSetup.SMTP.dynamicPort());
  }

  @Bean
  static JavaMailSenderImpl smtp(GreenMail server) {
    JavaMailSenderImpl smtp = new JavaMailSenderImpl();
    smtp.setHost(server.getSmtp().getBindTo());
    smtp.setPort(server.getSmtp().getPort());
    smtp.getJavaMailProperties().put("mail.smtp.timeout", "30000");
    return smtp;
  }

  /** Runs the demonstration. */
  public static void main(String[] arguments) throws MessagingException {
    try (var application = SpringApplication.run(MailerApplication.class, arguments)) {
      Mailer mailer = application.getBean(Mailer.class);
      GreenMail server = application.getBean(GreenMail.class);
      for (int i = 0; i < 100; i++) {
        mailer.send(new Email("order-1", "customer@example.com", "Shipped", "It is on its way."));
      }
      System.out.println("After 100 requests with one id: " + server.getReceivedMessages().length);
      mailer.send(new Email("order-2", "customer@example.com", "Shipped", "It is on its way."));
      System.out.println(
          "After another id with the same text: " + server.getReceivedMessages().length);
    }
  }
}
