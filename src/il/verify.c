// Checks that a module is well formed and well typed, so that nothing after it has to.
#include "il/cfg.h"
#include "il/spelling.h"
#include "il/text.h"

typedef enum Assignment { NEVER_ASSIGNED, ASSIGNED, IS_INPUT } Assignment;

typedef struct Verifier {
    Arena *scratch;
    const IlFunction *function;
    const IlInstr *instr; // that is being checked, or NULL
    uint8_t *assignments; // an Assignment for each temporary
    Cfg cfg;              // made at the first phi
    IlSymbol *symbols;    // in which to note how they are used, or NULL
    uint32_t *listed_by;  // for each block, the last phi that named it
} Verifier;

static const char *function_name(const IlFunction *function) {
    return ab_il_symbol_at(function->module, function->symbol)->name.start;
}

static _Noreturn void AB_PRINTF(2, 3) reject(const Verifier *v, const char *format, ...) {
    const IlFunction *function = v->function;
    const Location at = ab_il_location(function->module, v->instr ? v->instr->at : function->at);
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_INPUT, at, format, arguments);
    va_end(arguments);
    if (!at.source && v->instr)
        ab_note(at, "in instruction %u (%s) of $%s", (uint32_t)(v->instr - function->instrs.items),
                ab_il_op_names[v->instr->op], function_name(function));
    else if (!at.source)
        ab_note(at, "in $%s", function_name(function));
    ab_fail_again();
}

static const char *variable_name(const Verifier *v, IlRef ref) {
    const uint32_t index = ab_il_index(ref);
    if (ab_il_is_global(ref))
        return ab_format(v->scratch, "%%%s", v->function->module->globals.items[index].name.start);
    const IlTemp *temp = &v->function->temps.items[index];
    return temp->name_length ? ab_format(v->scratch, "%%%.*s", (int)temp->name_length, temp->name)
                             : ab_format(v->scratch, "temporary %u", index);
}

static const char *block_name(const Verifier *v, uint32_t block) {
    const Text name = v->function->blocks.items[block].name;
    return name.length ? ab_format(v->scratch, "@%.*s", AB_TEXT_ARGS(name))
                       : ab_format(v->scratch, "block %u", block);
}

static const char *mnemonic(const Verifier *v) {
    return ab_format(v->scratch, "%s%s", ab_il_op_names[v->instr->op], ab_il_suffix(v->instr));
}

// ---- Operands ----

static bool fits(IlClass given, IlClass wanted) {
    return given == wanted || (given == IL_L && wanted == IL_W);
}

static void note_symbol(const Verifier *v, IlConstant address, uint32_t index) {
    if (!v->symbols || !address.symbol)
        return;
    if (index == 0 && address.bits == 0 && (v->instr->op == IL_CALL || v->instr->op == IL_TAILCALL))
        v->symbols[address.symbol].call_count++;
    else
        v->symbols[address.symbol].is_address_taken = true;
}

static void check_use(const Verifier *v, IlRef ref, uint32_t index) {
    if (ab_il_is_constant(ref)) {
        note_symbol(v, ab_il_constant_of(v->function, ref), index);
        return;
    }
    if (ref == IL_NONE)
        reject(v, "operand %u of %s is missing", index + 1, mnemonic(v));
    if (ab_il_is_temp(ref) && v->assignments[ab_il_index(ref)] == NEVER_ASSIGNED)
        reject(v, "%s is never assigned", variable_name(v, ref));
    const IlClass given = ab_il_class_of(v->function, ref);
    const IlClass wanted = ab_il_is(v->instr->op, IL_LISTED)
                               ? ab_il_use_class(v->function, v->instr, index)
                               : ab_il_operand_class(v->instr, index);
    if (!fits(given, wanted) && wanted != IL_VOID)
        reject(v, "%s has class %c, but %s needs %c here", variable_name(v, ref),
               ab_il_class_letter(given), mnemonic(v), ab_il_class_letter(wanted));
}

static void check_result(const Verifier *v, IlRef to, IlClass class_of) {
    if (to == IL_NONE || ab_il_is_constant(to))
        reject(v, "the result of %s must be a temporary or a register", mnemonic(v));
    if (ab_il_is_temp(to) && v->assignments[ab_il_index(to)] == IS_INPUT)
        reject(v, "%s is an input, which cannot be assigned; copy it first", variable_name(v, to));
    const IlClass held = ab_il_class_of(v->function, to);
    if (class_of != IL_VOID && !fits(class_of, held))
        reject(v, "%s has class %c, but is assigned as %c", variable_name(v, to),
               ab_il_class_letter(held), ab_il_class_letter(class_of));
}

static bool is_count(const IlFunction *function, IlRef ref, int64_t limit) {
    return ab_il_is_number(function, ref) && ab_il_bits(function, ref) >= 0 &&
           ab_il_bits(function, ref) <= limit;
}

// ---- Signatures and calls ----

static void check_signature(const Verifier *v, const IlSignature *signature) {
    uint32_t environments = 0;
    for (uint32_t i = 0; i < signature->param_count; i++)
        environments += signature->params[i].passing == IL_PASS_ENV;
    if (environments > 1)
        reject(v, "there can be only one env parameter");
    for (uint32_t i = 0; i < signature->result_count; i++)
        if (signature->results[i].passing == IL_PASS_ENV)
            reject(v, "only a parameter can be env");
}

static void check_output_names(const Verifier *v) {
    const IlSignature *signature = &v->function->signature;
    Table seen = {0};
    for (uint32_t i = 0; i < signature->result_count; i++) {
        const Text name = signature->results[i].name;
        bool is_new = true;
        if (name.length)
            ab_table_insert(v->scratch, &seen, name, &is_new);
        if (!is_new)
            reject(v, "two outputs are named %.*s", AB_TEXT_ARGS(name));
    }
}

// QBE checks no call against its callee, as C's old functions need. Only a callee with several or
// named outputs, which QBE does not have, is held to its signature.
static void check_against_callee(const Verifier *v, const IlSignature *call,
                                 const IlFunction *callee) {
    const IlSignature *formal = &callee->signature;
    if (call->convention && formal->convention && call->convention != formal->convention &&
        strcmp(call->convention->name, formal->convention->name) != 0)
        reject(v, "the call is marked %s, but $%s is marked %s", call->convention->name,
               function_name(callee), formal->convention->name);
    if (formal->result_count == 0 || (formal->result_count == 1 && !formal->results->name.length))
        return;
    if (!ab_il_call_matches(call, formal))
        reject(v, "the call does not match the inputs and outputs of $%s", function_name(callee));
}

static void check_call(const Verifier *v) {
    const IlSignature *signature = &v->function->calls.items[v->instr->detail];
    check_signature(v, signature);
    const IlRefs results = ab_il_results(v->function, v->instr);
    for (uint32_t i = 0; i < results.count; i++)
        if (results.items[i] != IL_NONE)
            check_result(v, results.items[i], ab_il_formal_class(&signature->results[i]));
    const IlFunction *callee = ab_il_callee(v->function, v->instr);
    if (callee)
        check_against_callee(v, signature, callee);
}

static void check_return(const Verifier *v) {
    const IlSignature *signature = &v->function->signature;
    const uint32_t given = v->instr->count, wanted = signature->result_count;
    const bool may_be_bare = wanted == 1 && !signature->results->name.length;
    const bool may_give_address = wanted == 0 && v->function->module->globals.count;
    if (given != wanted && !(given == 0 && may_be_bare) && !(given == 1 && may_give_address))
        reject(v, "$%s has %u result%s, but this gives %u", function_name(v->function), wanted,
               wanted == 1 ? "" : "s", given);
}

// ---- Other instructions ----

static int compare_numbers(const void *a, const void *b) {
    return AB_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void check_switch(const Verifier *v) {
    const IlRef *cases = ab_il_uses(v->function, v->instr).items + 1;
    const uint32_t count = v->instr->count - 1;
    int64_t *numbers = AB_NEW_ARRAY(v->scratch, int64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!ab_il_is_number(v->function, cases[i]))
            reject(v, "a case must be a number");
        const int64_t bits = ab_il_bits(v->function, cases[i]);
        numbers[i] = v->instr->tested == IL_W ? (int32_t)bits : bits;
    }
    qsort(numbers, count, sizeof(int64_t), compare_numbers);
    for (uint32_t i = 1; i < count; i++)
        if (numbers[i] == numbers[i - 1])
            reject(v, "the case %lld appears twice", (long long)numbers[i]);
}

// Blocks that cannot be reached may be listed or not.
static void check_phi(Verifier *v, uint32_t block) {
    const IlFunction *function = v->function;
    if (block == 0 || (v->instr != ab_il_first(function, block) && v->instr[-1].op != IL_PHI))
        reject(v, block ? "a phi must come before the other instructions of its block"
                        : "the first block cannot have a phi");
    if (!v->listed_by) {
        v->cfg = ab_cfg_of_function(v->scratch, function);
        v->listed_by = ab_node_array(v->scratch, function->blocks.count);
    }
    const Nodes predecessors = ab_cfg_predecessors(&v->cfg, block);
    const uint32_t self = (uint32_t)(v->instr - function->instrs.items);
    for (uint32_t i = 0; i < v->instr->count; i++) {
        const uint32_t from = ab_il_phi_blocks(function, v->instr)[i];
        if (v->listed_by[from] == self)
            reject(v, "the phi lists %s twice", block_name(v, from));
        v->listed_by[from] = self;
        if (ab_cfg_reaches(&v->cfg, from) &&
            (predecessors.count == 0 ||
             predecessors.items[ab_cfg_predecessor_index(&v->cfg, block, from)] != from))
            reject(v, "%s does not jump to this block", block_name(v, from));
    }
    for (uint32_t i = 0; i < predecessors.count; i++)
        if (v->listed_by[predecessors.items[i]] != self)
            reject(v, "the phi has no value for %s", block_name(v, predecessors.items[i]));
}

static void check_opaque(const Verifier *v) {
    const IlRefs writes = ab_il_results(v->function, v->instr);
    for (uint32_t i = 0; i < writes.count; i++)
        check_result(v, writes.items[i], IL_VOID);
    if ((v->instr->flags & IL_KNOWN_RANGE) && v->instr->count < 2)
        reject(v, "a range needs an address and a size as the first two operands");
}

static void check_particulars(Verifier *v, uint32_t block) {
    const IlFunction *function = v->function;
    const IlInstr *instr = v->instr;
    switch (instr->op) {
    case IL_CALL:
    case IL_TAILCALL: check_call(v); break;
    case IL_RET: check_return(v); break;
    case IL_SWITCH: check_switch(v); break;
    case IL_PHI: check_phi(v, block); break;
    case IL_OPAQUE: check_opaque(v); break;
    case IL_BLIT:
        if (!is_count(function, instr->args[2], INT32_MAX))
            reject(v, "the count of blit must be a number from 0 to %d", INT32_MAX);
        break;
    case IL_ALLOC:
        if (ab_il_is_number(function, instr->args[0]) &&
            !is_count(function, instr->args[0], INT32_MAX))
            reject(v, "the size of alloc must be from 0 to %d", INT32_MAX);
        break;
    case IL_ADJOIN:
        if (!is_count(function, instr->args[0], IL_MAX_ADJOINED_BYTES))
            reject(v, "the size of adjoin must be a number from 0 to %d", IL_MAX_ADJOINED_BYTES);
        if (function->signature.variadic)
            reject(v, "adjoin needs a function without '...'");
        break;
    case IL_VASTART:
        if (!function->signature.variadic)
            reject(v, "vastart needs a function with '...'");
        break;
    default: break;
    }
}

static bool has_class(uint32_t classes, IlClass class_of) {
    return classes >> class_of & 1;
}

static void check_instruction(Verifier *v, uint32_t block) {
    const IlInstr *instr = v->instr;
    const IlOpInfo *info = &ab_il_ops[instr->op];
    if (!has_class(info->classes, instr->class_of))
        reject(v, "%s cannot give class %c", mnemonic(v), ab_il_class_letter(instr->class_of));
    if (instr->class_of != IL_VOID)
        check_result(v, instr->to, instr->class_of);
    const uint32_t testable = info->properties & IL_ON_FLOATS ? IL_IS_FLOAT : IL_IS_INT;
    if (ab_il_has_tested_class(instr->op) && !has_class(testable, instr->tested))
        reject(v, "%s cannot test class %c", ab_il_op_names[instr->op],
               ab_il_class_letter(instr->tested));
    check_particulars(v, block);
    const IlRefs uses = ab_il_uses(v->function, instr);
    for (uint32_t i = 0; i < uses.count; i++)
        check_use(v, uses.items[i], i);
}

static void check_block(Verifier *v, uint32_t block) {
    const IlFunction *function = v->function;
    IL_EACH_INSTR (instr, function, block) {
        v->instr = instr;
        if (ab_il_is(instr->op, IL_ENDS) && instr + 1 != instr_end)
            reject(v, "nothing may follow a jump in its block");
        check_instruction(v, block);
    }
    for (uint32_t i = 0; i < function->blocks.items[block].successor_count; i++)
        if (ab_il_successors(function, block)[i] == 0)
            reject(v, "nothing may jump to the first block");
}

static void find_assignments(Verifier *v) {
    const IlFunction *function = v->function;
    v->assignments = AB_NEW_ARRAY(v->scratch, uint8_t, function->temps.count);
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        if (!function->blocks.items[block].count ||
            !ab_il_is(ab_il_last(function, block)->op, IL_ENDS))
            reject(v, "%s does not end with a jump", block_name(v, block));
        IL_EACH_INSTR (instr, function, block) {
            const IlRefs results = ab_il_padded_results(function, instr);
            for (uint32_t i = 0; i < results.count; i++)
                v->assignments[ab_il_temp_index(results.items[i])] = ASSIGNED;
        }
    }
    for (uint32_t i = 0; i < function->signature.param_count; i++)
        v->assignments[ab_il_index(function->params[i])] = IS_INPUT;
}

static void check_function(Arena *scratch, const IlFunction *function, IlSymbol *symbols) {
    Verifier v = {.scratch = scratch, .function = function, .symbols = symbols};
    check_signature(&v, &function->signature);
    check_output_names(&v);
    find_assignments(&v);
    for (uint32_t block = 0; block < function->blocks.count; block++)
        check_block(&v, block);
}

void ab_il_verify_function(Arena *scratch, const IlFunction *function) {
    check_function(scratch, function, NULL);
}

void ab_il_verify(IlModule *module) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Arena *scratch = ab_temporary_arena();
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        module->symbols.items[i].call_count = 0;
        module->symbols.items[i].is_address_taken = false;
    }
    for (uint32_t i = 0; i < module->functions.count; i++) {
        check_function(scratch, module->functions.items[i], module->symbols.items);
        ab_arena_reset(scratch);
    }
    // Other modules reach a local function through its alias, as they would through a pointer.
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const uint32_t function = module->symbols.items[i].alias_of;
        if (function && !module->symbols.items[function].linkage.is_exported)
            module->symbols.items[function].is_address_taken = true;
    }
    for (uint32_t i = 0; i < module->data.count; i++) {
        const IlData *data = module->data.items[i];
        for (uint32_t j = 0; j < data->items.count; j++)
            if (data->items.items[j].symbol)
                ab_il_symbol_at(module, data->items.items[j].symbol)->is_address_taken = true;
    }
    ab_guard_leave(&guard);
}
