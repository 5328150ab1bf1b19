// What the readers of the file formats share: building the model, as a small linker would.
#ifndef ABIDE_BINARY_LOADER_H
#define ABIDE_BINARY_LOADER_H

#include "base/table.h"
#include "binary/decoder.h"
#include "binary/unwind.h"

// Stated limits on the addresses that sections span. An object's must be within a 32-bit
// displacement of one another.
#define MAX_IMAGE_BYTES UINT64_C(0xd0000000)
#define MAX_OBJECT_BYTES UINT64_C(0x60000000)

typedef struct BinaryFormat {
    FrameRows (*frame_rows)(Arena *arena, const Binary *binary, const UnwindRange *range);
    void (*add_call_sites)(Arena *arena, CallSites *sites, const Binary *binary,
                           const UnwindRange *range);
    void (*close)(Binary *binary); // optional
} BinaryFormat;

typedef struct Loader {
    Binary *binary;
    Arena *scratch;
    const uint8_t *image;
    size_t size;

    uint64_t free_address; // past everything that has been placed
    Table imports;         // by name, each with its address
    uint32_t import_room;  // how many more fit
    uint32_t import_stride;
    Address next_import;
    Table slots; // an object's GOT: by the bytes of an Address, each with its slot
    Address next_slot;
} Loader;

_Noreturn void ab_fail_corrupt(const Binary *binary, const char *format, ...) AB_PRINTF(2, 3);
_Noreturn void ab_fail_foreign(const Binary *binary, const char *format, ...) AB_PRINTF(2, 3);

// Fails, naming `what`, unless the file has these bytes.
const uint8_t *ab_image_part(const Loader *loader, uint64_t offset, uint64_t size,
                             const char *what);

// Gives the section at `start` its own copy of its bytes, in which relocations can be applied.
uint8_t *ab_writable_bytes(Loader *loader, Address start);

void ab_use_decoder(Binary *binary, const Decoder *decoder);

// Adds a section that is at `offset` from the base of a linked file.
void ab_add_section(Loader *loader, BinarySection section, uint64_t offset, uint64_t size);

// Adds a section wherever there is room, and gives its address.
Address ab_place_section(Loader *loader, BinarySection section, uint64_t size);

// Makes room for imports and, in an object, their slots. This follows the last section.
void ab_reserve_imports(Loader *loader, uint64_t count);

// The address of the import `name`, which must outlive the binary.
Address ab_import(Loader *loader, const char *name, BinarySymbolKind kind, bool is_weak);

// The slot that holds `target`, which the linker would make for an object.
Address ab_slot_for(Loader *loader, Address target);

// Writes what the relocation says into `field`.
void ab_apply_relocation(const Binary *binary, const BinaryRelocation *relocation, uint8_t *field);

// Sorts the sections, which lookups need.
void ab_finish_sections(Loader *loader);

// Sorts the symbols and the relocations.
void ab_finish_tables(Loader *loader);

// ---- The formats ----

void ab_load_elf(Loader *loader);
void ab_load_coff_object(Loader *loader);
void ab_load_pe(Loader *loader);

// Whether the bytes start as a COFF object for any processor does.
bool ab_is_coff_object(const uint8_t *image, size_t size);

// Add the ranges of the table that starts at `start`.
void ab_index_eh_frame(Loader *loader, Address start);
void ab_index_windows_unwind(Loader *loader, Address start, uint32_t size);

FrameRows ab_eh_frame_rows(Arena *arena, const Binary *binary, const UnwindRange *range);
void ab_add_listed_call_sites(Arena *arena, CallSites *found, const Binary *binary,
                              const UnwindRange *range);
FrameRows ab_windows_frame_rows(Arena *arena, const Binary *binary, const UnwindRange *range);
void ab_add_windows_call_sites(Arena *arena, CallSites *found, const Binary *binary,
                               const UnwindRange *range);

// Adds a row, in place of one that starts at the same address.
void ab_add_frame_row(Arena *arena, FrameRows *rows, const FrameRow *row);

// Gives `row` a new list, in which `reg` has that rule or, with NULL, none.
void ab_set_saved_register(Arena *arena, FrameRow *row, Reg reg, const SavedRegister *rule);

// Where the .eh_frame_hdr at `header` says that .eh_frame is.
Address ab_eh_frame_from_header(const Binary *binary, Address header);

#endif
