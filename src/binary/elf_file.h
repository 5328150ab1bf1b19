// What is kept of an ELF file, and what the parts of its reader share.
#ifndef ABIDE_BINARY_ELF_FILE_H
#define ABIDE_BINARY_ELF_FILE_H

#include "binary/loader.h"

#include <libelf.h>

typedef struct ElfFile {
    Elf *elf;
    const Elf64_Ehdr *header;
    size_t section_count;
    Address *section_addresses; // NO_ADDRESS for one that is not loaded
    uint64_t thread_start;      // the address from which a linked file counts thread-local data
} ElfFile;

// To libelf's and libdw's callers, want of memory looks like data that is missing or corrupt. Calls
// that allocate go between these two, of which the second fails if memory has run out.
void ab_elfutils_begin(void);
void ab_elfutils_end(void);

// An aligned part of the file that lasts while it is being loaded, or a failure.
const void *ab_elf_table(const Loader *loader, uint64_t offset, uint64_t size, const char *what);

const Elf64_Shdr *ab_elf_section(const Binary *binary, size_t index);
const char *ab_elf_section_name(const Binary *binary, const Elf64_Shdr *section);

// Reads symbols and relocations, as the section table lists them or as the loader would find them.
void ab_elf_read_tables(Loader *loader);
void ab_elf_read_dynamic_tables(Loader *loader, const Elf64_Phdr *dynamic);

// Applies an object's relocations to its debug sections.
void ab_elf_relocate_debug_sections(const Binary *binary);

#endif
