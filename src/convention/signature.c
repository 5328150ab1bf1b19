// Signatures: made from text or from types, and packed into one block.
#include "convention/signature.h"

#include <stdlib.h>

static void destroy_signature(Resource *resource) {
    Signature *signature = AB_CONTAINER(resource, Signature, resource);
    if (signature->stub || signature->callback_code)
        resource->context->release_code(signature);
    ab_resource_release(&signature->convention->resource);
    free(signature);
}

static size_t pieces_size(const abide_value *values, size_t count) {
    size_t size = 0;
    for (size_t i = 0; values && i < count; i++)
        size += values[i].piece_count * sizeof(Piece);
    return size;
}

static void move_pieces(char **next, abide_value *value) {
    Piece *pieces = (Piece *)*next;
    for (uint32_t i = 0; i < value->piece_count; i++)
        pieces[i] = value->pieces[i];
    value->pieces = pieces;
    *next += value->piece_count * sizeof(Piece);
}

static const abide_value *move_values(char **next, const abide_value *values, size_t count) {
    if (!values)
        return NULL;
    abide_value *moved = (abide_value *)*next;
    *next += count * sizeof(abide_value);
    for (size_t i = 0; i < count; i++) {
        moved[i] = values[i];
        move_pieces(next, &moved[i]);
    }
    return moved;
}

// A stub reads exactly the bytes that its caller supplies, so it cannot promote them unasked.
static void check_promoted(Arena *scratch, const DataModel *model, const Prototype *prototype) {
    for (size_t i = prototype->count - prototype->unnamed_count; i < prototype->count; i++) {
        const Type *promoted = ab_promoted_type(model, prototype->params[i]);
        if (promoted == prototype->params[i])
            continue;
        ab_fail("C passes a variable argument of type %s as %s; give argument %zu that type",
                ab_type_spelling(scratch, prototype->params[i], NULL),
                ab_type_spelling(scratch, promoted, NULL), i + 1);
    }
}

const Signature *ab_signature_new(Arena *scratch, const Convention *convention,
                                  const Prototype *prototype, const Function *declaration) {
    Placement placed;
    Cursor after_named;
    ab_place(scratch, convention, prototype, declaration, &placed, &after_named);
    check_promoted(scratch, &convention->model, prototype);

    const size_t values = (size_t)placed.param_count + (placed.argument_record != NULL) +
                          (placed.float_record != NULL);
    Signature *signature = ab_heap_alloc(
        sizeof(Signature) + values * sizeof(abide_value) + pieces_size(&placed.result, 1) +
        pieces_size(placed.params, placed.param_count) + pieces_size(placed.argument_record, 1) +
        pieces_size(placed.float_record, 1));
    char *next = (char *)(signature + 1);
    move_pieces(&next, &placed.result);
    placed.params = move_values(&next, placed.params, placed.param_count);
    placed.argument_record = move_values(&next, placed.argument_record, 1);
    placed.float_record = move_values(&next, placed.float_record, 1);
    signature->convention = convention;
    signature->placement = placed;
    signature->after_named = after_named;
    ab_resource_retain(&convention->resource);
    ab_resource_adopt(convention->resource.context, &signature->resource, destroy_signature);
    return signature;
}

Prototype ab_prototype_with_varargs(Arena *arena, const Prototype *declared, TypeList varargs) {
    Prototype call = *declared;
    if (varargs.count == 0)
        return call;
    call.count += varargs.count;
    call.unnamed_count = varargs.count;
    const Type **params = AB_NEW_ARRAY(arena, const Type *, call.count);
    for (size_t i = 0; i < call.count; i++)
        params[i] = i < declared->count ? declared->params[i] : varargs.items[i - declared->count];
    call.params = params;
    return call;
}

static const Signature *parse(Arena *scratch, const Convention *convention, const char *c_text,
                              const char *varargs) {
    const Source source = ab_source_of("<declarations>", c_text);
    Scope *scope = ab_scope_new(scratch, &convention->model);
    ab_scope_parse(scope, &source);
    const uint32_t count = ab_scope_function_count(scope);
    if (count == 0)
        ab_fail_at((Location){&source, source.text}, "no function is declared here");
    const Function *function = ab_scope_function(scope, count - 1);
    const Source types = ab_source_of("<varargs>", varargs);
    const Prototype call =
        ab_prototype_with_varargs(scratch, function->type->prototype,
                                  *varargs ? ab_scope_parse_types(scope, &types) : (TypeList){0});
    return ab_signature_new(scratch, convention, &call, function);
}

const abide_signature *abide_signature_parse_variadic(abide_context *context,
                                                      const abide_convention *convention,
                                                      const char *c_text, const char *varargs) {
    Guard guard;
    if (!ab_is_given(context, "the context") || !ab_is_given(convention, "the convention") ||
        !ab_is_given(c_text, "the text"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    if (convention->resource.context != context)
        ab_fail_as(FAULT_USAGE, "the convention belongs to another context");
    const Signature *signature = parse(&guard.scratch, convention, c_text, varargs ? varargs : "");
    ab_guard_leave(&guard);
    return signature;
}

const abide_signature *abide_signature_parse(abide_context *context,
                                             const abide_convention *convention,
                                             const char *c_text) {
    return abide_signature_parse_variadic(context, convention, c_text, NULL);
}

static bool are_types_given(const Prototype *prototype) {
    bool given =
        ab_is_given(prototype->result, "the result's type") &&
        (prototype->count == 0 || ab_is_given(prototype->params, "the list of parameters"));
    for (size_t i = 0; given && i < AB_MIN(prototype->count, MAX_PARAMS); i++)
        given = ab_is_given(prototype->params[i], "a parameter's type");
    return given;
}

const abide_signature *abide_signature_new(const abide_convention *convention,
                                           const abide_prototype *prototype) {
    Guard guard;
    if (!ab_is_given(convention, "the convention") || !ab_is_given(prototype, "the prototype") ||
        !are_types_given(prototype))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    ab_require_own_type(convention, prototype->result);
    for (size_t i = 0; i < AB_MIN(prototype->count, MAX_PARAMS); i++)
        ab_require_own_type(convention, prototype->params[i]);
    const Signature *signature = ab_signature_new(&guard.scratch, convention, prototype, NULL);
    ab_guard_leave(&guard);
    return signature;
}

void abide_signature_release(const abide_signature *signature) {
    if (signature)
        ab_resource_release(&signature->resource);
}

const abide_placement *abide_signature_placement(const abide_signature *signature) {
    return ab_is_given(signature, "the signature") ? &signature->placement : NULL;
}
