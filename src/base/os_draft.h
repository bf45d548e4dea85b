/* os_draft.h: a file that is written beside its place, and then takes it in one step. A call that returns false or -1
 * leaves its cause for tw_fail_errno(). */
#ifndef TW_BASE_OS_DRAFT_H
#define TW_BASE_OS_DRAFT_H

#include "base/os_durable.h"
#include "base/os_place.h"

/* Opens an empty draft for `name`, in place of any earlier one. It has the permissions of the file that is there. */
TW_MUST_CHECK int tw_draft_create(int folder, const char *name);
/* Gives the draft its name, for good. With `may_be_gone`, having none is no failure. */
TW_MUST_CHECK bool tw_draft_publish(int folder, const char *name, bool may_be_gone);
void tw_draft_remove(int folder, const char *name);

#endif
