// The verbs, in the order in which help lists them. Verb NAME is `verb_NAME`, in NAME.c.
#ifndef ABIDE_CLI_VERBS_H
#define ABIDE_CLI_VERBS_H

#include "cli/cli.h"

// clang-format off
#define EACH_VERB(X) \
    X(conventions) \
    X(place) \
    X(call) \
    X(bridge) \
    X(build) \
    X(run) \
    X(lift) \
    X(check)
// clang-format on

#define DECLARE_VERB(name) extern const Verb verb_##name;
EACH_VERB(DECLARE_VERB)

#endif
