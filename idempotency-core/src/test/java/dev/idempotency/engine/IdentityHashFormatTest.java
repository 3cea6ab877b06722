package dev.idempotency.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.internal.hash.RequestHasher;
import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.internal.request.Caller;
import dev.idempotency.internal.request.RequestContent;
import dev.idempotency.internal.request.RequestFactory;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Stored records hold these hashes. A change here turns their retries into mismatches. */
class IdentityHashFormatTest {

  record Order(String sku, int count, BigDecimal price, Set<String> tags, boolean gift) {}

  private static final String ORDER_FORM =
      "1d 05636f756e74 0504 057072696365 0dbe0101 03736b75 0a024131 0474616773 1b0a01610a016200 00";

  private final RequestContent content =
      new RequestFactory("orders", false, 255, new RequestHasher(200), _ -> CallIdentity.NONE)
          .createContent(
              new Type[] {Order.class},
              new Object[] {new Order("A1", 2, new BigDecimal("9.50"), Set.of("b", "a"), false)});

  @Test
  void emptyIdentityIsFourNulls() throws Exception {
    assertThat(content.computeHash(CallIdentity.NONE))
        .isEqualTo(digestHex("23 01 01 01 01" + ORDER_FORM));
  }

  @ParameterizedTest
  @EnumSource
  void identityIsCallerNamespaceTenantAndSortedBoundaries(Caller.Source source) throws Exception {
    CallIdentity identity =
        new CallIdentity(new Caller("u", "n", source), "t", Map.of("b", List.of("2"), "a", "1"));

    assertThat(content.computeHash(identity))
        .isEqualTo(
            digestHex(
                "23 0a0175 0a016e 0a0174 1c 0a0161 0a0131 0a0162 1a0a013200 00" + ORDER_FORM));
  }

  private static byte[] digestHex(String hex) throws Exception {
    return MessageDigest.getInstance("SHA-256")
        .digest(HexFormat.of().parseHex(hex.replace(" ", "")));
  }
}
