// Lists an instruction's resources: operands from its form, and the rest by its operation.
#include "arch/ia64/resources.h"

#include "arch/ia64/forms.h"
#include "arch/ia64/parts.h"

#include <stdio.h>

static void add(Ia64Resources *resources, uint32_t resource) {
    resources->items[resources->count++] = (uint16_t)resource;
}

static void update(Ia64Effects *effects, uint32_t resource) {
    add(&effects->reads, resource);
    add(&effects->writes, resource);
}

static void add_application(Ia64Effects *effects, Ia64Resources *side, uint32_t number) {
    add(side, RESOURCE_AR0 + number);
    if (number == AR_FPSR)
        for (uint32_t i = RESOURCE_CONTROLS0; i < RESOURCE_FRAME; i++)
            add(side, i);
    if (number != AR_BSPSTORE && number != AR_RNAT)
        return;
    add(&effects->reads, RESOURCE_AR0 + AR_RSC);
    add(&effects->reads, RESOURCE_STACK_ENGINE);
    if (number == AR_BSPSTORE && side == &effects->writes) {
        add(side, RESOURCE_AR0 + AR_BSP);
        add(side, RESOURCE_AR0 + AR_RNAT);
    }
}

static void add_operands(Ia64Effects *effects, const Ia64Instruction *in) {
    const uint8_t *parts = in->form->parts;
    const bool assigns = memchr(parts, EQUALS, MAX_PARTS) != NULL;
    Ia64Resources *side = assigns ? &effects->writes : &effects->reads;
    for (size_t i = 0; i < MAX_PARTS && parts[i]; i++) {
        const Ia64Part *part = &ab_ia64_parts[parts[i]];
        const uint32_t number = part->field ? ((const uint8_t *)in)[part->field] : part->bias;
        switch (part->kind) {
        case PART_EQUALS: side = &effects->reads; break;
        case PART_GENERAL: add(side, IA64_R0 + number); break;
        case PART_FLOAT: add(side, IA64_F0 + number); break;
        case PART_BRANCH: add(side, IA64_B0 + number); break;
        case PART_PREDICATE: side->predicates |= UINT64_C(1) << number; break;
        case PART_APPLICATION: add_application(effects, side, number); break;
        case PART_INDEXED: add(&effects->reads, IA64_R0 + number); break;
        default: break;
        }
    }
    if (in->increments)
        add(&effects->writes, IA64_R0 + in->r3);
}

static void add_status(Ia64Effects *effects, const Ia64Instruction *in) {
    const uint32_t controls = RESOURCE_CONTROLS0 + in->status, flags = RESOURCE_FLAGS0 + in->status;
    if (in->operation == IA64_FSETC) {
        add(&effects->reads, RESOURCE_CONTROLS0);
        add(&effects->writes, controls);
    } else if (in->operation == IA64_FCHKF) {
        add(&effects->reads, RESOURCE_FLAGS0);
        add(&effects->reads, flags);
    } else {
        if (in->operation != IA64_FCLRF)
            add(&effects->reads, controls);
        add(&effects->writes, flags);
    }
}

static void add_new_frame(Ia64Effects *effects) {
    update(effects, RESOURCE_FRAME);
    update(effects, RESOURCE_STACK_ENGINE);
}

static void add_moved_frame(Ia64Effects *effects) {
    add_new_frame(effects);
    update(effects, RESOURCE_AR0 + AR_BSP);
}

static void add_control(Ia64Effects *effects, const Ia64Instruction *in) {
    switch (in->operation) {
    case IA64_ALLOC: add_new_frame(effects); break;
    case IA64_COVER: add_moved_frame(effects); break;
    case IA64_BR_CALL:
        add_moved_frame(effects);
        add(&effects->reads, RESOURCE_AR0 + AR_EC);
        add(&effects->writes, RESOURCE_AR0 + AR_PFS);
        break;
    case IA64_BR_RET:
        add_moved_frame(effects);
        add(&effects->reads, RESOURCE_AR0 + AR_PFS);
        add(&effects->writes, RESOURCE_AR0 + AR_EC);
        break;
    case IA64_FLUSHRS:
    case IA64_LOADRS:
        update(effects, RESOURCE_STACK_ENGINE);
        add(&effects->reads, RESOURCE_AR0 + AR_RSC);
        break;
    case IA64_CLRRRB:
    case IA64_CLRRRB_PR: update(effects, RESOURCE_FRAME); break;
    case IA64_BR_CLOOP: update(effects, RESOURCE_AR0 + AR_LC); break;
    case IA64_BR_CTOP:
    case IA64_BR_CEXIT: update(effects, RESOURCE_AR0 + AR_LC); // fall through
    case IA64_BR_WTOP:
    case IA64_BR_WEXIT:
        update(effects, RESOURCE_AR0 + AR_EC);
        update(effects, RESOURCE_FRAME);
        effects->writes.predicates = UINT64_C(1) << 63;
        break;
    default: break;
    }
}

void ab_ia64_add_unnamed(Ia64Effects *effects, const Ia64Instruction *in) {
    switch (in->operation) {
    case IA64_FROM_PR: effects->reads.predicates = UINT64_MAX; break;
    case IA64_TO_PR: effects->writes.predicates = (uint64_t)in->immediate; break;
    case IA64_TO_PR_ROT: effects->writes.predicates = IA64_ROTATING_PREDICATES; break;
    case IA64_FROM_UM: add(&effects->reads, RESOURCE_USER_MASK); break;
    case IA64_TO_UM:
    case IA64_SUM:
    case IA64_RUM: add(&effects->writes, RESOURCE_USER_MASK); break;
    case IA64_LD:
    case IA64_ST:
        if (in->variant == ACCESS_SPILL)
            add(in->operation == IA64_LD ? &effects->reads : &effects->writes,
                RESOURCE_AR0 + AR_UNAT);
        break;
    default: add_control(effects, in); break;
    }
}

Ia64Effects ab_ia64_effects(const Ia64Instruction *instruction) {
    Ia64Effects effects = {0};
    // A branch prediction or a question to the ALAT names a register, but does not need its value.
    const uint32_t operation = instruction->operation;
    if (!instruction->form || (operation == IA64_NOP && instruction->unit != UNIT_M) ||
        (operation >= IA64_CHK_A && operation <= IA64_INVALA_E_F))
        return effects;
    add_operands(&effects, instruction);
    ab_ia64_add_unnamed(&effects, instruction);
    if (memchr(instruction->form->parts, STATUS, MAX_PARTS))
        add_status(&effects, instruction);
    effects.reads.predicates &= ~UINT64_C(1);
    effects.writes.predicates &= ~UINT64_C(1);
    return effects;
}

const char *ab_ia64_resource_name(uint32_t resource, char buffer[RESOURCE_NAME_BYTES]) {
    static const char *const others[] = {"cfm", "the register stack engine", "psr.um"};
    if (resource < RESOURCE_AR0)
        return ab_ia64.registers[resource].name;
    if (resource >= RESOURCE_FRAME)
        return others[resource - RESOURCE_FRAME];
    const uint32_t number = resource >= RESOURCE_CONTROLS0 ? AR_FPSR : resource - RESOURCE_AR0;
    if (ab_ia64_application_name(number))
        return ab_ia64_application_name(number);
    (void)snprintf(buffer, RESOURCE_NAME_BYTES, "ar%u", number);
    return buffer;
}
