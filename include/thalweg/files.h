/* files.h: tables from files, and change logs or snapshots to files. These calls fail as plan.h describes. */
#ifndef THALWEG_FILES_H
#define THALWEG_FILES_H

#include "thalweg/plan.h"

typedef enum tw_format_kind {
    TW_FORMAT_CSV,
    TW_FORMAT_JSON_LINES,
    TW_FORMAT_TEXT_LINES, /* One str field; a row per line, stripped of white space. */
    TW_FORMAT_TEXT_FILE,  /* One str field; a row per file, stripped of white space. */
    TW_FORMAT_BINARY,     /* One bytes field; a row per file. */
    TW_FORMAT_PARQUET,    /* Needs the program's help: see parquet.h. */
} tw_format_kind;

/* All zeros means RFC 4180, with any of the usual delimiters. */
typedef struct tw_csv_dialect {
    char delimiter; /* 0 for the one of , ; tab and | with which a file's header has the fields' names. */
    char quote;     /* 0 for a double quote. */
    char escape;    /* Inside quotes, makes the next byte literal. 0 for none. */
    char comment;   /* Lines that start with it are skipped. 0 for none. */
    bool ignores_quotes;
    bool ignores_doubled_quotes;
    char decimal_mark; /* A point or a comma. With 0, a number such as 1,234 is refused as ambiguous. */
} tw_csv_dialect;

typedef struct tw_source_field {
    const char *name;
    tw_type type;
    tw_value default_value;
    const char *json_pointer; /* RFC 6901, or NULL for the top-level key `name`. */
    bool has_default;
    bool is_key; /* A record is of no use without it, so if it is bad, other fields' faults go unsaid. */
} tw_source_field;

typedef struct tw_format {
    tw_format_kind kind;
    tw_csv_dialect csv;
    const tw_source_field *fields;
    uint32_t field_count;
    const char *encoding;                    /* Of text files, by the name that iconv has for it. NULL for UTF-8. */
    const struct tw_parquet_reader *parquet; /* For that format. */
} tw_format;

typedef struct tw_read_options {
    const char *path;         /* A glob. Folders that it matches are read with all below them. */
    const char *name_pattern; /* A glob for the names of files below those folders, or NULL for all. */
    tw_format format;
    bool is_watched;           /* Follow every change to the files, and never end. */
    bool is_append_only;       /* Watched files only appear and grow. Saves copying them; anything else ends the run. */
    uint32_t autocommit_ms;    /* Where a watermark follows, a change waits this long for others to share its commit. */
    uint64_t max_backlog_rows; /* Ends a commit after the file that takes it past this many rows. 0 for no bound. */
    /* Adds a last column, `_metadata`: a Json object with the file's `created_at` (or null), `modified_at` and
     * `seen_at` in seconds since 1970, `owner` (or null), `path` and `size`. When those change, all of the file's rows
     * are replaced, unless it is append-only. */
    bool has_metadata;
    bool skips_contents; /* Files are never opened, and read as if empty. For TW_FORMAT_BINARY, if not append-only. */
} tw_read_options;

/* A row's id is a hash of its file's path and the offset of its end. */
TW_API tw_table *tw_read_files(tw_plan *plan, const tw_read_options *options);

typedef struct tw_write_options {
    const char *path;
    tw_format_kind format;   /* CSV, JSON Lines or Parquet. */
    const uint32_t *sort_by; /* Columns that order each commit's lines. With none, retractions come first. */
    uint32_t sort_by_count;
    /* Keeps the file equal to the table at one commit, by replacing it whole. Its rows are in the order of `sort_by`,
     * and then of all columns. */
    bool is_snapshot;
    uint64_t interval_ms; /* The least time between two writes. What waits is written when the input ends. */
    const struct tw_parquet_writer *parquet; /* For that format. */
} tw_write_options;

/* Empties the file when the run starts, then appends a line per change: the fields, the commit's time, and 1 or -1.
 * In Parquet the log is a folder, and each write adds a file `part-<first time>.parquet`.
 * A run that would also read the file, or write it twice, is refused before it touches any. */
TW_API bool tw_write_file(tw_table *table, const tw_write_options *options);

#endif
