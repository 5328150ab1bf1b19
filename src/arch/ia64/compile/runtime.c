// What an executable has besides its own functions: the start-up code, `putchar` and `exit`.
#include "arch/ia64/compile/assembly.h"

#include "base/guard.h"

typedef struct RuntimeFunction {
    const char *name;
    const char *lines;
} RuntimeFunction;

// Above the scratch area lie argc, argv and the environment. Not every simulator starts with
// Linux's ar.fpsr. The format takes the register that holds the status.
#define START_UP                                                                                   \
    "alloc r2 = ar.pfs, 0, 0, 3, 0\n"                                                              \
    "movl r1 = __gp#\n"                                                                            \
    "movl r3 = 0x0009804c0270033f\n"                                                               \
    "adds r14 = 16, r12\n"                                                                         \
    "adds r33 = 24, r12\n"                                                                         \
    "adds r34 = 32, r12\n"                                                                         \
    "mov ar.fpsr = r3\n"                                                                           \
    "ld8 r32 = [r14]\n"                                                                            \
    "shladd r34 = r32, 3, r34\n"                                                                   \
    "br.call.sptk b0 = main#\n"                                                                    \
    "mov r32 = %s\n"                                                                               \
    "mov r15 = 1025\n"                                                                             \
    "break 0x100000\n"                                                                             \
    "break 0\n"

static const RuntimeFunction runtime[] = {
    {"exit", "alloc r2 = ar.pfs, 0, 0, 1, 0\n"
             "mov r15 = 1025\n"
             "break 0x100000\n"
             "break 0\n"},
    {"putchar", "alloc r2 = ar.pfs, 1, 0, 3, 0\n"
                "st1 [r12] = r32\n"
                "mov r33 = 1\n"
                "mov r34 = r12\n"
                "mov r35 = 1\n"
                "mov r15 = 1027\n"
                "break 0x100000\n"
                "cmp.eq p6, p7 = -1, r10\n"
                "(p6) mov r8 = -1\n"
                "(p7) zxt1 r8 = r32\n"
                "br.ret.sptk b0\n"},
};

bool ab_ia64_is_function(const ObjectSymbol *symbol) {
    for (size_t i = 0; i < AB_COUNT(runtime) && symbol->type == STT_NOTYPE; i++)
        if (ab_text_is(symbol->name, runtime[i].name))
            return true;
    return symbol->type == STT_FUNC;
}

static bool defines(const Object *object, const char *name) {
    const TableEntry *entry = ab_table_find(&object->symbol_table, ab_text(name));
    return entry && ab_object_at(object, entry->index)->section;
}

static void put_global_function(Buffer *out, const char *name, const char *lines) {
    ab_append_format(out, "        .global %s\n", name);
    ab_ia64_put_function(out, name, ab_text(lines));
}

void ab_ia64_put_runtime(Buffer *out, const Lowering *lowering) {
    const IlFunction *main = ab_il_main(lowering->module);
    if (!main)
        ab_fail("a program needs a function called $main");
    if (defines(lowering->object, "_start"))
        ab_fail("a program cannot define $_start, which is the code that calls $main");
    ab_append_string(out, "\n        .text\n");
    const char *status = main->signature.result_count > 0 ? "r8" : "r0";
    put_global_function(out, "_start", ab_format(out->arena, START_UP, status));
    for (size_t i = 0; i < AB_COUNT(runtime); i++)
        if (!defines(lowering->object, runtime[i].name))
            put_global_function(out, runtime[i].name, runtime[i].lines);
}
