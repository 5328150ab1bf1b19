// Translates routines, and keeps the IL of helpers for their next callers.
#include "check/walk.h"

enum { MAX_KEPT_INSTRS = 1 << 14 };

static void note_variables(VariableSet *set, const IlRef *refs, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (ab_il_is_global(refs[i]))
            ab_variables_add(set, ab_il_index(refs[i]));
}

Body *ab_new_body(const Examination *exam, Arena *arena, uint32_t routine) {
    const IlFunction *function = ab_translate(exam->translator, arena, routine);
    Body *body = AB_NEW(arena, Body);
    *body = (Body){routine,
                   ab_routine_of(exam, routine),
                   function,
                   ab_cfg_of_function(arena, function),
                   .temps = ab_alloc_raw(arena, function->temps.count * sizeof(Fact)),
                   .temp_visits = AB_NEW_ARRAY(arena, uint32_t, function->temps.count)};
    for (uint32_t i = 0; i < function->instrs.count; i++) {
        const IlInstr *instr = &function->instrs.items[i];
        if (ab_il_is(instr->op, IL_LISTED))
            continue;
        note_variables(&body->mentioned, instr->args, AB_COUNT(instr->args));
        note_variables(&body->mentioned, &instr->to, 1);
    }
    note_variables(&body->mentioned, function->operands.items, function->operands.count);
    return body;
}

Body *ab_helper_body(Examination *exam, uint32_t routine) {
    Subject *subject = &exam->subjects[routine];
    if (!subject->body) {
        subject->body = ab_new_body(exam, exam->body_arena, routine);
        exam->helper_size += subject->body->function->instrs.count;
        AB_PUSH(exam->body_arena, &exam->helper_bodies, subject->body);
    }
    return subject->body;
}

void ab_forget_old_helpers(Examination *exam) {
    if (exam->helper_size < MAX_KEPT_INSTRS)
        return;
    for (uint32_t i = 0; i < exam->helper_bodies.count; i++)
        exam->subjects[exam->helper_bodies.items[i]->index].body = NULL;
    exam->helper_bodies = (Bodies){0};
    exam->helper_size = 0;
    ab_arena_reset(exam->body_arena);
}
