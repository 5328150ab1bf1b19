// What `abide place` has worked out, and the two ways in which it shows that.
#ifndef ABIDE_CLI_PLACE_H
#define ABIDE_CLI_PLACE_H

#include "cli/cli.h"
#include "cli/stream.h"
#include "convention/placement.h"

// One function under one convention.
typedef struct Placed {
    const Convention *convention;
    const Function *function;
    Prototype call; // with any variable arguments
    Placement placement;
    bool is_refused;
} Placed;

// NULL for an argument without one.
static inline const char *placed_name(const Placed *placed, uint32_t index) {
    const bool has_names = placed->call.param_names && index < placed->placement.named_count;
    return has_names ? placed->call.param_names[index] : NULL;
}

// "rdi", or a pseudo-register such as "%i0".
const char *piece_register_name(Arena *arena, const Convention *convention, const Piece *piece);

// The document for one convention.
void print_placements_json(Stream *json, const Convention *convention, const Placed *placed,
                           uint32_t count);

// One function under `count` conventions, side by side; none of them is refused.
void print_placement_table(Arena *arena, const Placed *const *columns, uint32_t count);

#endif
