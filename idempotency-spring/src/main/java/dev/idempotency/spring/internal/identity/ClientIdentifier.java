package dev.idempotency.spring.internal.identity;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.internal.request.Caller;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpSession;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.web.server.ServerWebExchange;
import reactor.util.context.ContextView;

/**
 * Distinguishes HTTP clients that have no caller name. A client controls most of these values, so
 * they serve only to keep different clients from rejecting each other's submissions.
 *
 * @param headers by lower-case name
 */
public record ClientIdentifier(
    Map<String, List<String>> headers,
    @Nullable String sessionId,
    @Nullable String remoteAddress,
    Locale locale) {

  /** Names of headers and cookies that may carry a login. CSRF tokens may change per request. */
  private static final Pattern CREDENTIAL_NAME =
      Pattern.compile("(?i)(?!.*[cx]srf).*(token|auth|api[-_]?key|sess|login).*");

  private static final List<String> CLIENT_ADDRESS_HEADERS =
      List.of("x-forwarded-for", "x-real-ip", "forwarded");

  /** Some proxies append the source port, which differs between connections. */
  private static final Pattern PORT = Pattern.compile("(?<=\\.\\d{1,3}|]):\\d+");

  /** Returns the client of the request for which this thread works, or one without values. */
  public static ClientIdentifier findCurrent() {
    ServletRequestView servlet = SpringIdentityResolver.findServletRequest();
    if (servlet != null && !SpringIdentityResolver.isFromAnotherRequest(servlet)) {
      return ServletClients.read(servlet, LocaleContextHolder.getLocale());
    }
    if (PropagatedRequest.CURRENT.get() instanceof PropagatedRequest.Resolved origin) {
      ClientIdentifier client = origin.client;
      return new ClientIdentifier(
          client.headers, client.sessionId, client.remoteAddress, LocaleContextHolder.getLocale());
    }
    ClientIdentifier reactive =
        Libraries.REACTOR && Libraries.SPRING_WEB ? ReactiveClients.findCurrent() : null;
    return reactive != null
        ? reactive
        : new ClientIdentifier(Map.of(), null, null, LocaleContextHolder.getLocale());
  }

  /**
   * Returns the client for work that leaves the thread of {@code request}. Omits the locale,
   * because a {@code LocaleResolver} may throw or load the session, and most such work is not
   * guarded.
   */
  static ClientIdentifier capture(ServletRequestView request) {
    return ServletClients.read(request, Locale.ROOT);
  }

  /** Returns the values that distinguish this client from others that have {@code caller}. */
  public Map<String, Object> getDistinguishingValues(@Nullable Caller caller) {
    Map<String, Object> values = new HashMap<>();
    if (caller != null && caller.source() != Caller.Source.HTTP_REQUEST) {
      return values;
    }
    // An Authorization header may name only the client application, with the login in another.
    headers.forEach((name, lines) -> {
      if (CREDENTIAL_NAME.matcher(name).matches()) {
        values.put("header:" + name, lines);
      }
    });
    if (caller != null) {
      return values;
    }
    addCredentialCookies(values);
    if (sessionId != null) {
      values.put("session", sessionId);
    } else {
      values.put("address", findClientAddress());
      values.put("user-agent", headers.getOrDefault("user-agent", List.of()));
    }
    return values;
  }

  private void addCredentialCookies(Map<String, Object> values) {
    for (String line : headers.getOrDefault("cookie", List.of())) {
      for (String cookie : line.split(";", -1)) {
        String[] nameAndValue = cookie.strip().split("=", 2);
        if (nameAndValue.length == 2 && CREDENTIAL_NAME.matcher(nameAndValue[0]).matches()) {
          values.put("cookie:" + nameAndValue[0], nameAndValue[1]);
        }
      }
    }
  }

  /** Uses only the first hop, because two requests may pass through different proxies. */
  private String findClientAddress() {
    return CLIENT_ADDRESS_HEADERS.stream()
        .flatMap(name -> headers.getOrDefault(name, List.of()).stream())
        .map(line -> PORT.matcher(line.split(",", 2)[0].strip()).replaceAll(""))
        .filter(address -> !address.isEmpty() && !address.equalsIgnoreCase("unknown"))
        .findFirst()
        .orElse(requireNonNullElse(remoteAddress, ""));
  }

  /** Loaded only if the Servlet API is present. */
  private static final class ServletClients {

    static ClientIdentifier read(ServletRequestView view, Locale locale) {
      HttpServletRequest request = view.request();
      Map<String, List<String>> headers = new HashMap<>();
      Enumeration<String> names = request.getHeaderNames();
      for (String name : names == null ? List.<String>of() : Collections.list(names)) {
        headers.put(name.toLowerCase(Locale.ROOT), view.getHeaders(name));
      }
      return new ClientIdentifier(headers, findSessionId(request), request.getRemoteAddr(), locale);
    }

    /** Ignores a session that this request created, because its duplicate creates another. */
    private static @Nullable String findSessionId(HttpServletRequest request) {
      if (request.getRequestedSessionId() != null) {
        return request.getRequestedSessionId();
      }
      HttpSession session = request.getSession(false);
      return session == null || session.isNew() ? null : session.getId();
    }
  }

  /** Loaded only if Reactor is present. */
  public static final class ReactiveClients {

    private static final String SESSION_COOKIE = "SESSION";

    private ReactiveClients() {}

    /** Calls {@code supplier} with the request in {@code context} as this thread's request. */
    public static <T> @Nullable T callWithContext(
        ContextView context, Supplier<@Nullable T> supplier) {
      AtomicReference<@Nullable T> result = new AtomicReference<>();
      ReactiveRequestBinding.runWithContext(context, () -> result.set(supplier.get()));
      return result.get();
    }

    private static @Nullable ClientIdentifier findCurrent() {
      ContextView context = ReactiveRequestBinding.findContext();
      Object request = context == null ? null : context.getOrDefault(HttpRequestView.class, null);
      return request instanceof ReactiveRequestView view ? read(view.exchange()) : null;
    }

    public static ClientIdentifier read(ServerWebExchange exchange) {
      Map<String, List<String>> headers = new HashMap<>();
      exchange
          .getRequest()
          .getHeaders()
          .forEach(
              (name, lines) -> headers.put(name.toLowerCase(Locale.ROOT), new ArrayList<>(lines)));
      InetSocketAddress address = exchange.getRequest().getRemoteAddress();
      return new ClientIdentifier(
          headers,
          new ReactiveRequestView(exchange, true).getCookie(SESSION_COOKIE),
          address == null ? null : address.getHostString(),
          requireNonNullElse(exchange.getLocaleContext().getLocale(), Locale.getDefault()));
    }
  }
}
