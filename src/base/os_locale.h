/* os_locale.h: what the system knows of the world's letters and clocks. */
#ifndef TW_BASE_OS_LOCALE_H
#define TW_BASE_OS_LOCALE_H

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

/* For towlower_l() and its kin, whatever the program's own locale is. NULL if the C library has no C.UTF-8. */
locale_t tw_open_unicode_locale(void);

/* Where the files that describe time zones are. */
const char *tw_zone_folder(void);

#endif
