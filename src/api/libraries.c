#include "thalweg/libraries.h"

#include "base/os_library.h"

tw_status tw_use_library(const char *name, const char *path) { return tw_library_place(name, path); }
