// Tunes the process's heap for a large job, which the library may not do for its host.
#ifndef ABIDE_CLI_HEAP_H
#define ABIDE_CLI_HEAP_H

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// Faulting memory in 4 KiB at a time takes a sixth of a large job. So the heap grows once
// by a good deal, keeps what is freed, and asks for huge pages. Each step is only advice.
static inline void cli_prepare_heap(void) {
    enum { GROWTH = 32 << 20, FIRST_REQUEST = 1 << 20, PAGE = 1 << 16 };
    mallopt(M_MMAP_THRESHOLD, GROWTH);
    mallopt(M_TRIM_THRESHOLD, 2 * GROWTH);
    mallopt(M_TOP_PAD, GROWTH);
    const uintptr_t start = ((uintptr_t)sbrk(0) + PAGE - 1) / PAGE * PAGE;
    void *volatile request = malloc(FIRST_REQUEST);
    free(request);
    const uintptr_t end = (uintptr_t)sbrk(0);
    if (end > start)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
}

#endif
