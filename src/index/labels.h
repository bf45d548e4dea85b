/* labels.h: numbers the distinct metadata of some rows, and remembers what recent filters say of each. */
#ifndef TW_INDEX_LABELS_H
#define TW_INDEX_LABELS_H

#include "state/key_table.h"
#include "thalweg/search.h"

enum { TW_NO_LABEL };
enum { TW_UNJUDGED, TW_PASSES, TW_FAILS };

typedef struct {
    tw_sieve sieve;
    tw_cell cell;
    tw_key_table by_metadata;
    tw_buffer hashes;  /* Of tw_id, by label. */
    tw_buffer spare;   /* Of uint32_t: labels that no row has. */
    tw_buffer filters; /* The last one used comes last. */
    uint64_t version;  /* Rises when a label is given out. */
} tw_labels;

/* It must not move. */
void tw_labels_init(tw_labels *self, tw_sieve sieve, tw_memory *memory);
/* Also takes one that is all zeros. It can be used again. */
void tw_labels_free(tw_labels *self);
size_t tw_labels_bytes(const tw_labels *self);

/* One more row has this metadata, or one fewer this label. */
TW_MUST_CHECK tw_status tw_labels_take(tw_labels *self, tw_bytes metadata, uint32_t *label);
TW_MUST_CHECK tw_status tw_labels_release(tw_labels *self, uint32_t label);
/* Ends a commit. */
TW_MUST_CHECK tw_status tw_labels_tidy(tw_labels *self, tw_worker *lead);

/* Gives a verdict by label, in the lead's scratch arena. Fails as the sieve does, with the cause in the lead's error.
 */
TW_MUST_CHECK tw_status tw_labels_judge(tw_labels *self, tw_bytes filter, const uint8_t **verdicts, tw_worker *lead);

#endif
