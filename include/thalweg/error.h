/* error.h: how calls fail. */
#ifndef THALWEG_ERROR_H
#define THALWEG_ERROR_H

#ifdef __cplusplus
#define TW_API extern "C" __attribute__((visibility("default")))
#else
#define TW_API __attribute__((visibility("default")))
#endif
#define TW_MUST_CHECK __attribute__((warn_unused_result))

typedef enum tw_status {
    TW_OK,
    TW_OUT_OF_MEMORY,
    TW_BAD_TYPE,  /* An operation does not take these types, or a value is not of its column's type. */
    TW_BAD_VALUE, /* An argument or a cell has the right type and a wrong value. */
    TW_BAD_KEY,   /* A row id or a column name is missing or repeated. */
    TW_BAD_INDEX, /* A position is outside a tuple or an array. */
    TW_BAD_INPUT, /* A source cannot decode a record. */
    TW_DIVISION_BY_ZERO,
    TW_OVERFLOW,
    TW_NOT_FOUND, /* A path does not exist. */
    TW_IO_FAILED,
    TW_OVER_LIMIT,
    TW_CALLBACK_FAILED,
    TW_CANCELLED,
    TW_CLOSED,
    TW_WOULD_BLOCK,
    TW_BAD_STATE,    /* What persistence stored is damaged, in use, or of another program. */
    TW_MEMORY_LIMIT, /* The run needs more than tw_run_options allows it. */
} tw_status;

enum { TW_MESSAGE_BYTES = 1024, TW_ORIGIN_BYTES = 512 };

/* Both texts end in a zero byte. They may quote input, or be cut short, so they need not be valid UTF-8. */
typedef struct tw_error {
    tw_status status;
    char message[TW_MESSAGE_BYTES];
    char origin[TW_ORIGIN_BYTES]; /* Where the failing operation was declared (tw_plan_set_origin), or empty. */
} tw_error;

#endif
