// Lays out structures and unions. There are three sets of rules: gcc's, gcc's imitation of
// Microsoft's bit-fields (ms_struct), and Microsoft's own. Positions here are in bits and
// alignments in bytes.
#include "ctype/construct.h"

// No real record of a few bytes has more parts, and the bound keeps a walk over them short.
enum { MAX_HELD_WEIGHT = 1024 };

typedef struct Layout {
    const DataModel *model;
    const abide_record *record;
    BitFieldRules rules;
    uint64_t next; // the first free bit; 0 before each member of a union
    uint32_t align;
    uint32_t required_align;
    // Microsoft's bit-fields share a unit of their type's size, which ends at `next`.
    uint32_t unit_size; // 0 unless the last member was a bit-field with a width
    uint32_t unit_bits_left;
} Layout;

static void align_next(Layout *layout, uint32_t align) {
    layout->next = ab_align_up64(layout->next, 8 * (uint64_t)align);
}

static void align_record(Layout *layout, uint32_t align) {
    layout->align = AB_MAX(layout->align, align);
}

static uint64_t take_bits(Layout *layout, uint64_t count) {
    layout->next += count;
    return layout->next - count;
}

static bool is_packed(const Layout *layout, const Member *member) {
    return member->packed || layout->record->packed;
}

// ---- gcc ----

// #pragma pack caps every alignment, even one that an attribute asks for.
static uint32_t capped(const Layout *layout, uint32_t align) {
    return layout->record->pack ? AB_MIN(align, layout->record->pack) : align;
}

static uint64_t place_plain(Layout *layout, const Member *member, uint32_t type_align) {
    const uint32_t own = is_packed(layout, member) ? 1 : type_align;
    const uint32_t align = capped(layout, AB_MAX(own, member->align));
    align_next(layout, align);
    align_record(layout, align);
    return take_bits(layout, 8 * (uint64_t)member->type->size);
}

// gcc treats a bit-field that happens to be a whole aligned integer as one. Returns the alignment
// that this gives it, or 0.
static uint32_t whole_integer_align(const Layout *layout, const Member *member) {
    const uint32_t width = member->bit_width;
    const bool is_in_unit = layout->unit_size && !layout->record->is_union;
    const uint64_t start = layout->next - (is_in_unit ? layout->unit_bits_left : 0);
    if (width < 8 || !ab_is_power_of_two(width) || start % width || is_packed(layout, member))
        return 0;
    return width == 64 && !member->align ? layout->model->wide_align : width / 8;
}

// A bit-field may not touch more units of its type's alignment than the type itself does, unless
// it is packed. Returns the alignment that it has apart from its type's.
static uint32_t start_gcc_bit_field(Layout *layout, const Member *member) {
    const uint32_t whole = whole_integer_align(layout, member);
    const uint32_t asked = capped(layout, AB_MAX(member->align, whole));
    if (asked)
        align_next(layout, asked);
    const uint64_t unit = 8 * (uint64_t)member->type->align;
    const uint64_t touched = ab_align_up64(layout->next % unit + member->bit_width, unit);
    if (!is_packed(layout, member) && !layout->record->pack && !whole &&
        touched > 8 * (uint64_t)member->type->size)
        align_next(layout, member->type->align);
    return asked;
}

// The same for clang, which differs only where an attribute has changed an alignment.
static uint32_t start_clang_bit_field(Layout *layout, const Member *member) {
    const uint32_t align = AB_MAX(member->align, member->type->align);
    const uint64_t end = layout->next % (8 * (uint64_t)align) + member->bit_width;
    if (!is_packed(layout, member) && !layout->record->pack &&
        end > 8 * (uint64_t)member->type->size)
        align_next(layout, align);
    else if (member->align && member->align == capped(layout, member->align))
        align_next(layout, member->align);
    return capped(layout, member->align);
}

static uint64_t place_gcc(Layout *layout, const Member *member) {
    const uint32_t type_align = member->type->align;
    if (!member->is_bit_field)
        return place_plain(layout, member, type_align);
    const bool aligns_record = member->name || layout->rules == BIT_FIELDS_ARM;
    // No packing affects a bit-field of no width.
    if (member->bit_width == 0) {
        align_next(layout, AB_MAX(type_align, member->align));
        align_record(layout, aligns_record ? AB_MAX(type_align, member->align) : 1);
        return layout->next;
    }
    const bool packed = is_packed(layout, member);
    const uint32_t asked = ab_follows_clang(layout->model) ? start_clang_bit_field(layout, member)
                                                           : start_gcc_bit_field(layout, member);
    if (aligns_record) {
        align_record(layout, asked);
        align_record(layout, packed && !layout->record->pack ? 1 : capped(layout, type_align));
    }
    return take_bits(layout, member->bit_width);
}

// What gcc would keep a value in: its "machine mode", as far as layout depends on it.
typedef enum Holder { HELD_IN_MEMORY, HELD_AS_INTEGER_OR_DOUBLE, HELD_OTHERWISE } Holder;

static Holder holder_of(const Type *type) {
    const Holder by_size = type->size <= 8 && ab_is_power_of_two(type->size)
                               ? HELD_AS_INTEGER_OR_DOUBLE
                               : HELD_IN_MEMORY;
    if (type->kind == ABIDE_KIND_ARRAY) {
        const Holder element = holder_of(type->element);
        return type->count == 1 || element == HELD_IN_MEMORY ? element : by_size;
    }
    // No register suits a vector of one real, or of two floats.
    if (type->kind == ABIDE_KIND_VECTOR && ab_is_real(type->element) &&
        (type->count == 1 || (type->count == 2 && type->size == 8)))
        return HELD_IN_MEMORY;
    if (!ab_is_record(type)) {
        const Type *part = type->kind == ABIDE_KIND_COMPLEX ? type->element : type;
        const bool is_other =
            part->kind == ABIDE_KIND_VECTOR || (ab_is_real(part) && part->size != 8);
        return is_other ? HELD_OTHERWISE : HELD_AS_INTEGER_OR_DOUBLE;
    }
    Holder holder = by_size;
    for (uint32_t i = 0; i < type->count; i++) {
        const Member *member = &type->members[i];
        const Type *part = member->type;
        if (member->is_bit_field || (part->size == 0 && !part->is_incomplete))
            continue;
        const Holder inner = holder_of(part);
        if (inner == HELD_IN_MEMORY)
            return HELD_IN_MEMORY;
        if (part->size == type->size && type->kind == ABIDE_KIND_STRUCT)
            holder = inner;
    }
    return holder;
}

// i386 aligns doubles and long longs to 4 bytes, and gcc does the same to a record held as one.
static bool is_aligned_as_wide_scalar(const Layout *layout, const Type *type) {
    return layout->model->wide_align == 4 && type->align > 4 && type->size <= 16 &&
           !type->required_align && type->weight <= MAX_HELD_WEIGHT &&
           holder_of(type) == HELD_AS_INTEGER_OR_DOUBLE;
}

// ---- Microsoft's bit-fields ----

static bool fits_in_unit(const Layout *layout, const Member *member) {
    return !layout->record->is_union && member->bit_width &&
           layout->unit_size == member->type->size && member->bit_width <= layout->unit_bits_left;
}

static uint64_t take_from_unit(Layout *layout, const Member *member) {
    const uint64_t start = layout->next - layout->unit_bits_left;
    layout->unit_bits_left -= member->bit_width;
    return start;
}

static uint64_t open_unit(Layout *layout, const Member *member) {
    layout->unit_size = member->type->size;
    layout->unit_bits_left = 8 * layout->unit_size;
    layout->next += layout->unit_bits_left;
    return take_from_unit(layout, member);
}

static uint64_t place_ms_struct(Layout *layout, const Member *member) {
    const uint32_t type_align = ab_preferred_align(member->type);
    const uint32_t last_unit_size = layout->record->is_union ? 0 : layout->unit_size;
    if (!member->is_bit_field) {
        layout->unit_size = 0;
        return place_plain(layout, member, type_align);
    }
    const bool packed = is_packed(layout, member);
    const uint32_t asked = AB_MAX(member->align, whole_integer_align(layout, member));
    if (member->bit_width ? !packed : last_unit_size != 0)
        align_record(layout, capped(layout, AB_MAX(type_align, asked)));
    if (layout->record->is_union)
        return take_bits(layout, member->bit_width);
    if (fits_in_unit(layout, member))
        return take_from_unit(layout, member);
    if (member->align)
        align_next(layout, capped(layout, member->align));
    if (!packed && (last_unit_size ? last_unit_size != member->type->size : member->bit_width))
        align_next(layout, capped(layout, type_align));
    layout->unit_size = 0;
    return member->bit_width ? open_unit(layout, member) : layout->next;
}

// ---- Microsoft ----

// Packing lowers only a natural alignment, never one that an attribute asks for, however deep.
static uint32_t microsoft_align(const Layout *layout, const Member *member, uint32_t required) {
    uint32_t align = is_packed(layout, member) ? 1 : ab_without_typedef_align(member->type)->align;
    if (layout->record->pack <= layout->model->pointer_size)
        align = capped(layout, align);
    return AB_MAX(align, required);
}

static uint32_t demanded_align(const Member *member) {
    const Type *type = member->type;
    const uint32_t own = AB_MAX(member->align, type->align_is_declared ? type->align : 0);
    return AB_MAX(own, type->required_align);
}

static uint64_t place_microsoft(Layout *layout, const Member *member) {
    if (member->is_bit_field && fits_in_unit(layout, member))
        return take_from_unit(layout, member);
    const bool follows_bit_field = layout->unit_size != 0;
    layout->unit_size = 0;
    // A bit-field of no width only ends a run of others.
    if (member->is_bit_field && member->bit_width == 0 && !follows_bit_field)
        return layout->next;
    const uint32_t align = microsoft_align(layout, member, demanded_align(member));
    align_next(layout, align);
    // In a union, bit-fields add their type's size but not its alignment.
    if (!member->is_bit_field || !layout->record->is_union)
        align_record(layout, align);
    if (member->is_bit_field && member->bit_width)
        return open_unit(layout, member);
    const bool takes_room = !member->is_bit_field || layout->record->is_union;
    return take_bits(layout, takes_room ? 8 * (uint64_t)member->type->size : 0);
}

// ---- All rules ----

static const char *bit_field_problem(const Member *member) {
    const Type *type = member->type;
    if (!ab_is_integer(type))
        return "a bit-field must have an integer type";
    if (member->bit_width > (type->kind == ABIDE_KIND_BOOL ? 1 : 8 * type->size))
        return "this bit-field is wider than its type";
    return member->name && !member->bit_width ? "a bit-field of width 0 cannot have a name" : NULL;
}

const Flaw *ab_member_flaw(Arena *arena, const Member *member, Location at) {
    const Type *type = member->type;
    const bool is_flexible = type->kind == ABIDE_KIND_ARRAY && !type->flaw;
    if (type->is_incomplete && !is_flexible)
        return ab_flaw_if_incomplete(arena, type, at);
    const char *problem = member->align ? ab_alignment_problem(member->align) : NULL;
    if (!problem && member->is_bit_field)
        problem = bit_field_problem(member);
    return problem ? ab_flaw(arena, at, (Text){0}, problem) : NULL;
}

static bool has_microsoft_layout(const Layout *layout) {
    return layout->rules == BIT_FIELDS_MICROSOFT && layout->model->microsoft_types;
}

// The alignment that a member's attributes demand of the whole record, or 0.
static uint32_t align_required_by(const Layout *layout, const Member *member) {
    if (has_microsoft_layout(layout))
        return member->is_bit_field ? 0 : demanded_align(member);
    const uint32_t of_type = member->type->required_align;
    if (member->is_bit_field && member->bit_width) {
        const bool type_counts =
            layout->rules != BIT_FIELDS_MICROSOFT && (member->name || !layout->record->is_union);
        return AB_MAX(member->align, type_counts ? of_type : 0);
    }
    if (member->is_bit_field && layout->rules == BIT_FIELDS_MICROSOFT)
        return member->align;
    const bool is_heeded =
        is_packed(layout, member) || member->align >= ab_preferred_align(member->type);
    return AB_MAX(of_type, is_heeded ? member->align : 0);
}

// Returns its first bit.
static uint64_t place_member(Layout *layout, const Member *member) {
    if (layout->rules != BIT_FIELDS_MICROSOFT)
        return place_gcc(layout, member);
    return has_microsoft_layout(layout) ? place_microsoft(layout, member)
                                        : place_ms_struct(layout, member);
}

// Returns the size in bytes, without padding at the end.
static uint64_t place_members(Layout *layout, Member *members) {
    uint64_t end = 0;
    for (size_t i = 0; i < layout->record->count; i++) {
        Member *member = &members[i];
        if (layout->record->is_union)
            layout->next = 0;
        const uint64_t start = place_member(layout, member);
        member->offset = (uint32_t)(start / 8);
        member->bit_offset = start % 8;
        end = AB_MAX(end, layout->next);
        const uint32_t required = align_required_by(layout, member);
        layout->required_align = AB_MAX(layout->required_align, required);
    }
    return (end + 7) / 8;
}

// Works out what a record's type says about its members as a whole.
static void summarise(Type *type) {
    uint64_t weight = 1;
    uint64_t hash = ab_layout_seed(type->kind, type->size);
    type->is_empty = true;
    for (const Member *member = type->members; member < type->members + type->count; member++) {
        const Type *part = member->type;
        weight += part->weight;
        type->depth = AB_MAX(type->depth, (uint8_t)(part->depth + 1));
        if (part->is_empty || (member->is_bit_field && !member->name))
            continue;
        type->is_empty = false;
        hash = ab_hash_mix(hash, 8 * (uint64_t)member->offset + member->bit_offset);
        hash = ab_hash_mix(hash, member->is_bit_field ? member->bit_width : part->layout);
    }
    type->weight = (uint32_t)AB_MIN(weight, UINT32_MAX);
    type->layout = (uint32_t)hash;
}

void ab_lay_out(Arena *arena, const DataModel *model, BitFieldRules rules,
                const abide_record *record, Member *members, Type *type, Location at) {
    Layout layout = {.model = model, .record = record, .rules = rules, .align = 1};
    uint64_t size = place_members(&layout, members);
    *type = (Type){
        .kind = record->is_union ? ABIDE_KIND_UNION : ABIDE_KIND_STRUCT,
        .align = AB_MAX(layout.align, record->align),
        .natural_align = layout.align,
        .required_align = AB_MAX(layout.required_align, record->align),
        .count = (uint32_t)record->count,
        .align_is_declared = record->align != 0,
        .members = members,
        .name = type->name,
    };
    size = ab_align_up64(size, type->align);
    if (size == 0 && has_microsoft_layout(&layout))
        size = type->required_align >= 4 ? type->align : 4;
    type->size = (uint32_t)size;
    summarise(type);
    if (is_aligned_as_wide_scalar(&layout, type))
        type->align = 4;
    const char *exceeded = ab_exceeded_limit(size, type->depth);
    if (exceeded) {
        type->flaw = ab_flaw(arena, at, (Text){0}, exceeded);
        type->is_incomplete = true;
    }
}
