// The comments of a listing come from reading the object back, as `lift` and `check` would.
#include "cli/listing.h"

#include "base/file.h"
#include "binary/decoder.h"

typedef struct Disassembly {
    const Binary *binary;
    Table sections; // by name
    DecodeCache cache;
} Disassembly;

static uint32_t describe(void *user, const Section *section, uint32_t offset, Buffer *comment) {
    Disassembly *disassembly = user;
    const Binary *binary = disassembly->binary;
    const TableEntry *entry = ab_table_find(&disassembly->sections, ab_text(section->name));
    if (!entry)
        return 0;
    const BinarySection *code = entry->pointer;
    MachineInstruction instruction = {.address = code->address + offset, .test = NO_TEST};
    binary->decoder->decode(binary, code, &disassembly->cache, &instruction);
    if (instruction.flow == FLOW_INVALID)
        return 0;
    binary->decoder->print(comment, binary, code, &instruction);
    return instruction.length;
}

static bool has_decoder(const Architecture *architecture) {
    for (const Decoder *const *decoder = ab_decoders; *decoder; decoder++)
        if ((*decoder)->architecture == architecture)
            return true;
    return false;
}

Text cli_listing(Object *object) {
    if (!has_decoder(object->emitter->architecture))
        return ab_object_as_assembly(object, NULL);
    const char *path = ab_temporary_file(object->arena, "listing.o");
    ab_file_replace(path, ab_object_as_elf(object), FILE_PLAIN);
    BinaryFile *file = ab_binary_file_open(path);
    ab_defer(ab_binary_file_close, file);
    Binary *binary = ab_binary_open(file, 0);
    ab_defer(ab_binary_close, binary);
    Disassembly disassembly = {.binary = binary};
    for (uint32_t i = 0; i < binary->sections.count; i++) {
        const BinarySection *section = &binary->sections.items[i];
        if (ab_section_is_code(section))
            ab_table_insert(object->arena, &disassembly.sections, ab_text(section->name), NULL)
                ->pointer = section;
    }
    return ab_object_as_assembly(object, &(Disassembler){describe, &disassembly});
}
