/* signature.h: for the sign() of a source that decodes fields (source.h). */
#ifndef TW_CONNECT_SIGNATURE_H
#define TW_CONNECT_SIGNATURE_H

#include "base/buffer.h"
#include "thalweg/files.h"

/* Appends where each field is found, and its default. */
TW_MUST_CHECK tw_status tw_sign_fields(const tw_source_field *fields, uint32_t count, tw_buffer *out);

#endif
