// Reads a function's body. Jumps and phis name labels by their index in `labels` until the body
// ends, so that blocks are numbered in the order of the text.
#include "il/cfg.h"
#include "il/reader.h"
#include "il/spelling.h"

// ---- Operands ----

IlRef *ab_read_variable_named(Reader *reader, Text name) {
    TableEntry *entry = ab_table_insert(reader->names, &reader->variables, name, NULL);
    if (!entry->object)
        entry->object = AB_NEW(reader->names, NamedVariable);
    NamedVariable *variable = entry->object;
    const uint32_t function = reader->module->functions.count + 1;
    variable->ref = variable->function == function ? variable->ref : IL_NONE;
    variable->function = function;
    return &variable->ref;
}

IlRef ab_read_variable(Reader *reader) {
    const Text name = ab_read_name(reader, '%', "a temporary, such as %x");
    IlRef *ref = ab_read_variable_named(reader, name);
    if (*ref == IL_NONE) {
        const IlModule *module = reader->module;
        const TableEntry *global =
            module->globals.count ? ab_table_find(&module->global_table, name) : NULL;
        *ref = global ? ab_il_global_ref(global->index)
                      : ab_il_named_temp(reader->builder.function, IL_VOID, name);
    }
    return *ref;
}

IlRef ab_read_operand(Reader *reader) {
    if (ab_read_at_sigil(reader, '%'))
        return ab_read_variable(reader);
    uint32_t access = ab_lex_accept(&reader->lexer, "extern") ? IL_ACCESS_EXTERN : 0;
    access |= ab_lex_accept(&reader->lexer, "thread") ? IL_ACCESS_THREAD : 0;
    if (access == IL_ACCESS_THREAD && ab_lex_accept(&reader->lexer, "extern"))
        access |= IL_ACCESS_EXTERN;
    IlConstant constant;
    if ((access && !ab_read_at_sigil(reader, '$')) || !ab_read_constant(reader, &constant))
        ab_lex_fail(&reader->lexer, access ? "a symbol" : "an operand");
    constant.access = access;
    return ab_il_constant(reader->builder.function, constant);
}

// QBE lets a parameter be assigned. Its temporary then becomes a copy of a new one.
static void separate_input(Reader *reader, uint32_t param) {
    IlFunction *function = reader->builder.function;
    if (!reader->inputs)
        reader->inputs = AB_NEW_ARRAY(reader->local, IlRef, function->signature.param_count);
    if (reader->inputs[param] == IL_NONE) {
        const IlFormal *formal = &function->signature.params[param];
        reader->inputs[param] = ab_il_temp(function, ab_il_formal_class(formal));
    }
}

void ab_read_note_assignment(Reader *reader, IlRef variable, const IlFormal *type, Location at) {
    if (!ab_il_is_temp(variable))
        return;
    IlFunction *function = reader->builder.function;
    const uint32_t index = ab_il_index(variable);
    if (index <= function->signature.param_count && reader->dialect == IL_DIALECT_SSA)
        separate_input(reader, index - 1);
    IlTemp *temp = &function->temps.items[index];
    const IlClass class_of = ab_il_formal_class(type);
    temp->is_traced |= type->passing == IL_PASS_TRACED;
    if (temp->class_of == IL_VOID || (temp->class_of == IL_L && class_of == IL_W))
        temp->class_of = (uint8_t)class_of;
    else if (temp->class_of != class_of && !(temp->class_of == IL_W && class_of == IL_L))
        ab_fail_at(at, "%%%.*s is assigned as %c here, but as %c before", (int)temp->name_length,
                   temp->name, ab_il_class_letter(class_of), ab_il_class_letter(temp->class_of));
}

static uint32_t read_label(Reader *reader) {
    const Text spelling = reader->lexer.token.text;
    ab_read_name(reader, '@', "a label, such as @start");
    bool is_new;
    TableEntry *entry = ab_table_insert(reader->local, &reader->label_table, spelling, &is_new);
    if (is_new) {
        entry->index = reader->labels.count;
        AB_PUSH(reader->scratch, &reader->labels, (Label){NO_NODE, spelling});
    }
    return entry->index;
}

bool ab_read_accept_colon(Reader *reader) {
    if (!ab_read_at_sigil(reader, ':'))
        return false;
    reader->lexer.next = reader->lexer.token.text.start + 1;
    ab_lex_next(&reader->lexer);
    return true;
}

static void push_operand(Reader *reader) {
    const IlRef operand = ab_read_operand(reader);
    AB_PUSH(reader->scratch, &reader->refs, operand);
}

static void push_label(Reader *reader) {
    const uint32_t label = read_label(reader);
    AB_PUSH(reader->scratch, &reader->targets, label);
}

// ---- Instructions ----

static void read_phi(Reader *reader, IlRef to, IlClass class_of) {
    reader->refs.count = reader->targets.count = 0;
    do {
        push_label(reader);
        push_operand(reader);
    } while (ab_lex_accept(&reader->lexer, ","));
    ab_il_phi(&reader->builder, to, class_of, reader->refs.items, reader->targets.items,
              reader->refs.count);
}

static void read_switch(Reader *reader, IlClass tested) {
    reader->refs.count = reader->targets.count = 0;
    const IlRef value = ab_read_operand(reader);
    ab_lex_expect(&reader->lexer, ",");
    push_label(reader);
    while (ab_lex_accept(&reader->lexer, ",")) {
        ab_read_skip_newlines(reader);
        push_operand(reader);
        if (!ab_read_accept_colon(reader))
            ab_lex_fail_spelling(&reader->lexer, ":");
        push_label(reader);
    }
    ab_il_switch(&reader->builder, tested, value, reader->refs.items, reader->targets.items,
                 reader->refs.count);
}

static void read_targets(Reader *reader, IlOp op) {
    reader->targets.count = 0;
    if (op == IL_JMP) {
        push_label(reader);
    } else if (op == IL_JNZ) {
        for (int i = 0; i < 2; i++) {
            ab_lex_expect(&reader->lexer, ",");
            push_label(reader);
        }
    } else if (op == IL_IJMP) {
        while (ab_lex_accept(&reader->lexer, ","))
            push_label(reader);
    }
    ab_il_set_successors(&reader->builder, reader->targets.items, reader->targets.count);
}

static IlRef read_pinned_name(Reader *reader) {
    const Text name = reader->lexer.token.kind == TOKEN_STRING
                          ? ab_read_string(reader)
                          : ab_lex_take(&reader->lexer, TOKEN_NAME, "a pinned register's name");
    return ab_il_pinned_name(reader->module, name);
}

static void read_operands(Reader *reader, IlInstr instr) {
    const uint32_t end = ab_il_spelled_arity(instr.op);
    uint32_t first = 0;
    if (instr.op == IL_PINNED || instr.op == IL_SETPINNED)
        instr.args[first++] = read_pinned_name(reader);
    for (uint32_t i = first; i < end; i++) {
        if (i > 0)
            ab_lex_expect(&reader->lexer, ",");
        instr.args[i] = ab_read_operand(reader);
    }
    ab_il_append(&reader->builder, instr);
    if (ab_il_is(instr.op, IL_ENDS))
        read_targets(reader, instr.op);
}

// The two lines that are no instructions, but say where those after them came from.
static bool read_origin(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    if (ab_lex_accept(lexer, "dbgloc")) {
        reader->origin.file = reader->file;
        reader->origin.line = ab_read_count(reader, "a line");
        reader->origin.column = ab_lex_accept(lexer, ",") ? ab_read_count(reader, "a column") : 0;
    } else if (ab_lex_accept(lexer, "address")) {
        reader->origin.address = ab_lex_unsigned(lexer);
        reader->origin.has_address = reader->has_addresses = true;
    } else {
        return false;
    }
    ab_il_set_origin(&reader->builder, reader->origin);
    return true;
}

static void check_outputs(const Reader *reader, IlOp op, Outputs outputs) {
    const char *name = ab_il_op_names[op];
    const Location at = ab_il_location(reader->module, reader->builder.at);
    const bool gives_result = ab_il_ops[op].classes != IL_IS_NONE;
    if (!gives_result && outputs.count != 0)
        ab_fail_at(at, "%s gives no result", name);
    if (gives_result && outputs.count != 1)
        ab_fail_at(at, "%s gives one result, as in %%x =l %s", name, name);
    if (gives_result && outputs.formals->passing > IL_PASS_D &&
        outputs.formals->passing != IL_PASS_TRACED)
        ab_fail_at(at, "only the result of a call can have this type");
}

static void read_operation(Reader *reader, Outputs outputs) {
    IlInstr instr;
    if (!ab_il_find_mnemonic(&reader->mnemonics, reader->lexer.token.text, &instr)) {
        if (outputs.count == 0 && read_origin(reader))
            return;
        ab_lex_fail(&reader->lexer, "an instruction");
    }
    ab_lex_next(&reader->lexer);
    const IlOp op = instr.op;
    if (!ab_il_is(op, IL_RESULTS))
        check_outputs(reader, op, outputs);
    instr.to = outputs.count ? outputs.refs[0] : IL_NONE;
    instr.class_of = (uint8_t)(outputs.count ? ab_il_formal_class(outputs.formals) : IL_VOID);
    switch (op) {
    case IL_CALL:
    case IL_TAILCALL: ab_read_call(reader, op, outputs); break;
    case IL_OPAQUE: ab_read_opaque(reader, outputs); break;
    case IL_RET: ab_read_return(reader); break;
    case IL_PHI: read_phi(reader, instr.to, instr.class_of); break;
    case IL_SWITCH: read_switch(reader, instr.tested); break;
    default: read_operands(reader, instr); break;
    }
}

static void read_instruction(Reader *reader) {
    if (ab_lex_is(&reader->lexer, "(")) {
        read_operation(reader, ab_read_outputs(reader));
    } else if (ab_read_at_sigil(reader, '%')) {
        const Location at = ab_lex_location(&reader->lexer);
        const IlRef to = ab_read_variable(reader);
        const IlFormal type = ab_read_result_type(reader);
        ab_read_note_assignment(reader, to, &type, at);
        read_operation(reader, (Outputs){&type, &to, 1});
    } else {
        read_operation(reader, (Outputs){0});
    }
}

// ---- Blocks ----

static void begin_block(Reader *reader) {
    IlBuilder *b = &reader->builder;
    const Location at = ab_lex_location(&reader->lexer);
    const uint32_t index = read_label(reader);
    Label *label = &reader->labels.items[index];
    if (label->block != NO_NODE)
        ab_fail_at(at, "%.*s is already defined", AB_TEXT_ARGS(label->spelling));
    if (b->function->blocks.count && !ab_il_block_has_ended(b))
        ab_il_jump(b, index);
    label->block = ab_il_block(b->function);
    b->function->blocks.items[label->block].name = ab_text_from(label->spelling, 1);
    ab_il_start(b, label->block);
}

static void resolve_labels(const Reader *reader) {
    IlFunction *function = reader->builder.function;
    const Label *labels = reader->labels.items;
    for (uint32_t i = 0; i < reader->labels.count; i++)
        if (labels[i].block == NO_NODE)
            ab_fail_at((Location){reader->lexer.source, labels[i].spelling.start},
                       "%.*s is not defined", AB_TEXT_ARGS(labels[i].spelling));
    for (uint32_t i = 0; i < function->successors.count; i++)
        function->successors.items[i] = labels[function->successors.items[i]].block;
    for (uint32_t block = 0; block < function->blocks.count; block++)
        for (const IlInstr *phi = ab_il_first(function, block); phi->op == IL_PHI; phi++) {
            uint32_t *blocks = ab_il_phi_blocks(function, phi);
            for (uint32_t i = 0; i < phi->count; i++)
                blocks[i] = labels[blocks[i]].block;
        }
}

// Moves the entry to the end of the instructions, behind a copy of each input that is assigned.
static void copy_assigned_inputs(Reader *reader) {
    IlBuilder *b = &reader->builder;
    IlFunction *function = b->function;
    const IlBlock entry = function->blocks.items[0];
    ab_il_start(b, 0);
    b->origin = 0;
    b->at = function->at;
    for (uint32_t i = 0; i < function->signature.param_count; i++) {
        const IlRef input = reader->inputs[i], variable = function->params[i];
        if (input == IL_NONE)
            continue;
        // The formal's name stays with the input, where calls look for it.
        IlTemp *named = &function->temps.items[ab_il_index(variable)];
        IlTemp *fresh = &function->temps.items[ab_il_index(input)];
        *fresh = (IlTemp){named->name, named->name_length, fresh->class_of, named->is_traced};
        named->name_length = 0;
        ab_il_assign(b, variable, IL_COPY, named->class_of, input, IL_NONE);
        function->params[i] = input;
    }
    for (uint32_t i = 0; i < entry.count; i++) {
        const IlInstr instr = function->instrs.items[entry.first + i];
        *ab_il_new_instr(b) = instr;
    }
}

void ab_read_body(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    IlBuilder *b = &reader->builder;
    reader->label_table = (Table){0};
    reader->labels.count = 0;
    reader->inputs = NULL;
    reader->origin = (IlOrigin){0};
    ab_lex_expect(lexer, "{");
    ab_read_skip_newlines(reader);
    do {
        b->at = ab_read_position(reader);
        if (ab_read_at_sigil(reader, '@') || b->function->blocks.count == 0)
            begin_block(reader);
        else if (ab_il_block_has_ended(b))
            ab_lex_fail(lexer, "a label or '}' after the jump");
        else
            read_instruction(reader);
        if (!ab_read_at_line_end(reader) && !ab_lex_is(lexer, "}"))
            ab_lex_fail(lexer, "the end of the line");
        ab_read_skip_newlines(reader);
    } while (!ab_lex_is(lexer, "}"));
    if (!ab_il_block_has_ended(b))
        ab_fail_at(ab_lex_location(lexer), "the last block must end with a jump, such as ret");
    ab_lex_next(lexer);
    resolve_labels(reader);
    if (reader->inputs)
        copy_assigned_inputs(reader);
}
