package dev.idempotency.spring.internal.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Random;
import java.util.StringJoiner;

/**
 * Generates JSON documents, and corrupts about half of them. Fixed digests depend on its output.
 */
final class JsonGenerator {

  private static final byte[] CORRUPT_BYTES = "{}[],:\"\\ \f\0-+.0eEutné".getBytes(UTF_8);

  private final Random random;

  JsonGenerator(long seed) {
    this.random = new Random(seed);
  }

  byte[] generateDocument() {
    int depth = random.nextInt(40) == 0 ? 196 + random.nextInt(7) : 0;
    boolean objects = random.nextBoolean();
    String prefix = (objects ? "{\"a\":" : "[").repeat(depth);
    String suffix = (objects ? "}" : "]").repeat(depth);
    byte[] json = (prefix + generateValue(random.nextInt(6)) + suffix).getBytes(UTF_8);
    int index = random.nextInt(json.length);
    switch (random.nextInt(6)) {
      case 0 -> json = Arrays.copyOf(json, index);
      case 1 -> json[index] = CORRUPT_BYTES[random.nextInt(CORRUPT_BYTES.length)];
      case 2 -> json[index] = (byte) random.nextInt(256);
      default -> {}
    }
    return json;
  }

  private String generateValue(int maxDepth) {
    String value =
        switch (random.nextInt(maxDepth == 0 ? 3 : 8)) {
          case 0 -> generateNumber();
          case 1 -> generateString();
          case 2 -> selectOne("true", "false", "null", "[]", "{ }");
          case 3, 4 -> generateContainer(false, maxDepth - 1);
          default -> generateContainer(true, maxDepth - 1);
        };
    return selectOne("", "", " ", "\r\n\t") + value + selectOne("", "", " ");
  }

  private String generateContainer(boolean object, int maxDepth) {
    StringJoiner elements = new StringJoiner(",", object ? "{" : "[", object ? "}" : "]");
    for (int count = random.nextInt(maxDepth == 0 ? 9 : 4); count > 0; count--) {
      String name = object ? selectOne("", " ") + generateString() + selectOne(":", " :") : "";
      elements.add(name + generateValue(maxDepth));
    }
    return elements.toString();
  }

  private String generateNumber() {
    return selectOne("", "-")
        + selectOne("0", "1", "100", "907", "12345678901234567890")
        + selectOne("", "", ".0", ".000", ".0050", ".123456789010")
        + (random.nextInt(200) == 0
            ? selectOne("e99999999", "e100000000", "e", "e+-1")
            : selectOne("", "", "e0", "E+12", "e-007"));
  }

  private String generateString() {
    StringBuilder text = new StringBuilder("\"");
    for (int count = random.nextInt(4); count > 0; count--) {
      text.append(
          switch (random.nextInt(300)) {
            case 0 -> selectOne("\\ud83d", "\\ude00", "\\ud83d\\u0041", "\\x");
            case 1, 2 -> "x".repeat(4060 + random.nextInt(40));
            default ->
                random.nextBoolean()
                    ? selectOne("a", "b", "abcd", "!", " ", "é", "\0", "😀")
                    : selectOne(
                        "\\\"", "\\\\", "\\/", "\\n", "\\u0000", "\\u005C", "\\ud83d\\uDE00");
          });
    }
    return text.append('"').toString();
  }

  private String selectOne(String... options) {
    return options[random.nextInt(options.length)];
  }
}
