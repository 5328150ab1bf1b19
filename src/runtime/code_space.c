// Regions of executable memory, and their unwind tables. A region is described to the unwinder
// once, as a single function whose instructions grow with the code: each piece of code ends in the
// state in which the next begins.
#include "runtime/code_space.h"

#include "emit/unwind.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    REGION_SIZE = 1 << 16, // a multiple of every page size
    UNWIND_ROOM = REGION_SIZE / 4,
    CODE_ALIGN = 32,
    TAG_SIZE = sizeof(void *),
    COMMON_ENTRY_ROOM = 64,
};

// The entry that covers a region, as DWARF lays it out.
typedef struct __attribute__((packed)) UnwindEntry {
    uint32_t length;
    uint32_t common; // the distance back to the common entry
    const void *start;
    uint64_t size;
    uint8_t extra_size;
} UnwindEntry;

struct Region {
    Region *next;
    Region **link; // what points to it
    uint8_t *code;
    uint8_t *writable;
    uint32_t size;
    uint32_t used;
    uint32_t live; // pieces of code, and one while it is open
    uint8_t *unwind_next;
    uint8_t *unwind_end;
    UnwinderRecord unwinder_record;
    uint8_t unwind[];
};

// ---- Forks ----

static uint64_t generation;
static pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;

static void note_fork(void) {
    generation++;
}

// The process's number alone misses a child that gets the same one, in a new namespace or later.
// The handler alone misses a fork that runs no handlers.
static void install_fork_handler(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

static bool is_inherited(const CodeSpace *space) {
    return space->generation != generation || space->process != getpid();
}

// ---- Regions. These run under the lock, so they set errno instead of failing. ----

static bool resize(int file, uint32_t size) {
    struct rlimit limit;
    // Beyond this limit the system would not refuse, but end the process.
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        errno = EFBIG;
        return false;
    }
    return ftruncate(file, size) == 0;
}

static bool map_views(Region *region, int file) {
    region->code = mmap(NULL, region->size, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    if (region->code == MAP_FAILED)
        return false;
    // A program that has filled one region will fill this too, and page faults cost more one by
    // one.
    const int flags = MAP_SHARED | (region->next ? MAP_POPULATE : 0);
    region->writable = mmap(NULL, region->size, PROT_READ | PROT_WRITE, flags, file, 0);
    if (region->writable == MAP_FAILED) {
        munmap(region->code, region->size);
        return false;
    }
    madvise(region->writable, region->size, MADV_DONTFORK);
    return true;
}

// No descriptor stays open, so a program may close all that it does not know.
static bool map_region(Region *region) {
    const int file = memfd_create("abide", MFD_CLOEXEC);
    if (file < 0)
        return false;
    const bool is_mapped = resize(file, region->size) && map_views(region, file);
    close(file);
    return is_mapped;
}

// The unwinder reads instructions only as far as the code in question, so the rest need no value.
static void describe_region(Region *region, const Sink *common, uint32_t room) {
    uint8_t *entry = region->unwind + common->count;
    const uint32_t length = ab_align_up(sizeof(UnwindEntry) + room, 8);
    const UnwindEntry head = {length - 4, common->count + 4, region->code, region->size, 0};
    memcpy(region->unwind, common->items, common->count);
    memcpy(entry, &head, sizeof head);
    region->unwind_next = entry + sizeof head;
    region->unwind_end = entry + length;
    ab_put_little(region->unwind_end, 0, 4); // ends the table
    ab_unwind_register(region->unwind, &region->unwinder_record);
}

static bool open_region(CodeSpace *space, const Sink *common, uint32_t code_size,
                        uint32_t unwind_size) {
    const uint32_t room = AB_MAX(unwind_size, UNWIND_ROOM);
    Region *region = malloc(sizeof *region + common->count + sizeof(UnwindEntry) + room + 16);
    if (!region) {
        errno = ENOMEM;
        return false;
    }
    *region = (Region){space->regions, &space->regions,
                       .size = ab_align_up(CODE_ALIGN + code_size, REGION_SIZE), .live = 1};
    if (!map_region(region)) {
        free(region);
        return false;
    }
    describe_region(region, common, room);
    if (region->next)
        region->next->link = &region->next;
    space->regions = space->open = region;
    space->process = getpid();
    space->generation = generation;
    return true;
}

static void free_region(CodeSpace *space, Region *region) {
    for (uint32_t i = 0; i < RECENT_CODES; i++)
        if (space->recent[i].code.region == region)
            space->recent[i] = (RecentCode){0};
    *region->link = region->next;
    if (region->next)
        region->next->link = region->link;
    ab_unwind_deregister(region->unwind);
    munmap(region->code, region->size);
    free(region);
}

// A child does not inherit the writable view.
static void close_region(CodeSpace *space) {
    Region *region = space->open;
    space->open = NULL;
    if (!is_inherited(space))
        munmap(region->writable, region->size);
    if (--region->live == 0)
        free_region(space, region);
}

// ---- Code ----

static uint32_t next_entry(const Region *region) {
    return ab_align_up(region->used + TAG_SIZE, CODE_ALIGN);
}

// The unwind instructions need one byte more, which steps over the tag and the padding.
static bool has_room(const Region *region, const Sink *code, const Sink *unwind) {
    return next_entry(region) + code->count <= region->size &&
           unwind->count < (size_t)(region->unwind_end - region->unwind_next);
}

static Code append(Region *region, const Sink *code, const Sink *unwind, const void *tag) {
    const uint32_t entry = next_entry(region);
    *region->unwind_next++ = ab_unwind_short_advance(entry - region->used);
    memcpy(region->unwind_next, unwind->items, unwind->count);
    region->unwind_next += unwind->count;
    ab_put_little(region->writable + entry - TAG_SIZE, (uintptr_t)(tag ? tag : region), TAG_SIZE);
    memcpy(region->writable + entry, code->items, code->count);
    region->used = entry + code->count;
    region->live++;
    __builtin___clear_cache((char *)region->code + entry, (char *)region->code + region->used);
    return (Code){region->code + entry, region};
}

// `common` has room for the common entry.
static Code add(CodeSpace *space, const Sink *code, const Sink *unwind, Sink *common,
                const void *tag) {
    if (space->open && (is_inherited(space) || !has_room(space->open, code, unwind)))
        close_region(space);
    if (!space->open) {
        ab_unwind_common(common, false);
        if (!open_region(space, common, code->count, unwind->count + 1))
            return (Code){0};
    }
    return append(space->open, code, unwind, tag);
}

// ---- Plans, where there is no executable memory ----

static uint32_t run_plan(const Entrance *entrance, Machine *machine, char *stack) {
    return ab_interpret(entrance->data, machine, stack);
}

static Code install_plan(CodeSpace *space, const Plan *recorded, const void *tag) {
    Plan *plan = ab_plan_keep(recorded);
    const void *entry = ab_entrance_open((Entrance){run_plan, plan, tag, space});
    if (!entry) {
        free(plan);
        ab_fail_as(FAULT_SYSTEM,
                   "the system refuses new executable memory, and without it there can be "
                   "only %d stubs, callbacks and bridges at once",
                   FIXED_TRAMPOLINES);
    }
    return (Code){entry, (Region *)ab_entrance_of(entry)};
}

// A plan's "region" is its entrance.
static bool stands_for_plan(const Region *region) {
    return (uintptr_t)region - (uintptr_t)ab_fixed_entrances < sizeof ab_fixed_entrances;
}

static void release_plan(Entrance *entrance) {
    free(entrance->data);
    ab_entrance_close(entrance);
}

// ---- Either ----

// For the whole length of the code.
static Sink unwind_program_of(const Sink *code) {
    Sink unwind = ab_sink_new(code->arena, code->emitter);
    const uint32_t described =
        ab_unwind_program(&unwind, code->unwind.items, code->unwind.count, 0);
    ab_unwind_advance(&unwind, code->count - described);
    return unwind;
}

static bool has_same_bytes(const RecentCode *recent, const Sink *code, uint32_t hash) {
    return recent->code.entry && recent->hash == hash && recent->size == code->count &&
           memcmp(recent->code.entry, code->items, code->count) == 0;
}

static _Noreturn void fail_to_map(CodeSpace *space, int error) {
    if (error == EPERM || error == EACCES || error == ENOSYS)
        space->is_refused = true;
    ab_fail_as(FAULT_SYSTEM, "cannot get executable memory: %s",
               error == ENOMEM ? "out of memory" : strerror(error));
}

Code ab_code_install(CodeSpace *space, const Sink *sink, const void *tag) {
    if (sink->plan)
        return install_plan(space, sink->plan, tag);
    const char *missing = sink->features ? sink->emitter->missing_feature(sink->features) : NULL;
    if (missing)
        ab_fail("this signature needs %s, which this processor does not have", missing);
    const Sink unwind = unwind_program_of(sink);
    Sink common = ab_sink_new(sink->arena, sink->emitter);
    ab_sink_reserve(&common, COMMON_ENTRY_ROOM);
    const uint32_t hash = ab_text_hash((Text){(const char *)sink->items, sink->count});
    RecentCode unshared = {0}; // code with a tag of its own is neither found nor remembered
    RecentCode *recent = tag ? &unshared : &space->recent[hash % RECENT_CODES];
    pthread_once(&fork_handler_once, install_fork_handler);

    pthread_mutex_lock(space->lock);
    Code code = recent->code;
    if (has_same_bytes(recent, sink, hash))
        code.region->live++;
    else
        code = add(space, sink, &unwind, &common, tag);
    *recent = (RecentCode){code, hash, sink->count};
    const int error = errno;
    pthread_mutex_unlock(space->lock);
    if (!code.entry)
        fail_to_map(space, error);
    return code;
}

void ab_code_release(CodeSpace *space, Region *region) {
    if (stands_for_plan(region)) {
        release_plan((Entrance *)region);
        return;
    }
    pthread_mutex_lock(space->lock);
    if (--region->live == 0)
        free_region(space, region);
    pthread_mutex_unlock(space->lock);
}

void ab_code_space_free(CodeSpace *space) {
    for (uint32_t i = 0; space->is_refused && i < FIXED_TRAMPOLINES; i++)
        if (ab_fixed_entrances[i].owner == space)
            release_plan(&ab_fixed_entrances[i]);
    pthread_mutex_lock(space->lock);
    if (space->open)
        close_region(space);
    for (Region *region = space->regions, *next; region; region = next) {
        next = region->next;
        free_region(space, region);
    }
    pthread_mutex_unlock(space->lock);
}
