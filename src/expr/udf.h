/* udf.h: what the files that serve a user's function share. */
#ifndef TW_EXPR_UDF_H
#define TW_EXPR_UDF_H

#include "expr/evaluate.h"

struct tw_results {
    tw_call *call;
    const tw_row *rows; /* Where each row that the function sees lies in the call. NULL if it sees them all. */
    tw_chunk arguments;
};

static inline uint32_t tw_result_place(const tw_results *results, uint32_t row) {
    return results->rows ? results->rows[row] : row;
}

#endif
