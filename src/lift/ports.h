// The inputs and outputs of all procedures, and how a demand on one leads to demands on others.
// The graph is solved as it grows, so recursion needs no special care.
#ifndef ABIDE_LIFT_PORTS_H
#define ABIDE_LIFT_PORTS_H

#include "lift/needs.h"

typedef enum Direction { INPUT, OUTPUT } Direction;

// An index in Ports.all; 0 is none.
typedef uint32_t PortId;

typedef struct Port {
    uint16_t variable;
    Demand demand;
    PortId next;         // in the same list
    uint32_t first_link; // or 0
} Port;

// A callee that is unknown or variadic is offered every argument register. That is no reason for an
// earlier callee to give out what it happened to leave in one.
typedef enum Intent {
    INTENT_MEANT,   // the value is put in the register, so an offer of it is a use
    INTENT_LINGERS, // it only stays there, and an offer stays one
    INTENT_OFFERS,  // it stays there for a variadic callee, so any use is an offer
    INTENT_DEBRIS,  // it stays there after a callee left it, so an offer ends here
} Intent;

typedef struct Link {
    PortId to;
    uint32_t next;
    Transfer transfer;
    uint8_t intent; // an Intent
} Link;

// What a link makes of a demand.
static inline Demand ab_linked_demand(const Link *link, Demand demand) {
    const Demand passed = ab_transfer_demand(link->transfer, demand);
    if (link->intent == INTENT_MEANT || (demand & DEMAND_ANY && link->intent != INTENT_OFFERS))
        return passed;
    return link->intent == INTENT_DEBRIS ? 0 : passed & DEMAND_WIDTH;
}

// A procedure's ports of each direction are shared out among a few lists, by their variables.
enum { PORT_LISTS = 8 };

typedef struct PortLists {
    PortId first[OUTPUT + 1][PORT_LISTS];
} PortLists;

typedef struct Ports {
    Arena *arena;
    PortLists *lists; // by procedure
    AB_ARRAY(Port) all;
    AB_ARRAY(Link) links;
    AB_ARRAY(PortId) waiting;
} Ports;

Ports ab_ports_new(Arena *arena, uint32_t procedure_count);

// Finds the port, or adds it.
PortId ab_port(Ports *ports, uint32_t procedure, Direction direction, uint32_t variable);

// 0 if there is none.
PortId ab_find_port(const Ports *ports, uint32_t procedure, Direction direction, uint32_t variable);

static inline Demand ab_port_demand(const Ports *ports, uint32_t procedure, Direction direction,
                                    uint32_t variable) {
    return ports->all.items[ab_find_port(ports, procedure, direction, variable)].demand;
}

void ab_demand_port(Ports *ports, PortId port, Demand demand);
void ab_link_ports(Ports *ports, PortId from, Link link);

// The variables of the procedure's ports, and of those that are in demand.
VariableSet ab_port_variables(const Ports *ports, uint32_t procedure, Direction direction);
VariableSet ab_demanded_variables(const Ports *ports, uint32_t procedure, Direction direction);

#endif
