// Bytes that mean nothing: a register that carries nothing on entry or after a call, and the upper
// half of a narrow argument. Moving them about is no fault. Computing with them, branching on them
// or using them as an address is.
#include "check/walk.h"

static const char *narrow_argument(const Walk *walk, uint32_t variable) {
    return variable == NO_VARIABLE
               ? "on the stack"
               : ab_format(walk->arena, "in %s", ab_variable_name(walk->contract, variable));
}

void ab_use(Walk *walk, Fact fact, uint8_t bytes) {
    if (!(fact.junk & bytes) ||
        (fact.why == JUNK_ON_ENTRY && ab_reads_on_entry(walk->breaches, fact.source)))
        return;
    if (fact.why == JUNK_UPPER_BITS) {
        ab_breach(walk, CHECK_UPPER_BITS, fact.source,
                  "the argument %s is used as 64 bits wide, but its upper half is not defined",
                  narrow_argument(walk, fact.source));
        return;
    }
    const char *name = ab_variable_name(walk->contract, fact.source);
    if (fact.why == JUNK_ON_ENTRY && fact.flags & FACT_IS_CHOSEN) {
        ab_breach(walk, CHECK_UNDEFINED_READ, fact.source,
                  "%s is used, but it carries nothing on entry, and only some paths set it", name)
            ->is_warning = true;
        return;
    }
    if (fact.why == JUNK_ON_ENTRY) {
        ab_breach(walk, CHECK_UNDEFINED_READ, fact.source,
                  "%s is used, but it carries nothing on entry", name)
            ->is_on_entry = true;
        return;
    }
    if (fact.flags & FACT_IS_CHOSEN) {
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "it counts on more of a callee than the convention says");
        return;
    }
    const bool is_system = fact.why == JUNK_AFTER_SYSTEM_CALL;
    ab_breach(walk, is_system ? CHECK_SYSCALL_CLOBBER : CHECK_UNDEFINED_READ, fact.source,
              "%s%s is used, but the %s at %s destroyed it",
              walk->contract->variables[fact.source].lane ? "the upper part of " : "", name,
              is_system ? "system call" : "call",
              ab_place_text(walk->arena, walk->exam->binary, fact.origin))
        ->cause = fact.origin;
}

Fact ab_destroyed(const Walk *walk, uint32_t variable, Junk why) {
    const Fact old = *ab_cell(walk, variable);
    if (old.junk == ALL_BYTES && old.why >= JUNK_AFTER_CALL && old.source == variable)
        return old;
    return (Fact){
        FACT_UNKNOWN,
        ALL_BYTES,
        why & 3U,
        (FACT_IS_UNSET | (old.junk == ALL_BYTES ? FACT_IS_MIXED : old.flags & FACT_IS_MIXED)) &
            0x3fU,
        .source = variable,
        .offset = (int32_t)old.origin,
        .origin = walk->instruction->address};
}

static uint8_t bytes_of(IlClass class_of) {
    return ab_il_class_bytes(class_of) == 8 ? ALL_BYTES : 0x0f;
}

// A mask of mostly ones makes room for a field, and a byte that it touches is about to be set.
static uint8_t bytes_kept_by(uint64_t mask, uint8_t width) {
    const bool inserts = __builtin_popcountll(width == ALL_BYTES ? mask : (uint32_t)mask) >
                         __builtin_popcount(width) * 4;
    uint8_t kept = 0;
    for (uint32_t i = 0; i < 8; i++, mask >>= 8)
        kept |= (uint8_t)((inserts ? (uint8_t)mask == UINT8_MAX : (uint8_t)mask != 0) << i);
    return kept;
}

// The bytes that are wholly junk after a shift by a known count. The upper half of an argument
// spoils every byte that it comes down into.
static uint8_t shifted(IlOp op, uint8_t junk, Junk why, uint32_t count) {
    const uint32_t least = count / 8, most = (count + 7) / 8;
    if (op == IL_SHL)
        return (uint8_t)(junk << least & junk << most);
    return (uint8_t)(why == JUNK_UPPER_BITS ? junk >> least | junk >> most
                                            : junk >> least & junk >> most);
}

// Of a narrow argument. After a shift, that is in the fact's `offset`.
static int32_t lowest_junk_bit(Fact fact) {
    return fact.kind == FACT_UNKNOWN && fact.offset ? fact.offset
                                                    : __builtin_ctz(fact.junk | 1U << 7) * 8;
}

// As where paths meet, only the upper half of an argument counts if one side alone has it.
static uint8_t selected_junk(Fact a, Fact b) {
    return (uint8_t)((a.junk & b.junk) | (a.why == JUNK_UPPER_BITS ? a.junk : 0) |
                     (b.why == JUNK_UPPER_BITS ? b.junk : 0));
}

// The junk in the result of an operation that only moves bytes, or -1 for any other.
static int32_t moved_junk(const IlInstr *instr, const Fact operands[3]) {
    const bool is_swapped = instr->op == IL_AND && ab_fact_is_number(operands[0]);
    const uint8_t width = bytes_of(instr->class_of), first = operands[is_swapped].junk & width;
    const bool has_number = ab_fact_is_number(operands[!is_swapped]);
    const uint64_t number = ab_fact_bits(operands[!is_swapped]);
    switch (instr->op) {
    case IL_COPY:
    case IL_CAST: return first;
    case IL_SELECT: return selected_junk(operands[1], operands[2]) & width;
    case IL_AND:
        if (has_number && operands[is_swapped].why == JUNK_UPPER_BITS &&
            number >> lowest_junk_bit(operands[is_swapped]) == 0)
            return 0;
        return has_number ? first & bytes_kept_by(number, width) : -1;
    // Valgrind's requests are marked by rotations of a register that may hold nothing.
    case IL_ROTL:
    case IL_ROTR: return has_number && first == width ? first : -1;
    case IL_SHR:
    case IL_SAR:
    case IL_SHL:
        return has_number ? shifted(instr->op, first, operands[0].why, number % 64) & width : -1;
    default: return ab_il_extends(instr->op) ? first & ((1 << ab_il_ops[instr->op].bytes) - 1) : -1;
    }
}

// Junk in the upper bytes of these operations' operands stays there, and may yet be dropped.
static bool works_upwards(IlOp op) {
    return op == IL_ADD || op == IL_SUB || op == IL_MUL || op == IL_NEG || op == IL_AND ||
           op == IL_OR || op == IL_XOR || op == IL_SHL;
}

// The low byte of the count's register means something on entry, but is never a term of a sum.
static bool adds_to_count(const Walk *walk, IlOp op, Fact operand) {
    return (op == IL_ADD || op == IL_SUB || op == IL_MUL || op == IL_XOR) && operand.junk &&
           operand.why == JUNK_ON_ENTRY && operand.source == walk->contract->count &&
           operand.flags & FACT_IS_UNSET;
}

// What is computed from nothing is nothing. Otherwise a loop would seem to set its own accumulator.
static uint8_t computed_junk(Walk *walk, const IlInstr *instr, const Fact operands[3]) {
    const bool is_shift = instr->op >= IL_SHL && instr->op <= IL_ROTR;
    uint8_t junk = 0;
    for (uint32_t i = 0; i < ab_il_ops[instr->op].arity; i++) {
        const uint8_t width = is_shift && i == 1 ? 1 : bytes_of(ab_il_operand_class(instr, i));
        const uint8_t own = operands[i].junk & width;
        const bool is_nothing = own == width || adds_to_count(walk, instr->op, operands[i]);
        if (is_nothing || (!works_upwards(instr->op) && operands[i].why == JUNK_UPPER_BITS) ||
            (ab_il_is(instr->op, IL_TESTS) && own & 1))
            ab_use(walk, operands[i], width);
        else if (works_upwards(instr->op) && instr->op != IL_AND)
            junk |= own;
        if (is_nothing && operands[i].why != JUNK_UPPER_BITS && !ab_il_is(instr->op, IL_TESTS))
            junk = bytes_of(instr->class_of);
    }
    return junk;
}

// A flag is one bit, so all of it matters wherever it goes.
static void use_conditions(Walk *walk, const IlInstr *instr, const Fact operands[3]) {
    for (uint32_t i = 0; i < 3; i++)
        if ((instr->op == IL_SELECT && i == 0) ||
            (operands[i].junk && operands[i].source != NO_VARIABLE &&
             ab_variables_have(&walk->contract->flags, operands[i].source)))
            ab_use(walk, operands[i], 1);
}

void ab_pass_junk(Walk *walk, const IlInstr *instr, const Fact operands[3], Fact *result) {
    if (instr->op != IL_COPY && !(walk->instruction->marks & MARK_MAY_KEEP_FLAGS))
        use_conditions(walk, instr, operands);
    // A register that is moved by a constant may be moved back.
    const int32_t moved = result->kind == FACT_ENTRY && instr->op != IL_SELECT
                              ? operands[0].junk
                              : moved_junk(instr, operands);
    const uint8_t junk = moved >= 0 ? (uint8_t)moved : computed_junk(walk, instr, operands);
    const Fact from =
        instr->op != IL_SELECT
            ? operands[!operands[0].junk]
            : operands[operands[2].junk && operands[2].why == JUNK_UPPER_BITS ? 2 : 1];
    result->junk = result->kind <= FACT_ENTRY ? junk : 0;
    if (!result->junk) {
        if (ab_fact_on_stack(*result))
            ab_use(walk, from, junk);
        return;
    }
    if (from.why == JUNK_UPPER_BITS && (instr->op == IL_SHR || instr->op == IL_SAR))
        result->offset = AB_MAX(lowest_junk_bit(from) - (operands[1].offset & 63), 0);
    else if (from.why == JUNK_UPPER_BITS && ab_il_extends(instr->op) && from.kind == FACT_UNKNOWN)
        result->offset = from.offset;
    result->why = from.why;
    result->source = from.source;
    result->origin = from.origin;
    result->flags = from.flags & (FACT_IS_MIXED | FACT_IS_CHOSEN | FACT_IS_TAINTED);
    if (moved < 0)
        result->flags |= FACT_IS_MIXED;
}

// Shuffles and conversions often name a vector of which they need nothing. Arithmetic does not.
static bool is_arithmetic(Text name) {
    static const char *const stems[] = {"add", "sub", "mul", "mla", "min", "max", "aes", "div"};
    for (size_t i = 0; i < AB_COUNT(stems); i++)
        if (memmem(name.start, name.length, stems[i], strlen(stems[i])))
            return true;
    return false;
}

// Under a mask, what is read of the destination is only passed through.
static bool is_masked(const Walk *walk, IlRefs reads) {
    for (uint32_t i = 0; i < reads.count; i++)
        if (ab_il_is_global(reads.items[i]) &&
            ab_variable_is_of(walk->contract, ab_il_index(reads.items[i]), CLASS_PREDICATE))
            return true;
    return false;
}

static bool writes_only_vectors(const Walk *walk, const IlInstr *instr) {
    const IlRefs writes = ab_il_results(walk->body->function, instr);
    for (uint32_t i = 0; i < writes.count; i++)
        if (!ab_il_is_global(writes.items[i]) ||
            !ab_variable_is_of(walk->contract, ab_il_index(writes.items[i]), CLASS_FLOAT))
            return false;
    return !(instr->flags & IL_WRITES_MEMORY);
}

// Vector code computes more than it needs, so what an entry point computes from a register that it
// has not set is only tainted, and counts once it goes anywhere. Elsewhere a use shows that the
// routine is a helper.
const Fact *ab_use_opaquely(Walk *walk, const IlInstr *instr) {
    const IlFunction *function = walk->body->function;
    const IlRefs reads = ab_il_uses(function, instr), writes = ab_il_results(function, instr);
    // A string instruction counts and steps its registers; others may write one only in part.
    const bool repeats = instr->flags & IL_WRITES_MEMORY && !(instr->flags & IL_KNOWN_RANGE);
    const Fact *taint = NULL;
    for (uint32_t i = 0; i < reads.count; i++) {
        const uint32_t variable = ab_il_index(reads.items[i]);
        const Fact *fact = ab_il_is_global(reads.items[i]) ? ab_cell(walk, variable) : NULL;
        if (!fact || fact->junk != ALL_BYTES)
            continue;
        if (ab_variable_is_of(walk->contract, variable, CLASS_INTEGER)) {
            if ((repeats && variable != walk->contract->decoder->result_variable) ||
                !ab_refs_include(writes, reads.items[i]))
                ab_use(walk, *fact, ALL_BYTES);
        } else if (fact->flags & FACT_IS_TAINTED ||
                   (is_arithmetic(function->opaque_names.items[instr->detail]) &&
                    !is_masked(walk, reads))) {
            if (walk->is_entry_point && fact->why == JUNK_ON_ENTRY &&
                writes_only_vectors(walk, instr))
                taint = taint ? taint : fact;
            else
                ab_use(walk, *fact, ALL_BYTES);
        }
    }
    return taint;
}
