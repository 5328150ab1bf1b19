// Follows register frames through a routine, and finds the instructions that belong to one edge of
// a branch.
#include "arch/ia64/decode/survey.h"

enum { MAX_DEFERRED = 24 };

_Static_assert(sizeof(Survey) <= sizeof((MachineInstruction){0}.detail), "it is kept there");

typedef struct Surveyor {
    const Routine *routine;
    const Ia64Instruction *decoded;
    Survey *surveys;
    Arena *arena;
    IndexList pending;
} Surveyor;

static void reach(Surveyor *s, uint32_t index, Survey frame) {
    Survey *known = &s->surveys[index];
    if (known->is_reached) {
        const bool has_alloc = frame.has_alloc && known->has_alloc;
        if (frame.size >= known->size && has_alloc == known->has_alloc)
            return;
        frame = frame.size < known->size ? frame : *known;
        frame.has_alloc = has_alloc;
    }
    *known = frame;
    AB_PUSH(s->arena, &s->pending, index);
}

static void follow_frames(Surveyor *s) {
    const Routine *routine = s->routine;
    reach(s, routine->entry_index, (Survey){.size = IA64_MAX_FRAME, .is_reached = true});
    while (s->pending.count > 0) {
        const uint32_t index = s->pending.items[--s->pending.count];
        const MachineInstruction *instruction = &routine->instructions[index];
        const Ia64Instruction *in = &s->decoded[index];
        Survey frame = s->surveys[index];
        if (in->operation == IA64_ALLOC || in->operation == IA64_COVER)
            frame = (Survey){.size = AB_MIN(in->r2, IA64_MAX_FRAME),
                             .locals = in->r3,
                             .rotating = in->r4,
                             .has_alloc = true,
                             .is_reached = true};
        if (instruction->flow == FLOW_JUMP)
            reach(s, instruction->target, frame);
        if (instruction->flow == FLOW_SWITCH) {
            const IndexList *targets = &routine->tables.items[instruction->target].targets;
            for (uint32_t i = 0; i < targets->count; i++)
                reach(s, targets->items[i], frame);
        }
        if (ab_goes_on(instruction))
            reach(s, ab_next_instruction(routine, index), frame);
    }
}

// Whether control comes to this instruction only from the one before it in the array.
static bool only_follows(const Surveyor *s, uint32_t index) {
    return index > 0 && !(s->routine->instructions[index].marks & MARK_LABEL);
}

// `opposites` has, for each predicate, the one that a compare made its opposite, or 0.
static void note_opposites(const Ia64Instruction *in, uint8_t opposites[64]) {
    const bool loses_all = in->operation == IA64_BR_CALL || ab_ia64_rotates(in);
    uint64_t written = loses_all ? UINT64_MAX : ab_ia64_effects(in).writes.predicates;
    for (; written; written &= written - 1) {
        uint8_t *opposite = &opposites[__builtin_ctzll(written)];
        opposites[*opposite] = 0;
        *opposite = 0;
    }
    if (ab_ia64_is_compare(in) && in->qp == 0 && in->type <= COMPARE_UNC && in->r1 && in->r4) {
        opposites[in->r1] = in->r4;
        opposites[in->r4] = in->r1;
    }
}

// What the instructions that stay where they are read and write.
typedef struct Touched {
    bool read[RESOURCE_COUNT], written[RESOURCE_COUNT];
    uint64_t predicates_read, predicates_written;
    bool stores;
} Touched;

static bool can_pass(const Touched *touched, const Ia64Effects *effects) {
    const Ia64Resources *reads = &effects->reads, *writes = &effects->writes;
    for (uint32_t i = 0; i < reads->count; i++)
        if (touched->written[reads->items[i]])
            return false;
    for (uint32_t i = 0; i < writes->count; i++)
        if (touched->written[writes->items[i]] || touched->read[writes->items[i]])
            return false;
    return !((reads->predicates | writes->predicates) & touched->predicates_written) &&
           !(writes->predicates & touched->predicates_read);
}

static void touch(Touched *touched, const Ia64Effects *effects, uint32_t qp) {
    for (uint32_t i = 0; i < effects->reads.count; i++)
        touched->read[effects->reads.items[i]] = true;
    for (uint32_t i = 0; i < effects->writes.count; i++)
        touched->written[effects->writes.items[i]] = true;
    touched->predicates_read |= effects->reads.predicates | UINT64_C(1) << qp;
    touched->predicates_written |= effects->writes.predicates;
}

// A store stays where it is, and no load passes one.
static void defer_to_edges(Surveyor *s, uint32_t branch, uint32_t opposite) {
    const uint32_t qp = s->decoded[branch].qp;
    Touched touched = {0};
    for (uint32_t i = branch; only_follows(s, i) && branch - i < MAX_DEFERRED;) {
        const Ia64Instruction *in = &s->decoded[--i];
        const Ia64Effects effects = ab_ia64_effects(in);
        if (s->routine->instructions[i].flow != FLOW_NEXT)
            break;
        const bool is_related = in->qp == qp || (opposite && in->qp == opposite);
        const bool accesses = ab_ia64_accesses_memory(in);
        touched.stores |= accesses && in->operation != IA64_LD && in->operation != IA64_LDF;
        const bool is_movable = !ab_ia64_is_unconditional(in) && in->operation != IA64_BREAK &&
                                !(accesses && touched.stores);
        if (is_related && is_movable && can_pass(&touched, &effects)) {
            s->surveys[i].edge = in->qp == qp ? EDGE_TAKEN : EDGE_NOT_TAKEN;
            s->surveys[branch].deferred = (uint8_t)(branch - i);
        } else {
            touch(&touched, &effects, in->qp);
        }
        if (touched.predicates_written >> qp & 1)
            break;
    }
}

void ab_ia64_survey(Arena *scratch, const Binary *binary, const Routine *routine) {
    const uint32_t count = routine->instruction_count;
    Ia64Instruction *decoded = AB_NEW_ARRAY(scratch, Ia64Instruction, count);
    for (uint32_t i = 0; i < count; i++)
        decoded[i] = ab_ia64_instruction_at(binary, routine->instructions[i].address);
    Surveyor s = {routine, decoded, AB_NEW_ARRAY(scratch, Survey, count), .arena = scratch};
    follow_frames(&s);
    uint8_t opposites[64];
    for (uint32_t i = 0; i < count; i++) {
        const Ia64Instruction *in = &decoded[i];
        if (!only_follows(&s, i))
            memset(opposites, 0, sizeof opposites);
        if (in->qp && ab_ia64_is_branch(in) && !ab_ia64_is_loop_branch(in))
            defer_to_edges(&s, i, opposites[in->qp]);
        note_opposites(in, opposites);
    }
    for (uint32_t i = 0; i < count; i++) {
        MachineInstruction *instruction = &routine->instructions[i];
        memcpy(instruction->detail, &s.surveys[i], sizeof(Survey));
        if (instruction->flow == FLOW_INDIRECT_JUMP && s.surveys[i].locals > 0)
            instruction->marks |= MARK_IN_FRAME;
    }
}
