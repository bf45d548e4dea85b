/* objects.h: the source behind thalweg/objects.h. It lies in `arena`, and copies its options there. */
#ifndef TW_CONNECT_OBJECTS_OBJECTS_H
#define TW_CONNECT_OBJECTS_OBJECTS_H

#include "connect/source.h"
#include "thalweg/objects.h"

TW_MUST_CHECK tw_status tw_object_source_create(const tw_object_options *options, tw_arena *arena, tw_source **out,
                                                tw_objects **objects, tw_error *err);

#endif
