package dev.idempotency.spring.internal.identity;

import static java.util.Objects.requireNonNull;

import cn.dev33.satoken.SaManager;
import cn.dev33.satoken.config.SaTokenConfig;
import cn.dev33.satoken.stp.StpLogic;
import cn.dev33.satoken.stp.StpUtil;
import dev.idempotency.internal.request.Caller;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Reads the caller from Sa-Token. The login type is the namespace. */
final class SaTokenLoginDetector implements LoginDetector {

  @Override
  public @Nullable Supplier<@Nullable Caller> captureLogin(@Nullable HttpRequestView request) {
    // An unused Sa-Token would load a configuration file and print its banner on first access.
    if (SaManager.config == null) {
      return null;
    }
    boolean hasContext = SaManager.getSaTokenContext().isValid();
    if (!hasContext && request == null) {
      return null;
    }
    var _ = StpUtil.getStpLogic(); // Registers the default login type.
    Map<String, Supplier<@Nullable Object>> lookups = new TreeMap<>();
    for (StpLogic logic : List.copyOf(SaManager.stpLogicMap.values())) {
      if (hasContext && logic.isSwitch()) {
        Object loginId = logic.getSwitchLoginId();
        lookups.put(logic.getLoginType(), () -> loginId);
      } else {
        String token =
            hasContext ? logic.getTokenValue() : readToken(logic, requireNonNull(request));
        if (StringUtils.hasText(token)) {
          lookups.put(logic.getLoginType(), () -> logic.getLoginIdByToken(token));
        }
      }
    }
    return lookups.isEmpty() ? null : () -> lookUpCaller(lookups);
  }

  /** On WebFlux, Sa-Token's context is bound to a thread only while its filter runs. */
  private static @Nullable String readToken(StpLogic logic, HttpRequestView request) {
    SaTokenConfig config = logic.getConfigOrGlobal();
    String name = logic.getTokenName();
    String token = config.getIsReadBody() ? request.getParameter(name) : null;
    if (!StringUtils.hasLength(token) && config.getIsReadHeader()) {
      token = request.getHeaders(name).stream().findFirst().orElse(null);
    }
    if (!StringUtils.hasLength(token) && config.getIsReadCookie()) {
      token = request.getCookie(name);
    }
    String prefix = Objects.toString(config.getTokenPrefix(), "") + " ";
    return token != null && token.startsWith(prefix) ? token.substring(prefix.length()) : token;
  }

  /** A request may be logged in under several types. The first gives the name; all count. */
  private static @Nullable Caller lookUpCaller(Map<String, Supplier<@Nullable Object>> lookups) {
    String name = null;
    StringBuilder namespace = new StringBuilder("sa-token");
    for (var lookup : lookups.entrySet()) {
      Object loginId = lookup.getValue().get();
      if (loginId != null) {
        namespace.append(':').append(lookup.getKey());
        if (name == null) {
          name = loginId.toString();
        } else {
          namespace.append('=').append(loginId);
        }
      }
    }
    return name == null
        ? null
        : new Caller(name, namespace.toString(), Caller.Source.LOGIN_FRAMEWORK);
  }
}
