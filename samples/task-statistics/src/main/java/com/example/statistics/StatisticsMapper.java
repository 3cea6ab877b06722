package com.example.statistics;

import java.util.List;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.Options;
import org.apache.ibatis.annotations.Param;
import org.apache.ibatis.annotations.Select;

/** The table of counters. */
@Mapper
public interface StatisticsMapper {

  /** Creates the task's row or adds to it, in one atomic statement. Returns the row count. */
  @Insert(
      """
      INSERT INTO task_statistics (task_id, total_count, success_count, fail_count)
      VALUES (#{counts.taskId}, #{counts.total}, #{counts.success}, #{counts.fail})
      ON DUPLICATE KEY UPDATE
        id = LAST_INSERT_ID(id),
        total_count = total_count + #{counts.total},
        success_count = success_count + #{counts.success},
        fail_count = fail_count + #{counts.fail}\
      """)
  int add(@Param("counts") Counts counts);

  /** Returns the id of the row that {@link #add} last wrote on this connection. */
  @Select("SELECT LAST_INSERT_ID()")
  @Options(flushCache = Options.FlushCachePolicy.TRUE)
  long getLastInsertId();

  /** Returns the row id for {@code taskId}, without using session state. */
  @Select("SELECT id FROM task_statistics WHERE task_id = #{taskId} FOR UPDATE")
  long getIdByTaskId(long taskId);

  @Select(
      "SELECT task_id, total_count, success_count, fail_count FROM task_statistics ORDER BY task_id")
  List<Counts> findAll();
}
