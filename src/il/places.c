// Reads places from the names of formals.
#include "il/places.h"

#include "base/lexer.h"

static bool all_end_with(const IlFormal *formals, uint32_t count, Text ending) {
    for (uint32_t i = 0; i < count; i++) {
        const Text name = formals[i].name;
        if (name.length <= ending.length ||
            !ab_text_equal((Text){name.start + name.length - ending.length, ending.length}, ending))
            return false;
        const bool is_block = formals[i].passing == IL_PASS_AGGREGATE;
        if (is_block ? !ab_text_is(name, "stack_in") && !ab_text_is(name, "popped_in")
                     : formals[i].passing > IL_PASS_D)
            return false;
    }
    return true;
}

bool ab_il_names_places(const IlSignature *signature) {
    return signature->param_count + signature->result_count > 0 && !signature->variadic &&
           all_end_with(signature->params, signature->param_count, ab_text("_in")) &&
           all_end_with(signature->results, signature->result_count, ab_text("_out"));
}

IlPlace ab_il_place_of(const IlFormal *formal) {
    enum { MAX_OFFSET = 1 << 20 };
    const Text stack = ab_text("stack");
    const bool is_input = formal->name.start[formal->name.length - 1] == 'n';
    IlPlace place = {
        IL_PLACE_GLOBAL, {formal->name.start, formal->name.length - (is_input ? 3 : 4)}, 0};
    if (formal->passing == IL_PASS_AGGREGATE)
        place.kind = ab_text_equal(place.name, stack) ? IL_PLACE_STACK : IL_PLACE_POPPED;
    if (place.name.length <= stack.length ||
        !ab_text_equal((Text){place.name.start, stack.length}, stack))
        return place;
    Text digits = {place.name.start + stack.length, place.name.length - stack.length};
    uint64_t offset;
    if (ab_read_digits(&digits, 10, &offset) && digits.length == 0 && offset < MAX_OFFSET)
        return (IlPlace){IL_PLACE_STACK_WORD, place.name, (int32_t)offset};
    return place;
}
