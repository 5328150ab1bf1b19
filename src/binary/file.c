// Opens a file, tells its format from its first bytes, and finds the members of an archive.
#include "base/file.h"
#include "binary/loader.h"
#include "binary/sorted.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct ArchiveMember {
    Text name;
    size_t offset;
    size_t size;
} ArchiveMember;

struct BinaryFile {
    Arena arena;
    const char *path;
    const uint8_t *bytes;
    size_t size;
    void *mapping; // NULL if the bytes were read, as from a pipe
    bool is_archive;
    bool is_thin; // the members are files of their own
    AB_ARRAY(ArchiveMember) members;
};

enum { MAX_PIPED_BYTES = 1 << 30, ARCHIVE_MAGIC_SIZE = 8 };

typedef struct MemberHeader {
    char name[16];
    char owner_and_date[32];
    char size[10];
    char end[2];
} MemberHeader;

static bool starts_with(const uint8_t *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static void read_contents(BinaryFile *file) {
    struct stat status;
    if (strcmp(file->path, "-") != 0 && stat(file->path, &status) == 0 && S_ISREG(status.st_mode)) {
        const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            ab_fail_as(FAULT_SYSTEM, "cannot read '%s': %s", file->path, strerror(errno));
        // libelf changes a section's header when it decompresses the section.
        void *mapping =
            mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
        close(descriptor);
        if (mapping != MAP_FAILED) {
            file->bytes = file->mapping = mapping;
            file->size = (size_t)status.st_size;
            return;
        }
    }
    const Text contents = ab_file_read(&file->arena, file->path, MAX_PIPED_BYTES);
    file->bytes = (const uint8_t *)contents.start;
    file->size = contents.length;
}

// Pages that have been read would otherwise count as memory in use until the file is closed.
static void release_pages(const BinaryFile *file) {
    if (file->mapping)
        madvise(file->mapping, file->size, MADV_DONTNEED);
}

// ---- Archives ----

// SIZE_MAX if the field does not hold a number.
static size_t decimal_field(const char *field, size_t width) {
    size_t value = 0;
    size_t i = 0;
    for (; i < width && field[i] >= '0' && field[i] <= '9'; i++)
        value = value * 10 + (size_t)(field[i] - '0');
    return i > 0 && (i == width || field[i] == ' ' || field[i] == ':') ? value : SIZE_MAX;
}

static Text trimmed_name(const char *start, size_t limit) {
    uint32_t length = 0;
    while (length < limit && start[length] != '\n' && start[length] != '\0')
        length++;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    return (Text){start, length > 0 && start[length - 1] == '/' ? length - 1 : length};
}

// A long name is "/OFFSET" in the table of names or, on BSD, "#1/LENGTH" before the contents.
static void name_member(const BinaryFile *file, const MemberHeader *header,
                        const ArchiveMember *long_names, ArchiveMember *member) {
    const char *bytes = (const char *)file->bytes;
    const bool is_bsd = memcmp(header->name, "#1/", 3) == 0 && !file->is_thin;
    if (!is_bsd && header->name[0] != '/') {
        member->name = trimmed_name(header->name, sizeof header->name);
        return;
    }
    const size_t skip = is_bsd ? 3 : 1;
    const size_t number = decimal_field(header->name + skip, sizeof header->name - skip);
    if (number > (is_bsd ? member->size : long_names->size))
        ab_fail_as(FAULT_SYSTEM, "'%s' is corrupt: the member at offset %zu has no name",
                   file->path, member->offset);
    if (is_bsd)
        *member = (ArchiveMember){trimmed_name(bytes + member->offset, number),
                                  member->offset + number, member->size - number};
    else
        member->name = trimmed_name(bytes + long_names->offset + number, long_names->size - number);
}

static const MemberHeader *member_header(const BinaryFile *file, size_t offset) {
    if (file->size - offset < sizeof(MemberHeader))
        ab_fail_as(FAULT_SYSTEM, "'%s' is truncated: it ends in a member's header, at offset %zu",
                   file->path, offset);
    const MemberHeader *header = (const MemberHeader *)(file->bytes + offset);
    if (memcmp(header->end, "`\n", 2) != 0 ||
        decimal_field(header->size, sizeof header->size) == SIZE_MAX)
        ab_fail_as(FAULT_SYSTEM, "'%s' is corrupt: there is no member's header at offset %zu",
                   file->path, offset);
    return header;
}

// Such a member names an import from a DLL, or describes the archive, and holds no code.
static bool is_only_description(const BinaryFile *file, const ArchiveMember *member) {
    static const uint8_t short_import[] = {0, 0, 0xff, 0xff, 0, 0};
    return starts_with((const uint8_t *)member->name.start, member->name.length, "__.") ||
           (!file->is_thin && member->size >= sizeof short_import &&
            memcmp(file->bytes + member->offset, short_import, sizeof short_import) == 0);
}

static void find_members(BinaryFile *file) {
    ArchiveMember long_names = {0};
    for (size_t offset = ARCHIVE_MAGIC_SIZE; offset < file->size;) {
        const MemberHeader *header = member_header(file, offset);
        ArchiveMember member = {.offset = offset + sizeof *header,
                                .size = decimal_field(header->size, sizeof header->size)};
        const bool is_table = header->name[0] == '/' && decimal_field(header->name + 1, 1) > 9;
        const size_t stored = is_table || !file->is_thin ? member.size : 0;
        if (stored > file->size - member.offset)
            ab_fail_as(
                FAULT_SYSTEM,
                "'%s' is truncated: it has %zu bytes, but a member takes %zu from offset %zu",
                file->path, file->size, stored, member.offset);
        offset = member.offset + stored + stored % 2;
        if (is_table) {
            long_names = header->name[1] == '/' ? member : long_names;
            continue;
        }
        name_member(file, header, &long_names, &member);
        if (!is_only_description(file, &member))
            AB_PUSH(&file->arena, &file->members, member);
        if (file->members.count % 64 == 0)
            release_pages(file);
    }
}

BinaryFile *ab_binary_file_open(const char *path) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    BinaryFile *file = ab_heap_alloc(sizeof *file);
    ab_undo(ab_binary_file_close, file);
    file->path = ab_text_copy(&file->arena, ab_text(path));
    read_contents(file);
    file->is_thin = starts_with(file->bytes, file->size, "!<thin>\n");
    file->is_archive = file->is_thin || starts_with(file->bytes, file->size, "!<arch>\n");
    if (file->is_archive)
        find_members(file);
    ab_guard_leave(&guard);
    return file;
}

void ab_binary_file_close(void *object) {
    BinaryFile *file = object;
    if (!file)
        return;
    if (file->mapping)
        munmap(file->mapping, file->size);
    ab_arena_free(&file->arena);
    free(file);
}

bool ab_binary_file_is_archive(const BinaryFile *file) {
    return file->is_archive;
}

bool ab_binary_file_can_reopen(const BinaryFile *file) {
    return file->mapping != NULL;
}

uint32_t ab_binary_count(const BinaryFile *file) {
    return file->is_archive ? file->members.count : 1;
}

// ---- Binaries ----

static bool is_text(const uint8_t *bytes, size_t size) {
    return !memchr(bytes, 0, AB_MIN(size, 256));
}

static const char *foreign_format(const uint8_t *bytes, size_t size) {
    static const struct {
        const char *magic;
        const char *what;
    } formats[] = {
        {"\xcf\xfa\xed\xfe", "a Mach-O file"},
        {"\xce\xfa\xed\xfe", "a Mach-O file"},
        {"\xca\xfe\xba\xbe", "a Mach-O universal file or a Java class"},
        {"BC\xc0\xde", "LLVM bitcode, as -flto makes"},
        {"\x1f\x8b", "compressed with gzip"},
        {"\3757zXZ", "compressed with xz"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd"},
        {"PK\x03\x04", "a zip archive"},
        {"!<arch>\n", "an archive inside an archive"},
        {"/* GNU ld script", "a linker script, which names the real library"},
        {"#!", "a script"},
    };
    for (size_t i = 0; i < AB_COUNT(formats); i++)
        if (starts_with(bytes, size, formats[i].magic))
            return formats[i].what;
    if (size >= 4 && memcmp(bytes, "\0asm", 4) == 0)
        return "WebAssembly";
    return is_text(bytes, size) ? "text" : "in an unknown format";
}

static void load(Loader *loader) {
    if (loader->size == 0)
        ab_fail_foreign(loader->binary, "empty");
    if (starts_with(loader->image, loader->size, "\177ELF"))
        ab_load_elf(loader);
    else if (starts_with(loader->image, loader->size, "MZ"))
        ab_load_pe(loader);
    else if (ab_is_coff_object(loader->image, loader->size))
        ab_load_coff_object(loader);
    else
        ab_fail_foreign(loader->binary, "%s, not an ELF, COFF or PE file",
                        foreign_format(loader->image, loader->size));
    AB_SORT(loader->binary->unwind_ranges, ab_compare_addresses);
}

// A thin archive names each member by its path from the archive's folder.
static void read_thin_member(Loader *loader, const BinaryFile *file, Text name) {
    const char *slash = strrchr(file->path, '/');
    const int folder = slash && name.start[0] != '/' ? (int)(slash + 1 - file->path) : 0;
    const char *path =
        ab_format(loader->scratch, "%s%.*s%.*s", name.start[0] == '-' && !folder ? "./" : "",
                  folder, file->path, AB_TEXT_ARGS(name));
    const Text contents = ab_file_read(&loader->binary->arena, path, MAX_PIPED_BYTES);
    loader->image = (const uint8_t *)contents.start;
    loader->size = contents.length;
}

Binary *ab_binary_open(const BinaryFile *file, uint32_t index) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Binary *binary = ab_heap_alloc(sizeof *binary);
    ab_undo(ab_binary_close, binary);
    binary->name = file->path;
    Loader loader = {binary, &guard.scratch, file->bytes, .size = file->size};
    if (file->is_archive) {
        const ArchiveMember *member = &file->members.items[index];
        binary->name =
            ab_format(&binary->arena, "%s(%.*s)", file->path, AB_TEXT_ARGS(member->name));
        loader.image += member->offset;
        loader.size = member->size;
        if (file->is_thin)
            read_thin_member(&loader, file, member->name);
    }
    load(&loader);
    release_pages(file);
    ab_guard_leave(&guard);
    return binary;
}

void ab_binary_close(void *object) {
    Binary *binary = object;
    if (!binary)
        return;
    if (binary->format && binary->format->close)
        binary->format->close(binary);
    ab_arena_free(&binary->arena);
    free(binary);
}
