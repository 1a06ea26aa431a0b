#include "goldwire/flow.h"

struct rule {
    uint16_t port;
    const struct gw_flow_attr *attr;
    const struct gw_flow_item *pattern;
    const struct gw_flow_action *actions;
};

/* The test writes these. */
extern const struct rule rules[];
extern const size_t rule_count;
