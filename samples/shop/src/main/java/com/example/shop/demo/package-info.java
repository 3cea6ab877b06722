/** The demo client that {@code scripts/demo} runs. The shop does not depend on it. */
@NullMarked
package com.example.shop.demo;

import org.jspecify.annotations.NullMarked;
