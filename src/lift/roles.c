// Reads a convention's registers as a module's variables.
#include "lift/roles.h"

#include "il/build.h"

static uint32_t low_lane(const Roles *roles, Reg reg) {
    return reg == NO_REG ? NO_VARIABLE : roles->variables[reg][0];
}

static void index_variables(Roles *roles) {
    memset(roles->variables, 0xff, sizeof roles->variables);
    for (uint32_t variable = 0; variable < roles->module->globals.count; variable++) {
        const IlGlobal *global = ab_global_of(roles, variable);
        if (global->reg != NO_REG && global->lane < MAX_LANES)
            roles->variables[global->reg][global->lane] = (uint16_t)variable;
    }
}

static bool has_register(const IlModule *module, Reg reg) {
    for (uint32_t i = 0; i < module->globals.count; i++)
        if (module->globals.items[i].reg == reg && module->globals.items[i].lane == 0)
            return true;
    return false;
}

void ab_declare_carriers(IlModule *module, const Convention *convention, bool with_env) {
    const Architecture *architecture = convention->architecture;
    if (architecture->word_size != WORD_BYTES || convention->window.count)
        ab_fail_as(FAULT_USAGE,
                   "lifting needs a 64-bit processor without register windows, which %s is not",
                   architecture->name);
    for (Reg reg = 0; reg < architecture->register_count; reg++) {
        const bool carries =
            ab_may_carry_argument(convention, reg) || ab_may_carry_result(convention, reg) ||
            reg == convention->variadic.count || (with_env && reg == convention->env);
        if (carries && ab_register_class(architecture, reg) <= CLASS_FLOAT &&
            !has_register(module, reg))
            ab_il_global(module, ab_text(architecture->registers[reg].name), IL_L);
    }
    if (module->globals.count > MAX_VARIABLES)
        ab_fail("a module may declare at most %d registers", MAX_VARIABLES);
}

static void add_lanes(const Roles *roles, VariableSet *set, Reg reg) {
    for (uint32_t lane = 0; lane < MAX_LANES && reg != NO_REG; lane++)
        if (roles->variables[reg][lane] != NO_VARIABLE)
            ab_variables_add(set, roles->variables[reg][lane]);
}

static void add_places(Arena *arena, Roles *roles, const PlaceList *places, VariableList *list,
                       VariableSet *set) {
    for (uint32_t i = 0; i < places->count; i++) {
        const Place place = places->items[i];
        if (place.in_memory || low_lane(roles, place.reg) == NO_VARIABLE)
            continue;
        AB_PUSH(arena, list, roles->variables[place.reg][0]);
        add_lanes(roles, set, place.reg);
        if (ab_register_class(roles->convention->architecture, place.reg) <= CLASS_FLOAT)
            ab_variables_add(&roles->passed, roles->variables[place.reg][0]);
    }
}

static void sort_variable(Roles *roles, uint32_t variable) {
    const Convention *convention = roles->convention;
    const IlGlobal *global = ab_global_of(roles, variable);
    if (global->reg == NO_REG) { // a flag, or other state such as the thread's pointer
        if (global->class_of == IL_W)
            ab_variables_add(&roles->clobbered, variable);
        return;
    }
    const bool survives = convention->preserved_bytes[global->reg] > global->lane * WORD_BYTES ||
                          !ab_regset_has(&convention->clobbered, global->reg);
    if (variable == roles->stack_pointer)
        return;
    if (survives || variable == roles->link)
        ab_variables_add(&roles->saved, variable);
    if (!survives)
        ab_variables_add(&roles->clobbered, variable);
    if (convention->roles[global->reg] != ROLE_PINNED || global->lane > 0)
        return;
    ab_variables_add(&roles->pinned, variable);
    ab_variables_add(&roles->passed, variable);
    if (ab_is_threaded(convention, global->reg))
        ab_variables_add(&roles->threaded, variable);
}

Roles *ab_roles_new(Arena *arena, const IlModule *module, const Convention *convention,
                    bool with_env) {
    const Architecture *architecture = convention->architecture;
    const Reg env = with_env ? convention->env : NO_REG;
    Roles *roles = AB_NEW(arena, Roles);
    roles->convention = convention;
    roles->module = module;
    roles->has_stack_results = ab_may_return_on_stack(convention);
    index_variables(roles);
    roles->stack_pointer = low_lane(roles, architecture->stack_pointer);
    roles->frame_pointer = low_lane(roles, convention->frame.pointer);
    roles->link = low_lane(roles, architecture->call_pushes ? NO_REG : architecture->link_register);
    roles->float_count = low_lane(roles, convention->variadic.count);
    roles->result_pointer = low_lane(roles, convention->results.pointer_register);
    roles->returned_pointer = low_lane(roles, convention->results.returned_pointer);
    roles->env = low_lane(roles, env);
    roles->entry_offset = architecture->call_pushes ? -WORD_BYTES : 0;
    add_places(arena, roles, &convention->arguments.first, &roles->arguments[QUEUE_INTEGER],
               &roles->is_argument);
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++) {
        add_places(arena, roles, &convention->arguments.queues[queue], &roles->arguments[queue],
                   &roles->is_argument);
        add_places(arena, roles, &convention->results.queues[queue], &roles->results[queue],
                   &roles->is_result);
        if (roles->results[queue].count)
            ab_variables_add(&roles->is_first_result, roles->results[queue].items[0]);
    }
    add_lanes(roles, &roles->is_argument, convention->results.pointer_register);
    add_lanes(roles, &roles->is_argument, convention->static_chain);
    add_lanes(roles, &roles->is_argument, env);
    add_lanes(roles, &roles->is_result, convention->results.returned_pointer);
    add_lanes(roles, &roles->passed, env);
    add_lanes(roles, &roles->passed, convention->results.returned_pointer);
    add_lanes(roles, &roles->passed, convention->results.pointer_register);
    add_lanes(roles, &roles->passed, convention->variadic.count);
    add_lanes(roles, &roles->passed, architecture->stack_pointer);
    for (uint32_t variable = 0; variable < module->globals.count; variable++)
        sort_variable(roles, variable);
    return roles;
}

void ab_pass_upper_lanes(Roles *roles) {
    const VariableSet low = roles->passed;
    EACH_VARIABLE (variable, &low) {
        const Reg reg = ab_global_of(roles, variable)->reg;
        if (reg != NO_REG && roles->variables[reg][1] != NO_VARIABLE &&
            ab_variables_have(&roles->clobbered, variable))
            ab_variables_add(&roles->passed, roles->variables[reg][1]);
    }
}

static void carry(Arena *arena, const Roles *roles, CarriedList *list, const abide_value *value) {
    const bool is_pointer = value->indirect || value->kind == ABIDE_KIND_POINTER;
    for (uint32_t i = 0; i < value->piece_count; i++) {
        const Piece *piece = &value->pieces[i];
        for (uint32_t at = 0; at < piece->size && piece->where == ABIDE_IN_REGISTER;
             at += WORD_BYTES) {
            const uint16_t variable = roles->variables[piece->reg][at / WORD_BYTES];
            const uint32_t bytes = AB_MAX(piece->size - at, value->extended_size);
            const int demand =
                DEMAND_ANY | ab_demand_width(bytes) | (is_pointer ? DEMAND_POINTER : 0);
            if (variable != NO_VARIABLE)
                AB_PUSH(arena, list, (Carried){variable, (Demand)demand});
        }
    }
}

const Layout *ab_layout_of(Arena *arena, const Roles *roles, const Prototype *prototype) {
    Layout *layout = AB_NEW(arena, Layout);
    layout->prototype = prototype;
    const Placement *placement = &layout->placement;
    ab_place(arena, roles->convention, prototype, NULL, &layout->placement, NULL);
    carry(arena, roles, placement->result.indirect ? &layout->inputs : &layout->outputs,
          &placement->result);
    for (uint32_t i = 0; i < placement->param_count; i++)
        carry(arena, roles, &layout->inputs, &placement->params[i]);
    if (placement->returned_pointer != NO_REG)
        AB_PUSH(arena, &layout->outputs,
                (Carried){roles->variables[placement->returned_pointer][0],
                          DEMAND_ALL | DEMAND_POINTER});
    return layout;
}
