/** Sends each email once, although sending cannot be rolled back. */
@NullMarked
package com.example.mailer;

import org.jspecify.annotations.NullMarked;
