/* parquet.h: Python objects as the engine's readers and writers of Parquet. */
#ifndef TWPY_PARQUET_H
#define TWPY_PARQUET_H

#include "plan.h"
#include "thalweg/parquet.h"

/* `read(read_at, size, is_used)` gives an iterator of batches, in which a str says why the file is malformed. The
 * result lasts until the run is over. NULL, with an exception, on failure. */
const tw_parquet_reader *twpy_parquet_reader(twpy_plan *plan, PyObject *read, uint32_t field_count);
/* The same for an object with the methods begin(descriptor, schema), add(batch) and end(is_kept). */
const tw_parquet_writer *twpy_parquet_writer(twpy_plan *plan, PyObject *writer);

#endif
