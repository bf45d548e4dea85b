#include "base/os_locale.h"

#include <stdlib.h>

#ifdef __APPLE__
#define UNICODE_LOCALE "UTF-8"
#else
#define UNICODE_LOCALE "C.UTF-8"
#endif

locale_t tw_open_unicode_locale(void) { return newlocale(LC_CTYPE_MASK, UNICODE_LOCALE, NULL); }

const char *tw_zone_folder(void) {
    const char *chosen = getenv("TZDIR");
    return chosen && *chosen ? chosen : "/usr/share/zoneinfo";
}
