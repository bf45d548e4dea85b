/* arrow.h: rows in and out as Arrow record batches, through Arrow's C data interface. A batch is a struct array.
 *
 *     Type                Given as                             Also taken from
 *     bool                bool
 *     int                 int64                                other integers
 *     float               float64                              other floats, integers, decimals (to the nearest)
 *     str                 utf8                                 decimals (their exact digits)
 *     Pointer             utf8
 *     Json                utf8, as the extension arrow.json    structs, lists
 *     bytes, object       binary                               fixed-size binary
 *     DateTimeNaive       timestamp[ns]                        other units, dates
 *     DateTimeUtc         timestamp[ns, UTC]                   other units and zones, dates
 *     Duration            duration[ns]                         other units
 *     list                list                                 fixed-size lists, maps (as pairs)
 *     tuple               struct of `[0]`, `[1]` and so on     any struct or list of that length, by position
 *     array of rank 1     list                                 fixed-size lists, or as other arrays
 *     other arrays        struct of `shape` and `elements`
 *     Any                 refused                              all of these. A struct is Json.
 *
 * None is null. Large, view and dictionary forms are taken wherever the plain one is. A batch's buffers are trusted to
 * be as large as its offsets say; its values are checked. */
#ifndef THALWEG_ARROW_H
#define THALWEG_ARROW_H

#include "thalweg/expr.h"
#include "thalweg/input.h"
#include "thalweg/subscribe.h"

/* Arrow's specification has every project declare these for itself, under this guard. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

typedef enum tw_arrow_style {
    TW_ARROW_NATIVE,
    /* For formats with few types, such as Delta Lake. Times are rounded down to microseconds, a Duration is an integer
     * of those, Json is plain utf8, and every array is a struct. */
    TW_ARROW_LAKE,
} tw_arrow_style;

/* In */

/* Borrows batches that have one schema. */
typedef struct tw_arrow_data {
    const struct ArrowSchema *schema;
    const struct ArrowArray *batches;
    size_t batch_count;
} tw_arrow_data;

/* What makes a column, or a list's item, optional: a null in the batches, or the schema's flag. */
typedef enum tw_arrow_nulls { TW_ARROW_NULLS_FOUND, TW_ARROW_NULLS_DECLARED } tw_arrow_nulls;

/* The type that a column has by itself, as tw_common_type() answers. A struct is Json, a date is a DateTimeNaive, and a
 * fixed-size list of numbers is an array. Decimals and maps have none. */
TW_API TW_MUST_CHECK tw_status tw_arrow_column_type(tw_plan *plan, const tw_arrow_data *data, uint32_t column,
                                                    tw_arrow_nulls nulls, tw_type *out, tw_error *err);

/* A constant table of the data's rows, read where they lie. So the data must last until the run is destroyed. Fields
 * are matched with columns by name. A row's id is pointer_from() of its position, from 0. A wrong type, or a null in a
 * column that is not optional, fails as plan.h describes. Any other bad value is reported as one in a file is. */
TW_API tw_table *tw_read_arrow(tw_plan *plan, const tw_arrow_data *data, const tw_field *fields, uint32_t field_count);

/* Borrows the batch. Its columns are matched with an input's fields by name, and others are ignored. */
typedef struct tw_arrow_changes {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    tw_arrow_style style;
    bool is_retraction;
    const char *place;  /* For messages: where the rows come from. May be NULL. */
    uint64_t first_row; /* How many rows there came before these. */
} tw_arrow_changes;

/* As tw_input_push() for each row, except that the rows stay in one unit, and that a bad value refuses them all. An
 * empty batch only has its types checked. The input must not have its own ids, nor take messages. */
TW_API TW_MUST_CHECK tw_status tw_input_push_arrow(tw_input *input, const tw_arrow_changes *changes, tw_error *err);

/* A unit that the engine pulls while it computes the commit. It is never copied, and takes one batch's memory. */
typedef struct tw_arrow_feed {
    /* Gives a batch that lasts until the next call, or at the end leaves `changes->array` NULL. It is called by the
     * thread that commits. A status other than TW_OK, which `err` may describe, ends the run. */
    tw_status (*next)(void *context, tw_arrow_changes *changes, tw_error *err);
    /* Called once, from any thread, even if the push fails. May be NULL. */
    void (*release)(void *context);
    void *context;
    bool may_retract;
    uint64_t row_guess;
    tw_bytes offset; /* Unless `data` is NULL, as for tw_input_set_offset(). It is copied. */
} tw_arrow_feed;

/* Ends the unit at hand, and adds this one, which is a commit of its own. If it is the first, and comes before
 * tw_run_wait(), it joins the first commit. A bad value is reported as one in a file is. Waits while two feeds await
 * the engine. */
TW_API TW_MUST_CHECK tw_status tw_input_push_feed(tw_input *input, const tw_arrow_feed *feed, tw_error *err);

/* Out */

typedef struct tw_arrow_receiver {
    /* Takes the place of `on_chunk`. A commit comes as one batch or more, with a row for each copy of each change. The
     * callee owns both structs, whatever it returns, and may move them. They can outlive the run. */
    tw_status (*on_batch)(void *context, struct ArrowSchema *schema, struct ArrowArray *array, uint64_t time);
    tw_arrow_style style;
    /* Columns that follow the table's, in this order, if they are named: the id, the commit's time, and 1 or -1. */
    const char *id_name, *time_name, *diff_name;
} tw_arrow_receiver;

/* As tw_subscribe(). The subscriber wants neither errors nor messages. */
TW_API bool tw_subscribe_arrow(tw_table *table, const tw_subscriber *subscriber, const tw_arrow_receiver *receiver);

/* Owns batches that have one schema. Any of the structs may be moved out. */
typedef struct tw_arrow_table {
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t batch_count;
} tw_arrow_table;

/* Zeroes `*out`, and once the table's sources have ended, fills it with the final rows, in no order and with no ids. A
 * final row that holds an Error ends the run. Fails as plan.h describes. Whatever happens, the caller releases `*out`,
 * which can outlive the run. */
TW_API bool tw_collect_arrow(tw_table *table, tw_arrow_table *out);
TW_API void tw_arrow_table_release(tw_arrow_table *table);

/* The schema of batches with these columns, which the caller releases. TW_BAD_TYPE if one has no Arrow type. */
TW_API TW_MUST_CHECK tw_status tw_arrow_describe(const tw_field *fields, uint32_t field_count, tw_arrow_style style,
                                                 struct ArrowSchema *out, tw_error *err);

/* For a user's function (expr.h), during its call */

/* Copies `count` rows of an argument, from `first` on. On success the caller owns both structs. */
TW_API TW_MUST_CHECK tw_status tw_argument_to_arrow(tw_results *results, uint32_t argument, uint32_t first,
                                                    uint32_t count, struct ArrowSchema *schema,
                                                    struct ArrowArray *array, tw_error *err);
/* Copies the array's values to the results from `first` on. A bad value fails its row, as tw_results_fail() does.
 * TW_BAD_TYPE means that the array is not of the function's type, and that no row was set. */
TW_API TW_MUST_CHECK tw_status tw_results_set_arrow(tw_results *results, uint32_t first,
                                                    const struct ArrowSchema *schema, const struct ArrowArray *array,
                                                    tw_error *err);

#endif
