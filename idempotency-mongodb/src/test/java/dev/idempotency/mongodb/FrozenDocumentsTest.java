package dev.idempotency.mongodb;

import static dev.idempotency.mongodb.MongoFixture.LONG_DURATION;
import static dev.idempotency.mongodb.MongoFixture.STORE;
import static dev.idempotency.mongodb.MongoFixture.createId;
import static dev.idempotency.mongodb.MongoFixture.createIdFilter;
import static dev.idempotency.mongodb.MongoFixture.createStore;
import static dev.idempotency.mongodb.MongoFixture.getCollection;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.bson.BsonDocument;
import org.bson.BsonType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Documents as earlier releases wrote them. Add files for a new format; never change these. */
class FrozenDocumentsTest {

  private static final MongoStore FROZEN_STORE = createStore("frozen");
  private static final Instant CREATED_AT = Instant.parse("2026-01-02T03:04:05.678Z");
  private static final byte[] REQUEST_HASH =
      HexFormat.of().parseHex("000102030405060708090a0b0c0d0e0f".repeat(2));

  @BeforeAll
  static void insertSamples() throws IOException {
    getCollection(FROZEN_STORE).insertMany(readSamples());
  }

  private static List<BsonDocument> readSamples() throws IOException {
    return Files.readAllLines(Path.of("src/test/resources/frozen/0.1/documents.jsonl")).stream()
        .map(BsonDocument::parse)
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "running, RUNNING, true, 1, '', false, false",
    "abandoned, RUNNING, false, 2, '', true, false",
    "stopped, RUNNING, false, 1, 00, false, true",
    "held, HELD, false, 1, '', false, false",
    "released, RELEASED, false, 1, '', false, false",
    "completed \u4e2d, COMPLETED, false, 1, 01230e, false, false",
    "failed, FAILED, false, 3, 0100, false, false",
    "spent, SPENT, false, 1, '', false, false"
  })
  void storedDocumentIsDecodedAndKeepsItsOwner(
      String key,
      RecordStatus status,
      boolean leaseAlive,
      int attempt,
      String outcome,
      boolean tookOver,
      boolean resumed) {
    RecordId id = new RecordId("orders.place", "tenant", key);
    long owner = Long.MIN_VALUE + 1;
    StoredRecord expected =
        new StoredRecord(
            status,
            REQUEST_HASH,
            owner,
            attempt,
            leaseAlive,
            CREATED_AT,
            null,
            "trace",
            HexFormat.of().parseHex(outcome));
    Claim next = new Claim(id, REQUEST_HASH, 1, RecordStatus.RUNNING, LONG_DURATION, null, null);

    assertThat(FROZEN_STORE.find(List.of(id)).getFirst().orElseThrow().withExpiresIn(null))
        .usingRecursiveComparison()
        .isEqualTo(expected);
    ClaimResult result = FROZEN_STORE.claim(List.of(next)).getFirst();
    if (expected.yieldsTo(next)) {
      assertThat(result).isEqualTo(new ClaimResult.Won(attempt + 1, tookOver, resumed));
    } else {
      assertThat(result).isInstanceOf(ClaimResult.Found.class);
    }
    assertThat(
            FROZEN_STORE.complete(
                List.of(new Completion(id, owner, RecordStatus.SPENT, new byte[0], null))))
        .containsExactly(expected.yieldsTo(next) ? Ack.LOST : Ack.DONE);
  }

  @Test
  void storedMarkerNamesApplication() {
    assertThat(FROZEN_STORE.findApplication()).contains("orders");
  }

  @Test
  void newDocumentHasFieldsAndTypesOfSample() throws IOException {
    RecordId id = createId();
    STORE.claim(
        List.of(
            new Claim(
                id, REQUEST_HASH, 1, RecordStatus.RUNNING, LONG_DURATION, LONG_DURATION, "t")));

    assertThat(getFieldTypes(getCollection(STORE).find(createIdFilter(id)).first()))
        .isEqualTo(getFieldTypes(readSamples().getFirst()));
  }

  private static Map<String, BsonType> getFieldTypes(BsonDocument document) {
    return document.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, field -> field.getValue().getBsonType()));
  }
}
