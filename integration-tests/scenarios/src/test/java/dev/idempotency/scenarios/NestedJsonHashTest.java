package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import cn.hutool.json.JSONArray;
import cn.hutool.json.JSONObject;
import cn.hutool.json.JSONUtil;
import dev.idempotency.NotHashed;
import dev.idempotency.UnhashableRequestException;
import dev.idempotency.internal.hash.RequestHasher;
import java.lang.reflect.Type;
import java.util.AbstractList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests the hash of Hutool's JSON classes, whose canonical form has their content twice. */
class NestedJsonHashTest {

  private static final Type[] TYPES = {Object.class};

  private final RequestHasher hasher = new RequestHasher(200);

  /** Counts how often it is hashed. */
  static final class CountingList extends AbstractList<Object> {
    @NotHashed int readCount;

    @Override
    public Object get(int index) {
      readCount++;
      return "leaf";
    }

    @Override
    public int size() {
      return 1;
    }
  }

  @Test
  void hashesAreUnchanged() {
    String json =
        "{\"a\":[[1,{\"b\":null}],{\"c\":".repeat(3) + "\"x\"" + "}],\"d\":{\"e\":0}}".repeat(3);
    Object[] values = {JSONUtil.parseObj(json)};

    assertThat(HexFormat.of().formatHex(hasher.hash(List.of(), TYPES, values)))
        .isEqualTo("ed854c65fde5e7760f19e1b1caf7d5c7f2432d084886ca048e937013b1b3f953");
    assertThat(HexFormat.of().formatHex(hasher.hashVersion1(null, TYPES, values)))
        .isEqualTo("460737ceeac9d8c5e5e1714cd0774ba292ab88cc509f299dacbebd67ce5ab476");
  }

  @Test
  void workDoesNotGrowWithDepthOfObjects() {
    assertThat(countLeafReads(30)).isEqualTo(countLeafReads(3));
  }

  @Test
  void deeplyNestedArraysAreRefusedBeforeTheirContentIsRead() {
    CountingList leaf = new CountingList();
    JSONArray root = new JSONArray();
    JSONArray innermost = root;
    for (int i = 0; i < 30; i++) {
      innermost.add(new JSONArray());
      innermost = innermost.getJSONArray(0);
    }
    innermost.add(createLeafObject(leaf));

    assertThatExceptionOfType(UnhashableRequestException.class)
        .isThrownBy(() -> hasher.hash(List.of(), TYPES, new Object[] {root}))
        .withMessageContaining("the request exceeds");
    assertThat(leaf.readCount).isZero();
  }

  private int countLeafReads(int depth) {
    CountingList leaf = new CountingList();
    JSONObject root = createLeafObject(leaf);
    for (int i = 0; i < depth; i++) {
      root = new JSONObject().set("child", i % 2 == 0 ? root : new JSONArray().set(root));
    }
    hasher.hash(List.of(), TYPES, new Object[] {root});
    return leaf.readCount;
  }

  private static JSONObject createLeafObject(CountingList leaf) {
    JSONObject object = new JSONObject();
    object.getRaw().put("leaf", leaf);
    return object;
  }
}
