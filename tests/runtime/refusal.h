// Restricts the process's executable memory, and looks at what the library has mapped.
#ifndef ABIDE_TESTS_RUNTIME_REFUSAL_H
#define ABIDE_TESTS_RUNTIME_REFUSAL_H

#include <stdbool.h>

// There is no way back from either. After the first there is no new executable memory at all. The
// second is PR_SET_MDWE, and is false if it fails where the system has it.
void refuse_executable_memory(void);
bool refuse_writable_code(void);

// The library's mappings whose permissions hold this text.
int count_mappings(const char *permissions);

// Whether the library has mapped memory for code.
bool has_generated_code(void);

#endif
