/* libraries.h: where connectors find their client libraries. The first run that needs one loads it. */
#ifndef THALWEG_LIBRARIES_H
#define THALWEG_LIBRARIES_H

#include "thalweg/error.h"

/* Has "rdkafka", "pq" or "mpi" loaded from the file at `path`, and not from where the system keeps libraries. Only the
 * first call for a name has an effect, and only before the library is loaded. */
TW_API TW_MUST_CHECK tw_status tw_use_library(const char *name, const char *path);

#endif
