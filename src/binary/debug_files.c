// Finds a binary's DWARF, in the file itself or in a separate one, and opens it with libdw.
#include "binary/debug_info.h"
#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct BuildId {
    const void *bytes;
    ssize_t size; // not positive if there is none
} BuildId;

typedef struct Search {
    Arena *arena;
    const char *folder; // of the file that refers to the one that is sought
    BuildId id;
    const char *name; // or NULL
    DwarfFile *found;
    const char *found_path;
} Search;

static __attribute__((noreturn)) void fail_for_memory(void) {
    ab_fail_for_memory();
}

// libdw's own handler would end the process.
static Dwarf *begin_dwarf(Elf *elf) {
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (dwarf)
        dwarf_new_oom_handler(dwarf, fail_for_memory);
    return dwarf;
}

static void close_dwarf(DwarfFile *file) {
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    *file = (DwarfFile){0};
}

// libdw's own function for this would bring in its decompressors, and their libraries.
static BuildId build_id_of(Elf *elf) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        Elf_Data *notes = header && header->sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;
        GElf_Nhdr note;
        size_t name;
        size_t contents;
        for (size_t next = 0; notes && (next = gelf_getnote(notes, next, &note, &name, &contents));)
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU)
                return (BuildId){(const char *)notes->d_buf + contents, note.n_descsz};
    }
    return (BuildId){0};
}

// A file from another build would give wrong answers.
static bool try_path(Search *search, const char *path) {
    ab_elfutils_end(); // before errno changes
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    DwarfFile *file = search->found;
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const bool is_read = file->elf && elf_cntl(file->elf, ELF_C_FDREAD) == 0;
    close(descriptor);
    const BuildId id = is_read ? build_id_of(file->elf) : (BuildId){0};
    if (is_read &&
        (search->id.size <= 0 ||
         (id.size == search->id.size && memcmp(id.bytes, search->id.bytes, (size_t)id.size) == 0)))
        file->dwarf = begin_dwarf(file->elf);
    if (!file->dwarf)
        close_dwarf(file);
    search->found_path = path;
    return file->dwarf != NULL;
}

// `root` is the system's, or that of a folder in which packages are unpacked.
static bool try_root(Search *search, Text root) {
    Buffer path = {.arena = search->arena};
    ab_append_format(&path, "%.*s/usr/lib/debug/.build-id/", AB_TEXT_ARGS(root));
    for (ssize_t i = 0; i < search->id.size; i++)
        ab_append_format(&path, i == 1 ? "/%02x" : "%02x", ((const uint8_t *)search->id.bytes)[i]);
    ab_append_string(&path, ".debug");
    if (search->id.size > 0 && try_path(search, ab_buffer_string(&path)))
        return true;
    if (!search->name)
        return false;
    if (search->name[0] == '/')
        return try_path(search,
                        ab_format(search->arena, "%.*s%s", AB_TEXT_ARGS(root), search->name));
    return try_path(search, ab_format(search->arena, "%.*s/usr/lib/debug%s/%s", AB_TEXT_ARGS(root),
                                      search->folder + root.length, search->name));
}

static bool find_file(Search *search, const char *beside) {
    char real[PATH_MAX];
    ab_elfutils_end(); // before errno changes
    if (!realpath(beside, real))
        return false;
    *strrchr(real, '/') = '\0';
    search->folder = ab_text_copy(search->arena, ab_text(real));
    if (search->name &&
        (try_path(search, ab_format(search->arena, "%s/%s", real, search->name)) ||
         try_path(search, ab_format(search->arena, "%s/.debug/%s", real, search->name))))
        return true;
    for (uint32_t length = (uint32_t)strlen(real) + 1; length-- > 0;)
        if ((real[length] == '/' || real[length] == '\0') && try_root(search, (Text){real, length}))
            return true;
    return false;
}

static void open_elf_dwarf(DebugInfo *debug, Arena *scratch) {
    const Binary *binary = debug->binary;
    Elf *elf = binary->elf->elf;
    if (binary->kind == BINARY_RELOCATABLE)
        ab_elf_relocate_debug_sections(binary);
    debug->main.dwarf = begin_dwarf(elf);
    const char *path = binary->name;
    Dwarf_CU *unit;
    if (!debug->main.dwarf ||
        dwarf_get_units(debug->main.dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0) {
        close_dwarf(&debug->main);
        GElf_Word checksum;
        Search search = {scratch, NULL, build_id_of(elf), dwelf_elf_gnu_debuglink(elf, &checksum),
                         .found = &debug->main};
        if (binary->kind == BINARY_RELOCATABLE || !find_file(&search, path))
            return;
        path = search.found_path;
    }
    Search search = {scratch, .found = &debug->shared};
    search.id.size =
        dwelf_dwarf_gnu_debugaltlink(debug->main.dwarf, &search.name, &search.id.bytes);
    if (search.id.size > 0 && find_file(&search, path))
        dwarf_setalt(debug->main.dwarf, debug->shared.dwarf);
}

// libdw reads only ELF, so the sections from another format are wrapped in an ELF file in memory.
static void open_wrapped_dwarf(DebugInfo *debug) {
    const Binary *binary = debug->binary;
    const uint32_t count = binary->debug_sections.count + 2;
    Elf64_Shdr *headers = AB_NEW_ARRAY(&debug->arena, Elf64_Shdr, count);
    Buffer image = {.arena = &debug->arena};
    Buffer names = {.arena = &debug->arena};
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         ET_EXEC,
                         binary->decoder->elf_machine,
                         EV_CURRENT,
                         .e_ehsize = sizeof header,
                         .e_shoff = sizeof header,
                         .e_shentsize = sizeof *headers,
                         .e_shnum = (Elf64_Half)count,
                         .e_shstrndx = 1};
    ab_append(&image, &header, sizeof header);
    ab_append(&image, headers, count * sizeof *headers);
    ab_append(&names, "", 1);
    for (uint32_t i = 2; i < count; i++) {
        const BinarySection *section = &binary->debug_sections.items[i - 2];
        headers[i] = (Elf64_Shdr){names.count, SHT_PROGBITS, .sh_offset = image.count,
                                  .sh_size = section->size};
        ab_append(&names, section->name, strlen(section->name) + 1);
        ab_append(&image, section->bytes, section->size);
    }
    headers[1] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = image.count, .sh_size = names.count};
    ab_append(&image, names.items, names.count);
    memcpy(image.items + sizeof header, headers, count * sizeof *headers);
    elf_version(EV_CURRENT);
    debug->main.elf = elf_memory(image.items, image.count);
    debug->main.dwarf = debug->main.elf ? begin_dwarf(debug->main.elf) : NULL;
}

DebugInfo *ab_debug_open(const Binary *binary) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    DebugInfo *debug = ab_heap_alloc(sizeof *debug);
    ab_undo(ab_debug_close, debug);
    debug->binary = binary;
    ab_elfutils_begin();
    if (binary->elf)
        open_elf_dwarf(debug, &guard.scratch);
    else if (binary->debug_sections.count > 0)
        open_wrapped_dwarf(debug);
    ab_elfutils_end();
    ab_guard_leave(&guard);
    if (debug->main.dwarf)
        return debug;
    ab_debug_close(debug);
    return NULL;
}

void ab_debug_close(void *object) {
    DebugInfo *debug = object;
    if (!debug)
        return;
    close_dwarf(&debug->main);
    close_dwarf(&debug->shared);
    ab_arena_free(&debug->arena);
    free(debug);
}
