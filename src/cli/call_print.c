// Prints values by their types, in the form in which `abide call` reads them.
#include "cli/call.h"

typedef struct Printer {
    Buffer *out;
    bool in_union; // so a pointer may not be one, and is not followed
} Printer;

static void print_digits(Buffer *out, Wide value) {
    if (value >= 10)
        print_digits(out, value / 10);
    ab_append(out, &"0123456789"[value % 10], 1);
}

static Wide load_bits(const uint8_t *bytes, Bits bits) {
    Wide value = 0;
    for (uint32_t i = 0, at = bits.offset; i < bits.width; i++, at++)
        value |= (Wide)(bytes[at / 8] >> at % 8 & 1) << i;
    return value;
}

static void print_integer(Buffer *out, const Type *type, const uint8_t *bytes, Bits bits) {
    const Wide value = load_bits(bytes, bits);
    const Wide sign = (Wide)1 << (bits.width - 1);
    if (type->kind == ABIDE_KIND_BOOL) {
        ab_append_string(out, value ? "true" : "false");
    } else if (type->kind == ABIDE_KIND_SIGNED && (value & sign)) {
        ab_append_string(out, "-");
        print_digits(out, 2 * sign - value);
    } else {
        print_digits(out, value);
    }
}

// As a C string literal.
static void print_quoted(Buffer *out, const char *bytes, size_t length) {
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *text = ab_text_copy(out->arena, (Text){bytes, (uint32_t)length});
    ab_append_string(out, "\"");
    for (const char *at = text; at < text + length;) {
        const char *escape = *at ? strchr(special, *at) : NULL;
        char shown[5];
        at += ab_show_character(at, shown);
        if (escape)
            ab_append_format(out, "\\%c", letters[escape - special]);
        else if (shown[0] == '\\') // in octal, since C's \x would take in any digits that follow
            ab_append_format(out, "\\%03o", (uint8_t)at[-1]);
        else
            ab_append_string(out, shown);
    }
    ab_append_string(out, "\"");
}

static void print_pointer(Printer printer, const Type *type, const void *bytes) {
    const char *pointer;
    memcpy(&pointer, bytes, sizeof pointer);
    if (!pointer)
        ab_append_string(printer.out, "NULL");
    else if (call_is_string(type) && !printer.in_union)
        print_quoted(printer.out, pointer, strlen(pointer));
    else
        ab_append_format(printer.out, "%p", (const void *)pointer);
}

static void print_value(Printer printer, const Type *type, const uint8_t *bytes);

// A union shows each of its members, by name.
static void print_members(Printer printer, const Type *type, const uint8_t *bytes) {
    const char *separator = "";
    printer.in_union |= type->kind == ABIDE_KIND_UNION;
    for (uint32_t i = 0; i < type->count; i++) {
        const Member *member = &type->members[i];
        if (call_is_padding(member))
            continue;
        ab_append_string(printer.out, separator);
        separator = ", ";
        if (type->kind == ABIDE_KIND_UNION && member->name)
            ab_append_format(printer.out, ".%s = ", member->name);
        if (ab_is_integer(member->type))
            print_integer(printer.out, member->type, bytes + member->offset, call_bits_of(member));
        else
            print_value(printer, member->type, bytes + member->offset);
    }
}

static void print_elements(Printer printer, const Type *type, const uint8_t *bytes) {
    for (uint32_t i = 0; i < type->count; i++) {
        ab_append_string(printer.out, i ? ", " : "");
        print_value(printer, type->element, bytes + (size_t)i * type->element->size);
    }
}

static void print_value(Printer printer, const Type *type, const uint8_t *bytes) {
    Buffer *out = printer.out;
    if (ab_is_integer(type)) {
        print_integer(out, type, bytes, call_all_bits(type));
    } else if (ab_is_real(type)) {
        call_print_real(out, type, bytes);
    } else if (type->kind == ABIDE_KIND_POINTER) {
        print_pointer(printer, type, bytes);
    } else if (type->kind == ABIDE_KIND_ARRAY && call_is_string(type)) {
        size_t length = type->size;
        while (length && bytes[length - 1] == 0)
            length--;
        print_quoted(out, (const char *)bytes, length);
    } else {
        ab_append_string(out, "{");
        if (ab_is_record(type))
            print_members(printer, type, bytes);
        else
            print_elements(printer, type, bytes);
        ab_append_string(out, "}");
    }
}

void call_print(Buffer *out, const Type *type, const void *bytes) {
    print_value((Printer){.out = out}, type, bytes);
}
