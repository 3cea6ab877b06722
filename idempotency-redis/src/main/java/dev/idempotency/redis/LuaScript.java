package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.core.script.DigestUtils;

/** The Lua scripts. Each is idempotent and returns an array. */
@SuppressWarnings("ImmutableEnumChecker") // The arrays are never modified.
enum LuaScript {
  CLAIM("record.lua", "claim.lua"),
  COMPLETE("record.lua", "complete.lua"),
  RENEW("record.lua", "renew.lua"),
  FIND("record.lua", "find.lua"),
  COMPARE_AND_SET("compare-and-set.lua"),
  DELETE("delete.lua"),
  APPLICATION("application.lua"),
  PRIMARY("primary.lua");

  private final byte[] source;
  private final byte[] sha1;

  LuaScript(String... resourceNames) {
    String text =
        Stream.of(resourceNames).map(LuaScript::readResource).collect(Collectors.joining());
    this.source = text.getBytes(UTF_8);
    this.sha1 = DigestUtils.sha1DigestAsHex(text).getBytes(UTF_8);
  }

  byte[] getSource() {
    return source;
  }

  byte[] getSha1() {
    return sha1;
  }

  private static String readResource(String name) {
    try {
      return new ClassPathResource(name, LuaScript.class).getContentAsString(UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
