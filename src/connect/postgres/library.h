/* library.h: all that we use of libpq, declared here so that the build needs none of it. A test compares this file with
 * libpq's own header. */
#ifndef TW_CONNECT_POSTGRES_LIBRARY_H
#define TW_CONNECT_POSTGRES_LIBRARY_H

#include "base/error.h"

typedef struct pg_conn PGconn;
typedef struct pg_result PGresult;
typedef void (*PQnoticeProcessor)(void *, const char *);

#define TW_PQ_CONSTANTS(X)                                                                                             \
    X(CONNECTION_BAD, 1)                                                                                               \
    X(PGRES_POLLING_FAILED, 0)                                                                                         \
    X(PGRES_POLLING_WRITING, 2)                                                                                        \
    X(PGRES_POLLING_OK, 3)                                                                                             \
    X(PGRES_TUPLES_OK, 2)                                                                                              \
    X(PGRES_COPY_OUT, 3)                                                                                               \
    X(PGRES_COPY_IN, 4)                                                                                                \
    X(PGRES_FATAL_ERROR, 7)                                                                                            \
    X(PGRES_COPY_BOTH, 8)                                                                                              \
    X(PG_DIAG_SQLSTATE, 'C')                                                                                           \
    X(PG_DIAG_MESSAGE_PRIMARY, 'M')                                                                                    \
    X(PG_DIAG_MESSAGE_DETAIL, 'D')

/* Each call's result, its name after PQ, and its parameters. Enumerations are unsigned. */
#define TW_PQ_CALLS(X)                                                                                                 \
    X(void, clear, PGresult *)                                                                                         \
    X(unsigned, connectPoll, PGconn *)                                                                                 \
    X(PGconn *, connectStartParams, const char *const *, const char *const *, int)                                     \
    X(int, consumeInput, PGconn *)                                                                                     \
    X(char *, errorMessage, const PGconn *)                                                                            \
    X(void, finish, PGconn *)                                                                                          \
    X(int, flush, PGconn *)                                                                                            \
    X(void, freemem, void *)                                                                                           \
    X(int, getCopyData, PGconn *, char **, int)                                                                        \
    X(PGresult *, getResult, PGconn *)                                                                                 \
    X(char *, getvalue, const PGresult *, int, int)                                                                    \
    X(int, isBusy, PGconn *)                                                                                           \
    X(int, libVersion, void)                                                                                           \
    X(int, ntuples, const PGresult *)                                                                                  \
    X(int, putCopyData, PGconn *, const char *, int)                                                                   \
    X(int, putCopyEnd, PGconn *, const char *)                                                                         \
    X(char *, resultErrorField, const PGresult *, int)                                                                 \
    X(unsigned, resultStatus, const PGresult *)                                                                        \
    X(int, sendQuery, PGconn *, const char *)                                                                          \
    X(int, sendQueryParams, PGconn *, const char *, int, const unsigned *, const char *const *, const int *,           \
      const int *, int)                                                                                                \
    X(int, serverVersion, const PGconn *)                                                                              \
    X(PQnoticeProcessor, setNoticeProcessor, PGconn *, PQnoticeProcessor, void *)                                      \
    X(int, setnonblocking, PGconn *, int)                                                                              \
    X(int, socket, const PGconn *)                                                                                     \
    X(unsigned, status, const PGconn *)

#define TW_PQ_ENUMERATOR(name, value) TW_##name = (value),
enum { TW_PQ_CONSTANTS(TW_PQ_ENUMERATOR) };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot have them. */
#define TW_PQ_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
    TW_PQ_CALLS(TW_PQ_MEMBER)
} tw_pq_calls;

/* Filled in once tw_pq_load() has succeeded. */
extern tw_pq_calls tw_pq;

TW_MUST_CHECK tw_status tw_pq_load(tw_error *err);

#endif
