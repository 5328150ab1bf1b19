// Cuts a function's lines into instruction groups, each as long as its dependencies allow. The
// registers that a line reads and writes are plain from its text: those before `=` are written,
// unless they are an address.
#include "arch/ia64/compile/assembly.h"
#include "arch/ia64/groups.h"

#include <stdlib.h>

typedef AB_ARRAY(GroupMember) Group;

// As much of an instruction as the rules of groups ask about.
static Ia64Instruction instruction_named(const char *mnemonic) {
    static const struct {
        const char *prefix;
        Ia64Instruction in;
    } kinds[] = {
        {"alloc", {.operation = IA64_ALLOC, .unit = UNIT_M}},
        {"br.call", {.operation = IA64_BR_CALL, .unit = UNIT_B}},
        {"br.ret", {.operation = IA64_BR_RET, .unit = UNIT_B}},
        {"break", {.operation = IA64_BREAK, .unit = UNIT_I}},
        {"br", {.operation = IA64_BR, .unit = UNIT_B}},
        {"mov b", {.operation = IA64_TO_BR, .unit = UNIT_I}},
        {"st8.spill", {.operation = IA64_ST, .unit = UNIT_M, .variant = ACCESS_SPILL}},
        {"ld8.fill", {.operation = IA64_LD, .unit = UNIT_M, .variant = ACCESS_SPILL}},
        {"f", {.operation = IA64_FMA, .unit = UNIT_F}},
    };
    for (size_t i = 0; i < AB_COUNT(kinds); i++)
        if (ab_has_prefix(mnemonic, kinds[i].prefix))
            return kinds[i].in;
    return (Ia64Instruction){.operation = IA64_ADD, .unit = UNIT_I};
}

static void add_operand(Ia64Resources *side, Text word) {
    static const char files[] = "rfpb";
    static const uint16_t firsts[] = {IA64_R0, IA64_F0, IA64_P0, IA64_B0};
    const char *file = strchr(files, word.start[0]);
    char *end;
    const uint32_t number = (uint32_t)strtoul(word.start + 1, &end, 10);
    if (ab_text_is(word, "ar.pfs"))
        side->items[side->count++] = RESOURCE_AR0 + AR_PFS;
    else if (ab_text_is(word, "ar.unat"))
        side->items[side->count++] = RESOURCE_AR0 + AR_UNAT;
    else if (!file || end != word.start + word.length)
        return; // a number, or a symbol, which ends in `#`
    else if (*file == 'p')
        side->predicates |= UINT64_C(1) << number;
    else
        side->items[side->count++] = (uint16_t)(firsts[file - files] + number);
}

// `line` ends in a newline.
static GroupMember read_line(Text line) {
    const char *at = line.start, *end = line.start + line.length - 1;
    const uint8_t qp = *at == '(' ? (uint8_t)strtoul(at + 2, NULL, 10) : 0;
    at += qp ? strcspn(at, " ") + 1 : 0;
    GroupMember member = {.in = instruction_named(at)};
    member.in.qp = qp;
    const char *equals = memchr(at, '=', (size_t)(end - at));
    // An access with a third operand updates its address.
    const bool increments = memchr(at, ',', (size_t)(end - at)) != NULL;
    for (at += strcspn(at, " \n"); (at += strspn(at, " ,=[]")) < end;) {
        const Text word = {at, (uint32_t)strcspn(at, " ,]\n")};
        const bool is_address = at[-1] == '[', is_target = equals && at < equals;
        if (is_address || !is_target)
            add_operand(&member.effects.reads, word);
        if (is_address ? increments : is_target)
            add_operand(&member.effects.writes, word);
        at += word.length;
    }
    ab_ia64_add_unnamed(&member.effects, &member.in);
    return member;
}

// See assembly.h.
static bool are_exclusive(uint32_t a, uint32_t b) {
    return (a == 6 && b == 7) || (a == 7 && b == 6);
}

static bool needs_stop(const Group *group, const GroupMember *next) {
    if (ab_ia64_must_start_group(&next->in))
        return group->count > 0;
    for (uint32_t i = 0; i < group->count; i++) {
        const GroupMember *earlier = &group->items[i];
        const bool is_exclusive = are_exclusive(earlier->in.qp, next->in.qp);
        if (ab_ia64_dependency(earlier, next, is_exclusive ? EARLIER_RUNS : BOTH_RUN).hazard)
            return true;
    }
    return false;
}

static Text next_line(Text *lines) {
    const char *end = memchr(lines->start, '\n', lines->length);
    const Text line = {lines->start, (uint32_t)(end + 1 - lines->start)};
    *lines = ab_text_from(*lines, line.length);
    return line;
}

// Each label starts a bundle, so one that is not used would cost no-operations.
static Table used_labels(Arena *arena, Text lines) {
    Table used = {0};
    while (lines.length > 0) {
        const Text line = next_line(&lines);
        const char *label = memmem(line.start, line.length, " .L", 3);
        if (label)
            ab_table_insert(arena, &used, (Text){label + 1, (uint32_t)strcspn(label + 1, "\n")},
                            NULL);
    }
    return used;
}

void ab_ia64_add_stops(Buffer *out, Text lines) {
    Arena *arena = out->arena;
    const Table used = used_labels(arena, lines);
    Group group = {0};
    Buffer labels = {.arena = arena}; // a stop goes before them
    while (lines.length > 0) {
        const Text line = next_line(&lines);
        if (line.start[line.length - 2] == ':') {
            if (line.start[0] != '.' || ab_table_find(&used, (Text){line.start, line.length - 2}))
                ab_append(&labels, line.start, line.length);
            continue;
        }
        const GroupMember member = read_line(line);
        if (needs_stop(&group, &member)) {
            out->count--; // the stop goes on the end of the line before
            ab_append_string(out, " ;;\n");
            group.count = 0;
        }
        ab_append(out, labels.items, labels.count);
        labels.count = 0;
        ab_append_format(out, "%s%.*s", member.in.qp ? "   " : "        ", AB_TEXT_ARGS(line));
        if (ab_ia64_always_branches(&member.in))
            group.count = 0;
        else
            AB_PUSH(arena, &group, member);
    }
}
