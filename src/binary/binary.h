// One model of an executable, a shared library or an object, whatever its format.
//
// An object is read as if it had been linked: its sections are given addresses and its relocations
// are applied. Each import has an address too, in a section that holds nothing. So everything that
// code can refer to is an Address, in every kind of file.
#ifndef ABIDE_BINARY_BINARY_H
#define ABIDE_BINARY_BINARY_H

#include "convention/convention.h"

// A place in the image. Show one to a person through ab_link_address.
typedef uint32_t Address;
#define NO_ADDRESS ((Address)0)

typedef enum BinarySectionKind {
    BINARY_CODE,
    BINARY_STUBS, // code that the linker wrote: the PLT
    BINARY_DATA,
    BINARY_SLOTS,    // addresses that the loader fills in: the GOT, an import table
    BINARY_METADATA, // for the loader or the unwinder
    BINARY_IMPORTS,  // stands for what other files define
} BinarySectionKind;

typedef struct BinarySection {
    const char *name;
    const uint8_t *bytes; // NULL if it starts as zeros
    Address address;
    uint32_t size;
    uint32_t align;
    BinarySectionKind kind;
    bool is_writable;     // by the program, once it is loaded
    bool is_thread_local; // the pattern of each thread's copy
} BinarySection;

typedef enum BinarySymbolKind {
    BINARY_UNTYPED, // a label, or an import of which nothing is known
    BINARY_FUNCTION,
    BINARY_RESOLVER, // a function that returns the address of the one that has this name
    BINARY_OBJECT,
} BinarySymbolKind;

typedef struct BinarySymbol {
    const char *name; // any bytes; without a version
    Address address;
    uint32_t size; // often 0 in assembly
    uint8_t kind;  // a BinarySymbolKind
    bool is_global;
    bool is_weak;
    bool is_hidden; // global only within its own library
    bool is_import;
} BinarySymbol;

typedef enum BinaryRelocationKind {
    FIELD_UNKNOWN,        // left as it was
    FIELD_ABSOLUTE,       // holds `target`
    FIELD_RELATIVE,       // holds `target` less its own address
    FIELD_IMAGE_OFFSET,   // holds `target` less the image's base
    FIELD_SECTION_OFFSET, // holds the offset of `target` in its section
    FIELD_INSTRUCTION,    // bits of an instruction, which its decoder replaces by `target`
    FIELD_THREAD,         // says where a thread's copy of `target` is; left as it was
    FIELD_RESOLVED,       // only while loading: what the resolver at `target` returns is an import
    FIELD_COPY,           // an import's data is copied here
} BinaryRelocationKind;

typedef struct BinaryRelocation {
    Address at;
    Address target; // with the addend; a slot's address if the reference goes through the GOT
    uint8_t kind;   // a BinaryRelocationKind
    uint8_t size;
    uint16_t type; // the format's own number
} BinaryRelocation;

// Code that one record of the unwind data covers. See binary/unwind.h.
typedef struct UnwindRange {
    Address start;
    Address end;
    Address record;
    Address call_sites;   // the table of its calls and their landing pads, or NO_ADDRESS
    bool is_continuation; // starts with a frame already made, so it is part of another function
    bool has_handlers;    // exceptions enter it at places that no jump leads to
} UnwindRange;

typedef struct AddressRange {
    Address start;
    Address end;
} AddressRange;

typedef AB_ARRAY(Address) AddressList;

typedef enum BinaryKind { BINARY_RELOCATABLE, BINARY_EXECUTABLE, BINARY_LIBRARY } BinaryKind;

// Each array is in order of address.
typedef struct Binary {
    Arena arena;
    const char *name; // the path, or "archive(member)"
    BinaryKind kind;
    const struct BinaryFormat *format;
    const struct Decoder *decoder;
    const Architecture *architecture;
    const char *convention_name; // the one that the header implies

    uint64_t base; // what Address 0 stands for in a linked file
    // Sections too far from the base for an Address follow the others, from `far_start`.
    uint64_t far_link_address; // or 0
    Address far_start;
    bool is_fixed;          // cannot be moved, so a plain number in it may be an address
    bool has_stubs_in_code; // and not in sections of their own
    bool has_local_names;   // is not stripped
    bool names_compiler;    // has a section that compilers add, and assemblers do not
    Address process_entry;  // where a process starts, with no caller; or NO_ADDRESS

    AB_ARRAY(BinarySection) sections;
    AB_ARRAY(BinarySymbol) symbols; // of several at one address, the best name comes first
    AB_ARRAY(BinaryRelocation) relocations;
    AB_ARRAY(UnwindRange) unwind_ranges;
    AB_ARRAY(AddressRange) data_in_code; // as mapping symbols mark it
    AddressList loader_calls;            // functions that only the file's header names
    AddressList resolvers;               // those that relocations ask for a function's address

    Text convention_notes; // see ab_object_note_convention

    struct ElfFile *elf;                    // NULL in other formats
    AB_ARRAY(BinarySection) debug_sections; // DWARF, in those other formats
} Binary;

// ---- Opening ----

// A file holds one binary or, if it is an archive, any number.
typedef struct BinaryFile BinaryFile;

// Fails, naming the cause, on a file that is unreadable, foreign, truncated or corrupt. The path
// "-" is standard input. The closing functions suit ab_defer; close a file after its binaries.
BinaryFile *ab_binary_file_open(const char *path);
void ab_binary_file_close(void *object);

bool ab_binary_file_is_archive(const BinaryFile *file);
bool ab_binary_file_can_reopen(const BinaryFile *file); // as a pipe cannot
uint32_t ab_binary_count(const BinaryFile *file);

// Fails likewise. One bad member does not spoil the others.
Binary *ab_binary_open(const BinaryFile *file, uint32_t index);
void ab_binary_close(void *object);

// ---- Looking up. Each gives NULL or NO_ADDRESS if there is nothing. ----

const BinarySection *ab_section_at(const Binary *binary, Address address);

// Also for an address just outside its section, as the compiler makes of `array[i - 1]`.
const BinarySection *ab_section_near(const Binary *binary, Address address);

// The file's bytes at `address`, if it has `size` of them.
const uint8_t *ab_bytes_at(const Binary *binary, Address address, uint32_t size);

// The best name of exactly this address. Its other names follow it in `symbols`.
const BinarySymbol *ab_symbol_at(const Binary *binary, Address address);

// The last symbol at or before `address` in its section; among imports, the nearest.
const BinarySymbol *ab_symbol_before(const Binary *binary, Address address);

// The first relocation in [start, end).
const BinaryRelocation *ab_relocation_in(const Binary *binary, Address start, Address end);

const UnwindRange *ab_unwind_range_at(const Binary *binary, Address address);

// What the pointer at `address` points to once the file is loaded.
Address ab_pointer_at(const Binary *binary, Address address);

// The same, but only if the program cannot change the pointer.
Address ab_constant_pointer_at(const Binary *binary, Address address);

// The place that a link-time address stands for.
Address ab_address_of(const Binary *binary, uint64_t link_address);

// The address as objdump shows it: in an object, the offset in its section.
uint64_t ab_link_address(const Binary *binary, Address address);

// Appends "name", "name+0x1c" or "0x401020". The name is the file's own bytes.
void ab_describe_address(Buffer *out, const Binary *binary, Address address);

static inline bool ab_section_is_code(const BinarySection *section) {
    return section && section->kind <= BINARY_STUBS;
}

// Whether it lists constructors or destructors.
static inline bool ab_is_run_by_loader(const BinarySection *section) {
    return ab_has_prefix(section->name, ".init_array") ||
           ab_has_prefix(section->name, ".fini_array") ||
           ab_has_prefix(section->name, ".preinit_array");
}

// In a file at a fixed address: whether a number is taken for one. It may be a little outside its
// array, as `array[i - 300]` and the end of a loop are.
bool ab_may_be_address(const Binary *binary, Address address);

// Whether there is code at `address`, or an import.
bool ab_can_be_called(const Binary *binary, Address address);

#endif
