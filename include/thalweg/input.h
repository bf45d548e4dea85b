/* input.h: a table whose rows the program pushes.
 *
 * Rows gather in a unit, which reaches the pipeline whole. An input may be used from any thread, and may outlive its
 * run: calls then give TW_CLOSED. */
#ifndef THALWEG_INPUT_H
#define THALWEG_INPUT_H

#include "thalweg/files.h"

typedef struct tw_input tw_input;

typedef struct tw_input_options {
    const tw_field *fields;
    uint32_t field_count;
    bool is_append_only; /* Retractions are refused, which lets the plan keep less. */
    bool has_own_ids;    /* Each push gives its id. Otherwise ids come from counting pushes and commits. */
    /* Filled and closed before the run, with tw_input_commit_at(). Such inputs play out first, at their own times. */
    bool is_scripted;
    uint32_t autocommit_ms;    /* A unit also ends this long after its first row, or when it is large. 0 for neither. */
    uint64_t max_backlog_rows; /* Pushes wait while this many rows await the engine. 0 for the default. */
    /* For rows that a server sends. A unit also ends whenever the engine is free, so the timer counts only where a
     * watermark follows. The program learns which rows are safe from tw_input_await_safe(). */
    bool is_prompt;
    /* It ends by itself when every other source has, and pushes never wait. For what the run says about itself. */
    bool is_log;
    /* If there are any, the last of `fields` is bytes, and holds a JSON object. The table has these in its place. A
     * message that is blank makes no row, and a bad one is reported as a bad line of a file is. */
    const tw_source_field *message_fields;
    uint32_t message_field_count;
    bool has_text_messages; /* Instead, a message is the value of one str field, and is stripped of white space. */
} tw_input_options;

/* On success the caller owns `*input`, and ends it with tw_input_release(). Fails as plan.h describes. */
TW_API tw_table *tw_read_input(tw_plan *plan, const tw_input_options *options, tw_input **input);
TW_API void tw_input_release(tw_input *input);

typedef struct tw_change {
    const tw_value *values; /* One per field: of its type, an int for a float, or an Error. They are copied. */
    bool is_retraction;     /* Of a row that is there, with the same id and values. */
    tw_id id;               /* Read if `has_own_ids`. */
} tw_change;

/* Waits while the engine is behind, but never in the middle of a unit or in one of the run's own callbacks. */
TW_API TW_MUST_CHECK tw_status tw_input_push(tw_input *input, const tw_change *change, tw_error *err);
/* Gives TW_WOULD_BLOCK, and takes nothing, where tw_input_push() would wait. */
TW_API TW_MUST_CHECK tw_status tw_input_try_push(tw_input *input, const tw_change *change, tw_error *err);

/* Ends the unit, which becomes a commit of its own. The commit may run inside this call (see run.h). */
TW_API TW_MUST_CHECK tw_status tw_input_commit(tw_input *input);
/* Ends the unit, which then waits for no timer, but shares its commit with others if the engine is busy. */
TW_API void tw_input_hurry(tw_input *input);
/* While an input is held, neither its timer nor a bound on size ends a unit. If it is aborted, the unit is dropped. */
TW_API void tw_input_hold(tw_input *input, bool is_held);
/* Ends a unit of a scripted input. Times are even, and rise from call to call. */
TW_API TW_MUST_CHECK tw_status tw_input_commit_at(tw_input *input, uint64_t time);
/* Commits what is left and ends the input. */
TW_API void tw_input_close(tw_input *input);
/* Ends the input and then, once its units have been committed, the run with TW_CALLBACK_FAILED. With no timer, the rows
 * since the last commit are half a unit, and are dropped. After tw_input_close(), the run ends at once. */
TW_API void tw_input_abort(tw_input *input);

/* With persistence: says where the program has got to in what it reads. That is stored with the unit at hand. From
 * then on, a unit whose timer or size is up waits for the next offset, until it is twice as old or as large. */
TW_API TW_MUST_CHECK tw_status tw_input_set_offset(tw_input *input, tw_bytes offset);
/* Between tw_run_create() and tw_run_wait(): the last offset that an earlier run stored. `data` is NULL if none did. */
TW_API tw_bytes tw_input_stored_offset(tw_input *input);

/* A row is safe once the sinks have its commit, and so has the journal, for good, if the input is persisted. Its server
 * may then be told to forget it. For a prompt input: waits until more than `*count` of this run's rows are safe, or the
 * time is up, and sets `*count` to how many are. Gives TW_CLOSED once the run has ended and there is no more to tell.
 */
TW_API TW_MUST_CHECK tw_status tw_input_await_safe(tw_input *input, uint32_t timeout_ms, uint64_t *count);

/* Promises that the calling thread does the commits, and will close the input. The run may then make it the callback
 * thread. */
TW_API void tw_input_adopt_thread(tw_input *input);

typedef enum tw_input_fault_kind {
    TW_FAULT_OF_RECORD,        /* It makes no row. */
    TW_FAULT_OF_FIELD,         /* The next push is of its row, with an Error in that field. */
    TW_FAULT_OF_FURTHER_FIELD, /* The same, in a record that has been reported. */
    TW_FAULT_OF_CALL,          /* The input brings the results of calls, and one has failed. */
} tw_input_fault_kind;

typedef struct tw_input_fault {
    tw_status status;
    const char *message;
    tw_input_fault_kind kind;
    const char *field; /* May be NULL. */
    tw_bytes record;   /* As it came. May be empty. */
} tw_input_fault;

/* Returns TW_OK if the run goes on (run.h). */
TW_API TW_MUST_CHECK tw_status tw_input_report(tw_input *input, const tw_input_fault *fault);

#endif
