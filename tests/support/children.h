// Work in a child process, for what cannot be undone.
#ifndef ABIDE_TESTS_SUPPORT_CHILDREN_H
#define ABIDE_TESTS_SUPPORT_CHILDREN_H

#include <stdbool.h>
#include <sys/types.h>

// Waits for the child, and says whether it ended with status 0.
bool child_succeeds(pid_t child);

bool succeeds_in_child(bool (*work)(void));

#endif
