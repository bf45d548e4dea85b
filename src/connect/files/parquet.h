/* parquet.h: emits a Parquet file's rows, which the program's reader gives as Arrow batches. */
#ifndef TW_CONNECT_FILES_PARQUET_H
#define TW_CONNECT_FILES_PARQUET_H

#include "connect/files/emit.h"

typedef enum { TW_PARQUET_WHOLE, TW_PARQUET_UNFINISHED, TW_PARQUET_FOREIGN } tw_parquet_look;

/* What the first and last bytes of a file of `size` say. */
tw_parquet_look tw_look_at_parquet(const tw_contents *contents, uint64_t size);

/* `file` is open, or has a copy. A row's id hashes its number, from 1, in place of an offset. */
TW_MUST_CHECK tw_status tw_emit_parquet(tw_emitter *emitter, const tw_record_file *file, uint64_t size,
                                        bool is_retraction, tw_worker *lead);

#endif
