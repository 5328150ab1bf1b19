// What compiled code suggests of a signature, beyond what it reads. Compilers drop an assignment
// that nothing needs, so one that no instruction reads was made for a callee or for the caller.
#ifndef ABIDE_LIFT_EVIDENCE_H
#define ABIDE_LIFT_EVIDENCE_H

#include "lift/analysis.h"

// Where the value in a register at a call or a return may come from.
enum {
    FROM_INTENT = 1 << 0,  // an assignment that has no other purpose
    FROM_WORK = 1 << 1,    // one that has
    FROM_ENTRY = 1 << 2,   // the register was left alone
    FROM_DEBRIS = 1 << 3,  // a call destroyed it
    FROM_RESULT = 1 << 4,  // a callee that is known to return something
    FROM_UNKNOWN = 1 << 5, // a callee of which nothing can be known
    FROM_CALLEE = 1 << 6,  // a callee that is listed in `forwards`
};

enum { MAX_WEIGHED_ARGUMENTS = 8, MAX_WEIGHED_RESULTS = 4 };

#define RESULT_QUEUES (QUEUE_X87 + 1)

typedef struct ResultEvidence {
    uint8_t origins; // FROM_*, over all returns
    uint8_t width;
} ResultEvidence;

typedef struct Evidence {
    uint32_t calls;
    // By integer argument: the calls that set it, and those at which it holds nothing.
    uint32_t intended[MAX_WEIGHED_ARGUMENTS];
    uint32_t destroyed[MAX_WEIGHED_ARGUMENTS];
    ResultEvidence results[RESULT_QUEUES][MAX_WEIGHED_RESULTS];
    IndexList forwards;   // callees whose results it may return
    uint32_t final_calls; // those whose caller does not go on to return what they leave
    bool is_ignored;      // there are several such calls, and none uses a result
    bool is_pure;         // it calls nothing, and writes only to its frame
    bool is_weighed;      // its results have been decided
} Evidence;

#endif
