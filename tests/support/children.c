// A child leaves by _exit, so that cmocka does not go on in it.
#include "support/children.h"

#include <sys/wait.h>
#include <unistd.h>

bool child_succeeds(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

bool succeeds_in_child(bool (*work)(void)) {
    const pid_t child = fork();
    if (child == 0)
        _exit(!work());
    return child_succeeds(child);
}
