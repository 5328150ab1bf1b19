// What C needs in order to call into a module: entries under its own convention, and a status from
// `main`.
#include "lower/lowering.h"

#include "il/build.h"
#include "il/places.h"

uint32_t ab_add_c_entry(Lowering *lowering, const IlFunction *callee) {
    IlModule *module = lowering->module;
    const char *name = ab_format(lowering->arena, "%s c entry",
                                 ab_il_symbol_at(module, callee->symbol)->name.start);
    const uint32_t symbol = ab_il_symbol(module, ab_text(name));
    IlBuilder b = {ab_il_function_new(lowering->arena, module, symbol), .at = callee->at};
    IlSignature signature = callee->signature;
    signature.convention = lowering->platform;
    ab_il_set_signature(b.function, &signature);
    b.function->at = callee->at;
    IlRef *results = AB_NEW_ARRAY(lowering->arena, IlRef, signature.result_count);
    for (uint32_t i = 0; i < signature.result_count; i++)
        results[i] = ab_il_temp(b.function, ab_il_formal_class(&signature.results[i]));
    ab_il_start(&b, ab_il_block(b.function));
    ab_il_call(&b, IL_CALL, &callee->signature, ab_il_address(b.function, callee->symbol, 0),
               b.function->params, results);
    ab_il_return(&b, results, signature.result_count);
    ab_il_define(b.function, ab_il_location(module, callee->at));
    ab_il_symbol_at(module, symbol)->is_address_taken = true;
    return symbol;
}

// A tail call must stay a jump, so the status is then its callee's.
static bool lacks_status(const Lowering *lowering, const IlFunction *function) {
    const IlSignature *signature = &function->signature;
    return ab_is_main(ab_il_symbol_at(lowering->module, function->symbol)) &&
           signature->result_count == 0 && !signature->convention &&
           !ab_il_names_places(signature) && !lowering->target->is_freestanding &&
           ab_ends_a_block_with(function, IL_RET) && !ab_ends_a_block_with(function, IL_TAILCALL);
}

// C's start-up code exits with whatever `main` leaves in the result's register.
void ab_give_main_a_status(const Lowering *lowering, IlFunction *function) {
    static const IlFormal status = {.passing = IL_PASS_W};
    if (!lacks_status(lowering, function))
        return;
    IlBuilder b = {.function = ab_il_function_copy(function->arena, function)};
    b.function->signature.results = &status;
    b.function->signature.result_count = 1;
    b.function->instrs.count = 0;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        ab_il_start(&b, block);
        IL_EACH_INSTR (instr, function, block) {
            b.origin = instr->origin;
            b.at = instr->at;
            if (instr->op == IL_RET)
                ab_il_return(&b, &(IlRef){ab_il_small(0)}, 1);
            else
                ab_il_append(&b, *instr);
        }
    }
    *function = *b.function;
}
