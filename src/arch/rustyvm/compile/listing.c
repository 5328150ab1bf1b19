// Writes a program as text from which upstream's assembler makes the same image.
#include "arch/rustyvm/compile/image.h"

#include <ctype.h>
#include <inttypes.h>

enum { BYTES_A_LINE = 24 };

typedef struct Listing {
    const RvmLayout *layout;
    Buffer text;
    bool *is_marked; // for each byte of data and its end: whether it needs a label
} Listing;

// A name that the assembler would not take is spelled like no other: ours start with `__`.
static const char *symbol_label(const RvmLayout *layout, uint32_t symbol) {
    const Text name = ab_object_at(layout->object, symbol)->name;
    char *label = ab_text_copy(layout->arena, name);
    bool is_plain = name.length && !isdigit((uint8_t)*label) && !ab_has_prefix(label, "__");
    for (char *at = label; *at; at++) {
        is_plain &= isalnum((uint8_t)*at) || *at == '_';
        *at = isalnum((uint8_t)*at) ? *at : '_';
    }
    return is_plain && !ab_rvm_is_reserved(name)
               ? label
               : ab_format(layout->arena, "__%s_%u", label, symbol);
}

// The assembler cannot add to a label, so a place inside data gets one of its own. NULL for an
// address that has to be a number.
static const char *label_of(Listing *listing, const RvmLine *line, RvmArgument argument) {
    const RvmLayout *layout = listing->layout;
    if ((line->operation == RVM_LABEL || rvm_is_jump(line)) && !argument.symbol)
        return ab_format(layout->arena, "__L%" PRId64, argument.number);
    if (!argument.symbol)
        return NULL;
    if (argument.number == 0 && ab_object_at(layout->object, argument.symbol)->type != STT_SECTION)
        return symbol_label(layout, argument.symbol);
    const uint64_t address = layout->symbol_addresses[argument.symbol] + (uint64_t)argument.number;
    const uint64_t offset = address - layout->data_start;
    if (offset > layout->data.count)
        return NULL;
    listing->is_marked[offset] = true;
    return ab_format(layout->arena, "__D%" PRIu64, offset);
}

static void print_line(Listing *listing, const RvmLine *line) {
    Buffer *text = &listing->text;
    const char *first = label_of(listing, line, line->first);
    if (line->operation == RVM_LABEL) {
        ab_append_format(text, "%s@%s\n", line->first.symbol ? "\n" : "", first);
        return;
    }
    ab_append_string(text, "    ");
    ab_rvm_print(text, ab_rvm_instruction_of(listing->layout, line), first,
                 label_of(listing, line, line->second));
    ab_append_string(text, "\n");
}

static void print_mark(Listing *listing, uint64_t offset) {
    if (listing->is_marked[offset])
        ab_append_format(&listing->text, "@__D%" PRIu64 "\n", offset);
}

static void print_bytes(Listing *listing, uint64_t from, uint64_t to) {
    const char *data = listing->layout->data.items;
    while (from < to) {
        print_mark(listing, from);
        const uint64_t end = AB_MIN(to, from + BYTES_A_LINE);
        ab_append_format(&listing->text, "    db [%u", (uint8_t)data[from]);
        while (++from < end && !listing->is_marked[from])
            ab_append_format(&listing->text, " %u", (uint8_t)data[from]);
        ab_append_string(&listing->text, "]\n");
    }
}

// Sections lie in the object's order, so its definitions come by address.
static void print_data(Listing *listing) {
    const RvmLayout *layout = listing->layout;
    const ObjectSymbols defined = ab_object_definitions(layout->object);
    uint64_t done = 0;
    for (uint32_t i = 0; i < defined.count; i++) {
        if (defined.items[i]->type == STT_FUNC || defined.items[i]->type == STT_SECTION)
            continue;
        const uint32_t symbol = (uint32_t)(defined.items[i] - layout->object->symbols.items);
        const uint64_t offset = layout->symbol_addresses[symbol] - layout->data_start;
        print_bytes(listing, done, offset);
        done = offset;
        ab_append_format(&listing->text, "\n@%s\n", symbol_label(layout, symbol));
    }
    print_bytes(listing, done, layout->data.count);
    print_mark(listing, layout->data.count);
}

Text ab_rvm_listing(const RvmLayout *layout) {
    Listing listing = {
        .layout = layout,
        .text = {.arena = layout->arena},
        .is_marked = AB_NEW_ARRAY(layout->arena, bool, layout->data.count + 1),
    };
    ab_append_string(&listing.text, ".text:\n");
    const RvmLines lines = rvm_all_lines(layout);
    for (uint32_t i = 0; i < lines.count; i++)
        print_line(&listing, &lines.items[i]);
    print_data(&listing);
    return (Text){listing.text.items, listing.text.count};
}
