// Keeps the graph of demands between procedures at its fixed point.
#include "lift/ports.h"

Ports ab_ports_new(Arena *arena, uint32_t procedure_count) {
    Ports ports = {arena, AB_NEW_ARRAY(arena, PortLists, procedure_count), .all = {0}};
    AB_PUSH(arena, &ports.all, (Port){0});
    AB_PUSH(arena, &ports.links, (Link){0});
    return ports;
}

// Vector registers are 8 variables apart.
static PortId *list_for(const Ports *ports, uint32_t procedure, Direction direction,
                        uint32_t variable) {
    return &ports->lists[procedure].first[direction][(variable + variable / 8) % PORT_LISTS];
}

PortId ab_find_port(const Ports *ports, uint32_t procedure, Direction direction,
                    uint32_t variable) {
    PortId id = *list_for(ports, procedure, direction, variable);
    while (id && ports->all.items[id].variable != variable)
        id = ports->all.items[id].next;
    return id;
}

PortId ab_port(Ports *ports, uint32_t procedure, Direction direction, uint32_t variable) {
    const PortId known = ab_find_port(ports, procedure, direction, variable);
    if (known)
        return known;
    PortId *first = list_for(ports, procedure, direction, variable);
    AB_PUSH(ports->arena, &ports->all, (Port){(uint16_t)variable, .next = *first});
    return *first = ports->all.count - 1;
}

static void raise(Ports *ports, PortId id, Demand demand) {
    Port *port = &ports->all.items[id];
    const Demand joined = ab_demand_join(port->demand, demand);
    if (joined != port->demand) {
        port->demand = joined;
        AB_PUSH(ports->arena, &ports->waiting, id);
    }
}

void ab_demand_port(Ports *ports, PortId port, Demand demand) {
    raise(ports, port, demand);
    while (ports->waiting.count) {
        const Port *from = &ports->all.items[ports->waiting.items[--ports->waiting.count]];
        for (uint32_t i = from->first_link; i; i = ports->links.items[i].next) {
            const Link *link = &ports->links.items[i];
            raise(ports, link->to, ab_linked_demand(link, from->demand));
        }
    }
}

void ab_link_ports(Ports *ports, PortId from, Link link) {
    Port *port = &ports->all.items[from];
    const Link *last = &ports->links.items[port->first_link];
    if (last->to == link.to && last->intent == link.intent &&
        memcmp(&last->transfer, &link.transfer, sizeof link.transfer) == 0)
        return;
    link.next = port->first_link;
    AB_PUSH(ports->arena, &ports->links, link);
    port->first_link = ports->links.count - 1;
    ab_demand_port(ports, link.to, ab_linked_demand(&link, port->demand));
}

static VariableSet variables_of(const Ports *ports, const PortId *lists, Demand least) {
    VariableSet set = {0};
    for (uint32_t i = 0; i < PORT_LISTS; i++)
        for (PortId id = lists[i]; id; id = ports->all.items[id].next)
            if (ports->all.items[id].demand >= least)
                ab_variables_add(&set, ports->all.items[id].variable);
    return set;
}

VariableSet ab_port_variables(const Ports *ports, uint32_t procedure, Direction direction) {
    return variables_of(ports, ports->lists[procedure].first[direction], 0);
}

VariableSet ab_demanded_variables(const Ports *ports, uint32_t procedure, Direction direction) {
    return variables_of(ports, ports->lists[procedure].first[direction], 1);
}
