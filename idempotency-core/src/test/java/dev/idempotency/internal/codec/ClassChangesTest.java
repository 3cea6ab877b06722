package dev.idempotency.internal.codec;

import static dev.idempotency.internal.codec.CodecTestSupport.createCodec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.ResultUnavailableException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Decodes a stored {@link Receipt} with classes that simulate later versions of it. */
class ClassChangesTest {

  enum State {
    OPEN,
    PAID
  }

  record Receipt(int id, State state, String note) {}

  private final byte[] stored =
      createCodec(Receipt.class).encodeResult(new Receipt(7, State.PAID, null));

  enum Reordered {
    NEW,
    PAID,
    OPEN
  }

  record Extended(long points, Reordered state, Integer id, String coupon) {}

  @Test
  void supportsRenamedClassAndAddedOrReorderedFields() {
    assertThat(createCodec(Extended.class).decodeResult(stored))
        .isEqualTo(new Extended(0, Reordered.PAID, 7, null));
  }

  static final class AsClass {
    int id;
    State state;
    String added = "initial";
  }

  @Test
  void supportsRecordChangedToClass() {
    AsClass replayed = (AsClass) createCodec(AsClass.class).decodeResult(stored);

    assertThat(replayed.id).isEqualTo(7);
    assertThat(replayed.state).isEqualTo(State.PAID);
    assertThat(replayed.added).isEqualTo("initial");
  }

  static final class Account {
    final String owner;

    Account(String owner) {
      this.owner = owner;
    }
  }

  record TransferRecord(List<Account> accounts) {}

  static final class TransferClass {
    final List<Account> accounts;

    TransferClass(List<Account> accounts) {
      this.accounts = accounts;
    }
  }

  @Test
  void rejectsChangeBetweenRecordAndClassThatWouldMoveReference() {
    Account bob = new Account("bob");
    List<Account> accounts = List.of(new Account("ann"), bob, new Account("eve"), bob);
    OutcomeCodec recordCodec = createCodec(TransferRecord.class);
    OutcomeCodec classCodec = createCodec(TransferClass.class);
    byte[] fromRecord = recordCodec.encodeResult(new TransferRecord(accounts));
    byte[] fromClass = classCodec.encodeResult(new TransferClass(accounts));

    // The second iteration finds the descriptors in the codecs' caches.
    for (int i = 0; i < 2; i++) {
      assertThatThrownBy(() -> classCodec.decodeResult(fromRecord))
          .isInstanceOf(ResultUnavailableException.class)
          .hasMessageContaining("another kind of class");
      assertThatThrownBy(() -> recordCodec.decodeResult(fromClass))
          .isInstanceOf(ResultUnavailableException.class)
          .hasMessageContaining("another kind of class");
      assertThat(((TransferClass) classCodec.decodeResult(fromClass)).accounts)
          .extracting(account -> account.owner)
          .containsExactly("ann", "bob", "eve", "bob");
      assertThat(((TransferRecord) recordCodec.decodeResult(fromRecord)).accounts())
          .extracting(account -> account.owner)
          .containsExactly("ann", "bob", "eve", "bob");
    }
  }

  enum ReducedState {
    OPEN
  }

  record Unrelated(int number) {}

  record OtherType(String id, State state) {}

  record RemovedConstant(int id, ReducedState state) {}

  record NowPrimitive(int id, State state, char note) {}

  record NoLongerEnum(int id, Receipt state) {}

  @ParameterizedTest
  @CsvSource({
    "Unrelated, belong to another type",
    "OtherType, OtherType.id",
    "RemovedConstant, no longer has the constant PAID",
    "NowPrimitive, NowPrimitive.note",
    "NoLongerEnum, NoLongerEnum.state"
  })
  void reportsIncompatibleChange(String className, String message) throws Exception {
    OutcomeCodec laterCodec = createCodec(Class.forName(getClass().getName() + "$" + className));

    assertThatThrownBy(() -> laterCodec.decodeResult(stored))
        .isInstanceOf(ResultUnavailableException.class)
        .hasMessageContaining(message);
  }

  record Fee(int cents) {
    static final Fee STANDARD = new Fee(100);
  }

  record RaisedFee(int cents) {
    static final RaisedFee STANDARD = new RaisedFee(150);
  }

  @Test
  void replaysOriginalStateOfChangedConstant() {
    byte[] fee = createCodec(Fee.class).encodeResult(Fee.STANDARD);

    assertThat(createCodec(Fee.class).decodeResult(fee)).isSameAs(Fee.STANDARD);
    assertThat(createCodec(RaisedFee.class).decodeResult(fee))
        .isEqualTo(new RaisedFee(100))
        .isNotEqualTo(RaisedFee.STANDARD);
  }

  @Test
  void rejectsOutcomeOfFormerlyVoidOperation() {
    assertThatThrownBy(() -> createCodec(String.class).decodeResult(new byte[0]))
        .isInstanceOf(ResultUnavailableException.class)
        .hasMessageContaining("void");
  }
}
