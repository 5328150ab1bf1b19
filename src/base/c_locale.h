// The host program may have set a locale with a decimal comma. Between these two calls the thread
// reads and writes numbers as C does. Nothing between them may fail.
#ifndef ABIDE_BASE_C_LOCALE_H
#define ABIDE_BASE_C_LOCALE_H

#include "base/guard.h"

#include <locale.h>

// Returns the locale to go back to.
static inline locale_t ab_enter_c_locale(void) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        ab_fail_for_memory();
    return uselocale(plain);
}

static inline void ab_leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

#endif
