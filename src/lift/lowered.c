// Gets register form from the compiler.
#include "lift/convert.h"

#include "lower/compile.h"

const Source *ab_lowered_source(Arena *arena, const IlModule *module) {
    return ab_source_new(arena, "<register form>.air",
                         ab_text_copy(arena, ab_compile_to_registers(arena, module)));
}
