/* timing.h: when a changed file is read.
 *
 * Saving takes several steps, and between them the file is empty, partial or absent. Reading it then would retract rows
 * that are about to come back. So each state of a file has a time for which nothing must happen to it. */
#ifndef TW_CONNECT_FILES_TIMING_H
#define TW_CONNECT_FILES_TIMING_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TW_FILE_APPEARED, /* A listing shows it for the first time, or again. */
    TW_FILE_DIFFERS,  /* A listing shows another stamp. Nothing tells whether its writer is done. */
    TW_FILE_CREATED,
    TW_FILE_WRITTEN,
    TW_FILE_CLOSED,
    TW_FILE_TOUCHED,
    TW_FILE_ARRIVED, /* Whole, by a rename or a link. */
    TW_FILE_DELETED,
    TW_FILE_LEFT,    /* In some other way. */
    TW_FILE_RENAMED, /* After leaving or arriving: the other name is watched too. */
    TW_FILE_SPOILED, /* Bytes that were read are no longer there. */
} tw_file_event;

typedef enum { TW_FILE_IS_PRESENT, TW_FILE_IS_DELETED, TW_FILE_IS_AWAY } tw_presence;

typedef struct {
    bool is_initial; /* It was there at the start, and has not been read. */
    bool has_staging_name;
    bool is_one_record;
    bool was_read;
    uint64_t size; /* When it was. */

    tw_presence presence;
    bool is_open;        /* Someone wrote to it and has not closed it. */
    bool is_unannounced; /* It changed in a way that no notice of closing need follow. */
    bool has_arrived;
    bool is_renamed;
    bool left_in_a_crowd; /* Whoever took it away may have to queue before the next step. */
    bool is_rewritten;    /* It has done more than grow. */
    bool must_rest;       /* Its reader has doubts, which the next event or a rest will settle. */
    uint32_t write_count;
    uint64_t first_ms, last_ms; /* Of the events since it was read. 0 if there are none. */
} tw_timing;

void tw_timing_note(tw_timing *timing, tw_file_event event, uint64_t now_ms);
/* The file is being read as it is now. */
void tw_timing_begin_read(tw_timing *timing);
uint64_t tw_timing_due_ms(const tw_timing *timing);

static inline bool tw_may_be_writing(const tw_timing *timing) { return timing->is_open || timing->is_unannounced; }
/* Whether it has waited so long that it is read whatever happens to it. */
bool tw_is_overdue(const tw_timing *timing, uint64_t now_ms);
/* Whether nothing has happened to it for long enough to call any save finished, or it is overdue. */
bool tw_has_rested(const tw_timing *timing, uint64_t now_ms);

#endif
