package dev.idempotency.internal.hash;

import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.BinaryNode;
import tools.jackson.databind.node.NumericNode;
import tools.jackson.databind.node.POJONode;

/** A Jackson 3 tree as the JSON that it stands for: a number counts by its value alone. */
final class Jackson3NodeHasher implements ValueHasher {

  private final PolymorphicHasher any;
  private final ValueHasher array;
  private final ValueHasher object;

  private Jackson3NodeHasher(PolymorphicHasher any) {
    this.any = any;
    this.array = CollectionHashers.sequence(this);
    this.object = CollectionHashers.map(node -> ((JsonNode) node).properties(), any, this);
  }

  static ValueHasher create(ValueHasherRegistry forms) {
    return new Jackson3NodeHasher(forms.slot(DeclaredType.OBJECT));
  }

  @Override
  public void write(Object value, HashContext walk) {
    JsonNode node = (JsonNode) value;
    switch (node.getNodeType()) {
      case OBJECT -> object.write(node, walk);
      case ARRAY -> array.write(node, walk);
      case STRING -> any.write(node.stringValue(), walk);
      case NUMBER -> {
        if (((NumericNode) node).isNaN()) {
          ScalarHashers.writeDouble(node.doubleValue(), walk.out());
        } else {
          ScalarHashers.writeDecimal(node.decimalValue(), walk.out());
        }
      }
      case BOOLEAN -> ScalarHashers.writeBoolean(node.booleanValue(), walk.out());
      case NULL -> walk.out().tag(HashTag.NULL);
      case BINARY -> any.write(((BinaryNode) node).binaryValue(), walk);
      case POJO -> any.write(Optional.ofNullable(((POJONode) node).getPojo()), walk);
      case MISSING -> walk.out().tag(HashTag.OBJECT).tag(HashTag.END);
    }
  }
}
