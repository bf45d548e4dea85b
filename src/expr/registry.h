/* registry.h: the built-in functions. Each is a name, a typing rule and a kernel, and each family has a file. */
#ifndef TW_EXPR_REGISTRY_H
#define TW_EXPR_REGISTRY_H

#include "expr/evaluate.h"

enum { TW_MAX_FIXED_PARAMETERS = 4 };

/* What a typing rule is asked about. */
typedef struct {
    const tw_type *arguments;
    const tw_value *const *constants; /* Read through tw_constant_argument(). */
    uint32_t count;
    tw_arena *arena; /* For the result's items. */
} tw_typing;

/* NULL unless the argument is a constant. */
static inline const tw_value *tw_constant_argument(const tw_typing *call, uint32_t index) {
    return call->constants ? call->constants[index] : NULL;
}

typedef struct tw_function {
    const char *name;

    /* The typing rule is either a fixed signature, whose parameters take no None and where an int fits a float... */
    tw_kind parameters[TW_MAX_FIXED_PARAMETERS];
    uint32_t parameter_count;
    tw_kind result;
    uint8_t optional_parameters; /* A bit for each that does take None. */
    bool is_result_optional;
    /* ...or a function, which says whether the arguments fit. */
    bool (*rule)(const tw_typing *call, tw_type *result);
    /* May refuse arguments that fit, with a message of its own. */
    tw_status (*check)(const tw_typing *call, tw_error *err);
    uint64_t unified_arguments; /* A bit for each that is first converted to the result's kind; bit 63 for the rest. */

    /* Fills `call->out`, in which rows with an Error argument are marked already. */
    tw_status (*kernel)(tw_call *call);
    /* Instead of a kernel, for a function that evaluates its own arguments. */
    tw_status (*control)(const tw_expr *expr, const tw_scope *scope, tw_column *out);
    int variant; /* Tells apart functions that share a kernel. */
    bool is_total;
    bool takes_futures;
    bool tells_keys_apart; /* Arguments that are different keys give different results. */
} tw_function;

/* Fills in a fixed signature. */
#define TW_SIGNATURE(function_name, result_kind, ...)                                                                  \
    .name = (function_name), .result = (result_kind), .parameters = {__VA_ARGS__},                                     \
    .parameter_count = sizeof((tw_kind[]){__VA_ARGS__}) / sizeof(tw_kind)

typedef struct {
    const tw_function *functions;
    size_t count;
} tw_family;

#define TW_FAMILY(name, array)                                                                                         \
    tw_family name(void) { return (tw_family){array, TW_COUNT_OF(array)}; }

/* Of a function with a `control`. If so, `*guards` says whether that argument's failures go unreported. */
bool tw_always_computes_first_argument(const tw_function *function, bool *guards);

tw_family tw_arithmetic_functions(void);
tw_family tw_comparison_functions(void);
tw_family tw_conditional_functions(void);
tw_family tw_conversion_functions(void);
tw_family tw_event_time_functions(void);
tw_family tw_json_functions(void);
tw_family tw_matrix_functions(void);
tw_family tw_number_functions(void);
tw_family tw_pointer_functions(void);
tw_family tw_ranking_functions(void);
tw_family tw_sequence_functions(void);
tw_family tw_text_case_functions(void);
tw_family tw_text_functions(void);
tw_family tw_text_parse_functions(void);
tw_family tw_text_search_functions(void);
tw_family tw_time_arithmetic_functions(void);
tw_family tw_time_part_functions(void);
tw_family tw_time_text_functions(void);
tw_family tw_time_unit_functions(void);
tw_family tw_time_zone_functions(void);

/* The first function called `name` that takes these arguments. */
TW_MUST_CHECK tw_status tw_find_function(const char *name, const tw_typing *call, const tw_function **function,
                                         tw_type *result, tw_error *err);
/* The type that an argument must be cast to. */
tw_type tw_parameter_type(const tw_function *function, uint32_t index, tw_type argument, tw_type result);
/* Whether any of them is a Future. */
bool tw_has_future(const tw_type *arguments, uint32_t count);
/* Fails with "<what> `<name>` does not take (<types>)". */
tw_status tw_refuse_arguments(const char *what, const char *name, const tw_type *arguments, uint32_t count,
                              tw_error *err);

/* Conversions have no names, since their result's type is given and not derived. NULL if there is no such cast. */
const tw_function *tw_find_cast(tw_type from, tw_type to);
const tw_function *tw_declare_function(void);
const tw_function *tw_numeric_key_function(void);

#endif
