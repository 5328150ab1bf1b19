// Writes an object as a file of assembly, and takes that through GNU as and ld.
#include "arch/ia64/compile/assembly.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/process.h"

#include <inttypes.h>
#include <stdlib.h>

// The assembler takes no quoted name in an operand, so an unusual one gets an alias.
static bool needs_alias(const ObjectSymbol *symbol) {
    static const char plain[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.";
    const char *name = symbol->name.start;
    return strspn(name, plain) < symbol->name.length || strchr(".0123456789", name[0]) != NULL;
}

// The `#` keeps a name from being taken for a register.
const char *ab_ia64_symbol_name(const Object *object, uint32_t symbol) {
    const ObjectSymbol *named = ab_object_at(object, symbol);
    return needs_alias(named) ? ab_format(object->arena, "$%u#", symbol)
                              : ab_format(object->arena, "%s#", named->name.start);
}

static void put_string(Buffer *out, const char *bytes, size_t size) {
    ab_append_string(out, "\"");
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = (uint8_t)bytes[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            ab_append_format(out, "\\%03o", byte);
        else
            ab_append(out, &byte, 1);
    }
    ab_append_string(out, "\"");
}

static void declare(Buffer *out, const Object *object, uint32_t index) {
    const ObjectSymbol *symbol = ab_object_at(object, index);
    const char *name = ab_ia64_symbol_name(object, index);
    if (needs_alias(symbol)) {
        ab_append_format(out, "        .alias %s, ", name);
        put_string(out, symbol->name.start, symbol->name.length);
        ab_append_string(out, "\n");
    }
    if (symbol->is_common)
        ab_append_format(out, "        .%s %s, %" PRIu64 ", %" PRIu64 "\n",
                         symbol->type == STT_TLS ? "tls_common" : "common", name, symbol->size,
                         symbol->offset);
    else if (symbol->binding != STB_LOCAL)
        ab_append_format(out, "        .%s %s\n", symbol->binding == STB_WEAK ? "weak" : "global",
                         name);
}

// An executable has one thread, so its thread-local data is ordinary data.
static void put_section(Buffer *out, const Section *section, Product product) {
    const bool is_zeros = section->type == SHT_NOBITS;
    const uint32_t flags = section->flags;
    const bool lists_functions = section->type == SHT_INIT_ARRAY ||
                                 section->type == SHT_FINI_ARRAY ||
                                 section->type == SHT_PREINIT_ARRAY;
    if (lists_functions && product == PRODUCT_EXECUTABLE)
        ab_fail("an Itanium program has no C library to call the functions in %s", section->name);
    if (flags & SHF_TLS && product == PRODUCT_EXECUTABLE) {
        ab_append_format(out, "\n        .section %s\n", is_zeros ? ".bss" : ".data");
        return;
    }
    ab_append_string(out, "\n        .section ");
    put_string(out, section->name, strlen(section->name));
    ab_append_format(out, ", \"%s%s%s%s\"%s\n", flags & SHF_ALLOC ? "a" : "",
                     flags & SHF_WRITE ? "w" : "", flags & SHF_EXECINSTR ? "x" : "",
                     flags & SHF_TLS ? "T" : "", is_zeros ? ", @nobits" : "");
}

void ab_ia64_put_function(Buffer *out, const char *name, Text lines) {
    ab_append_format(out, "        .align 16\n        .proc %s\n%s:\n", name, name);
    ab_ia64_add_stops(out, lines);
    ab_append_format(out, "        .endp %s\n", name);
}

static void put_bytes(Buffer *out, const Section *section, uint64_t from, uint64_t to) {
    enum { BYTES_PER_LINE = 16 };
    const char *bytes = (const char *)section->sink.items;
    for (uint64_t end; from < to; from = end) {
        end = section->type == SHT_NOBITS ? to : from;
        while (end < to && bytes[end] == 0)
            end++;
        if (end == to || end - from >= BYTES_PER_LINE) {
            ab_append_format(out, "        .skip %" PRIu64 "\n", end - from);
            continue;
        }
        end = AB_MIN(to, from + BYTES_PER_LINE);
        ab_append_string(out, "        .ascii ");
        put_string(out, bytes + from, end - from);
        ab_append_string(out, "\n");
    }
}

static void put_address(Buffer *out, const Object *object, const Relocation *relocation) {
    const ObjectSymbol *target = ab_object_at(object, relocation->target);
    const char *name = ab_ia64_symbol_name(object, relocation->target);
    if (!ab_ia64_is_function(target))
        ab_append_format(out, "        data8.ua %s%+" PRId64 "\n", name, relocation->addend);
    else if (relocation->addend == 0)
        ab_append_format(out, "        data8.ua @fptr(%s)\n", name);
    else
        ab_fail(
            "data cannot hold an offset from the function '%s', whose address is a descriptor's",
            target->name.start);
}

// How far a section has been written.
typedef struct Progress {
    uint64_t offset;
    uint32_t relocation;
} Progress;

static void put_data(Buffer *out, const Object *object, const Section *section, Progress *done,
                     uint64_t end) {
    for (; done->relocation < section->sink.relocations.count; done->relocation++) {
        const Relocation *relocation = &section->sink.relocations.items[done->relocation];
        if (relocation->offset >= end)
            break;
        put_bytes(out, section, done->offset, relocation->offset);
        put_address(out, object, relocation);
        done->offset = relocation->offset + sizeof(uint64_t);
    }
    put_bytes(out, section, done->offset, end);
    done->offset = end;
}

static void put_definition(Buffer *out, const Object *object, const ObjectSymbol *symbol,
                           Progress *done) {
    const char *name = ab_ia64_symbol_name(object, (uint32_t)(symbol - object->symbols.items));
    const Section *section = symbol->section;
    if (symbol->type == STT_FUNC) {
        const char *lines = (const char *)section->sink.items + symbol->offset;
        ab_ia64_put_function(out, name, (Text){lines, (uint32_t)symbol->size});
        return;
    }
    // Among code, offsets count text and not bytes.
    if (section->flags & SHF_EXECINSTR) {
        ab_append_format(out, "        .align %u\n", section->align);
        done->offset = symbol->offset;
    }
    put_data(out, object, section, done, symbol->offset);
    ab_append_format(out, "        .type %s, @object\n        .size %s, %" PRIu64 "\n%s:\n", name,
                     name, symbol->size, name);
    put_data(out, object, section, done, symbol->offset + symbol->size);
}

static Text as_assembly(const Lowering *lowering, Product product) {
    const Object *object = lowering->object;
    Buffer out = {.arena = object->arena};
    ab_append_string(&out, "        .explicit\n");
    for (uint32_t i = 1; i < object->symbols.count; i++)
        if (ab_object_at(object, i)->type != STT_SECTION)
            declare(&out, object, i);
    const ObjectSymbols defined = ab_object_definitions(object);
    Progress done = {0};
    for (uint32_t i = 0; i < defined.count; i++) {
        const ObjectSymbol *symbol = defined.items[i];
        if (i == 0 || symbol->section != defined.items[i - 1]->section) {
            put_section(&out, symbol->section, product);
            if (symbol->section->align > 1)
                ab_append_format(&out, "        .align %u\n", symbol->section->align);
            done = (Progress){0};
        }
        if (symbol->type != STT_SECTION)
            put_definition(&out, object, symbol, &done);
    }
    if (product == PRODUCT_EXECUTABLE)
        ab_ia64_put_runtime(&out, lowering);
    return (Text){out.items, out.count};
}

// Runs a tool of binutils, which `variable` may name. `words` are ended by NULL.
static void run_tool(Arena *arena, const char *variable, const char *usual,
                     const char *const *words, Text input) {
    CommandLine command = {0};
    ab_command_add_variable(arena, &command, variable, usual);
    for (; *words; words++)
        AB_PUSH(arena, &command, *words);
    const Finished finished = ab_process_run(arena, &command, input);
    if (finished.status != 0) {
        ab_report((Location){0}, "'%s' failed", command.items[0]);
        ab_process_note_errors(&finished);
        ab_fail_again();
    }
}

Text ab_ia64_write_product(Lowering *lowering, Product product) {
    Arena *arena = lowering->object->arena;
    const Text assembly = as_assembly(lowering, product);
    if (product == PRODUCT_ASSEMBLY)
        return assembly;
    const char *made = ab_temporary_file(arena, "object.o");
    run_tool(arena, "IA64_AS", "ia64-linux-gnu-as",
             (const char *[]){"-xexplicit", "--fatal-warnings", "-o", made, NULL}, assembly);
    if (product == PRODUCT_EXECUTABLE) {
        const char *program = ab_temporary_file(arena, "program");
        run_tool(arena, "IA64_LD", "ia64-linux-gnu-ld",
                 (const char *[]){"-static", "-o", program, made, NULL}, ab_text(""));
        made = program;
    }
    return ab_file_read(arena, made, INT32_MAX);
}
