package dev.idempotency.codec;

import static dev.idempotency.internal.codec.CodecTestSupport.createCodec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.ResultUnavailableException;
import dev.idempotency.internal.codec.JdkValuesTest;
import dev.idempotency.internal.codec.OutcomeCodec;
import dev.idempotency.internal.codec.OutcomeCodecFactory;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.springframework.util.LinkedCaseInsensitiveMap;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Frozen encodings. Changing one requires a new format version. The bytes contain the names of
 * nested classes, so do not move or rename this class.
 */
class StoredFormatTest {

  record Receipt(long id, BigDecimal total) {}

  @Test
  void documentedExampleIsUnchanged() {
    assertFrozen(
        Receipt.class,
        new Receipt(7, new BigDecimal("1.10")),
        "010200020469640a746f74616c230e2a08dc01");
  }

  @Test
  void scalarEncodingsAreUnchanged() {
    assertFrozen(
        Object[].class,
        JdkValuesTest.createValues().toArray(),
        """
        010200010e286172726179293e2000201a6e61c3af7665200020f09f98802019006c006f006e00650020d800
        00200061006e00640020dc002101220e230e23ffffffffffffffffff01240d250d26feff07277ff800000000
        000027800000000000000027fff0000000000000283dcccccd290dfe7116f0093c8c1f11b1c0f52e2a08dc01
        2a0b022a0e0afe0bffffffffffffff852b123e4567e89b12d3a4564266141740002c1675726e3a6f72646572
        3a312d064348462e0a5554462d382f01267a682d48616e742d54572d752d63612d726f632f000a656e5f7573
        00003109050000000000000009350233360037283078312e39393939393939393939393961702d3406230a06
        003cfee3aba9dfb48e70fea7d6b9073c01023db3f389a3a1153efefff79492a5273ffecf978bdfb48e70fea7
        d6b90740ff9bcb9bfdbb8e7000c0f40741d096edf10caab4de75c0701a4575726f70652f4265726c696e41d0
        96edf10caab4de75a0381a4575726f70652f4265726c696e423030323a33303a30302e313233343536373839
        2b30323a30304301fea7d6b90744145031592d31344d343044450946dcc9ce03470e2d2d30322d3239481841
        7369612f4b6f6c6b61746149dfa80102266a6176612e74696d652e4461794f665765656b010c28656e756d29
        0c4d4f4e4441594af6a1abfef9624bf6a1abfef9624cc6114d90a6ecf10caab4de754e14417369612f546f6b
        796f4f1a4575726f70652f4265726c696effffffffffffffffff01010408f6ee89b6d964540200ff55050061
        d8005602ffff00025702ffffffff000000025802ffffffffffffffff000000000000000259017fc000005a01
        80000000000000005b020100020e696e745b5d5b5d010e2861727261792903570100000001005700
        """);
  }

  @Test
  void collectionEncodingsAreUnchanged() {
    byte[] frozen =
        parseHex(
            """
            0102000c0e656e756d5365740e656e756d4d61700a64657175650c6c696e6b656414636f6e63757272656e74
            0e736b69705365740e736b69704d61700e636f774c6973740c636f775365740c766563746f72107265766572
            7365640876696577140015010200010c28656e756d29064d4159230212032206220222040e03220622022204
            160120026122021700032202220422061800012202220419032206220222041a032206220222041b03220622
            0222040c020322062204220213012202
            """);
    OutcomeCodec codec = createCodec(JdkValuesTest.DeclaredCollections.class);

    assertThat(codec.encodeResult(JdkValuesTest.createDeclaredCollections())).isEqualTo(frozen);
    assertThat(codec.decodeResult(frozen))
        .hasToString(JdkValuesTest.createDeclaredCollections().toString());
  }

  interface Shape {}

  enum Point implements Shape {
    ORIGIN
  }

  static final class Ring implements Shape {
    static final Ring EMPTY = new Ring();
    Ring next;
  }

  record Drawing(List<Shape> shapes, Set<Object> others, Map<String, Object> row) {}

  @Test
  void remainingTagEncodingsAreUnchanged() {
    Ring ring = new Ring();
    ring.next = ring;
    Map<String, Object> row = new LinkedCaseInsensitiveMap<>(Locale.ROOT);
    row.put("A", new TreeMap<>(Map.of(1, Map.of(2, 3))));
    Drawing drawing =
        new Drawing(List.of(Point.ORIGIN, ring, Ring.EMPTY), Set.of(Map.entry(1, 2)), row);
    byte[] version1 =
        parseHex(
            """
            010200030c7368617065730c6f746865727306726f770f0302586465762e6964656d706f74656e63792e636f
            6465632e53746f726564466f726d61745465737424506f696e74010c28656e756d290c4f524947494e025664
            65762e6964656d706f74656e63792e636f6465632e53746f726564466f726d6174546573742452696e670108
            6e6578740100030a454d505459620010010722022204080106756e64012002410d00012202110122042206
            """);
    byte[] version2 =
        parseHex("02 03 020200" + HexFormat.of().formatHex(version1, 1, version1.length));
    OutcomeCodec codec = createCodec(Drawing.class);

    assertThat(codec.encodeResult(drawing)).isEqualTo(version2);
    assertThat(codec.encodeResult(codec.decodeResult(version1))).isEqualTo(version2);
    assertThat(codec.encodeResult(codec.decodeResult(version2))).isEqualTo(version2);
  }

  @Test
  void exceptionEncodingIsUnchanged() {
    OutcomeCodec codec =
        new OutcomeCodecFactory(null, List.of(), 1000, List.of())
            .forOperation(void.class, List.of(RuntimeException.class));
    String frozen =
        "01023e6a6176612e6c616e672e496c6c6567616c5374617465457863657074696f6e0001046e6f";

    assertThat(HexFormat.of().formatHex(codec.encodeFailure(new IllegalStateException("no"))))
        .isEqualTo(frozen);
    assertThat(codec.decodeFailure(HexFormat.of().parseHex(frozen)))
        .isExactlyInstanceOf(IllegalStateException.class)
        .hasMessage("no");
  }

  @Test
  void jsonEncodingIsUnchanged() {
    OutcomeCodec codec =
        new OutcomeCodecFactory(new JsonMapper(), List.of(), 1000, List.of())
            .forOperation(JsonNode.class, List.of());
    JsonNode tree = new JsonMapper().readTree("[1]");
    String frozen = "010400035b315d";

    assertThat(HexFormat.of().formatHex(codec.encodeResult(tree))).isEqualTo(frozen);
    assertThat(codec.decodeResult(HexFormat.of().parseHex(frozen))).isEqualTo(tree);
  }

  @Test
  void reportsUnsupportedFormatVersion() {
    assertThatThrownBy(() -> createCodec(String.class).decodeResult(new byte[] {3, 0}))
        .isInstanceOf(ResultUnavailableException.class)
        .hasMessageContaining("format version 3");
  }

  private static void assertFrozen(Class<?> type, Object result, String hex) {
    byte[] frozen = parseHex(hex);

    assertThat(createCodec(type).encodeResult(result)).isEqualTo(frozen);
    assertThat(createCodec(type).encodeResult(createCodec(type).decodeResult(frozen)))
        .isEqualTo(frozen);
  }

  private static byte[] parseHex(String hex) {
    return HexFormat.of().parseHex(hex.replaceAll("\\s", ""));
  }
}
