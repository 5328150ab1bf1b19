// The table of the toolchains' special routines.
#include "check/toolchain.h"

#include "base/arena.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *pattern;
    Manner manner;
} routines[] = {
    // GCC may reach a thread-local variable on a misaligned stack, and glibc puts up with that.
    {"__tls_get_addr", MANNER_REALIGNS},
    {"__x86_indirect_thunk*", MANNER_JUMPS},
    // Probes and guards of the stack, and hooks of profilers and sanitizers.
    {"__asan_check_*", MANNER_KEEPS_ALL},
    {"__hwasan_check_x*", MANNER_KEEPS_ALL},
    {"___chkstk_ms", MANNER_KEEPS_ALL},
    {"__chkstk", MANNER_KEEPS_ALL},
    {"__rust_probestack", MANNER_KEEPS_ALL},
    {"__security_check_cookie", MANNER_KEEPS_ALL},
    {"mcount", MANNER_KEEPS_ALL},
    {"_mcount", MANNER_KEEPS_ALL},
    {"__fentry__", MANNER_KEEPS_ALL},
    // The functions of thread-local variables' descriptors.
    {"_dl_tlsdesc_*", MANNER_KEEPS_ALL},
    {"__tlsdesc_*", MANNER_KEEPS_ALL},
    // Split stacks, GCC's shared prologues and epilogues, and the end of a sanitizer's failed
    // check.
    {"__morestack", MANNER_SHARES_FRAME},
    {"__morestack_non_split", MANNER_SHARES_FRAME},
    {"__morestack_large_model", MANNER_SHARES_FRAME},
    {"__???_???ms64*", MANNER_SHARES_FRAME},
    {"__hwasan_tag_mismatch", MANNER_SHARES_FRAME},
    {"__hwasan_tag_mismatch_v2", MANNER_SHARES_FRAME},
    // Where a function that makecontext() started returns to.
    {"__startcontext", MANNER_SHARES_FRAME},
};

Manner ab_manner_of(const char *name) {
    for (size_t i = 0; i < AB_COUNT(routines); i++) {
        const char *pattern = routines[i].pattern;
        if (strncmp(pattern, name, 2) == 0 && fnmatch(pattern, name, 0) == 0)
            return routines[i].manner;
    }
    return MANNER_ORDINARY;
}
