// Boogie's statements for one procedure. A frame whose address goes nowhere is a local for each
// four bytes, which spares the prover all reasoning about it; any other is part of memory.
#include "lift/boogie_writer.h"

#include <inttypes.h>

enum { UNIT_BYTES = 4, UNIT_BITS = 32 };

typedef struct BodyWriter {
    BoogieWriter *w;
    Arena *scratch;
    Buffer *out;
    const Body *body;
    const Values *values;
    const Roles *roles;
    ValueId *value_of; // by instruction
    const Site *site;  // the next
    bool has_own_frame;
} BodyWriter;

// An address. `base` is 0 unless it is known to be on the stack.
typedef struct Spot {
    const char *text;
    ValueId base;
    int32_t offset;
} Spot;

static void AB_PRINTF(2, 3) say(const BodyWriter *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_append_string(b->out, "    ");
    ab_append_vformat(b->out, format, arguments);
    ab_append_string(b->out, ";\n");
    va_end(arguments);
}

static uint32_t bits_of(IlClass class_of) {
    return ab_il_class_bytes(class_of) * 8;
}

static const char *variable_of(const BodyWriter *b, IlRef ref) {
    if (ab_il_is_global(ref))
        return ab_boogie_register(b->w, ab_il_index(ref));
    return ab_boogie_variable(b->w, ab_format(b->scratch, "t#%" PRIu32, ab_il_index(ref)),
                              bits_of(ab_il_class_of(b->body->function, ref)));
}

static const char *operand_of(const BodyWriter *b, const IlInstr *instr, uint32_t index) {
    const IlFunction *function = b->body->function;
    const IlRef ref = ab_il_uses(function, instr).items[index];
    const uint32_t bits = bits_of(ab_il_use_class(function, instr, index));
    if (ab_il_is_constant(ref))
        return ab_boogie_constant(b->w, ab_il_constant_of(function, ref), bits);
    return ab_boogie_extend(b->w, variable_of(b, ref), bits_of(ab_il_class_of(function, ref)), bits,
                            false);
}

// What is assumed here and after a store is true by construction. It lets the prover see that a
// value comes back as it was without comparing its bits.
static void assign(const BodyWriter *b, const IlInstr *instr, const char *value) {
    const char *to = variable_of(b, instr->to);
    const uint32_t held = bits_of(ab_il_class_of(b->body->function, instr->to));
    const bool widens = held == 64 && ab_il_ops[instr->op].bytes > 0;
    value = ab_boogie_extend(b->w, value, bits_of(instr->class_of), held, false);
    if (widens)
        say(b, "%s := (%s)[32:0]", ab_boogie_variable(b->w, "low#", 32), value);
    say(b, "%s := %s", to, value);
    if (widens)
        say(b, "assume %s[32:0] == low#", to);
}

// ---- Memory ----

static bool has_own_frame(const Values *values) {
    for (uint32_t i = 0; i < values->stack.count; i++)
        if (ab_value_is_listed(values, ab_value(values, values->stack.items[i].by)))
            return false;
    return !values->loses_addresses && !values->has_unknown_stack;
}

bool ab_boogie_writes_memory(const Body *body) {
    const Values *values = body->values;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        const IlInstr *instr = value->kind == VALUE_EFFECT ? ab_value_instr(values, value) : NULL;
        if (instr && (ab_il_is(instr->op, IL_STORING)
                          ? !ab_value(values, value->operands[1])->base
                          : instr->op == IL_BLIT || (instr->flags & IL_WRITES_MEMORY)))
            return true;
    }
    return !has_own_frame(values);
}

static const char *frame_unit(const BodyWriter *b, Spot spot, int32_t at) {
    const int32_t start = at - (at & (UNIT_BYTES - 1));
    const char *base =
        spot.base == b->values->entry_stack ? "" : ab_format(b->scratch, "%" PRIu32, spot.base);
    return ab_boogie_variable(b->w,
                              ab_format(b->scratch, "frame%s#%s%" PRId32, base,
                                        start < 0 ? "below" : "", start < 0 ? -start : start),
                              UNIT_BITS);
}

// The bytes of an access from `done` on that lie in one unit of the frame.
static uint32_t bytes_in_unit(Spot spot, uint32_t done, uint32_t size) {
    return AB_MIN(size - done, UNIT_BYTES - ((uint32_t)spot.offset + done) % UNIT_BYTES);
}

static const char *load(const BodyWriter *b, Spot spot, uint32_t size) {
    if (!spot.base || !b->has_own_frame)
        return ab_boogie_load(b->w, "$$mem", spot.text, size * 8);
    const char *value = NULL;
    for (uint32_t done = 0, bytes; done < size; done += bytes) {
        const uint32_t low = ((uint32_t)spot.offset + done) % UNIT_BYTES * 8;
        bytes = bytes_in_unit(spot, done, size);
        value = ab_format(b->scratch, "(%s[%" PRIu32 ":%" PRIu32 "]%s%s)",
                          frame_unit(b, spot, spot.offset + (int32_t)done), low + bytes * 8, low,
                          value ? " ++ " : "", value ? value : "");
    }
    return value;
}

static void write_store(const BodyWriter *b, Spot spot, uint32_t size, const char *value) {
    if (!spot.base || !b->has_own_frame) {
        say(b, "$$mem := %s", ab_boogie_store(b->w, spot.text, value, size * 8));
        return;
    }
    for (uint32_t done = 0, bytes; done < size; done += bytes) {
        const char *word = frame_unit(b, spot, spot.offset + (int32_t)done);
        const uint32_t low = ((uint32_t)spot.offset + done) % UNIT_BYTES * 8;
        bytes = bytes_in_unit(spot, done, size);
        const uint32_t high = low + bytes * 8;
        say(b, "%s := %s(%s)[%" PRIu32 ":%" PRIu32 "]%s", word,
            high < UNIT_BITS ? ab_format(b->scratch, "%s[32:%" PRIu32 "] ++ ", word, high) : "",
            value, (done + bytes) * 8, done * 8,
            low ? ab_format(b->scratch, " ++ %s[%" PRIu32 ":0]", word, low) : "");
    }
}

static void store(const BodyWriter *b, Spot spot, uint32_t size, const char *value) {
    write_store(b, spot, size, value);
    say(b, "assume %s == %s", load(b, spot, size), value);
}

static void write_access(const BodyWriter *b, const IlInstr *instr) {
    const Value *value = ab_value(b->values, b->value_of[instr - b->body->function->instrs.items]);
    const bool stores = ab_il_is(instr->op, IL_STORING);
    const Value *address =
        ab_value(b->values, value->operands[stores || value->kind == VALUE_RELOADED]);
    const Spot spot = {operand_of(b, instr, stores), address->base, address->offset};
    const uint32_t size = ab_il_access_bytes(instr);
    if (stores)
        store(b, spot, size,
              ab_boogie_extend(b->w, operand_of(b, instr, 0), AB_MAX(size * 8, 32U), size * 8,
                               false));
    else
        assign(b, instr,
               ab_boogie_extend(b->w, load(b, spot, size), size * 8, bits_of(instr->class_of),
                                ab_il_extends_sign(instr->op)));
}

static Spot above_stack_pointer(const BodyWriter *b, ValueId pointer, int32_t distance) {
    const Value *value = ab_value(b->values, pointer);
    return (Spot){ab_boogie_apply(b->w, "bvadd", 64,
                                  ab_boogie_register(b->w, b->roles->stack_pointer),
                                  ab_boogie_number(b->w, (uint64_t)distance, 64)),
                  value->base, value->offset + distance};
}

// ---- Calls and returns ----

static const char *stack_word(const BodyWriter *b, int32_t word) {
    const char *format = b->w->boogie->uses_globals ? "$$stack" : "stack";
    const char *name = ab_format(b->scratch, "%s%" PRId32 "%s", format, word * WORD_BYTES,
                                 b->w->boogie->uses_globals ? "" : "_in");
    return b->w->boogie->uses_globals ? ab_boogie_variable(b->w, name, 64) : name;
}

// Holds a word of a result on the stack, between a call and the frame.
static const char *result_word(const BodyWriter *b, int32_t word) {
    if (b->w->boogie->uses_globals)
        return stack_word(b, word);
    return ab_boogie_variable(b->w, ab_format(b->scratch, "result#%" PRId32, word * WORD_BYTES),
                              64);
}

static Spot word_at_call(const BodyWriter *b, const Site *site, int32_t word) {
    const ValueId pointer = ab_value_in(b->values, site->crossing->before, b->roles->stack_pointer);
    const int32_t start = site->crossing->after ? -b->roles->entry_offset : 0;
    return above_stack_pointer(b, pointer, start + word * WORD_BYTES);
}

static Formals formals_of(const BodyWriter *b, uint32_t procedure) {
    return ab_formals_of(b->scratch, b->w->names, b->roles,
                         &ab_boogie_plan(b->w, procedure)->interface);
}

static void add_item(Buffer *list, const char *item) {
    ab_append_format(list, "%s%s", list->count ? ", " : "", item);
}

static void bind_stack_words(const BodyWriter *b, const Site *site, Buffer lists[OUTPUT + 1]) {
    const bool uses_globals = b->w->boogie->uses_globals;
    const Interface *interface = &ab_boogie_plan(b->w, site->callee)->interface;
    for (int32_t word = 0; word < MAX_STACK_WORDS; word++) {
        if (interface->result_words >> word & 1 && !uses_globals)
            add_item(&lists[OUTPUT], result_word(b, word));
        if (!(interface->stack_words >> word & 1))
            continue;
        const char *value = load(b, word_at_call(b, site, word), WORD_BYTES);
        if (uses_globals)
            say(b, "%s := %s", stack_word(b, word), value);
        else
            add_item(&lists[INPUT], value);
    }
}

static void write_call(const BodyWriter *b, const Site *site) {
    const bool uses_globals = b->w->boogie->uses_globals;
    const Interface *interface = &ab_boogie_plan(b->w, site->callee)->interface;
    const Formals formals = formals_of(b, site->callee);
    if (ab_may_change_stack_unseen(site))
        ab_append_string(
            b->out,
            "    assert false; // the callee may pop the stack, or leave its result there\n");
    Buffer lists[OUTPUT + 1] = {{.arena = b->scratch}, {.arena = b->scratch}};
    for (Direction direction = INPUT; direction <= OUTPUT && !uses_globals; direction++)
        for (uint32_t i = 0; i < formals.variables[direction].count; i++)
            add_item(&lists[direction],
                     ab_boogie_register(b->w, formals.variables[direction].items[i]));
    bind_stack_words(b, site, lists);
    say(b, "call %s%s%s(%s)", ab_buffer_string(&lists[OUTPUT]), lists[OUTPUT].count ? " := " : "",
        ab_boogie_procedure(b->w, site->callee), ab_buffer_string(&lists[INPUT]));
    for (int32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (interface->result_words >> word & 1)
            store(b, word_at_call(b, site, word), WORD_BYTES, result_word(b, word));
    Buffer lost = {.arena = b->scratch};
    EACH_VARIABLE (variable, site->changes)
        if (!uses_globals && b->values->cell_of[variable] != NO_VARIABLE &&
            !ab_variables_have(&interface->variables[OUTPUT], variable))
            add_item(&lost, ab_boogie_register(b->w, variable));
    if (lost.count)
        say(b, "havoc %s", ab_buffer_string(&lost));
}

// A word above the return address. The stack pointer may have moved since the entry.
static Spot own_word(const BodyWriter *b, int32_t word) {
    return (Spot){
        ab_boogie_apply(
            b->w, "bvadd", 64, ab_boogie_variable(b->w, "entry#", 64),
            ab_boogie_number(b->w, (uint64_t)(word * WORD_BYTES - b->roles->entry_offset), 64)),
        b->values->entry_stack, word * WORD_BYTES};
}

static void write_return(const BodyWriter *b) {
    const bool uses_globals = b->w->boogie->uses_globals;
    const Formals formals = formals_of(b, b->body->procedure);
    const IlFormal *output = formals.signature.results;
    for (uint32_t i = 0; i < formals.variables[OUTPUT].count && !uses_globals; i++)
        say(b, "%s := %s", ab_boogie_name(b->w, output++->name),
            ab_boogie_register(b->w, formals.variables[OUTPUT].items[i]));
    for (int32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (ab_boogie_plan(b->w, b->body->procedure)->interface.result_words >> word & 1)
            say(b, "%s := %s",
                uses_globals ? stack_word(b, word) : ab_boogie_name(b->w, output++->name),
                load(b, own_word(b, word), WORD_BYTES));
    if (uses_globals && b->values->entry_stack) {
        const char *pointer = ab_boogie_register(b->w, b->roles->stack_pointer);
        say(b, "%s := old(%s)", pointer, pointer);
    }
    say(b, "return");
}

static void write_entry(const BodyWriter *b) {
    const Formals formals = formals_of(b, b->body->procedure);
    for (uint32_t i = 0; i < formals.variables[INPUT].count && !b->w->boogie->uses_globals; i++)
        say(b, "%s := %s", ab_boogie_register(b->w, formals.variables[INPUT].items[i]),
            ab_boogie_name(b->w, formals.signature.params[i].name));
    if (!b->values->entry_stack)
        return;
    const char *pointer = ab_boogie_register(b->w, b->roles->stack_pointer);
    if (b->w->boogie->uses_globals && b->roles->entry_offset)
        say(b, "%s := %s", pointer, above_stack_pointer(b, 0, b->roles->entry_offset).text);
    if (!b->has_own_frame) // the stack lies far from every global
        say(b, "assume %s[64:62] == 1bv2", pointer);
    const Interface *own = &ab_boogie_plan(b->w, b->body->procedure)->interface;
    if (own->stack_words || own->result_words)
        say(b, "%s := %s", ab_boogie_variable(b->w, "entry#", 64), pointer);
    for (int32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (own->stack_words >> word & 1)
            store(b, own_word(b, word), WORD_BYTES, stack_word(b, word));
}

// ---- Blocks ----

// What must hold for a jump to go to its successor `index`.
static const char *guard_of(const BodyWriter *b, const IlInstr *jump, uint32_t index) {
    if (jump->op == IL_JNZ)
        return ab_format(b->scratch, "%s %s 0bv32", operand_of(b, jump, 0), index ? "==" : "!=");
    if (jump->op != IL_SWITCH)
        return "true";
    if (index > 0)
        return ab_format(b->scratch, "%s == %s", operand_of(b, jump, 0),
                         operand_of(b, jump, index));
    Buffer none = {.arena = b->scratch};
    for (uint32_t i = 1; i < jump->count; i++)
        ab_append_format(&none, "%s != %s && ", operand_of(b, jump, 0), operand_of(b, jump, i));
    return ab_format(b->scratch, "%strue", ab_buffer_string(&none));
}

static void write_jump(const BodyWriter *b, uint32_t block, const IlInstr *jump) {
    const IlFunction *function = b->body->function;
    const uint32_t count = function->blocks.items[block].successor_count;
    const uint32_t *next = ab_il_successors(function, block);
    if (count <= 1) {
        say(b, "%s",
            count                ? ab_format(b->scratch, "goto b%" PRIu32, *next)
            : jump->op == IL_HLT ? "assume false"
                                 : "assert false");
        return;
    }
    Buffer edges = {.arena = b->scratch};
    for (uint32_t i = 0; i < count; i++)
        add_item(&edges, ab_format(b->scratch, "b%" PRIu32 ".%" PRIu32, block, i));
    say(b, "goto %s", ab_buffer_string(&edges));
    for (uint32_t i = 0; i < count; i++) {
        ab_append_format(b->out, "  b%" PRIu32 ".%" PRIu32 ":\n", block, i);
        say(b, "assume %s", guard_of(b, jump, i));
        say(b, "goto b%" PRIu32, next[i]);
    }
}

static void write_unknown(const BodyWriter *b, const IlInstr *instr) {
    const IlRefs results = ab_il_results(b->body->function, instr);
    for (uint32_t i = 0; i < results.count; i++)
        say(b, "havoc %s", variable_of(b, results.items[i]));
    if (instr->op == IL_BLIT || (instr->flags & IL_WRITES_MEMORY))
        say(b, "havoc $$mem");
}

static void write_operation(const BodyWriter *b, const IlInstr *instr) {
    const char *operands[3] = {NULL};
    for (uint32_t i = 0; i < ab_il_ops[instr->op].arity; i++)
        operands[i] = operand_of(b, instr, i);
    assign(b, instr, ab_boogie_operation(b->w, b->body->function, instr, operands));
}

static void write_block(BodyWriter *b, uint32_t block) {
    ab_append_format(b->out, "  b%" PRIu32 ":\n", block);
    IL_EACH_INSTR (instr, b->body->function, block) {
        if (instr->op == IL_CALL || instr->op == IL_TAILCALL)
            write_call(b, b->site);
        if (instr->op == IL_RET || instr->op == IL_TAILCALL)
            write_return(b);
        if (instr->op == IL_CALL || instr->op == IL_TAILCALL || instr->op == IL_RET)
            b->site++;
        else if (ab_il_is(instr->op, IL_ENDS))
            write_jump(b, block, instr);
        else if (ab_il_is(instr->op, IL_LOADING | IL_STORING))
            write_access(b, instr);
        else if (ab_il_is(instr->op, IL_PURE | IL_DIVIDES) && instr->op != IL_UNDEFINED)
            write_operation(b, instr);
        else
            write_unknown(b, instr);
    }
}

void ab_boogie_body(BoogieWriter *w, Buffer *out, Body *body) {
    const Values *values = body->values;
    BodyWriter b = {w,
                    w->scratch,
                    out,
                    body,
                    values,
                    w->subject->roles,
                    AB_NEW_ARRAY(w->scratch, ValueId, body->function->instrs.count),
                    body->sites,
                    has_own_frame(values)};
    for (ValueId id = 1; id < values->all.count; id++) {
        const ValueKind kind = ab_value(values, id)->kind;
        if (kind == VALUE_COMPUTED || kind == VALUE_RELOADED || kind == VALUE_EFFECT)
            b.value_of[ab_value(values, id)->at] = id;
    }
    write_entry(&b);
    for (uint32_t i = 0; i < values->cfg.order.count; i++)
        write_block(&b, values->cfg.order.items[i]);
}
