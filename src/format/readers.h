/* readers.h: each format's half of decoder.h: finding the cells of its records, for batch.h. */
#ifndef TW_FORMAT_READERS_H
#define TW_FORMAT_READERS_H

#include "format/located.h"

struct tw_header_columns {
    tw_decoder decoder;          /* With this file's delimiter and line end. */
    _Atomic uint32_t seen_marks; /* See decimal_marks.h. Nothing else here changes. */
    uint32_t count;
    uint32_t named_count; /* Without the nameless ones at the end, which records may lack. */
    uint32_t of_fields[]; /* Each field's place among them. */
};

/* A name without blanks around it, in lower case, with underscores for spaces. It lies in `arena`, with a terminator
 * and the field tree's padding. */
TW_MUST_CHECK tw_status tw_csv_loose_name(tw_bytes *name, tw_arena *arena);

/* `header->size` is that of the byte order mark, to begin with. */
tw_header_result tw_read_csv_header(const tw_decoder *decoder, tw_bytes start, bool is_all, tw_arena *arena,
                                    tw_header *header, tw_bad_record *bad);

/* These leave what they allocate in `worker->scratch`. */
typedef tw_status tw_reader(const tw_decoder *decoder, const tw_decode_job *job, tw_worker *worker);
tw_reader tw_read_csv, tw_read_json_lines, tw_read_text_lines, tw_read_whole_file;

#endif
