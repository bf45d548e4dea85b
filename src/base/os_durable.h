/* os_durable.h: files that must outlast a crash. Names are within an open folder, so the working folder may change. A
 * call that returns false or -1 leaves its cause for tw_fail_errno(). */
#ifndef TW_BASE_OS_DURABLE_H
#define TW_BASE_OS_DURABLE_H

#include "base/os_file.h"

/* Makes it, and its parents, if need be. Only its owner can enter one that is made here. Ends with tw_folder_close().
 */
TW_MUST_CHECK int tw_folder_open(const char *path, bool makes_it);
/* Makes it and its parents, if need be, with the usual permissions. */
TW_MUST_CHECK bool tw_folder_make(const char *path);
/* Sets `*is_taken` if another opening of the folder, in any process, has it locked. */
TW_MUST_CHECK bool tw_folder_lock(int folder, bool is_shared, bool *is_taken);
/* `folder` may be -1. */
void tw_folder_close(int folder);

typedef enum { TW_OPEN_TO_READ, TW_OPEN_TO_CHANGE, TW_OPEN_ANEW, TW_OPEN_OR_CREATE } tw_opening;

TW_MUST_CHECK int tw_open_in(int folder, const char *name, tw_opening how);
TW_MUST_CHECK bool tw_rename_in(int folder, const char *from, const char *to);
/* A file that is not there is no failure. */
TW_MUST_CHECK bool tw_remove_in(int folder, const char *name);

TW_MUST_CHECK bool tw_file_size(int file, uint64_t *size);
TW_MUST_CHECK bool tw_file_resize(int file, uint64_t size);
/* Returns once a file's bytes, or a folder's names, would outlast a loss of power. */
TW_MUST_CHECK bool tw_sync(int file);
/* The same for the name of the file at `path`. */
TW_MUST_CHECK bool tw_sync_name(const char *path);
/* The same for each name along `path`. */
TW_MUST_CHECK bool tw_sync_path(const char *path);
/* Starts writing a range out, so that a later tw_sync() has less to wait for. */
void tw_start_sync(int file, uint64_t offset, uint64_t size);

TW_MUST_CHECK bool tw_random_bytes(void *out, size_t size);
void tw_sleep_ms(uint32_t duration_ms);

#endif
