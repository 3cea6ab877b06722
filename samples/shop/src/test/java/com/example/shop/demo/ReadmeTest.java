package com.example.shop.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

class ReadmeTest {

  /** A comment that starts with a status, and the command below it. */
  private static final Pattern EXAMPLE =
      Pattern.compile("(?m)^# (\\d{3})\\b(.*)\\n(curl (?:.*\\\\\\n)*.*)");

  @Test
  void curlExamplesReturnDocumentedResponses() throws Exception {
    List<MatchResult> examples =
        EXAMPLE.matcher(Files.readString(Path.of("README.md"))).results().toList();
    List<String> bodies = new ArrayList<>();
    try (ConfigurableApplicationContext shop = Demo.startShop()) {
      String address =
          "127.0.0.1:" + shop.getEnvironment().getRequiredProperty("local.server.port");
      for (MatchResult example : examples) {
        String response = runCommand(example.group(3).replace("localhost:8080", address));

        assertThat(response).startsWith("HTTP/1.1 " + example.group(1));
        assertThat(response.contains("Idempotent-Replayed: true"))
            .isEqualTo(example.group(2).contains("Idempotent-Replayed"));
        bodies.add(response.substring(response.indexOf("\r\n\r\n")));
      }

      assertThat(bodies).hasSize(4);
      assertThat(bodies.get(1)).isEqualTo(bodies.get(0));
      assertThat(new ShopClient(shop).getStock()).isEqualTo(99);
    }
  }

  private static String runCommand(String command) throws Exception {
    Process curl =
        new ProcessBuilder("bash", "-c", command + " --silent --noproxy '*' --max-time 60").start();
    String output = new String(curl.getInputStream().readAllBytes(), UTF_8);
    assertThat(curl.waitFor()).as(command).isZero();
    return output;
  }
}
