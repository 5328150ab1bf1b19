// Reads an ELF file's header and sections. One that has no section table is read by its segments.
#include "binary/elf_file.h"
#include "emit/object.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <inttypes.h>

enum { LOWEST_ADDRESS = 0x40, REBASE_MARGIN = 0x10000 };

void ab_elfutils_begin(void) {
    errno = 0;
}

// An allocation that succeeds may set errno too.
void ab_elfutils_end(void) {
    if (errno == ENOMEM && (elf_errno() != 0 || dwarf_errno() != 0))
        ab_fail_for_memory();
}

static void close_elf(Binary *binary) {
    elf_end(binary->elf->elf);
}

static const BinaryFormat elf_format = {ab_eh_frame_rows, ab_add_listed_call_sites, close_elf};

static const char *machine_name(Arena *arena, uint32_t machine) {
    switch (machine) {
    case EM_386: return "i386";
    case EM_X86_64: return "x86-64";
    case EM_ARM: return "Arm";
    case EM_AARCH64: return "AArch64";
    case EM_IA_64: return "IA-64";
    case EM_RISCV: return "RISC-V";
    case EM_PPC:
    case EM_PPC64: return "PowerPC";
    case EM_SPARC:
    case EM_SPARC32PLUS:
    case EM_SPARCV9: return "SPARC";
    case EM_MIPS: return "MIPS";
    case EM_S390: return "IBM Z";
    default: return ab_format(arena, "machine number %" PRIu32, machine);
    }
}

static void choose_decoder(Loader *loader, const Elf64_Ehdr *header) {
    const bool is_big = header->e_ident[EI_DATA] == ELFDATA2MSB;
    const bool is_narrow = header->e_ident[EI_CLASS] == ELFCLASS32;
    if ((!is_big && header->e_ident[EI_DATA] != ELFDATA2LSB) ||
        (!is_narrow && header->e_ident[EI_CLASS] != ELFCLASS64))
        ab_fail_corrupt(loader->binary, "its ELF header gives no word size or byte order");
    Buffer supported = {.arena = loader->scratch};
    for (const Decoder *const *decoder = ab_decoders; *decoder; decoder++) {
        if (!is_big && !is_narrow && (*decoder)->elf_machine == header->e_machine) {
            ab_use_decoder(loader->binary, *decoder);
            return;
        }
        ab_append_format(&supported, "%s%s",
                         decoder == ab_decoders ? ""
                         : decoder[1]           ? ", "
                                                : " or ",
                         machine_name(loader->scratch, (*decoder)->elf_machine));
    }
    const uint32_t machine = is_big ? __builtin_bswap16(header->e_machine) : header->e_machine;
    ab_fail_foreign(loader->binary, "%s%sELF for %s, not 64-bit little-endian ELF for %s",
                    is_narrow ? "32-bit " : "", is_big ? "big-endian " : "",
                    machine_name(loader->scratch, machine), ab_buffer_string(&supported));
}

static void read_header(Loader *loader) {
    Binary *binary = loader->binary;
    Elf64_Ehdr header;
    memcpy(&header, ab_image_part(loader, 0, sizeof header, "the ELF header"), sizeof header);
    choose_decoder(loader, &header);
    if (header.e_type == ET_CORE)
        ab_fail_foreign(binary, "a core dump");
    if (header.e_type != ET_REL && header.e_type != ET_EXEC && header.e_type != ET_DYN)
        ab_fail_corrupt(binary, "its ELF header gives the unknown type %d", header.e_type);
    binary->is_fixed = header.e_type == ET_EXEC;
    binary->kind = header.e_type == ET_REL ? BINARY_RELOCATABLE
                   : binary->is_fixed      ? BINARY_EXECUTABLE
                                           : BINARY_LIBRARY;
    if ((header.e_shoff && header.e_shentsize != sizeof(Elf64_Shdr)) ||
        (header.e_phnum && header.e_phentsize != sizeof(Elf64_Phdr)))
        ab_fail_corrupt(binary, "its ELF header gives a wrong size for the entries of a table");
    if (header.e_phnum)
        ab_image_part(loader, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr),
                      "the segment table");
    if (header.e_shoff)
        ab_image_part(loader, header.e_shoff, AB_MAX(header.e_shnum, 1) * sizeof(Elf64_Shdr),
                      "the section table");
    if (header.e_shoff % ARENA_ALIGN || header.e_phoff % ARENA_ALIGN)
        ab_fail_corrupt(binary, "its table of sections or segments is misaligned");
}

static void open_elf(Loader *loader) {
    Binary *binary = loader->binary;
    if (binary->kind == BINARY_RELOCATABLE || (uintptr_t)loader->image % ARENA_ALIGN != 0)
        loader->image = ab_duplicate(&binary->arena, loader->image, loader->size);
    ElfFile *file = binary->elf = AB_NEW(&binary->arena, ElfFile);
    binary->format = &elf_format;
    elf_version(EV_CURRENT);
    ab_elfutils_begin();
    // libelf writes only to an image that is decompressed or relocated, which is then our copy.
    file->elf = elf_memory((char *)(uintptr_t)loader->image, loader->size);
    ab_elfutils_end();
    file->header = elf64_getehdr(file->elf);
    if (!file->header || elf_getshdrnum(file->elf, &file->section_count) != 0)
        ab_fail_corrupt(binary, "its ELF header cannot be read (%s)", elf_errmsg(-1));
    if (file->header->e_shoff == 0)
        file->section_count = 0;
    file->section_addresses = AB_NEW_ARRAY(&binary->arena, Address, file->section_count);
}

const void *ab_elf_table(const Loader *loader, uint64_t offset, uint64_t size, const char *what) {
    const uint8_t *bytes = ab_image_part(loader, offset, size, what);
    return (uintptr_t)bytes % ARENA_ALIGN == 0 ? bytes : ab_duplicate(loader->scratch, bytes, size);
}

const Elf64_Shdr *ab_elf_section(const Binary *binary, size_t index) {
    const Elf64_Shdr *section = elf64_getshdr(elf_getscn(binary->elf->elf, index));
    if (!section)
        ab_fail_corrupt(binary, "it refers to section %zu, which it does not have", index);
    return section;
}

const char *ab_elf_section_name(const Binary *binary, const Elf64_Shdr *section) {
    size_t names = SHN_UNDEF;
    elf_getshdrstrndx(binary->elf->elf, &names);
    const char *name =
        names == SHN_UNDEF ? "" : elf_strptr(binary->elf->elf, names, section->sh_name);
    if (!name)
        ab_fail_corrupt(binary, "a section's name is outside the table of names");
    return name;
}

static BinarySectionKind section_kind(const Elf64_Shdr *section, const char *name) {
    if (section->sh_flags & SHF_EXECINSTR)
        return ab_has_prefix(name, ".plt") || ab_has_prefix(name, ".iplt") ? BINARY_STUBS
                                                                           : BINARY_CODE;
    if (ab_has_prefix(name, ".got") || ab_has_prefix(name, ".igot"))
        return BINARY_SLOTS;
    if (ab_has_prefix(name, ".eh_frame") || ab_has_prefix(name, ".gcc_except_table") ||
        ab_has_prefix(name, ".IA_64.unwind") || ab_has_prefix(name, ".sframe") ||
        ab_has_prefix(name, "__patchable_function_entries") || strcmp(name, ".interp") == 0)
        return BINARY_METADATA;
    switch (section->sh_type) {
    case SHT_PROGBITS:
    case SHT_NOBITS:
    case SHT_INIT_ARRAY:
    case SHT_FINI_ARRAY:
    case SHT_PREINIT_ARRAY: return BINARY_DATA;
    default: return BINARY_METADATA;
    }
}

static void load_section(Loader *loader, size_t index) {
    Binary *binary = loader->binary;
    const Elf64_Shdr *header = ab_elf_section(binary, index);
    const char *name = ab_elf_section_name(binary, header);
    BinarySection section = {
        .name = name,
        .align = (uint32_t)header->sh_addralign,
        .kind = section_kind(header, name),
        .is_thread_local = header->sh_flags & SHF_TLS,
    };
    section.is_writable = header->sh_flags & SHF_WRITE && section.kind != BINARY_SLOTS &&
                          !ab_has_prefix(name, ".data.rel.ro");
    if (header->sh_type != SHT_NOBITS)
        section.bytes = loader->image + header->sh_offset;
    else if (ab_section_is_code(&section) && !section.is_writable && header->sh_size > 0)
        ab_fail_foreign(binary, "a separate debug file, which holds no code");
    else
        section.kind = BINARY_DATA;
    Address *address = &binary->elf->section_addresses[index];
    if (binary->kind == BINARY_RELOCATABLE || (section.is_thread_local && !section.bytes)) {
        *address = ab_place_section(loader, section, header->sh_size);
    } else {
        *address = ab_address_of(binary, header->sh_addr);
        ab_add_section(loader, section, *address ? *address : UINT64_MAX, header->sh_size);
    }
}

// Link-time addresses are kept where they fit in an Address and none is NO_ADDRESS.
static void choose_base(Binary *binary, uint64_t lowest) {
    if (binary->kind != BINARY_RELOCATABLE && (lowest < LOWEST_ADDRESS || lowest > INT32_MAX / 2))
        binary->base = (lowest & ~(uint64_t)(REBASE_MARGIN - 1)) - REBASE_MARGIN;
}

// Itanium's programs have their code and their data in different regions of the address space.
static void find_far_sections(Binary *binary) {
    uint64_t near_end = 0;
    uint64_t far_start = UINT64_MAX;
    for (size_t i = 1; binary->kind != BINARY_RELOCATABLE && i < binary->elf->section_count; i++) {
        const Elf64_Shdr *section = ab_elf_section(binary, i);
        const uint64_t offset = section->sh_addr - binary->base;
        if (section->sh_flags & SHF_ALLOC && offset > UINT32_MAX)
            far_start = AB_MIN(far_start, section->sh_addr);
        else if (section->sh_flags & SHF_ALLOC)
            near_end = AB_MAX(near_end, offset + section->sh_size);
    }
    if (far_start != UINT64_MAX) {
        binary->far_link_address = far_start & ~(uint64_t)(REBASE_MARGIN - 1);
        binary->far_start =
            (Address)ab_align_up64(AB_MIN(near_end, MAX_IMAGE_BYTES), REBASE_MARGIN);
    }
}

// Code comes first in an object, to keep it together. In a linked file, zeroed thread-local data
// has no addresses of its own, and goes last.
static int loading_round(const Elf64_Shdr *section) {
    if (section->sh_flags & SHF_TLS && section->sh_type == SHT_NOBITS)
        return 2;
    return section->sh_flags & SHF_EXECINSTR ? 0 : 1;
}

static void load_sections(Loader *loader) {
    Binary *binary = loader->binary;
    ElfFile *file = binary->elf;
    uint64_t lowest = UINT64_MAX;
    file->thread_start = UINT64_MAX;
    for (size_t i = 1; i < file->section_count; i++) {
        const Elf64_Shdr *section = ab_elf_section(binary, i);
        if (section->sh_type != SHT_NOBITS && section->sh_size > 0)
            ab_image_part(loader, section->sh_offset, section->sh_size, "a section");
        if (section->sh_flags & SHF_ALLOC)
            lowest = AB_MIN(lowest, section->sh_addr);
        else if (section->sh_type == SHT_PROGBITS && section->sh_size > 0 &&
                 strcmp(ab_elf_section_name(binary, section), CONVENTION_NOTES) == 0)
            binary->convention_notes =
                (Text){(const char *)ab_image_part(loader, section->sh_offset, section->sh_size,
                                                   "a section"),
                       (uint32_t)section->sh_size};
        if (section->sh_type == SHT_PROGBITS)
            binary->names_compiler |= strcmp(ab_elf_section_name(binary, section), ".comment") == 0;
        if (section->sh_flags & SHF_TLS)
            file->thread_start = AB_MIN(file->thread_start, section->sh_addr);
    }
    choose_base(binary, lowest);
    find_far_sections(binary);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 1; i < file->section_count; i++) {
            const Elf64_Shdr *section = ab_elf_section(binary, i);
            if (section->sh_flags & SHF_ALLOC && loading_round(section) == round)
                load_section(loader, i);
        }
    }
    ab_elf_read_tables(loader);
    for (uint32_t i = 0; i < binary->sections.count; i++)
        if (strcmp(binary->sections.items[i].name, ".eh_frame") == 0)
            ab_index_eh_frame(loader, binary->sections.items[i].address);
}

static const Elf64_Phdr *find_segment(const Binary *binary, uint32_t type) {
    const Elf64_Phdr *segments = elf64_getphdr(binary->elf->elf);
    for (size_t i = 0; segments && i < binary->elf->header->e_phnum; i++)
        if (segments[i].p_type == type)
            return &segments[i];
    return NULL;
}

static void load_segment(Loader *loader, const Elf64_Phdr *segment) {
    const bool is_code = segment->p_flags & PF_X;
    const uint64_t offset = segment->p_vaddr - loader->binary->base;
    BinarySection section = {
        .name = is_code ? ".text" : ".data",
        .bytes = ab_image_part(loader, segment->p_offset, segment->p_filesz, "a segment"),
        .align = (uint32_t)segment->p_align,
        .kind = is_code ? BINARY_CODE : BINARY_DATA,
        .is_writable = segment->p_flags & PF_W,
    };
    ab_add_section(loader, section, offset, segment->p_filesz);
    section = (BinarySection){.name = ".bss", .kind = BINARY_DATA, .is_writable = true};
    if (segment->p_memsz > segment->p_filesz)
        ab_add_section(loader, section, offset + segment->p_filesz,
                       segment->p_memsz - segment->p_filesz);
}

static void load_segments(Loader *loader) {
    Binary *binary = loader->binary;
    const Elf64_Phdr *first = find_segment(binary, PT_LOAD);
    if (!first || binary->kind == BINARY_RELOCATABLE)
        ab_fail_corrupt(binary, "it has neither sections nor segments to load");
    choose_base(binary, first->p_vaddr);
    binary->has_stubs_in_code = true;
    const Elf64_Phdr *end = elf64_getphdr(binary->elf->elf) + binary->elf->header->e_phnum;
    for (const Elf64_Phdr *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            load_segment(loader, segment);
    ab_finish_sections(loader);
    ab_elf_read_dynamic_tables(loader, find_segment(binary, PT_DYNAMIC));
    const Elf64_Phdr *unwind = find_segment(binary, PT_GNU_EH_FRAME);
    if (unwind)
        ab_index_eh_frame(loader,
                          ab_eh_frame_from_header(binary, ab_address_of(binary, unwind->p_vaddr)));
}

// A library's entry address is by custom the start of its code, and means nothing.
static void read_entries(Loader *loader) {
    Binary *binary = loader->binary;
    const Elf64_Phdr *dynamic = find_segment(binary, PT_DYNAMIC);
    const Elf64_Dyn *entries =
        dynamic ? ab_elf_table(loader, dynamic->p_offset, dynamic->p_filesz, "the dynamic table")
                : NULL;
    bool has_name = false;
    for (size_t i = 0; entries && i < dynamic->p_filesz / sizeof *entries; i++) {
        const Elf64_Dyn *entry = &entries[i];
        if (entry->d_tag == DT_INIT || entry->d_tag == DT_FINI)
            AB_PUSH(&binary->arena, &binary->loader_calls,
                    ab_address_of(binary, entry->d_un.d_ptr));
        if (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_PIE)
            binary->kind = BINARY_EXECUTABLE;
        has_name |= entry->d_tag == DT_SONAME;
    }
    const bool is_interpreted = find_segment(binary, PT_INTERP) != NULL;
    if (is_interpreted && !has_name)
        binary->kind = BINARY_EXECUTABLE;
    // A library can have a real entry, as the dynamic loader has. To one that has none, older
    // linkers give the start of its code.
    const Address start = ab_address_of(binary, binary->elf->header->e_entry);
    const BinarySection *section = ab_section_at(binary, start);
    if (binary->kind == BINARY_EXECUTABLE || is_interpreted ||
        (binary->elf->section_count > 1 && section && start != section->address))
        binary->process_entry = start;
}

void ab_load_elf(Loader *loader) {
    read_header(loader);
    open_elf(loader);
    if (loader->binary->elf->section_count > 1)
        load_sections(loader);
    else
        load_segments(loader);
    if (loader->binary->kind != BINARY_RELOCATABLE)
        read_entries(loader);
}
