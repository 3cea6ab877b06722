package dev.idempotency.internal.hash;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.NumericNode;
import com.fasterxml.jackson.databind.node.POJONode;
import dev.idempotency.internal.reflect.ResolvedType;
import java.util.Optional;

/**
 * Hashes a Jackson 2 tree as its JSON value. Numbers are hashed by value, regardless of node type.
 */
final class Jackson2NodeHasher implements ValueHasher {

  private final PolymorphicHasher untypedHasher;
  private final ValueHasher arrayHasher;
  private final ValueHasher objectHasher;

  private Jackson2NodeHasher(PolymorphicHasher untypedHasher) {
    this.untypedHasher = untypedHasher;
    this.arrayHasher = CollectionHashers.createSequenceHasher(this);
    this.objectHasher =
        CollectionHashers.createMapHasher(
            node -> ((JsonNode) node).properties(), untypedHasher, this);
  }

  static ValueHasher createHasher(ValueHasherRegistry registry) {
    return new Jackson2NodeHasher(registry.getHasher(ResolvedType.OBJECT));
  }

  @Override
  public void write(Object value, HashContext context) {
    JsonNode node = (JsonNode) value;
    switch (node.getNodeType()) {
      case OBJECT -> objectHasher.write(node, context);
      case ARRAY -> arrayHasher.write(node, context);
      case STRING -> untypedHasher.write(node.textValue(), context);
      case NUMBER -> {
        if (((NumericNode) node).isNaN()) {
          ScalarHashers.writeDouble(node.doubleValue(), context.getWriter());
        } else {
          ScalarHashers.writeDecimal(node.decimalValue(), context.getWriter());
        }
      }
      case BOOLEAN -> ScalarHashers.writeBoolean(node.booleanValue(), context.getWriter());
      case NULL -> context.getWriter().writeTag(HashTag.NULL);
      case BINARY -> untypedHasher.write(((BinaryNode) node).binaryValue(), context);
      case POJO -> untypedHasher.write(Optional.ofNullable(((POJONode) node).getPojo()), context);
      case MISSING -> context.getWriter().writeTag(HashTag.OBJECT).writeTag(HashTag.END);
    }
  }
}
