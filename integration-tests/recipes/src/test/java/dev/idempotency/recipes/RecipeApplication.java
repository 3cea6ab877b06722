package dev.idempotency.recipes;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.stream.binder.test.TestChannelBinderConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;

/** One application with all recipes. Any user logs in with {@link #PASSWORD}. */
@SpringBootApplication
@EnableMethodSecurity
@Import(TestChannelBinderConfiguration.class)
class RecipeApplication {

  static final String PASSWORD = "secret";

  @Bean
  UserDetailsService userDetailsService() {
    return name -> User.withUsername(name).password("{noop}" + PASSWORD).build();
  }

  /** Admits anonymous requests, which the recipe itself must refuse. */
  @Bean
  SecurityFilterChain securityFilterChain(HttpSecurity http) throws Exception {
    return http.csrf(AbstractHttpConfigurer::disable).httpBasic(Customizer.withDefaults()).build();
  }
}
