package dev.idempotency.spring.internal.web;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.internal.hash.RequestHasher;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BodyCanonicalizerTest {

  private static final RequestHasher HASHER = new RequestHasher(200);

  private static String hashBody(String type, byte[] body) {
    return HexFormat.of()
        .formatHex(
            HASHER.hashVersion1(
                null,
                new Type[] {Object.class},
                new Object[] {BodyCanonicalizer.canonicalize(type, body)}));
  }

  private static String hashJson(String text) {
    return hashBody("application/json", text.replace('\'', '"').getBytes(UTF_8));
  }

  @Test
  void onlyEquivalentDocumentsHaveEqualHashes() {
    List<List<String>> groups =
        List.of(
            List.of("100", "1e2", "100.00", "0.1E+3", "1000e-1"),
            List.of("0", "0.0", "0e9"),
            List.of("-0"),
            List.of("10"),
            List.of("-10"),
            List.of("'10'"),
            List.of("010"),
            List.of("0.01"),
            List.of("9007199254740993"),
            List.of("9007199254740992"),
            List.of("1e999999999"),
            List.of("1e999999998"),
            List.of("'a/😀'", "'\\u0061\\/\\ud83d\\uDE00'"),
            List.of("'\\''", "'\\u0022'"),
            List.of("'\\ud83d'"),
            List.of("'\\ud83e'"),
            List.of("['a','b']", " [ 'a' ,\n'b' ] "),
            List.of("['b','a']"),
            List.of("['a\\'\\'b']"),
            List.of("['ab']"),
            List.of("[1,2]"),
            List.of("[12]"),
            List.of("[" + "1,".repeat(999) + "'x']", "[" + "1.000000,".repeat(999) + "'x']"),
            List.of("[[1],2]"),
            List.of("{'a':1,'b':{'c':null,'d':true}}", "{'b':{'d':true,'c':null},'\\u0061':1}"),
            List.of("{'a':1,'b':{'d':true}}"),
            List.of("{'a':1,'a':2}"),
            List.of("{'a':2,'a':1}"),
            List.of("{}"),
            List.of("[]"),
            List.of("null"),
            List.of("{} {}"),
            List.of("{"),
            List.of("'"),
            List.of("'\\"),
            List.of(""),
            List.of("[".repeat(100_000)));
    Set<String> seen = new HashSet<>();
    for (List<String> group : groups) {
      String first = hashJson(group.getFirst());
      assertThat(group.stream().map(BodyCanonicalizerTest::hashJson))
          .as("%s", group)
          .containsOnly(first);
      assertThat(seen.add(first)).as("%s", group).isTrue();
    }
  }

  @Test
  void stringIsUnescapedAtAnyOffset() {
    for (int before = 0; before < 20; before++) {
      for (int after = 0; after < 20; after++) {
        String head = "é#]¢".repeat(5).substring(0, before);
        String tail = "!".repeat(after);
        String text = "[\"%s\\u0041%s\\\"\" , \"%s\"]".formatted(head, tail, tail);

        assertThat(UTF_8.decode(JsonCanonicalizer.canonicalize(text.getBytes(UTF_8))).toString())
            .isEqualTo("[\"%sA%s\\\"\"\"%s\"]", head, tail, tail);
      }
    }
  }

  @Test
  void membersAreSortedByNameBytes() {
    Random random = new Random(3);
    List<String> fragments = List.of("a", "b", "abcd", "abcdabcd", "!", " ", "é", "\\\"", "\0");
    Comparator<String> byName =
        Comparator.comparing(
            member -> member.substring(0, member.indexOf(':')).getBytes(UTF_8),
            Arrays::compareUnsigned);
    StringJoiner text = new StringJoiner(",", "[", "]");
    StringJoiner sorted = new StringJoiner("", "[", "]");
    for (int object = 0; object < 3000; object++) {
      List<String> members = new ArrayList<>();
      for (int i = object % 100 == 0 ? 100 : 2 + random.nextInt(2); i > 0; i--) {
        String name =
            random
                .ints(random.nextInt(4), 0, fragments.size())
                .mapToObj(fragments::get)
                .collect(Collectors.joining());
        members.add("\"%s\":\"%d\"".formatted(name, i));
      }
      text.add("{" + String.join(",", members) + "}");
      members.sort(byName);
      sorted.add("{" + String.join("", members).replace(":", "") + "}");
    }

    assertThat(
            UTF_8
                .decode(JsonCanonicalizer.canonicalize(text.toString().getBytes(UTF_8)))
                .toString())
        .isEqualTo(sorted.toString());
  }

  @Test
  void numberIsParsedWithAnyDigitCount() {
    for (int length = 1; length < 20; length++) {
      String digits = "9182736455463728191".substring(0, length);

      assertThat(hashJson(digits)).isEqualTo(hashJson("0.000%se%d".formatted(digits, length + 3)));
      assertThat(hashJson("[%s,1]".formatted(digits)))
          .isEqualTo(hashJson("[%s00E-2 ,1]".formatted(digits)));
      for (char notADigit : "/:é".toCharArray()) {
        assertThat(JsonCanonicalizer.canonicalize((digits + notADigit).getBytes(UTF_8))).isNull();
      }
    }
  }

  @Test
  void randomDocumentsHaveEqualHashesOnlyIfEqual() {
    Random random = new Random(5);
    Map<String, Object> byHash = new HashMap<>();
    for (int i = 0; i < 2000; i++) {
      Object document = generateValue(random, 5);
      String text = formatJson(document, random);
      assertThat(JsonCanonicalizer.canonicalize(text.replace('\'', '"').getBytes(UTF_8)))
          .isNotNull();
      assertThat(hashJson(formatJson(document, random))).isEqualTo(hashJson(text));
      assertThat(byHash.computeIfAbsent(hashJson(text), _ -> document)).isEqualTo(document);
      var _ = hashJson(text.substring(0, random.nextInt(text.length()))); // Must not throw.
    }
  }

  private static Object generateValue(Random random, int depth) {
    return switch (random.nextInt(depth == 0 ? 2 : 5)) {
      case 0 -> random.nextInt(30) - 10;
      case 1 -> "x".repeat(random.nextInt(10) == 0 ? 3000 : random.nextInt(3));
      case 2 ->
          Stream.generate(() -> generateValue(random, depth - 1)).limit(random.nextInt(4)).toList();
      default ->
          random
              .ints(random.nextInt(5), 0, 12)
              .distinct()
              .boxed()
              .collect(Collectors.toMap(n -> "k" + n, _ -> generateValue(random, depth - 1)));
    };
  }

  private static String formatJson(Object value, Random random) {
    String comma = random.nextBoolean() ? "," : " ,\n";
    if (value instanceof Map<?, ?> map) {
      List<String> members = new ArrayList<>();
      map.forEach((name, member) -> members.add("'" + name + "':" + formatJson(member, random)));
      Collections.shuffle(members, random);
      return "{" + String.join(comma, members) + "}";
    }
    if (value instanceof List<?> list) {
      return list.stream()
          .map(item -> formatJson(item, random))
          .collect(Collectors.joining(comma, "[", "]"));
    }
    return value instanceof String ? "'" + value + "'" : value + (random.nextBoolean() ? "" : ".0");
  }

  @Test
  void textIsHashedByCharactersAndOtherContentByBytes() {
    byte[] bytes = "é".getBytes(UTF_8);

    assertThat(hashBody("Text/Plain; charset=UTF-16", "é".getBytes(UTF_16)))
        .isEqualTo(hashBody("text/plain", bytes));
    assertThat(
            Stream.of(
                    "text/plain",
                    "text/plain;charset=ISO-8859-1",
                    "text/csv",
                    "image/png",
                    "image/png;v=2",
                    "not a type",
                    "multipart/mixed",
                    null)
                .map(type -> hashBody(type, bytes)))
        .doesNotHaveDuplicates();
  }

  /** The digests come from the canonicalizer of the release that defined the stored format. */
  @ParameterizedTest
  @CsvSource({
    "1, e95141d45ad569b0f4f3cc1d5fef26b7eb1eb93ca4bfef142aebcd91e3503bfe",
    "2, 40761c2632e5e3a62b91265c8115e164589cd31b95954da08af4bb5bd59f1b8b",
    "3, bb2f99d307b25b1e0026160ac02b686a9f16cc5a5f8cbd5f064db7c30b493b8b"
  })
  void generatedDocumentsMatchFixedDigest(long seed, String expectedDigest) throws Exception {
    JsonGenerator generator = new JsonGenerator(seed);
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    for (int i = 0; i < 3000; i++) {
      ByteBuffer canonical = JsonCanonicalizer.canonicalize(generator.generateDocument());
      if (canonical != null) {
        digest.update(canonical);
      }
      digest.update((byte) 0);
    }
    assertThat(HexFormat.of().formatHex(digest.digest())).isEqualTo(expectedDigest);
  }

  @Test
  void canonicalFormMatchesFixedHashes() {
    assertThat(hashJson("{'b':[1.50,true],'a':'x'}"))
        .isEqualTo(hashBody("application/json", "{\"a\":\"x\",\"b\":[1.5,true]}".getBytes(UTF_8)))
        .isEqualTo("7314899eaaf75aa0e06a37af76f87815a861b1955e8e837d12287cc8ab3dba3d");
    String large = "{'z':'%s','y':[-0.050,1E3,null,'\\u00e9\\n']}".formatted("x".repeat(5000));
    assertThat(hashJson("[%s,[%s],{'k':%s}]".formatted(large, large, large)))
        .isEqualTo("788cb434c1d9cb9d676173d44e767eb55331749205c87ded3762a96408e5aec7");
    assertThat(hashJson("[".repeat(201) + "]".repeat(201)))
        .isEqualTo("6518ff717c9ae2b3dfc2753d277b41166aa5f379e58c4d9ff25890c792a5abb8");
    assertThat(hashJson("[".repeat(201) + "1" + "]".repeat(201)))
        .isEqualTo("ecc9e5bc1ffbf7f4f22d8692bb0a13b17e72cbe4754100d34b56864905cd7150");
  }
}
