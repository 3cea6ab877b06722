/** Counts the results of a job's items, per task. */
@NullMarked
package com.example.statistics;

import org.jspecify.annotations.NullMarked;
