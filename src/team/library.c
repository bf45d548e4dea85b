#include "team/library.h"

#include <stddef.h>

#include "base/os_library.h"

enum { ABI_VERSION = 12 };

tw_mpi_calls tw_mpi;

tw_status tw_mpi_load(tw_error *err) {
    tw_error cause = {0};
    void *library = tw_library_open("mpi", ABI_VERSION, &cause);
    bool has_all = library != NULL;
#define FIND(name, ...)                                                                                                \
    tw_mpi.name = has_all ? (__typeof__(tw_mpi.name))tw_library_function(library, "MPI_" #name) : NULL;                \
    has_all = tw_mpi.name != NULL;
    TW_MPI_CALLS(FIND)
#undef FIND
    return has_all ? TW_OK
                   : tw_fail(err, TW_IO_FAILED, "cannot load MPI: %s. Run pip install mpich",
                             library ? "the one that is there is older than MPICH 4" : cause.message);
}

bool tw_mpi_are_done(int *requests, uint32_t count) {
    int are_done = 0;
    tw_mpi.Testall((int)count, requests, &are_done, TW_MPI_NO_STATUS);
    return are_done;
}
