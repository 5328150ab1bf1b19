// Flaws: making them, and reporting one when its type is needed.
#include "base/guard.h"
#include "ctype/construct.h"

const Flaw *ab_flaw(Arena *arena, Location at, Text subject, const char *reason) {
    return ab_duplicate(arena, &(Flaw){at, subject, reason}, sizeof(Flaw));
}

static void report_flaw(const Flaw *flaw) {
    if (flaw->subject.length)
        ab_report(flaw->at, "'%.*s' %s", (int)AB_MIN(flaw->subject.length, 100),
                  flaw->subject.start, flaw->reason);
    else
        ab_report(flaw->at, "%s", flaw->reason);
}

void ab_fail_flaw(const Flaw *flaw) {
    report_flaw(flaw);
    ab_fail_again();
}

Type *ab_flawed_type(Arena *arena, const Flaw *flaw) {
    return ab_type_variant(arena, &(Type){.kind = ABIDE_KIND_STRUCT,
                                          .align = 1,
                                          .natural_align = 1,
                                          .is_incomplete = true,
                                          .flaw = flaw});
}

const Flaw *ab_flaw_if_incomplete(Arena *arena, const Type *type, Location at) {
    if (type->flaw || !type->is_incomplete)
        return type->flaw;
    const bool has_tag = ab_is_record(type) || ab_is_integer(type);
    return ab_flaw(arena, at, ab_text(ab_type_spelling(arena, type, NULL)),
                   has_tag ? "is incomplete: define it first, or name its header with --header"
                           : "has no size");
}

void ab_require_complete(const Type *type, Location at) {
    if (!type->is_incomplete)
        return;
    const Flaw *flaw = ab_flaw_if_incomplete(ab_temporary_arena(), type, at);
    report_flaw(flaw);
    if (at.source && at.at != flaw->at.at)
        ab_note(at, "its layout is needed here");
    ab_fail_again();
}
