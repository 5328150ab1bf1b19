// Branches that test the same thing as others. Code may save a register under one and restore it
// under another, and then some paths through its graph cannot be taken.
#ifndef ABIDE_CHECK_CONDITIONS_H
#define ABIDE_CHECK_CONDITIONS_H

#include "binary/translate.h"
#include "check/contract.h"

// Each one that is followed may triple the states of a block.
enum { TESTS_IN_GROUP = 4, MAX_TEST_GROUPS = 8 };

// In masks, each test of a group has a bit.
typedef struct BlockTests {
    uint8_t tested;  // by its branch
    uint8_t renewed; // it computes something that they depend on
    bool is_negated;
} BlockTests;

typedef struct TestGroup {
    BlockTests *blocks;
    uint8_t count;
    bool reads_memory; // which is only supposed to stay the same between the branches
} TestGroup;

typedef AB_ARRAY(TestGroup) TestGroups;

// `changed` is all that a call in the function may change.
TestGroups ab_find_repeated_tests(Arena *arena, const Routine *routine, const IlFunction *function,
                                  const Contract *contract, VariableSet changed);

#endif
