// Tags, structures and unions. A tag's type is completed in place, so that whatever was
// declared with it earlier sees the definition.
#include "ctype/parser.h"

typedef struct Tag {
    Type type;
    uint8_t keyword; // a Symbol
    bool is_defined; // or being defined
} Tag;

static const char *keyword_spelling(uint8_t keyword) {
    return keyword == WORD_STRUCT ? "struct " : keyword == WORD_UNION ? "union " : "enum ";
}

static Tag *new_tag(Parser *parser, uint8_t keyword, Text name) {
    Tag *tag = ab_alloc_raw(parser->arena, sizeof(Tag));
    const abide_kind kind = keyword == WORD_STRUCT  ? ABIDE_KIND_STRUCT
                            : keyword == WORD_UNION ? ABIDE_KIND_UNION
                                                    : ABIDE_KIND_UNSIGNED;
    *tag = (Tag){.type = {.kind = kind, .align = 1, .natural_align = 1, .is_incomplete = true},
                 .keyword = keyword};
    if (name.length) {
        Buffer spelling = {.arena = parser->arena};
        AB_RESERVE(parser->arena, &spelling, sizeof "struct " + name.length);
        ab_append_string(&spelling, keyword_spelling(keyword));
        ab_append(&spelling, name.start, name.length);
        tag->type.name = ab_buffer_string(&spelling);
    }
    return tag;
}

static Tag *find_tag(Parser *parser, uint8_t keyword, Text name) {
    if (!name.length)
        return new_tag(parser, keyword, name);
    TableEntry *entry = ab_table_insert(parser->arena, &parser->scope->tags, name, NULL);
    if (!entry->object)
        entry->object = new_tag(parser, keyword, name);
    Tag *tag = entry->object;
    if (tag->keyword != keyword)
        ab_fail_at(ab_location_of(parser, name), "'%.*s' was declared as '%s'", AB_TEXT_ARGS(name),
                   tag->type.name);
    return tag;
}

void ab_give_flaw(const Parser *parser, Type *type, const Flaw *flaw) {
    ab_check(parser, flaw);
    type->flaw = flaw;
    type->is_incomplete = true;
}

// ---- Structures and unions ----

enum { SEARCHED_MEMBERS = 16 };

typedef struct Members {
    AB_ARRAY(Member) list;
    Table later_names; // of those past SEARCHED_MEMBERS
    const Flaw *flaw;  // the first
    Location flexible; // of an array with no length
} Members;

static void add_member(Parser *parser, Members *members, Member member, const Flaw *flaw,
                       Location at) {
    if (members->list.count == MAX_MEMBERS)
        ab_fail_at(at, "more members than the limit of %d", MAX_MEMBERS);
    if (!flaw)
        flaw = ab_member_flaw(parser->arena, &member, at);
    if (!flaw && members->flexible.source)
        flaw = ab_flaw_at(parser, members->flexible, "only the last member may have no length");
    ab_check(parser, flaw);
    if (!members->flaw)
        members->flaw = flaw;
    if (member.type->is_incomplete)
        members->flexible = at;
    AB_PUSH(parser->arena, &members->list, member);
}

// Small records, which are most, are searched; larger ones get a table.
static bool is_repeated(Parser *parser, Members *members, Text name) {
    if (members->list.count >= SEARCHED_MEMBERS) {
        bool is_new;
        ab_table_insert(parser->arena, &members->later_names, name, &is_new);
        if (!is_new)
            return true;
    }
    for (uint32_t i = 0; i < AB_MIN(members->list.count, SEARCHED_MEMBERS); i++) {
        const char *other = members->list.items[i].name;
        if (other && *other == *name.start && ab_text_is(name, other))
            return true;
    }
    return false;
}

static void parse_member(Parser *parser, const Specifiers *specifiers, Members *members) {
    Declarator declarator;
    ab_parse_declarator(parser, specifiers, &declarator);
    Member member = {.type = declarator.type, .is_bit_field = ab_accept(parser, ':')};
    const Flaw *flaw = NULL;
    if (member.is_bit_field) {
        const Location at = ab_here(parser);
        const Value width = ab_parse_constant(parser);
        flaw = width.flaw;
        if (!flaw && ab_is_negative(width))
            flaw = ab_flaw_at(parser, at, "a bit-field's width cannot be negative");
        member.bit_width = (uint8_t)AB_MIN(width.bits, UINT8_MAX);
        ab_parse_attributes(parser, &declarator.attributes);
        member.type = ab_apply_attributes(parser, member.type, &declarator.attributes);
    } else if (!declarator.name.length) {
        ab_lex_fail(&parser->lexer, "a member's name");
    }
    if (declarator.name.length && is_repeated(parser, members, declarator.name))
        flaw = ab_flaw(parser->arena, ab_location_of(parser, declarator.name), declarator.name,
                       "is the name of two members");
    member.name = declarator.name.length ? ab_text_copy(parser->arena, declarator.name) : NULL;
    member.align = declarator.attributes.align;
    member.packed = declarator.attributes.packed;
    add_member(parser, members, member, flaw, ab_location_of(parser, declarator.name));
}

static void parse_member_declaration(Parser *parser, Members *members) {
    const Location at = ab_here(parser);
    Specifiers specifiers;
    ab_parse_specifiers(parser, &specifiers);
    if (parser->symbol != ';' && parser->symbol != '}') {
        do
            parse_member(parser, &specifiers, members);
        while (ab_accept(parser, ','));
    } else if (ab_is_record(specifiers.type) &&
               (specifiers.untagged || specifiers.type->flaw || parser->model->microsoft_types)) {
        // An anonymous member. Microsoft allows one that has a tag or a typedef's name.
        const Member member = {.type = specifiers.type, .align = specifiers.attributes.align};
        add_member(parser, members, member, NULL, at);
    }
    if (parser->symbol != '}')
        ab_expect(parser, ';');
}

static BitFieldRules rules_for(const DataModel *model, const Attributes *attributes) {
    // gcc knows ms_struct only on x86, and ignores it elsewhere.
    if (attributes->ms_struct && model->long_double != LONG_DOUBLE_QUAD)
        return BIT_FIELDS_MICROSOFT;
    if (attributes->gcc_struct && model->bit_fields == BIT_FIELDS_MICROSOFT)
        return BIT_FIELDS_GCC;
    return model->bit_fields;
}

static void define_record(Parser *parser, Type *type, Attributes *attributes, Location at) {
    Members members = {0};
    const uint32_t opening_pack = parser->scope->pack;
    ab_expect(parser, '{');
    while (parser->symbol != '}') {
        if (parser->symbol == SYMBOL_END)
            ab_lex_fail_spelling(&parser->lexer, "}");
        if (parser->symbol == WORD_STATIC_ASSERT)
            ab_parse_static_assert(parser);
        else if (!ab_accept(parser, ';'))
            parse_member_declaration(parser, &members);
        if (type->kind == ABIDE_KIND_UNION)
            members.flexible = (Location){0};
    }
    const uint32_t pack = ab_follows_clang(parser->model) ? opening_pack : parser->scope->pack;
    ab_advance(parser);
    while (parser->symbol == WORD_ATTRIBUTE)
        ab_parse_attribute(parser, attributes);
    if (attributes->ms_struct && parser->model->apple_types)
        attributes->flaw = ab_flaw_at(parser, at, "ms_struct is not supported on this target");
    if (members.flaw || attributes->flaw) {
        ab_give_flaw(parser, type, members.flaw ? members.flaw : attributes->flaw);
        return;
    }
    const abide_record record = {.count = members.list.count,
                                 .is_union = type->kind == ABIDE_KIND_UNION,
                                 .packed = attributes->packed,
                                 .pack = pack,
                                 .align = attributes->align};
    ab_lay_out(parser->arena, parser->model, rules_for(parser->model, attributes), &record,
               members.list.items, type, at);
    type->is_transparent = attributes->transparent && ab_can_be_transparent(type);
    ab_check(parser, type->flaw);
}

// ---- Any tag ----

const Type *ab_parse_tagged(Parser *parser, Specifiers *specifiers) {
    const uint8_t keyword = parser->symbol;
    const Location at = ab_here(parser);
    ab_nest(parser);
    ab_advance(parser);
    Attributes attributes = {.align = specifiers->attributes.declspec_align};
    ab_parse_attributes(parser, &attributes);
    const Text name = parser->symbol == SYMBOL_NAME ? ab_take(parser) : (Text){0};
    Tag *tag = find_tag(parser, keyword, name);
    if (keyword == WORD_ENUM && !tag->is_defined)
        ab_parse_fixed_type(parser, &tag->type);
    if (parser->symbol == '{') {
        if (tag->is_defined)
            ab_fail_at(ab_location_of(parser, name), "'%s' is defined twice", tag->type.name);
        tag->is_defined = true;
        if (keyword == WORD_ENUM)
            ab_define_enum(parser, &tag->type, &attributes, at);
        else
            define_record(parser, &tag->type, &attributes, at);
        specifiers->untagged = name.length ? NULL : &tag->type;
    } else if (!name.length) {
        ab_lex_fail(&parser->lexer, "a tag or '{'");
    }
    ab_unnest(parser);
    return &tag->type;
}
