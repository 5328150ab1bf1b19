// Reads places from the names of formals.
#include "il/places.h"

#include "base/lexer.h"

static bool names_a_place(const IlFormal *formal, const char *ending) {
    Text name = formal->name;
    if (formal->passing == IL_PASS_AGGREGATE && !ab_text_is(name, "stack_in") &&
        !ab_text_is(name, "popped_in"))
        return false;
    const bool has_fit_type = formal->passing <= IL_PASS_D || formal->passing == IL_PASS_AGGREGATE;
    return has_fit_type && ab_text_take_suffix(&name, ending) && name.length > 0;
}

static bool all_name_places(const IlFormal *formals, uint32_t count, const char *ending) {
    for (uint32_t i = 0; i < count; i++)
        if (!names_a_place(&formals[i], ending))
            return false;
    return true;
}

bool ab_il_names_places(const IlSignature *signature) {
    return signature->param_count + signature->result_count > 0 && !signature->variadic &&
           all_name_places(signature->params, signature->param_count, "_in") &&
           all_name_places(signature->results, signature->result_count, "_out");
}

IlPlace ab_il_place_of(const IlFormal *formal) {
    enum { MAX_OFFSET = 1 << 20 };
    Text name = formal->name;
    if (!ab_text_take_suffix(&name, "_in"))
        ab_text_take_suffix(&name, "_out");
    if (formal->passing == IL_PASS_AGGREGATE)
        return (IlPlace){ab_text_is(name, "stack") ? IL_PLACE_STACK : IL_PLACE_POPPED, name, 0};
    Text digits = name;
    uint64_t offset;
    if (ab_text_take_prefix(&digits, "stack") && digits.length > 0 &&
        ab_read_digits(&digits, 10, &offset) && digits.length == 0 && offset < MAX_OFFSET)
        return (IlPlace){IL_PLACE_STACK_WORD, name, (int32_t)offset};
    return (IlPlace){IL_PLACE_GLOBAL, name, 0};
}
