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

typedef struct Link {
    PortId to;
    uint32_t next;
    Transfer transfer;
} Link;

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
void ab_link_ports(Ports *ports, PortId from, PortId to, Transfer transfer);

// The variables of the procedure's ports, and of those that are in demand.
VariableSet ab_port_variables(const Ports *ports, uint32_t procedure, Direction direction);
VariableSet ab_demanded_variables(const Ports *ports, uint32_t procedure, Direction direction);

#endif
