#include "connect/sql/progress.h"

/* A sink's position is the `next_time` that it last stored. */
tw_status tw_sql_resume(const tw_sql_table *table, const tw_sink_history *history, bool has_table,
                        tw_sql_progress *progress, bool *must_create, tw_error *err) {
    bool has_position = history && history->position.size == sizeof(uint64_t);
    bool resumes = history && !history->is_new && (progress->is_stored || has_position);
    *must_create = !has_table || (table->options.init == TW_SQL_REPLACE && !resumes);
    progress->next_time = resumes ? progress->next_time : 0;
    if (!history) {
        return TW_OK;
    }
    /* A sink with no position, and yet a past, has been pointed at another database or table. */
    uint64_t reached = has_position ? tw_load_word(history->position.data) : history->next_time;
    bool lacks_rows = has_table && progress->is_stored ? has_position && progress->next_time < reached
                                                       : progress->next_time || reached;
    /* A change log can go on without its beginning, as a file does. A snapshot would be wrong for ever. */
    if (lacks_rows && tw_sql_is_snapshot(table)) {
        return tw_fail(err, TW_BAD_STATE,
                       "it lacks rows that an earlier run wrote, so it is another table, or an older copy. Put the "
                       "right one back, or start over with an empty persistence folder");
    }
    return TW_OK;
}
