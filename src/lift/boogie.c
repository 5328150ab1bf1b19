// Decides how each procedure is given to Boogie, and writes its heading and its contract. A call of
// a procedure that has a contract relies on that. Any other callee is inlined or, if it is
// recursive or has no code, may do anything that its convention allows.
#include "lift/boogie_writer.h"

#include <inttypes.h>

static bool has_contract(const BoogieWriter *w, uint32_t procedure) {
    return w->boogie->contracts && w->boogie->contracts->of[procedure].is_given;
}

const char *ab_boogie_procedure(const BoogieWriter *w, uint32_t procedure) {
    if (procedure >= w->subject->count)
        return "$indirect";
    return ab_boogie_name(
        w, ab_il_symbol_at(w->subject->module, ab_subject_symbol(w->subject, procedure))->name);
}

// ---- Plans ----

static Interface interface_of(const BoogieWriter *w, uint32_t procedure) {
    const Roles *roles = w->subject->roles;
    const bool is_known = procedure < w->subject->count;
    Interface interface = is_known ? ab_interface_of(w->analysis, procedure) : (Interface){0};
    interface.stack_bytes = 0; // what lies behind an address is not passed on
    interface.result_words = is_known ? w->analysis->summaries[procedure].stack.results : 0;
    for (uint32_t word = 0; word < MAX_STACK_WORDS && is_known; word++)
        interface.stack_words |=
            (uint64_t)(w->analysis->summaries[procedure].stack.widths[word] != 0) << word;
    if (is_known && w->subject->procedures[procedure].has_code)
        return interface;
    const Layout *declared = is_known ? w->subject->procedures[procedure].declared : NULL;
    for (uint32_t i = 0; declared && i < declared->inputs.count; i++)
        ab_variables_add(&interface.variables[INPUT], declared->inputs.items[i].variable);
    EACH_VARIABLE (variable, &roles->passed)
        if (!declared && ab_variables_have(&roles->is_argument, variable))
            ab_variables_add(&interface.variables[INPUT], variable);
    return interface;
}

static void choose_procedures(const BoogieWriter *w) {
    const Subject *subject = w->subject;
    IndexList waiting = {0};
    for (uint32_t i = 0; i < subject->count; i++)
        if (subject->procedures[i].has_code && (!w->boogie->is_chosen || w->boogie->is_chosen[i])) {
            w->plans[i].is_declared = w->plans[i].has_body = true;
            AB_PUSH(w->scratch, &waiting, i);
        }
    while (waiting.count) {
        const Nodes callees = subject->procedures[waiting.items[--waiting.count]].callees;
        for (uint32_t i = 0; i < callees.count; i++) {
            Plan *plan = &w->plans[callees.items[i]];
            plan->is_declared = true;
            plan->is_inlined = plan->is_acyclic && !has_contract(w, callees.items[i]);
            if (plan->is_inlined && !plan->has_body)
                AB_PUSH(w->scratch, &waiting, callees.items[i]);
            plan->has_body |= plan->is_inlined;
        }
    }
}

// A callee that comes later in the order is in a cycle, and is assumed to write memory.
static void plan_procedure(const BoogieWriter *w, uint32_t procedure) {
    Plan *plan = &w->plans[procedure];
    const Body *body = ab_body_of(w->scratch, w->analysis, procedure);
    bool writes = ab_boogie_writes_memory(body),
         is_acyclic = !w->subject->procedures[procedure].problem;
    for (uint32_t i = 0; i < body->values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        if (site->crossing->instr->op == IL_RET)
            continue;
        writes |= site->callee != procedure && ab_boogie_plan(w, site->callee)->writes_memory;
        is_acyclic &=
            !site->summary || has_contract(w, site->callee) || w->plans[site->callee].is_acyclic;
    }
    plan->writes_memory = writes;
    plan->is_acyclic = is_acyclic;
}

static void make_plans(BoogieWriter *w) {
    const Subject *subject = w->subject;
    const Roles *roles = subject->roles;
    VariableSet named = roles->passed, clobbered = {0};
    for (uint32_t i = 0; i <= subject->count; i++) {
        w->plans[i] = (Plan){.writes_memory = true, .interface = interface_of(w, i)};
        ab_variables_join(&named, i < subject->count ? &w->analysis->summaries[i].touches : &named);
        ab_variables_join(&named, &w->plans[i].interface.variables[OUTPUT]);
        w->stack_words |= w->plans[i].interface.stack_words | w->plans[i].interface.result_words;
    }
    EACH_VARIABLE (variable, &named)
        if (ab_variables_have(&roles->clobbered, variable) || variable == roles->stack_pointer)
            ab_variables_add(&clobbered, variable);
    for (uint32_t i = 0; i <= subject->count; i++) {
        const uint32_t procedure = i < subject->count ? w->analysis->order.items[i] : i;
        w->plans[procedure].modified = clobbered;
        if (i == subject->count || !subject->procedures[procedure].has_code)
            continue;
        ab_variables_join(&w->plans[procedure].modified,
                          &w->analysis->summaries[procedure].touches);
        ab_arena_reset(w->scratch);
        plan_procedure(w, procedure);
    }
    w->plans[subject->count].is_declared = true;
    choose_procedures(w);
}

// ---- Contracts ----

static const char *as_on_entry(const BoogieWriter *w, const Condition *condition, const Atom *atom,
                               const char *global) {
    return atom->is_old && condition->is_ensures ? ab_format(w->scratch, "old(%s)", global)
                                                 : global;
}

static const char *atom_text(BoogieWriter *w, const Plan *plan, const Condition *condition,
                             const Atom *atom) {
    const bool uses_globals = w->boogie->uses_globals;
    switch (atom->kind) {
    case ATOM_TEXT: return atom->text;
    case ATOM_OPERATION: return ab_boogie_builtin(w, atom->text, atom->number);
    case ATOM_GLOBAL:
        return ab_boogie_load(w, as_on_entry(w, condition, atom, "$$mem"),
                              ab_boogie_constant(w, atom->constant, 64), atom->number);
    case ATOM_STACK:
        return uses_globals ? as_on_entry(w, condition, atom,
                                          ab_format(w->scratch, "$$stack%" PRIu32, atom->number))
                            : ab_format(w->scratch, "stack%" PRIu32 "_in", atom->number);
    case ATOM_VARIABLE: break;
    }
    if (uses_globals)
        return as_on_entry(w, condition, atom, ab_boogie_register(w, atom->number));
    const bool is_output =
        !atom->is_old && ab_variables_have(&plan->interface.variables[OUTPUT], atom->number);
    const char *name = ab_global_of(w->subject->roles, atom->number)->name.start;
    return ab_boogie_name(w,
                          ab_text(ab_format(w->scratch, "%s_%s", name, is_output ? "out" : "in")));
}

static void write_contract(BoogieWriter *w, Buffer *out, uint32_t procedure) {
    const Contract *contract = &w->boogie->contracts->of[procedure];
    for (uint32_t i = 0; i < contract->conditions.count; i++) {
        const Condition *condition = &contract->conditions.items[i];
        ab_append_string(out, condition->is_ensures ? "  ensures " : "  requires ");
        for (uint32_t j = 0; j < condition->atoms.count; j++)
            ab_append_string(
                out, atom_text(w, &w->plans[procedure], condition, &condition->atoms.items[j]));
        ab_append_string(out, ";\n");
    }
}

// That a register is restored has been proved by the analysis, so callers get it free.
static void write_modified_registers(BoogieWriter *w, Buffer *out, uint32_t procedure) {
    const VariableSet *modified = &w->plans[procedure].modified;
    const VariableSet *changed =
        ab_changed_by(w->analysis, procedure < w->subject->count ? procedure : NO_PROCEDURE);
    const char *separator = "  modifies ";
    EACH_VARIABLE (variable, modified) {
        ab_append_format(out, "%s%s", separator, ab_boogie_register(w, variable));
        separator = ", ";
    }
    for (uint32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (w->stack_words >> word & 1)
            ab_append_format(
                out, ", %s",
                ab_boogie_variable(w, ab_format(w->scratch, "$$stack%" PRIu32, word * WORD_BYTES),
                                   64));
    ab_append_string(out, ";\n");
    EACH_VARIABLE (variable, modified)
        if (!ab_variables_have(changed, variable) && !w->plans[procedure].is_inlined)
            ab_append_format(out, "  free ensures %s == old(%s);\n",
                             ab_boogie_register(w, variable), ab_boogie_register(w, variable));
}

// ---- Procedures ----

static void write_formals(const BoogieWriter *w, Buffer *out, const IlFormal *formals,
                          uint32_t count) {
    ab_append_string(out, "(");
    for (uint32_t i = 0; i < count && !w->boogie->uses_globals; i++)
        ab_append_format(out, "%s%s: bv%" PRIu32, i ? ", " : "", ab_boogie_name(w, formals[i].name),
                         ab_il_class_bytes(ab_il_formal_class(&formals[i])) * 8);
    ab_append_string(out, ")");
}

static void write_body(BoogieWriter *w, Buffer *out, uint32_t procedure) {
    Buffer statements = {.arena = w->scratch};
    w->locals = (Declarations){.text = {.arena = w->scratch}};
    if (w->subject->procedures[procedure].problem)
        ab_append_string(&statements, "    assert false; // its code could not be followed\n");
    else
        ab_boogie_body(w, &statements, ab_body_of(w->scratch, w->analysis, procedure));
    ab_append_format(out, "{\n%s%s}\n", ab_buffer_string(&w->locals.text),
                     ab_buffer_string(&statements));
}

static void write_procedure(BoogieWriter *w, Buffer *out, uint32_t procedure) {
    const Plan *plan = &w->plans[procedure];
    const bool is_known = procedure < w->subject->count;
    const bool has_body = plan->has_body && (!w->subject->procedures[procedure].problem ||
                                             has_contract(w, procedure));
    const IlSignature signature =
        ab_formals_of(w->scratch, w->names, w->subject->roles, &plan->interface).signature;
    ab_append_format(out, "procedure %s%s", plan->is_inlined ? "{:inline 1} " : "",
                     ab_boogie_procedure(w, procedure));
    write_formals(w, out, signature.params, signature.param_count);
    if (signature.result_count && !w->boogie->uses_globals) {
        ab_append_string(out, " returns ");
        write_formals(w, out, signature.results, signature.result_count);
    }
    ab_append_string(out, has_body ? "\n" : ";\n");
    ab_append_string(out, plan->writes_memory ? "  modifies $$mem;\n" : "");
    if (w->boogie->uses_globals)
        write_modified_registers(w, out, procedure);
    if (is_known && has_contract(w, procedure))
        write_contract(w, out, procedure);
    if (has_body)
        write_body(w, out, procedure);
    ab_append_string(out, "\n");
}

void ab_print_boogie(const Boogie *boogie) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    const Subject *subject = boogie->analysis->subject;
    BoogieWriter w = {boogie,
                      boogie->analysis,
                      subject,
                      ab_temporary_arena(),
                      .globals = {.text = {.arena = &guard.scratch}},
                      .plans = AB_NEW_ARRAY(&guard.scratch, Plan, subject->count + 1),
                      .names = ab_formal_names_new(subject)};
    make_plans(&w);
    ab_append_string(&w.globals.text, "var $$mem: [bv64]bv8;\n");
    for (uint32_t i = 0; i <= subject->count; i++) {
        if (!w.plans[i].is_declared)
            continue;
        ab_arena_reset(w.scratch);
        Buffer out = {.arena = w.scratch};
        write_procedure(&w, &out, i);
        boogie->writer.write(boogie->writer.user, (Text){out.items, out.count});
    }
    boogie->writer.write(boogie->writer.user, (Text){w.globals.text.items, w.globals.text.count});
    ab_guard_leave(&guard);
}
