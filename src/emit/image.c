// Loads an object: one mapping holds its code, its constants and its data, each on pages of its
// own.
#include "emit/image.h"

#include "base/guard.h"
#include "emit/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// In the order of their addresses. The last is the pattern of each thread's data.
typedef enum Area { AREA_CODE, AREA_CONSTANTS, AREA_DATA, AREA_THREAD, AREA_COUNT } Area;

enum { STUB_BYTES = 32 };

typedef struct ThreadBlock {
    struct ThreadBlock *next;
    struct ThreadBlock **link; // what points at this one
    Image *image;
    char *data;
} ThreadBlock;

typedef struct Hooks {
    void (**functions)(void);
    size_t count;
} Hooks;

struct Image {
    Arena arena;
    char *mapping;
    size_t mapping_bytes;
    char *areas[AREA_COUNT + 1];
    size_t align;
    Table symbols;
    void *mathematics;  // the library's handle, once it is needed
    void *unwind_table; // once it is registered
    UnwinderRecord unwinder_record;
    AB_ARRAY(Hooks) initialisers;
    AB_ARRAY(Hooks) finalisers;

    bool has_key;
    pthread_key_t key;
    pthread_mutex_t lock;
    ThreadBlock *blocks;
    size_t thread_bytes;
};

// ---- Thread-local data ----

static void free_thread_block(void *pointer) {
    ThreadBlock *block = pointer;
    pthread_mutex_lock(&block->image->lock);
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    pthread_mutex_unlock(&block->image->lock);
    free(block);
}

// Loaded code calls this, and has no way to hear of a failure: without memory it gets NULL.
static void *thread_address(Image *image, const char *pattern) {
    ThreadBlock *block = pthread_getspecific(image->key);
    if (!block) {
        block = malloc(sizeof *block + image->align + image->thread_bytes);
        if (!block || pthread_setspecific(image->key, block) != 0) {
            free(block);
            return NULL;
        }
        block->image = image;
        block->data = (char *)ab_align_up64((uintptr_t)(block + 1), image->align);
        memcpy(block->data, image->areas[AREA_THREAD], image->thread_bytes);
        pthread_mutex_lock(&image->lock);
        block->next = image->blocks;
        block->link = &image->blocks;
        if (block->next)
            block->next->link = &block->next;
        image->blocks = block;
        pthread_mutex_unlock(&image->lock);
    }
    return block->data + (pattern - image->areas[AREA_THREAD]);
}

// ---- Loading ----

typedef struct Loader {
    Image *image;
    Object *object;
    Resolver resolver;
    uint64_t *offsets;   // of each section in its area
    uint64_t *addresses; // of each symbol
    uint64_t sizes[AREA_COUNT];
    uint64_t stubs; // in the code, one for each symbol
    uint64_t table; // in the constants, a word for each symbol
} Loader;

static Area area_of(const Section *section) {
    if (section->flags & SHF_TLS)
        return AREA_THREAD;
    if (section->flags & SHF_EXECINSTR && section->flags & SHF_WRITE)
        ab_fail("section '%s' is both writable and executable", section->name);
    if (section->flags & SHF_EXECINSTR)
        return AREA_CODE;
    return section->flags & SHF_WRITE ? AREA_DATA : AREA_CONSTANTS;
}

static uint64_t reserve(Loader *loader, Area area, uint64_t size, uint64_t align) {
    const uint64_t offset = ab_align_up64(loader->sizes[area], align);
    loader->sizes[area] = offset + size;
    loader->image->align = AB_MAX(loader->image->align, align);
    return offset;
}

static void map_areas(Loader *loader) {
    Image *image = loader->image;
    const Object *object = loader->object;
    for (uint32_t i = 0; i < object->sections.count; i++) {
        const Section *section = object->sections.items[i];
        // The zeros after each section end an unwind table.
        loader->offsets[i] =
            reserve(loader, area_of(section), ab_section_size(section) + 4, section->align);
    }
    for (uint32_t i = 1; i < object->symbols.count; i++) {
        const ObjectSymbol *symbol = ab_object_at(object, i);
        if (symbol->is_common)
            loader->addresses[i] = reserve(loader, AREA_DATA, symbol->size, symbol->offset);
    }
    loader->stubs = reserve(loader, AREA_CODE, object->symbols.count * (uint64_t)STUB_BYTES, 16);
    loader->table = reserve(loader, AREA_CONSTANTS, object->symbols.count * sizeof(uint64_t), 8);
    image->thread_bytes = loader->sizes[AREA_THREAD];

    const uint64_t unit = AB_MAX((uint64_t)sysconf(_SC_PAGESIZE), image->align);
    uint64_t bytes = unit;
    for (Area area = 0; area < AREA_COUNT; area++)
        bytes += ab_align_up64(loader->sizes[area], unit);
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        ab_fail_as(FAULT_SYSTEM, "cannot map memory for the program: %s", strerror(errno));
    image->mapping = mapping;
    image->mapping_bytes = bytes;
    image->areas[0] = (char *)ab_align_up64((uintptr_t)mapping, unit);
    for (Area area = 0; area < AREA_COUNT; area++)
        image->areas[area + 1] = image->areas[area] + ab_align_up64(loader->sizes[area], unit);
}

static char *start_of(const Loader *loader, const Section *section) {
    return loader->image->areas[area_of(section)] + loader->offsets[section->index];
}

// Ours, and those that glibc links into each program, which no library has.
static uintptr_t find_static(const char *name) {
    const struct {
        const char *name;
        uintptr_t address;
    } known[] = {
        {IMAGE_THREAD_FUNCTION, (uintptr_t)thread_address},
        {"atexit", (uintptr_t)atexit},
        {"at_quick_exit", (uintptr_t)at_quick_exit},
        {"pthread_atfork", (uintptr_t)pthread_atfork},
    };
    for (size_t i = 0; i < AB_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].address;
    return 0;
}

static uintptr_t find_outside(const Loader *loader, const ObjectSymbol *symbol) {
    Image *image = loader->image;
    const char *name = symbol->name.start;
    if (symbol->type == STT_TLS) {
        ab_report((Location){0},
                  "code in memory cannot reach '%s', another module's thread-local data", name);
        return 0;
    }
    if (strcmp(name, IMAGE_THREAD_HANDLE) == 0)
        return (uintptr_t)image;
    uintptr_t address = 0;
    if (loader->resolver.find)
        address = (uintptr_t)loader->resolver.find(loader->resolver.user, name);
    if (!address)
        address = find_static(name);
    if (!address)
        address = (uintptr_t)dlsym(RTLD_DEFAULT, name);
    if (!address && !image->mathematics)
        image->mathematics = dlopen(LIBM_SO, RTLD_NOW);
    if (!address && image->mathematics)
        address = (uintptr_t)dlsym(image->mathematics, name);
    if (!address && symbol->binding != STB_WEAK)
        ab_report((Location){0}, "'%s' is not defined here, in libc or in libm", name);
    return address;
}

// A library may be further away than a call reaches.
static void write_stub(const Loader *loader, uint32_t symbol) {
    const Emitter *emitter = loader->object->emitter;
    Sink stub = ab_sink_new(loader->object->arena, emitter);
    ab_emit(&stub, STEP_CONSTANT, 8, emitter->veneer[0], NO_REG,
            (int64_t)loader->addresses[symbol]);
    ab_emit(&stub, STEP_JUMP, 0, emitter->veneer[0], NO_REG, 0);
    memcpy(loader->image->areas[AREA_CODE] + loader->stubs + symbol * (size_t)STUB_BYTES,
           stub.items, stub.count);
}

static void find_symbols(Loader *loader) {
    Image *image = loader->image;
    for (uint32_t i = 1; i < loader->object->symbols.count; i++) {
        const ObjectSymbol *symbol = ab_object_at(loader->object, i);
        if (!symbol->section && !symbol->is_common) {
            loader->addresses[i] = find_outside(loader, symbol);
            write_stub(loader, i);
            continue;
        }
        char *address = symbol->is_common ? image->areas[AREA_DATA] + loader->addresses[i]
                                          : start_of(loader, symbol->section) + symbol->offset;
        loader->addresses[i] = (uintptr_t)address;
        const Text name = {ab_text_copy(&image->arena, symbol->name), symbol->name.length};
        if (symbol->type != STT_SECTION)
            ab_table_insert(&image->arena, &image->symbols, name, NULL)->object = address;
    }
    ab_fail_if_reported();
    memcpy(image->areas[AREA_CONSTANTS] + loader->table, loader->addresses,
           loader->object->symbols.count * sizeof(uint64_t));
}

static uint64_t target_of(const Loader *loader, const Relocation *field) {
    const RelocationUse use = ab_relocation_kind(loader->object->linking, field->type)->use;
    char *const *areas = loader->image->areas;
    if (use == RELOCATION_TABLE)
        return (uintptr_t)areas[AREA_CONSTANTS] + loader->table + field->target * sizeof(uint64_t);
    if (use == RELOCATION_BRANCH && !ab_object_at(loader->object, field->target)->section)
        return (uintptr_t)areas[AREA_CODE] + loader->stubs + field->target * (uint64_t)STUB_BYTES;
    return loader->addresses[field->target];
}

static void load_section(const Loader *loader, const Section *section) {
    if (!(section->flags & SHF_ALLOC)) // line tables, whose fields are offsets and not addresses
        return;
    Image *image = loader->image;
    char *start = start_of(loader, section);
    if (section->sink.count > 0)
        memcpy(start, section->sink.items, section->sink.count);
    for (uint32_t i = 0; i < section->sink.relocations.count; i++) {
        const Relocation *field = &section->sink.relocations.items[i];
        char *place = start + field->offset;
        if (!loader->object->emitter->patch((uint8_t *)place, field->type, (uintptr_t)place,
                                            target_of(loader, field) + (uint64_t)field->addend))
            ab_fail("'%s' is out of reach",
                    ab_object_at(loader->object, field->target)->name.start);
    }
    const Hooks hooks = {(void (**)(void))(void *)start, section->sink.count / sizeof(void *)};
    if (section->type == SHT_INIT_ARRAY || section->type == SHT_PREINIT_ARRAY)
        AB_PUSH(&image->arena, &image->initialisers, hooks);
    if (section->type == SHT_FINI_ARRAY)
        AB_PUSH(&image->arena, &image->finalisers, hooks);
}

static void protect(const Image *image, Area area, int protection) {
    if (mprotect(image->areas[area], (size_t)(image->areas[area + 1] - image->areas[area]),
                 protection) != 0)
        ab_fail_as(FAULT_SYSTEM, "cannot protect the program's memory: %s", strerror(errno));
}

Image *ab_image_load(Object *object, Resolver resolver) {
    if (object->emitter->architecture != ab_host_architecture)
        ab_fail_as(FAULT_USAGE, "this machine cannot run code for %s",
                   object->emitter->architecture->name);
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Image *image = ab_heap_alloc(sizeof *image);
    ab_undo(ab_image_free, image);
    Loader loader = {
        .image = image,
        .object = object,
        .resolver = resolver,
        .offsets = AB_NEW_ARRAY(&guard.scratch, uint64_t, object->sections.count),
        .addresses = AB_NEW_ARRAY(&guard.scratch, uint64_t, object->symbols.count),
    };
    map_areas(&loader);
    find_symbols(&loader);
    for (uint32_t i = 0; i < object->sections.count; i++)
        load_section(&loader, object->sections.items[i]);
    __builtin___clear_cache(image->areas[AREA_CODE], image->areas[AREA_CODE + 1]);
    protect(image, AREA_CODE, PROT_READ | PROT_EXEC);
    protect(image, AREA_CONSTANTS, PROT_READ);
    if (image->thread_bytes > 0) {
        if (pthread_key_create(&image->key, free_thread_block) != 0)
            ab_fail_as(FAULT_SYSTEM, "no key is left for thread-local data");
        pthread_mutex_init(&image->lock, NULL);
        image->has_key = true;
    }
    const TableEntry *unwind = ab_table_find(&object->section_table, ab_text(".eh_frame"));
    if (unwind) {
        image->unwind_table = start_of(&loader, unwind->object);
        ab_unwind_register(image->unwind_table, &image->unwinder_record);
    }
    ab_guard_leave(&guard);
    return image;
}

void ab_image_free(void *pointer) {
    Image *image = pointer;
    if (image->unwind_table)
        ab_unwind_deregister(image->unwind_table);
    if (image->has_key) {
        pthread_key_delete(image->key);
        for (ThreadBlock *block = image->blocks, *next; block; block = next) {
            next = block->next;
            free(block);
        }
        pthread_mutex_destroy(&image->lock);
    }
    if (image->mapping)
        munmap(image->mapping, image->mapping_bytes);
    if (image->mathematics)
        dlclose(image->mathematics);
    ab_arena_free(&image->arena);
    free(image);
}

void *ab_image_find(const Image *image, const char *name) {
    const TableEntry *entry = ab_table_find(&image->symbols, ab_text(name));
    return entry ? entry->object : NULL;
}

void ab_image_start(const Image *image) {
    for (uint32_t i = 0; i < image->finalisers.count; i++)
        for (size_t j = 0; j < image->finalisers.items[i].count; j++)
            (void)atexit(image->finalisers.items[i].functions[j]);
    for (uint32_t i = 0; i < image->initialisers.count; i++)
        for (size_t j = 0; j < image->initialisers.items[i].count; j++)
            image->initialisers.items[i].functions[j]();
}
