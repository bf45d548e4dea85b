/* input.h: the source behind thalweg/input.h. */
#ifndef TW_CONNECT_INPUT_INPUT_H
#define TW_CONNECT_INPUT_INPUT_H

#include "column/batch.h"
#include "connect/source.h"
#include "format/messages.h"
#include "thalweg/arrow.h"

/* `columns` are the table's, and live as long as `arena`. The caller and the plan each get a reference. */
TW_MUST_CHECK tw_status tw_input_create(const tw_input_options *options, const tw_field *columns, tw_arena *arena,
                                        tw_input **out, tw_error *err);

/* What the program's side (pushing.c) and the engine's side (reading.c) share. */

/* With a timer, a unit also ends at either of these sizes. */
enum { TW_UNIT_ROWS = 16384, TW_UNIT_BYTES = 2 << 20 };
/* By default pushes wait while this many full units' worth await the engine. */
enum { TW_BACKLOG_UNITS = 3 };

typedef struct tw_unit {
    struct tw_unit *next;
    tw_batch rows;
    tw_arrow_feed feed;    /* If it has a `next`, it stands for the rows. */
    uint64_t first_number; /* Of its first row, in the count that ids come from. */
    uint64_t time;
    tw_buffer offset;
    bool is_explicit, is_hurried, has_retractions, has_errors, has_offset;
} tw_unit;

struct tw_input {
    tw_source source;
    tw_input_options options;
    tw_batch_shape shape;
    tw_memory *memory;
    tw_format message_format; /* It has no fields unless the input takes messages. */
    tw_decoder *decoder;
    tw_arena decoder_arena;

    tw_mutex mutex; /* Guards the rest. */
    tw_condition has_changed;
    uint32_t reference_count;
    tw_host *host;          /* While the run is open. */
    uint32_t visitor_count; /* Of threads that are using the host without this lock. */
    const void *adopted_thread;
    bool is_held;
    bool sets_offsets;
    bool awaits_offset; /* The last rows of the open unit are not covered by one yet. */
    bool is_closed;     /* By the program. */
    bool is_aborted;    /* So its end is a failure. */
    bool is_detached;   /* Its run has ended, and its rows and shape are gone. */
    tw_value *row;      /* Room for one row's values. */

    tw_unit *open, *spare;
    tw_unit *queue, **queue_end;
    uint64_t queued_rows, queued_bytes; /* Units count here until they have been read. */
    uint64_t next_number;
    uint64_t next_time; /* Of the scripted unit that ends next. */
    uint64_t open_ends_at_ms;
    bool timer_is_set; /* The engine will poll by then. */
    bool is_announced; /* The engine has been woken since its last poll. */
    bool keeps_timer;
    bool has_been_polled, is_finite, makes_ids;
    tw_unit *last_offered;
    uint64_t read_rows, safe_rows;
    _Atomic uint64_t fed_rows;                     /* Those of feeds, which the counts above leave out. */
    uint64_t ended_units, read_units, noted_units; /* A wait is for the last. */

    /* The position, which only the engine's side uses: */
    uint64_t earlier_numbers; /* How many the runs before this one have used, and feeds. */
    uint64_t read_numbers;
    tw_buffer offset;
    bool has_offset;
};

/* Of the row that so many others precede among those yet to be read. The engine's side needs no lock for this. */
static inline tw_position tw_input_position(const tw_input *input, uint64_t earlier_rows) {
    return (tw_position){TW_AT_ROW, .number = input->read_rows + input->fed_rows + earlier_rows + 1,
                         .source = input->source.label};
}

/* These need the lock. */
static inline uint64_t tw_input_unit_ends_ms(const tw_input *input) {
    return input->open_ends_at_ms + (input->open && input->awaits_offset ? input->options.autocommit_ms : 0);
}

/* Whether a wait has cut the open unit's timer short. */
static inline bool tw_input_is_cut_short(const tw_input *input) {
    return input->ended_units < input->noted_units && !input->awaits_offset;
}

/* Whether the open unit would end if the engine polled. */
static inline bool tw_input_is_ready(const tw_input *input) {
    bool is_prompt = input->options.is_prompt && !(input->keeps_timer && input->options.autocommit_ms);
    return input->open && !input->is_held && !input->awaits_offset && (is_prompt || tw_input_is_cut_short(input));
}

bool tw_input_must_wait(const tw_input *input);
TW_MUST_CHECK tw_status tw_input_check_change(const tw_input *input, bool is_retraction, tw_error *err);
TW_MUST_CHECK tw_status tw_input_open_unit(tw_input *input);
/* Follows the adding of rows to the open unit, which may then end. */
void tw_input_note_rows(tw_input *input, uint64_t count, bool are_retractions);
void tw_input_end_unit(tw_input *input, bool is_explicit);
/* `unit` may be NULL. */
void tw_input_free_unit(tw_input *input, tw_unit *unit);
tw_status tw_input_fail_as_aborted(tw_error *err);

/* These run without the lock, since a feed's code may take locks of its own. */

/* The chunk's columns lie in the worker's scratch arena. `number` and `first` are its first row's. */
TW_MUST_CHECK tw_status tw_input_emit(const tw_input *input, const tw_chunk *chunk, uint64_t number, tw_position first,
                                      tw_receiver out, tw_worker *worker);
TW_MUST_CHECK tw_status tw_input_read_feed(tw_input *input, tw_unit *unit, tw_receiver out, tw_worker *lead);
void tw_input_release_feed(tw_arrow_feed *feed);

/* For tw_run_tasks(). A subscriber sees a unit of ordinary size in the order in which it was pushed. */
static inline uint64_t tw_input_shared_rows(const tw_input *input, uint64_t row_count, const tw_worker *lead) {
    bool is_large = row_count > TW_UNIT_ROWS || tw_workers_chunk_rows(lead->all) < TW_CHUNK_ROWS;
    return is_large && !input->source.keeps_order ? row_count : 0;
}

extern const tw_source_keeping tw_input_keeping;

#endif
