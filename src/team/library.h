/* library.h: all that we use of MPI, in MPICH's ABI, declared here so that the build needs none of it. A test compares
 * this file with MPICH's own header. Handles are ints. An error in a call ends the job, as it does by default. */
#ifndef TW_TEAM_LIBRARY_H
#define TW_TEAM_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define TW_MPI_CONSTANTS(X)                                                                                            \
    X(COMM_WORLD, 0x44000000)                                                                                          \
    X(BYTE, 0x4c00010d)                                                                                                \
    X(THREAD_MULTIPLE, 3)

#define TW_MPI_NO_STATUS ((struct MPI_Status *)1)
struct MPI_Status;

/* Each call's name and parameters. */
#define TW_MPI_CALLS(X)                                                                                                \
    X(Comm_rank, int, int *)                                                                                           \
    X(Comm_size, int, int *)                                                                                           \
    X(Finalize, void)                                                                                                  \
    X(Ialltoall, const void *, int, int, void *, int, int, int, int *)                                                 \
    X(Ibcast, void *, int, int, int, int, int *)                                                                       \
    X(Init_thread, int *, char ***, int, int *)                                                                        \
    X(Irecv_c, void *, long long, int, int, int, int, int *)                                                           \
    X(Isend_c, const void *, long long, int, int, int, int, int *)                                                     \
    X(Testall, int, int *, int *, struct MPI_Status *)

#define TW_MPI_ENUMERATOR(name, value) TW_MPI_##name = (value),
enum { TW_MPI_CONSTANTS(TW_MPI_ENUMERATOR) };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a name cannot have them. */
#define TW_MPI_MEMBER(name, ...) int (*name)(__VA_ARGS__);
typedef struct {
    TW_MPI_CALLS(TW_MPI_MEMBER)
} tw_mpi_calls;

/* Filled in once tw_mpi_load() has succeeded. */
extern tw_mpi_calls tw_mpi;

TW_MUST_CHECK tw_status tw_mpi_load(tw_error *err);

/* What tells our messages apart. */
enum { TW_TAG_DATA, TW_TAG_PULSE };

/* Whether the requests have all completed. */
bool tw_mpi_are_done(int *requests, uint32_t count);

#endif
