/** A shop that deducts an order's stock once, however often the order is sent. */
@NullMarked
package com.example.shop;

import org.jspecify.annotations.NullMarked;
