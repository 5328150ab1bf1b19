// Checks a description as a whole, once every file has run, and fills in its defaults.
#include "convention/description/reader.h"

static const RegisterClass queue_classes[QUEUE_COUNT] = {
    [QUEUE_INTEGER] = CLASS_INTEGER, [QUEUE_FLOAT] = CLASS_FLOAT, [QUEUE_VECTOR] = CLASS_FLOAT,
    [QUEUE_X87] = CLASS_X87,         [QUEUE_MMX] = CLASS_MMX,
};

// A place and the job that it has at one moment: at the call, or at the return.
typedef struct Job {
    Mention mention;
    const char *what;
} Job;

typedef struct Moment {
    Reader *reader;
    bool is_return;
    AB_ARRAY(Job) jobs;
} Moment;

static const char *name_of(const Reader *reader, Place place) {
    return ab_place_name(reader->scratch, reader->convention->architecture, place);
}

// What keeps `place` from taking another job, or a job with no `what`.
static Job obstacle(const Moment *moment, Place place) {
    const Reader *reader = moment->reader;
    for (uint32_t i = 0; i < moment->jobs.count; i++)
        if (ab_place_equal(moment->jobs.items[i].mention.place, place))
            return moment->jobs.items[i];
    if (place.in_memory)
        return (Job){0};
    const Role role = (Role)reader->convention->roles[place.reg];
    if (role == ROLE_SCRATCH || role == ROLE_WINDOW ||
        (role == ROLE_PRESERVED && !moment->is_return))
        return (Job){0};
    return (Job){{place, reader->role_at[place.reg]}, ab_role_name(role)};
}

static void give_job(Moment *moment, Mention mention, const char *what) {
    if (mention.place.reg == NO_REG)
        return;
    const Job other = obstacle(moment, mention.place);
    if (!other.what) {
        AB_PUSH(moment->reader->scratch, &moment->jobs, (Job){mention, what});
        return;
    }
    const char *name = name_of(moment->reader, mention.place);
    ab_report(mention.location, "%s is %s, so it cannot also be %s", name, other.what, what);
    if (other.mention.location.source)
        ab_note(other.mention.location, "it is given that role here");
}

static Mention register_at(Reg reg, Location at) {
    return (Mention){{.reg = reg}, at};
}

// For a job that a convention can do without. If another file has put the register to a different
// use, the job is dropped, and the result is false.
static bool offer_job(Moment *moment, Mention mention, const char *what) {
    if (mention.place.reg == NO_REG)
        return true;
    const Job other = obstacle(moment, mention.place);
    const Source *source = other.mention.location.source;
    if (source && source != mention.location.source)
        return false;
    give_job(moment, mention, what);
    return true;
}

static void check_carrier(Moment *moment, Mention mention, const char *what) {
    const Architecture *architecture = moment->reader->convention->architecture;
    if (mention.place.in_memory && moment->is_return)
        ab_report(mention.location, "a result register cannot live in memory");
    else if (mention.place.in_memory && mention.place.reg != architecture->stack_pointer)
        ab_report(mention.location, "an argument in memory is addressed from the stack pointer");
    else if (mention.place.in_memory && moment->reader->convention->return_kind != RETURN_NONE)
        ab_report(mention.location, "an argument register can live in the frame only if calls "
                                    "share one, which needs 'return none'");
    else
        give_job(moment, mention, what);
}

static void check_class(const Reader *reader, Mention mention, Queue queue) {
    const Place place = mention.place;
    const Architecture *architecture = reader->convention->architecture;
    if (place.in_memory && place.size < architecture->word_size)
        ab_report(mention.location, "a register in memory holds at least a word");
    if (place.reg != NO_REG && !place.in_memory &&
        ab_register_class(architecture, place.reg) != queue_classes[queue])
        ab_report(mention.location, "%s is not one of the %s registers", name_of(reader, place),
                  ab_queue_name(queue));
}

static void check_queues(Moment *moment, const Section *section, const char *what) {
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++) {
        for (uint32_t i = 0; i < section->queues[queue].count; i++) {
            check_class(moment->reader, section->queues[queue].items[i], queue);
            check_carrier(moment, section->queues[queue].items[i], what);
        }
    }
}

static void check_frame_record(Moment *call) {
    Reader *reader = call->reader;
    FrameRecord *frame = &reader->convention->frame;
    const Reg pointer = frame->pointer;
    if (pointer == NO_REG)
        return;
    const Mention mention = register_at(pointer, reader->frame_at);
    const Role role = (Role)reader->convention->roles[pointer];
    const Source *role_source = reader->role_at[pointer].source;
    const bool may_drop = !frame->required && role_source && role_source != mention.location.source;
    if (role != ROLE_PRESERVED && !may_drop)
        ab_report(mention.location, "%s is %s, but a frame pointer must be preserved",
                  name_of(reader, mention.place), ab_role_name(role));
    else if (frame->required)
        give_job(call, mention, "the frame pointer");
    else if (role != ROLE_PRESERVED || !offer_job(call, mention, "the frame pointer"))
        frame->pointer = NO_REG;
}

// The first integer register that a call may destroy and has no use for, or NO_REG.
static Reg idle_register(const Moment *call) {
    const Convention *convention = call->reader->convention;
    const Architecture *architecture = convention->architecture;
    if (convention->return_kind == RETURN_NONE || convention->return_kind == RETURN_FROM_KERNEL)
        return NO_REG;
    for (Reg reg = 0; reg < architecture->register_count; reg++)
        if (ab_register_class(architecture, reg) == CLASS_INTEGER &&
            convention->roles[reg] == ROLE_SCRATCH && !obstacle(call, (Place){.reg = reg}).what)
            return reg;
    return NO_REG;
}

static void check_call(Reader *reader) {
    Convention *convention = reader->convention;
    const Section *arguments = &reader->sections[SECTION_ARGUMENTS];
    Moment call = {.reader = reader};
    for (uint32_t i = 0; i < reader->pinned.count; i++)
        if (reader->pinned.items[i].place.in_memory)
            give_job(&call, reader->pinned.items[i], "pinned");
    give_job(&call, register_at(convention->return_register, reader->return_at),
             "the return address");
    give_job(&call, register_at(convention->kernel.number, reader->enter_at), "the call's number");
    give_job(&call, register_at(convention->global_pointer, reader->global_at),
             "the global pointer");
    const Mention pointer = register_at(convention->results.pointer_register,
                                        reader->sections[SECTION_RESULTS].pointer_at);
    check_class(reader, pointer, QUEUE_INTEGER);
    give_job(&call, pointer, "the address of the result");
    for (uint32_t i = 0; i < arguments->first.count; i++)
        check_carrier(&call, arguments->first.items[i], "an argument register");
    check_queues(&call, arguments, "an argument register");

    check_frame_record(&call);
    // `env` may share the count's register, since no call has both.
    Moment with_env = call;
    with_env.jobs.capacity = with_env.jobs.count;
    if (!offer_job(&with_env, register_at(convention->env, reader->chain_at), "the place of `env`"))
        convention->env = NO_REG;
    if (!offer_job(&call, register_at(convention->variadic.count, reader->variadic_at),
                   "the count of floating-point arguments"))
        convention->variadic = (Variadic){.count = NO_REG};
    if (!offer_job(&call, register_at(convention->static_chain, reader->chain_at),
                   "the static chain"))
        convention->static_chain = NO_REG;
    if (convention->env == NO_REG)
        convention->env = convention->static_chain;
    if (convention->env == NO_REG)
        convention->env = idle_register(&call);
}

static void check_return(Reader *reader) {
    const Convention *convention = reader->convention;
    const Section *results = &reader->sections[SECTION_RESULTS];
    Moment back = {.reader = reader, .is_return = true};
    // The call itself overwrites the link register, so no callee can preserve it.
    const Reg link = convention->return_register;
    const bool has_role = link != NO_REG && reader->role_at[link].source;
    if (!has_role || convention->roles[link] <= ROLE_PRESERVED)
        give_job(&back, register_at(link, has_role ? reader->role_at[link] : reader->return_at),
                 "the return address");
    give_job(&back, register_at(convention->kernel.error, reader->enter_at), "the error flag");
    // The pointer comes back in place of a result, so it may share a result register.
    const Mention returned =
        register_at(convention->results.returned_pointer, results->returned_at);
    Moment indirect = back;
    indirect.jobs.capacity = indirect.jobs.count;
    check_class(reader, returned, QUEUE_INTEGER);
    check_queues(&back, results, "a result register");
    if (ab_diagnostics_fault() == FAULT_NONE)
        give_job(&indirect, returned, "the returned address");
}

static void check_collector(Reader *reader) {
    const Convention *convention = reader->convention;
    const Collector *collector = &convention->collector;
    if (!reader->collector_at.source)
        return;
    if (collector->roots.count == 0 || collector->entry.reg == NO_REG ||
        collector->allocation.reg == NO_REG || collector->limit.reg == NO_REG) {
        ab_report(reader->collector_at, "a collector needs roots, entry, allocation and limit");
        return;
    }
    uint32_t pinned = 0;
    Moment entry = {.reader = reader, .is_return = true};
    for (uint32_t i = 0; i < reader->pinned.count; i++) {
        const Place place = reader->pinned.items[i].place;
        pinned += ab_place_equal(place, collector->allocation) ||
                  ab_place_equal(place, collector->limit) ||
                  ab_place_equal(place, collector->entry);
        AB_PUSH(reader->scratch, &entry.jobs, (Job){reader->pinned.items[i], "pinned"});
    }
    if (pinned < 3)
        ab_report(reader->collector_at, "the entry, allocation and limit must each be pinned");
    for (uint32_t i = 0; i < reader->roots.count; i++) {
        check_class(reader, reader->roots.items[i], QUEUE_INTEGER);
        give_job(&entry, reader->roots.items[i], "a root");
    }
}

static const char *rule_problem(const Convention *convention, const Rules *rules,
                                const Rule *rule) {
    const bool is_result = rules == &convention->results;
    if (is_result && (rule->stage == STAGE_RECORD || (rule->options & RULE_STRADDLE)))
        return "only an argument can be passed so";
    if ((rule->options & (RULE_LATE | RULE_MIRROR)) && rules->slots != SLOTS_PAIRED)
        return "'late' and 'mirror' need 'slots paired'";
    if (rules->slots == SLOTS_PAIRED && rules->queues[QUEUE_FLOAT].count > 64)
        return "'slots paired' allows at most 64 float registers";
    if ((rule->options & RULE_IN_MEMORY) && rule->stage != STAGE_HOMOGENEOUS)
        return "'in-memory' is an option of 'homogeneous'";
    if (rule->alignment == ALIGN_BASE && rule->stage != STAGE_HOMOGENEOUS)
        return "'align base' is an option of 'homogeneous'";
    if ((rule->options & RULE_LATE) && convention->variadic.allowed)
        return "'late' needs all the arguments, so it needs 'variadic none'";
    if ((rule->options & (RULE_EVEN | RULE_STRADDLE)) && rules->slots == SLOTS_NONE &&
        (rule->stage != STAGE_QUEUE || rule->queue != QUEUE_INTEGER))
        return "'even' and 'straddle' are options of 'integer'";
    if ((rule->options & RULE_STRADDLE) && rules->otherwise.stage != STAGE_STACK)
        return "'straddle' needs 'else stack'";
    const bool suits_slots = rule->stage == STAGE_QUEUE
                                 ? rule->queue <= QUEUE_FLOAT
                                 : rule->stage != STAGE_EIGHTBYTES &&
                                       rule->stage != STAGE_FLATTEN && rule->stage != STAGE_RECORD;
    if (rules->slots != SLOTS_NONE && !suits_slots)
        return "this cannot be combined with 'slots'";
    if (rule->stage == STAGE_RECORD && rule != &rules->otherwise)
        return "a record takes what is left over, so write 'else record'";
    if (rule->stage == STAGE_RECORD && rules->kept_integers >= rules->queues[QUEUE_INTEGER].count)
        return "the record's pointer needs an integer register";
    return NULL;
}

static void complete_rule(Rule *rule, const Rule *usual) {
    rule->slot = rule->slot ? rule->slot : usual->slot;
    rule->max_align = rule->max_align ? rule->max_align : usual->max_align;
    rule->alignment = rule->alignment ? rule->alignment : usual->alignment;
}

// Without any `pass`, integers and floats take their queues, and all else takes `else`.
static void add_default_rules(Reader *reader, Section *section) {
    Rules *rules = section->rules;
    if (!section->otherwise_at.source) {
        const bool returns = reader->convention->return_kind != RETURN_NONE;
        const bool is_result = rules == &reader->convention->results;
        const Stage stage = !returns ? STAGE_REFUSE : is_result ? STAGE_REFERENCE : STAGE_STACK;
        rules->otherwise = ab_abi_plain_rule(SELECT_ANY, stage, QUEUE_INTEGER);
    }
    if (rules->list.count == 0) {
        AB_PUSH(reader->arena, &rules->list,
                ab_abi_plain_rule(SELECT_INTEGER, STAGE_QUEUE, QUEUE_INTEGER));
        AB_PUSH(reader->arena, &rules->list,
                ab_abi_plain_rule(SELECT_FLOAT, STAGE_QUEUE, QUEUE_FLOAT));
    }
    const Rule usual = {.slot = reader->convention->architecture->word_size,
                        .max_align = MAX_TYPE_ALIGN,
                        .alignment = ALIGN_TYPE};
    complete_rule(&rules->otherwise, &usual);
    for (uint32_t i = 0; i < rules->list.count; i++)
        complete_rule(&rules->list.items[i], &rules->otherwise);
    if (!section->keep_at.source) {
        rules->kept_integers = rules->queues[QUEUE_INTEGER].count - 1;
        rules->kept_floats = rules->queues[QUEUE_FLOAT].count;
    }
}

static void check_rules(Reader *reader, Section *section) {
    const Convention *convention = reader->convention;
    const Rules *rules = section->rules;
    add_default_rules(reader, section);
    for (uint32_t i = 0; i <= section->rule_locations.count; i++) {
        const bool is_last = i == section->rule_locations.count;
        const char *problem =
            rule_problem(convention, rules, is_last ? &rules->otherwise : &rules->list.items[i]);
        if (problem)
            ab_report(is_last ? section->otherwise_at : section->rule_locations.items[i], "%s",
                      problem);
    }
    if (rules->reverse && (rules->slots != SLOTS_NONE || rules->otherwise.stage == STAGE_RECORD))
        ab_report(section->order_at, "reverse order cannot be combined with 'slots' or 'record'");
    // A callee could not find its named arguments without knowing the others.
    const bool needs_all =
        rules->reverse || rules->caller_saves || rules->otherwise.stage == STAGE_RECORD;
    // Nor could it know how many x87 registers to pop.
    const bool uses_x87 = rules == &convention->arguments && rules->queues[QUEUE_X87].count;
    if (needs_all || uses_x87)
        reader->convention->variadic = (Variadic){.count = NO_REG};
}

static void extend_frame(Stack *stack, Place place) {
    if (place.in_memory && place.offset >= 0)
        stack->fixed_frame = AB_MAX(stack->fixed_frame, (uint32_t)place.offset + place.size);
}

static void keep_out_of_spill_area(Reader *reader, Mentions mentions) {
    Stack *stack = &reader->convention->stack;
    for (uint32_t i = 0; i < mentions.count; i++) {
        const Place place = mentions.items[i].place;
        if (place.reg != reader->convention->architecture->stack_pointer)
            continue;
        if (place.offset + place.size > 0 && place.offset < (int32_t)stack->spill_area)
            ab_report(mentions.items[i].location, "%s is inside the spill area",
                      name_of(reader, place));
        extend_frame(stack, place);
    }
}

// Named places count too, so that every setting of a description has the same frame.
static void measure_fixed_frame(Reader *reader) {
    Convention *convention = reader->convention;
    const Section *arguments = &reader->sections[SECTION_ARGUMENTS];
    convention->stack.fixed_frame = convention->stack.spill_area;
    keep_out_of_spill_area(reader, reader->pinned);
    keep_out_of_spill_area(reader, arguments->first);
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++)
        keep_out_of_spill_area(reader, arguments->queues[queue]);
    for (uint32_t i = 0; i < convention->names.count; i++)
        for (uint32_t j = 0; j < convention->names.items[i].places.count; j++)
            extend_frame(&convention->stack, convention->names.items[i].places.items[j]);
}

static void derive_clobbers(Convention *convention) {
    for (Reg reg = 0; reg < convention->architecture->register_count; reg++) {
        const uint8_t size = convention->architecture->registers[reg].size;
        if (convention->roles[reg] == ROLE_STACK_POINTER || convention->roles[reg] == ROLE_CONSTANT)
            convention->preserved_bytes[reg] = size;
        if (convention->preserved_bytes[reg] < size)
            ab_regset_add(&convention->clobbered, reg);
    }
}

void ab_validate_description(Reader *reader) {
    check_call(reader);
    check_return(reader);
    check_collector(reader);
    check_rules(reader, &reader->sections[SECTION_ARGUMENTS]);
    check_rules(reader, &reader->sections[SECTION_RESULTS]);
    measure_fixed_frame(reader);
    derive_clobbers(reader->convention);
}
