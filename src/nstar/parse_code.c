// Parses instructions and blocks.
#include "nstar/parser.h"

enum { INSTRUCTIONS_AT_A_TIME = 1024 };

// The operands are spelled with a letter each:
//
//     v  a register or a number, for x and then for y     V  the same, or a label
//     0  nothing: y is zero                               n  a number for y
//     t  the target register                              r  one of the two choices
//     c  a cell                  m  an address            T  a type
//     L  a label to go to        N  a call's number       E  a kernel entry
typedef struct Mnemonic {
    const char *name;
    const char *operands;
    NstOperation operation;
    NstCondition condition;
} Mnemonic;

// clang-format off
static const Mnemonic mnemonics[] = {
    {"nop", "", NST_NOP, 0},               {"mv", "Vt", NST_MV, 0},
    {"salloc", "T", NST_SALLOC, 0},        {"sfree", "", NST_SFREE, 0},
    {"sld", "ct", NST_SLD, 0},             {"sst", "Vc", NST_SST, 0},
    {"sref", "ct", NST_SREF, 0},           {"not", "vt", NST_NOT, 0},
    {"ld", "mt", NST_LD, 0},               {"st", "vm", NST_ST, 0},
    {"and", "vvt", NST_AND, 0},            {"or", "vvt", NST_OR, 0},
    {"xor", "vvt", NST_XOR, 0},            {"add", "vvt", NST_ADD, 0},
    {"sub", "vvt", NST_SUB, 0},            {"mul", "vvt", NST_MUL, 0},
    {"shiftl", "vnt", NST_SHIFTL, 0},      {"shiftr", "vnt", NST_SHIFTR, 0},
    {"cmvz", "v0rrt", NST_CMV, NST_EQ},    {"cmvnz", "v0rrt", NST_CMV, NST_NE},
    {"cmve", "vvrrt", NST_CMV, NST_EQ},    {"cmvne", "vvrrt", NST_CMV, NST_NE},
    {"cmvl", "vvrrt", NST_CMV, NST_LT},    {"cmvle", "vvrrt", NST_CMV, NST_LE},
    {"cmvg", "vvrrt", NST_CMV, NST_GT},    {"cmvge", "vvrrt", NST_CMV, NST_GE},
    {"cjz", "v0LL", NST_CJ, NST_EQ},       {"cjnz", "v0LL", NST_CJ, NST_NE},
    {"cje", "vvLL", NST_CJ, NST_EQ},       {"cjne", "vvLL", NST_CJ, NST_NE},
    {"cjl", "vvLL", NST_CJ, NST_LT},       {"cjle", "vvLL", NST_CJ, NST_LE},
    {"cjg", "vvLL", NST_CJ, NST_GT},       {"cjge", "vvLL", NST_CJ, NST_GE},
    {"jmp", "L", NST_JMP, 0},              {"call", "L", NST_CALL, 0},
    {"ret", "", NST_RET, 0},
    {"syscall", "N", NST_SYSCALL, 0},      {"interrupt", "E", NST_INTERRUPT, 0},
};
// clang-format on

NstLabel *ab_nst_label_named(NstParser *parser, Text name) {
    TableEntry *entry =
        ab_table_insert(parser->arena, &parser->program->labels_by_name, name, NULL);
    if (!entry->object) {
        NstLabel *label = AB_NEW(parser->arena, NstLabel);
        label->name = name;
        entry->object = label;
    }
    return entry->object;
}

static NstReference parse_reference(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    NstReference reference = {.at = lexer->token.text.start};
    reference.label = ab_nst_label_named(parser, ab_nst_parse_name(lexer, "a label"));
    if (!ab_lex_accept(lexer, "<"))
        return reference;
    NstTypes *arguments = &parser->parts;
    while (!ab_lex_accept(lexer, ">")) {
        if (arguments->count)
            ab_lex_expect(lexer, ",");
        const NstTypeRef argument = ab_nst_parse_type_argument(parser);
        AB_PUSH(parser->arena, arguments, argument);
    }
    reference.arguments.count = arguments->count;
    reference.arguments.items =
        ab_duplicate(parser->arena, arguments->items, arguments->count * sizeof(NstTypeRef));
    arguments->count = 0;
    return reference;
}

static NstOperand parse_register_or_label(NstParser *parser) {
    if (nst_at_register(&parser->lexer))
        return (NstOperand){NST_REGISTER, .reg = ab_nst_parse_register(&parser->lexer)};
    NstReference *reference = AB_NEW(parser->arena, NstReference);
    *reference = parse_reference(parser);
    return (NstOperand){NST_LABEL, .reference = reference};
}

static NstOperand parse_value(NstParser *parser, bool may_be_label) {
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_NUMBER)
        return (NstOperand){NST_NUMBER, .number = ab_lex_unsigned(lexer)};
    if (lexer->token.kind == TOKEN_CHARACTER)
        return (NstOperand){NST_NUMBER, .number = ab_nst_parse_character(parser->arena, lexer)};
    if (ab_lex_is(lexer, "-"))
        ab_fail_at(ab_lex_location(lexer), "an immediate has no sign; 'sub 0, 1, %%r0' gives -1");
    if (!nst_at_register(lexer) && !(may_be_label && lexer->token.kind == TOKEN_NAME))
        ab_lex_fail(lexer,
                    may_be_label ? "a register, a number or a label" : "a register or a number");
    return parse_register_or_label(parser);
}

static void parse_index(Lexer *lexer, NstInstruction *instruction) {
    if (nst_at_register(lexer)) {
        instruction->index = ab_nst_parse_register(lexer);
        return;
    }
    const Location at = ab_lex_location(lexer);
    const bool negative = nst_accept_sign(lexer);
    const uint64_t magnitude = ab_lex_unsigned(lexer);
    if (magnitude > INT32_MAX)
        ab_fail_at(at, "this offset does not fit in 32 bits");
    instruction->number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
}

// `pointer[index]`, `offset(pointer)` or `(pointer)`.
static void parse_address(NstParser *parser, NstInstruction *instruction) {
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_NAME) {
        Lexer ahead = *lexer;
        ab_lex_next(&ahead);
        instruction->counts_elements = !nst_at_register(lexer) || !ab_lex_is(&ahead, "(");
    }
    if (instruction->counts_elements) {
        instruction->y = parse_register_or_label(parser);
        ab_lex_expect(lexer, "[");
        parse_index(lexer, instruction);
        ab_lex_expect(lexer, "]");
        return;
    }
    if (!ab_lex_is(lexer, "("))
        parse_index(lexer, instruction);
    ab_lex_expect(lexer, "(");
    instruction->y = parse_register_or_label(parser);
    ab_lex_expect(lexer, ")");
}

// The table finds the usual, lower-case spellings quickly.
static const Mnemonic *parse_mnemonic(NstParser *parser) {
    if (parser->mnemonics.count == 0)
        for (size_t i = 0; i < AB_COUNT(mnemonics); i++)
            ab_table_insert(parser->arena, &parser->mnemonics, ab_text(mnemonics[i].name), NULL)
                ->pointer = &mnemonics[i];
    const Text word = parser->lexer.token.text;
    const TableEntry *entry = ab_table_find(&parser->mnemonics, word);
    const Mnemonic *mnemonic = entry ? entry->pointer : NULL;
    for (size_t i = 0; !mnemonic && i < AB_COUNT(mnemonics); i++)
        if (nst_is_word(&parser->lexer, mnemonics[i].name))
            mnemonic = &mnemonics[i];
    if (!mnemonic)
        ab_lex_fail(&parser->lexer, "an instruction");
    ab_lex_next(&parser->lexer);
    return mnemonic;
}

static void parse_operands(NstParser *parser, const char *letters, NstInstruction *instruction,
                           NstReference *targets) {
    Lexer *lexer = &parser->lexer;
    NstOperand *value = &instruction->x;
    uint8_t *choice = instruction->choices;
    for (const char *letter = letters; *letter; letter++) {
        if (letter != letters && *letter != '0')
            ab_lex_expect(lexer, ",");
        switch (*letter) {
        case 'v':
        case 'V':
            *value = parse_value(parser, *letter == 'V');
            value = &instruction->y;
            break;
        case '0': *value = (NstOperand){NST_NUMBER, .number = 0}; break;
        case 'n': *value = (NstOperand){NST_NUMBER, .number = ab_lex_unsigned(lexer)}; break;
        case 't': instruction->target = ab_nst_parse_register(lexer); break;
        case 'r': *choice++ = ab_nst_parse_register(lexer); break;
        case 'c': instruction->number = ab_nst_parse_cell_number(lexer); break;
        case 'm': parse_address(parser, instruction); break;
        case 'T': instruction->type = ab_nst_parse_type(parser, NST_SIZED); break;
        case 'L': *targets++ = parse_reference(parser); break;
        case 'N': instruction->number = (int64_t)ab_lex_unsigned(lexer); break;
        default: instruction->number = (int64_t)ab_nst_parse_entry(lexer); break;
        }
    }
}

// `block` is NULL in the body of a system call.
static NstOperation parse_instruction(NstParser *parser, NstLabel *block) {
    const Location at = ab_lex_location(&parser->lexer);
    const bool is_unsafe = nst_accept_word(&parser->lexer, "unsafe");
    const Mnemonic *mnemonic = parse_mnemonic(parser);
    if (nst_is_terminal(mnemonic->operation) && (is_unsafe || !block))
        ab_fail_at(at, "%s is terminal, and cannot be %s", mnemonic->name,
                   block ? "unsafe" : "in the body of a system call");

    if (mnemonic->operation == NST_INTERRUPT && block)
        ab_fail_at(at, "interrupt belongs in the body of a declared system call");
    NstInstruction instruction = {
        .at = at.at,
        .operation = (uint8_t)mnemonic->operation,
        .condition = (uint8_t)mnemonic->condition,
        .index = NST_NO_REGISTER,
        .is_unsafe = is_unsafe,
    };
    NstReference targets[2] = {0};
    parse_operands(parser, mnemonic->operands, &instruction, targets);
    if (block && nst_is_terminal(mnemonic->operation)) {
        block->transfer_count = mnemonic->operation == NST_CJ ? 2 : 1;
        block->transfers = AB_NEW_ARRAY(parser->arena, NstTransfer, block->transfer_count);
        for (uint32_t i = 0; i < block->transfer_count; i++)
            block->transfers[i].reference = targets[i];
    }
    if (parser->code.count == parser->code.capacity)
        AB_RESERVE(parser->arena, &parser->code, INSTRUCTIONS_AT_A_TIME);
    AB_PUSH(parser->arena, &parser->code, instruction);
    return mnemonic->operation;
}

// The next block goes on in what is left of the array.
static NstCode take_code(NstParser *parser) {
    const NstCode code = {parser->code.items, parser->code.count};
    parser->code.items += code.count;
    parser->code.capacity -= code.count;
    parser->code.count = 0;
    return code;
}

void ab_nst_parse_block(NstParser *parser, NstLabel *block) {
    for (NstOperation last; !nst_is_terminal(last = parse_instruction(parser, block));) {
        if (ab_lex_accept(&parser->lexer, ";"))
            continue;
        if (last == NST_SYSCALL) // the checker knows whether it returns
            break;
        ab_lex_fail(&parser->lexer, "';', as only jmp, cj, call and ret end a block");
    }
    block->code = take_code(parser);
}

NstCode ab_nst_parse_body(NstParser *parser) {
    do
        parse_instruction(parser, NULL);
    while (ab_lex_accept(&parser->lexer, ";"));
    return take_code(parser);
}
