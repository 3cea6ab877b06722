package dev.idempotency.spring.internal.identity;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spring.internal.async.TypeNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.ibatis.plugin.Interceptor;
import org.apache.ibatis.session.SqlSessionFactory;
import org.jspecify.annotations.Nullable;

/** Finds MyBatis-Plus's tenant plugins by reflection, since their module differs by release. */
final class MyBatisPlusTenants {

  private static final Set<String> PLUGIN =
      Set.of("com.baomidou.mybatisplus.extension.plugins.MybatisPlusInterceptor");
  private static final Set<String> TENANT_INTERCEPTOR =
      Set.of("com.baomidou.mybatisplus.extension.plugins.inner.TenantLineInnerInterceptor");

  private MyBatisPlusTenants() {}

  static List<BoundaryDetector> createDetectors(String beanName, SqlSessionFactory factory) {
    List<BoundaryDetector> detectors = new ArrayList<>();
    for (Interceptor plugin : factory.getConfiguration().getInterceptors()) {
      if (!TypeNames.isAny(plugin.getClass(), PLUGIN)) {
        continue;
      }
      for (Object interceptor :
          (List<?>) requireNonNull(Getters.bindGetter(plugin, "getInterceptors").get())) {
        if (TypeNames.isAny(interceptor.getClass(), TENANT_INTERCEPTOR)) {
          Object handler =
              requireNonNull(Getters.bindGetter(interceptor, "getTenantLineHandler").get());
          Supplier<@Nullable Object> tenantId = Getters.bindGetter(handler, "getTenantId");
          // The tenant id is a SQL expression, whose toString() is its SQL text.
          detectors.add(
              new BoundaryDetector(
                  "mybatis-plus:" + beanName + ":" + detectors.size(),
                  () -> Objects.toString(tenantId.get(), null)));
        }
      }
    }
    return detectors;
  }
}
