package dev.idempotency.internal.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class OwnerTokensTest {

  /** Deserializing the generator twice gives two JVMs' copies of one checkpointed heap. */
  @Test
  @EnabledOnOs({OS.LINUX, OS.MAC})
  void copiesOfOneCheckpointGenerateDifferentTokens() throws Exception {
    OwnerTokens.generateToken();
    ByteArrayOutputStream checkpoint = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(checkpoint)) {
      out.writeObject(OwnerTokens.RANDOM);
    }

    assertThat(restoreAndGenerate(checkpoint))
        .doesNotContainAnyElementsOf(restoreAndGenerate(checkpoint));
  }

  @Test
  void tokenDoesNotFollowFromItsPredecessor() {
    assertThat(Stream.generate(OwnerTokensTest::subtractConsecutiveTokens).limit(100))
        .doesNotHaveDuplicates();
  }

  private static long subtractConsecutiveTokens() {
    long first = OwnerTokens.generateToken();
    return OwnerTokens.generateToken() - first;
  }

  private static List<Long> restoreAndGenerate(ByteArrayOutputStream checkpoint) throws Exception {
    try (ObjectInputStream in =
        new ObjectInputStream(new ByteArrayInputStream(checkpoint.toByteArray()))) {
      return ((RandomGenerator) in.readObject()).longs(100).boxed().toList();
    }
  }
}
