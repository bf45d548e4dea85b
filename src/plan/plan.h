/* plan.h: a pipeline as data: a graph of nodes, each of which is also the table that it makes.
 *
 * Pruning never renumbers columns. It only says which are observed, and the others stay empty in every chunk. */
#ifndef TW_PLAN_PLAN_H
#define TW_PLAN_PLAN_H

#include "base/buffer.h"
#include "column/chunk.h"
#include "expr/expr.h"
#include "expr/reducer.h"
#include "plan/source_facts.h"
#include "thalweg/neighbours.h"
#include "thalweg/persistence.h"
#include "thalweg/search.h"
#include "thalweg/temporal.h"
#include "value/windows.h"

typedef struct tw_table tw_node;

typedef enum {
    TW_NODE_SOURCE,
    TW_NODE_INTAKE, /* See bad_rows.c. */
    TW_NODE_PROJECT,
    TW_NODE_FILTER,
    TW_NODE_GUARD, /* Drops rows that have an Error in some columns. */
    TW_NODE_CONCAT,
    TW_NODE_FLATTEN, /* The input's columns, an item and its position. A projection after it adds the id. */
    TW_NODE_JOIN,    /* The left columns, then the right ones. A projection after it adds the id. */
    TW_NODE_GROUP,   /* The keys, then the reducers. A projection after it adds the id. */
    TW_NODE_CONSOLIDATE,
    TW_NODE_HOLD,   /* Keeps a commit's changes for... */
    TW_NODE_REPLAY, /* ...these, which emit them later in the commit. */
    TW_NODE_GATHER,
    TW_NODE_UNIQUE, /* Fails on a repeated id. See checks.c for its second input. */
    TW_NODE_CHANGES,
    TW_NODE_UPSERTS,
    TW_NODE_SNAPSHOTS,
    TW_NODE_NEIGHBOURS,
    TW_NODE_TOP_K,
    TW_NODE_SEARCH,   /* The queries' columns, a list for each of the data's, and one of scores. */
    TW_NODE_WINDOWS,  /* The input's columns, a start, an end and a position. A projection after it adds the id. */
    TW_NODE_SESSIONS, /* The input's columns and a session. */
    TW_NODE_GATE,
    TW_NODE_HIDE,
    TW_NODE_NEGATE,
    TW_NODE_VARIABLE,
    TW_NODE_LOOP_END,    /* Reads a loop's variables, then what each becomes. It has no output. */
    TW_NODE_LOOP_RESULT, /* Reads what a variable becomes, then the loop's end. */
    TW_NODE_DELAY,       /* These keep a loop's state by round; see loops.c. */
    TW_NODE_RECALL,
    TW_NODE_REVISE,
    TW_NODE_SCOUT,    /* These keep sources abreast; see ops/pace.h. A scout has no output. */
    TW_NODE_PACER,    /* Reads a member, each member's scout, and perhaps a pacer that is to finish first. */
    TW_NODE_EXCHANGE, /* Moves rows between ranks. */
    TW_NODE_SINK,
} tw_node_kind;

typedef enum { TW_LEFT, TW_RIGHT } tw_side;

typedef struct {
    tw_reducer_kind kind;
    tw_column_list arguments;
    bool is_ranked; /* Its one argument is a ranked value. */
    bool skips_nones, outlives_failures;
    uint32_t limit;   /* Of an estimate: how many hashes it keeps. */
    double parameter; /* Of a statistic: a quantile's fraction, or what a variance takes from its divisor. */
    tw_expr *udf;     /* Of a stateful one: a call on the columns (state, changes). */
} tw_planned_reducer;

#define TW_NO_COLUMN UINT32_MAX

typedef enum { TW_UNTIMED, TW_AS_OF_NOW, TW_INTERVAL, TW_ASOF } tw_join_timing;
typedef enum { TW_GATE_DELAY, TW_GATE_IGNORE_LATE, TW_GATE_FORGET, TW_GATE_FORGET_MARKED } tw_gate_kind;

/* The first keys of a group of windows. */
enum { TW_WINDOW_START, TW_WINDOW_END };

/* Here and in the nodes, a span is a float if the times are, and otherwise whole. */
typedef struct {
    tw_window_grid grid;
    uint32_t time; /* A column of the input, if it delays or closes. */
    bool delays, closes, is_exactly_once;
    tw_value delay, cutoff;
    uint64_t idle_ms;
    bool has_slices; /* Set by the optimiser. */
} tw_planned_windows;

/* A tw_synchronized, and the group's bound. */
typedef struct {
    uint32_t column;
    int32_t priority;
    uint64_t idle_ms;
    int64_t max_difference;
    bool keeps_commits;
    uint32_t member, member_count; /* Of a pacer. */
} tw_planned_pace;

/* Joins that keep their probe sides as one; see share_stores.c. */
typedef struct {
    const tw_node *holder, *writer;
} tw_shared_store;

/* A search's inputs: its data, and its queries. */
enum { TW_SEARCHED, TW_SOUGHT };

/* With no sieve, the metadata and the filter are the item and the query again. */
typedef struct {
    tw_measure measure;
    uint32_t dimensions;
    uint32_t item, metadata, query, count, filter;
    tw_sieve sieve;
    tw_guide guide;
    bool revises;
} tw_planned_search;

static inline bool tw_measures_vectors(tw_measure measure) { return measure < TW_MEASURE_BM25; }

typedef enum { TW_ROUTE_NONE, TW_ROUTE_BY_KEY, TW_ROUTE_EVENLY, TW_ROUTE_TO_LEADER } tw_route;

typedef struct {
    tw_route route;
    tw_column_list keys;
    const tw_type *key_types; /* As the consumer packs them, so that a rank owns whole partitions of its tables. */
    bool keeps_order;
} tw_planned_exchange;

/* See bad_rows.c. */
typedef struct {
    bool are_carried, shift;
    uint32_t column;
} tw_planned_positions;

/* What the optimiser proves about a node's output. False is always safe. */
typedef struct {
    bool is_finite;       /* It changes only in the first commit. */
    bool is_append_only;  /* It never retracts. */
    bool only_forgets;    /* It retracts only at odd times. */
    bool is_monotone;     /* It retracts only in a commit in which a source does. */
    bool is_consolidated; /* In its observed columns no change cancels another, and retractions come first. */
    bool follows_log;     /* It depends on a log. This one is exact. */
    /* The most nodes that forget at odd times on one path to it, counted from the last that hides those. */
    uint32_t forgetting_depth;
    double row_guess;
} tw_facts;

typedef struct tw_node_link {
    tw_node *node;
    struct tw_node_link *next;
} tw_node_link;

struct tw_table {
    tw_plan *plan;
    tw_node_kind kind;
    const char *origin;
    const char *name; /* May be NULL. */
    tw_naming naming;
    uint32_t serial; /* Rises in the order of building. */
    tw_node **inputs;
    uint32_t input_count;
    tw_field *columns;
    uint32_t column_count;
    uint32_t depth;
    union {
        struct {
            struct tw_source *connector;
            tw_source_facts facts;
            bool must_keep_order;
            bool is_persisted;
            bool has_intake;
            const char *label; /* For rejections. May be NULL. */
            uint64_t identity; /* In a run with persistence. Of one that is constant, it covers the rows. */
        } source;
        struct {
            bool drops_errors;
        } intake;
        tw_expr **exprs; /* Of a projection: one per column. */
        tw_expr *condition;
        tw_planned_pace pace;
        const tw_planned_search *search;
        tw_planned_exchange exchange;
        uint32_t flattened; /* The column. */
        uint32_t gathered_rows;
        struct {
            tw_column_list columns;
            const char *subject; /* What those columns are, for the report. */
        } guard;
        struct {
            bool is_preserved[2]; /* By side: its rows appear even with no match. */
            bool matches_once[2];
            bool has_rounds; /* Its chunks have one more column, for the delay that reads them. */
            tw_column_list keys[2];
            tw_side build_side; /* In each commit, all its changes arrive before any of the other, the probe side. */
            tw_join_timing timing;
            uint32_t times[2];
            tw_value lower, upper;
            tw_direction direction;
            bool ties_come_before;          /* In an asof join: a partner of a row's own time is before it. */
            bool is_hidden_when_forgetting; /* It feeds a hiding that `only_hides_retractions`. */
            tw_shared_store *shared;        /* May be NULL. */
        } join;
        struct {
            tw_column_list keys;
            const tw_planned_reducer *reducers;
            bool spreads_errors;
            bool counts_all_rows; /* It is no reduction of the user's, so no row is rejected for its arguments. */
            tw_planned_windows *windows; /* May be NULL. */
            bool is_transient;           /* Each group gets all its rows in one commit, and is forgotten after it. */
            bool is_kept;                /* Its states outlast a run that starts over, under this... */
            uint64_t identity;
        } group;
        struct {
            bool only_on_resume;
        } snapshots;
        struct {
            tw_window_grid grid;
            uint32_t time;
            bool makes_slices;
        } windows;
        struct {
            tw_column_list instance;
            uint32_t time;
            tw_expr *predicate; /* NULL, or a call on the columns (earlier, later). */
            tw_value max_gap, cutoff;
            bool closes, shows_closing, is_exactly_once;
            uint64_t idle_ms;
        } sessions;
        struct {
            tw_gate_kind kind;
            uint32_t time;  /* The column that moves the watermark... */
            uint32_t basis; /* ...and the one that, with the span, says when a row is due. */
            tw_value span;
            uint64_t idle_ms;
            bool is_quiet; /* What it drops is results, whose rows were not late. */
        } gate;
        struct {
            tw_column_list key; /* The id, and what else tells one row's revisions from another's. */
            bool remembers_ids;
            bool only_hides_retractions; /* Unless rows were forgotten earlier too. */
        } hide;
        struct {
            tw_column_list keys; /* By which a large join will probe its rows. May be empty. */
        } holding;
        struct {
            bool always_waits; /* Its input can have changes that cancel even when no source retracts. */
        } consolidate;
        struct {
            const char *message;
            tw_column_list keys; /* Set by the optimiser: columns that are equal exactly where the ids are. */
        } unique;
        struct {
            bool merges_updates, refuses_retractions;
        } changes;
        struct {
            uint32_t is_upsert;
        } upserts;
        struct {
            tw_column_list instance[2], order[2];
            bool rows_are_candidates;
            int64_t distance;
        } neighbours;
        struct {
            tw_column_list instance;
            const tw_sort_column *order;
            uint32_t order_count;
            int64_t count;
        } top_k;
        struct {
            tw_node *end;
        } variable;
        struct {
            uint32_t round_limit;
        } loop_end;
        struct {
            tw_column_list keys;
            tw_node *revise;
        } history;
        struct {
            struct tw_sink *connector;
            struct tw_key_table *kept; /* Rows that it keeps as an operator keeps state. May be NULL. */
            bool wants_ids;
            bool is_snapshot; /* It keeps the table, and shows no changes. */
            tw_column_list sort_by;
        } sink;
    };

    /* The optimiser's: */
    bool is_bypassed; /* Its consumers are to read its input instead. */
    bool has_unique_ids;
    bool is_spread; /* Its rows and state may be on any rank, and not just on the leader. */
    tw_planned_positions positions;
    bool *is_observed;
    uint64_t fingerprint; /* In a persistent plan: see fingerprint.c. */
    tw_node *loop; /* The end of the loop whose body this is in. That node is finite if all that the body reads is. */
    tw_facts facts;
    tw_node_link *after; /* Nodes that must finish a commit before this one starts, beyond its inputs. */
    tw_node *hold;       /* The hold node that reads this one, if any. */
    uint32_t position, consumer_count, visit;
};

struct tw_plan {
    tw_memory *memory;
    tw_arena arena;
    tw_error error;
    const char *origin;
    const char *name;
    tw_naming naming;
    uint32_t node_count;
    uint32_t depth, expr_depth; /* The greatest that the program has built. */
    bool is_persistent;         /* Its run resumes from the last, and the next from it. */
    bool has_calls_to_journal;
    tw_buffer sources;      /* Of struct tw_source *. */
    tw_buffer sinks;        /* Of tw_node *. */
    tw_buffer order;        /* Of tw_node *: what the sinks depend on, inputs first. */
    uint32_t visit;         /* Stamps the nodes that a walk has seen. */
    struct tw_shelf *shelf; /* NULL unless a table is readable. */
    tw_node *rejected;      /* The source of tw_rejected_rows(). In a run, NULL unless a sink depends on it. */
    bool has_run;
};

/* Whether the calling thread has the stack to work on the plan. Fails with TW_OVER_LIMIT. */
TW_MUST_CHECK tw_status tw_plan_check_stack(const tw_plan *plan, tw_error *err);

/* A node with the columns of its first input, if it has one, and the plan's current origin. NULL if memory ran out. */
tw_node *tw_node_create(tw_plan *plan, tw_node_kind kind, tw_node *const *inputs, uint32_t input_count);
/* A node that passes on `input`'s columns, made by a pass on behalf of `cause`, whose origin it takes. */
tw_node *tw_node_insert(tw_node_kind kind, tw_node *input, const tw_node *cause);

/* Puts a node of `kind` after `node`. Consumers point to `node`, so it becomes the new one, and what it was moves.
 * Returns the place that it moved to, or NULL if memory ran out. */
tw_node *tw_node_wrap(tw_node *node, tw_node_kind kind);

static inline tw_side tw_other_side(tw_side side) { return side == TW_LEFT ? TW_RIGHT : TW_LEFT; }
/* Where a side's columns start among a join's. */
static inline uint32_t tw_join_offset(const tw_node *join, tw_side side) {
    return side == TW_LEFT ? 0 : join->inputs[TW_LEFT]->column_count;
}
/* Whether a later commit can need the rows that the probe side has had. */
bool tw_join_keeps_probe_side(const tw_node *join);
/* Whether a stored key or time gives its value back. A float's zero has lost its sign. */
static inline bool tw_survives_as_key(tw_kind kind) { return kind != TW_FLOAT && kind != TW_ANY; }
/* Whether it keeps rows in order of time. */
static inline bool tw_join_is_timed(const tw_node *join) { return join->join.timing >= TW_INTERVAL; }
/* Marks the columns of a side that it reads. */
void tw_join_mark_needed(const tw_node *join, tw_side side, bool *is_needed);
/* Whether rows of one time could be in different sessions. */
bool tw_sessions_order_by_id(const tw_node *sessions);
/* Whether it may have to take answers back. */
bool tw_search_remembers(const tw_node *search);
/* Whether what it hides could be retracted later. */
bool tw_hide_follows_ids(const tw_node *hide);
/* Whether it is a group of windows that shows them late or closes them. */
bool tw_node_has_behavior(const tw_node *node);
/* Whether a change of its first input that cancels in the observed columns would still matter to it. */
bool tw_node_minds_every_change(const tw_node *node);

/* Whether its first input must have no changes that cancel, and retractions first. */
bool tw_node_needs_consolidated_input(const tw_node *node);

/* Whether it calls a user's function. */
bool tw_node_calls_udf(const tw_node *node);
/* Whether it must remember such a function's results by row id, to retract them. */
bool tw_node_needs_memo(const tw_node *node);
/* Whether it needs row ids for that, or to journal the results. */
bool tw_node_calls_by_id(const tw_node *node);
/* Whether it is a group whose reducers are all stateful. */
bool tw_node_has_only_states(const tw_node *node);
/* Whether it is in the body of a loop whose input can change after the first commit. */
bool tw_node_is_in_live_loop(const tw_node *node);
/* Whether its output depends on how its input is cut into commits. */
bool tw_node_depends_on_time(const tw_node *node);
/* Whether it does so through a watermark. */
bool tw_node_follows_event_time(const tw_node *node);
/* Whether what arrives at this input can come out of the node within the same call. */
bool tw_node_streams(const tw_node *node, uint32_t input);
TW_MUST_CHECK tw_status tw_node_observed(const tw_node *node, tw_column_list *out);
/* Whether the column has positions that shift, and so is no part of a row's identity or of any state. */
static inline bool tw_column_shifts(const tw_node *node, uint32_t column) {
    return node->positions.shift && column == node->positions.column;
}
/* The observed columns, without that one. */
TW_MUST_CHECK tw_status tw_node_identifying(const tw_node *node, tw_column_list *out);

static inline uint32_t tw_node_count(const tw_buffer *nodes) { return (uint32_t)(nodes->size / sizeof(tw_node *)); }
static inline tw_node *tw_node_at(const tw_buffer *nodes, uint32_t index) { return ((tw_node **)nodes->data)[index]; }
TW_MUST_CHECK tw_status tw_node_append(tw_buffer *nodes, tw_node *node);

const char *tw_node_kind_name(tw_node_kind kind);
uint64_t tw_digest_type(uint64_t hash, tw_type type);

/* Unlinks bypassed nodes, and sets `order` and each node's `position` and `consumer_count`. */
TW_MUST_CHECK tw_status tw_plan_sort(tw_plan *plan);

#endif
