package com.example.statistics;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The counters of a task, or an increment to them. */
public record Counts(long taskId, long total, long success, long fail) {

  /** Aggregates {@code results} per task, ordered by {@code taskId}. */
  static Collection<Counts> aggregate(List<ItemResult> results) {
    Map<Long, Counts> byTask = new TreeMap<>();
    for (ItemResult result : results) {
      int success = result.success() ? 1 : 0;
      byTask.merge(
          result.taskId(), new Counts(result.taskId(), 1, success, 1 - success), Counts::plus);
    }
    return byTask.values();
  }

  private Counts plus(Counts other) {
    return new Counts(taskId, total + other.total, success + other.success, fail + other.fail);
  }
}
