package dev.idempotency.hash;

import static dev.idempotency.internal.hash.HashTestSupport.hashVersion1;
import static dev.idempotency.internal.hash.HashTestSupport.hashVersion2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.internal.hash.ValueHashTest;
import java.math.BigDecimal;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/**
 * Frozen hashes. If one changes, retries of stored requests are rejected as mismatches. The hashes
 * contain the names of nested classes, so do not move or rename this class.
 */
class CanonicalFormTest {

  record Order(String sku, int count, BigDecimal price, Set<String> tags, String note) {}

  enum Size {
    S
  }

  @Test
  void version1FormOfDocumentedExampleIsUnchanged() throws Exception {
    Order order = new Order("A1", 2, new BigDecimal("9.50"), Set.of("b", "a"), null);

    assertThat(hashVersion1(Order.class, order))
        .isEqualTo(
            computeSha256(
                """
                01 1d
                05 636f756e74 05 04
                05 7072696365 0d be01 01
                03 736b75 0a 02 4131
                04 74616773 1b 0a0161 0a0162 00
                00
                """))
        .isEqualTo("d1834253e8135773d5101d35b11d600262ee5d3ecbec2db1f536224216221a70");
  }

  @Test
  void version2OmitsPrimitiveFieldsAtDefaultValue() throws Exception {
    assertThat(hashVersion2(Order.class, new Order("A1", 0, null, null, null)))
        .isEqualTo(computeSha256("23 1d 03 736b75 0a 02 4131 00"));
    assertThat(hashVersion1(Order.class, new Order("A1", 0, null, null, null)))
        .isEqualTo(computeSha256("01 1d 05 636f756e74 05 00 03 736b75 0a 02 4131 00"));
  }

  @Test
  void encodesEachUtf16UnitSeparately() throws Exception {
    assertThat(hashVersion1(Object.class, "a\u00e9\u20ac\ud83d\ude00"))
        .isEqualTo(computeSha256("01 0a05 61 c3a9 e282ac eda0bd edb880"));
  }

  /** Covers every size at which the buffer grows or is flushed, or an element is digested. */
  @Test
  void bufferBoundariesDoNotAffectCanonicalForm() throws Exception {
    for (int length = 128; length < 5_000; length += length < 1_100 ? 1 : 13) {
      String count = "%02x%02x".formatted((length & 0x7f) | 0x80, length >> 7);
      Map<Object, String> encodings =
          Map.of(
              "a".repeat(length),
              "0a" + count + "61".repeat(length),
              "\u20ac".repeat(length),
              "0a" + count + "e282ac".repeat(length),
              new byte[length],
              "0b" + count + "00".repeat(length));
      for (var encoding : encodings.entrySet()) {
        String bytes = encoding.getValue();
        String element = bytes.length() / 2 > 1024 ? "22" + computeSha256(bytes) : bytes;

        assertThat(
                hashVersion1(
                    Object.class, List.of(encoding.getKey(), Set.of(encoding.getKey(), true))))
            .isEqualTo(computeSha256("01 1a" + bytes + "1b 0202" + element + "00 00"));
      }
    }
  }

  @Test
  void sortsElementsByUnsignedBytesAndRetainsDuplicates() throws Exception {
    Random random = new Random(1);
    Set<byte[]> elements = Collections.newSetFromMap(new IdentityHashMap<>());
    List<String> encodings = new ArrayList<>();
    for (int i = 0; i < 3_000; i++) {
      byte[] element = new byte[random.nextInt(20)];
      for (int j = 0; j < element.length; j++) {
        element[j] = random.nextInt(4) == 0 ? (byte) 0x80 : 0;
      }
      elements.add(element);
      encodings.add("0b%02x%s".formatted(element.length, HexFormat.of().formatHex(element)));
    }
    Collections.sort(encodings);

    assertThat(hashVersion1(Object.class, elements))
        .isEqualTo(computeSha256("01 1b" + String.join("", encodings) + "00"));
  }

  @Test
  void hashesOfJdkValuesAreUnchanged() throws Exception {
    assertThat(hashVersion2(Object.class, ValueHashTest.createJdkValues()))
        .isEqualTo("a16f4e190435aefa3036aee0e6414a25264de0e2672e9b3eeff3591bf069ebe8");
    assertThat(hashVersion1(Object.class, ValueHashTest.createJdkValues()))
        .isEqualTo("08e2a0ea776b186fea3b8aa61e577fffb7538077f1fcf75cc2fab80666badc82");
  }

  @Test
  void hashesOfNamedClassesJsonTreesAndMessagesAreUnchanged() {
    Object[] values = {
      new Order(null, 0, null, null, null),
      Size.S,
      new ObjectHashTest.Cart("x", "a"),
      new ObjectHashTest.Child("a", "b"),
      new tools.jackson.databind.json.JsonMapper().readTree("{\"a\": [1.5, null, true]}"),
      com.google.protobuf.Int64Value.of(1)
    };

    assertThat(hashVersion2(Object.class, values))
        .isEqualTo("b49db6752548c51ec141a9e4c99cff1f4bcb6657ffe4805752fefab36af7e403");
    assertThat(hashVersion1(Object.class, values))
        .isEqualTo("17f9b1e0257bdd0261e3c9ba4cea598f696464a9a4d6b4e632477041d388a9a0");
  }

  private static String computeSha256(String hex) throws Exception {
    byte[] bytes = HexFormat.of().parseHex(hex.replace(" ", "").replace("\n", ""));
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
  }
}
