/** What store authors import. A store holds bytes, and decides only which claim owns a key. */
@NullMarked
package dev.idempotency.spi;

import org.jspecify.annotations.NullMarked;
