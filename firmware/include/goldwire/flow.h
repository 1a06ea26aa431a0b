/* The flow pipeline's driver, in the shape of DPDK's rte_flow.
 *
 * A call returns GW_OK or a negative gw_status, and fills `error`, if that is not NULL, when it
 * refuses. A refused call changes nothing. Calls on one device must not overlap. */

#ifndef GOLDWIRE_FLOW_H
#define GOLDWIRE_FLOW_H

#include "goldwire/flow_rule.h"

/* The part of a rule that is at fault, numbered as `enum rte_flow_error_type`. */
enum gw_flow_error_type {
    GW_FLOW_ERROR_TYPE_NONE,
    GW_FLOW_ERROR_TYPE_UNSPECIFIED,
    GW_FLOW_ERROR_TYPE_HANDLE,
    GW_FLOW_ERROR_TYPE_ATTR_GROUP,
    GW_FLOW_ERROR_TYPE_ATTR_PRIORITY,
    GW_FLOW_ERROR_TYPE_ATTR_INGRESS,
    GW_FLOW_ERROR_TYPE_ATTR_EGRESS,
    GW_FLOW_ERROR_TYPE_ATTR_TRANSFER,
    GW_FLOW_ERROR_TYPE_ATTR,
    GW_FLOW_ERROR_TYPE_ITEM_NUM,
    GW_FLOW_ERROR_TYPE_ITEM_SPEC,
    GW_FLOW_ERROR_TYPE_ITEM_LAST,
    GW_FLOW_ERROR_TYPE_ITEM_MASK,
    GW_FLOW_ERROR_TYPE_ITEM,
    GW_FLOW_ERROR_TYPE_ACTION_NUM,
    GW_FLOW_ERROR_TYPE_ACTION_CONF,
    GW_FLOW_ERROR_TYPE_ACTION,
    GW_FLOW_ERROR_TYPE_STATE
};

struct gw_flow_error {
    enum gw_flow_error_type type;
    const void *cause; /* the item or action at fault, or NULL */
    const char *message;
    enum gw_status code; /* what rte_flow leaves in rte_errno, but negative */
};

struct gw_flow_query_count {
    bool reset; /* set by the caller: count from 0 again afterwards */
    uint64_t hits, bytes;
};

struct gw_flow_device;
struct gw_flow;

/* Returns how much memory the driver needs for this pipeline's tables, or 0 if none answers. */
size_t gw_flow_memory_needed(const struct gw_platform *platform);

/* Takes over a pipeline and empties its tables. All of the driver's state lies in `memory`, which
 * is the processor's own and needs no alignment. Returns NULL if it refuses. */
struct gw_flow_device *gw_flow_open(const struct gw_platform *platform, void *memory, size_t bytes,
                                    struct gw_flow_error *error);

/* Says what gw_flow_create would, a full table included. */
int gw_flow_validate(struct gw_flow_device *device, uint16_t port, const struct gw_flow_attr *attr,
                     const struct gw_flow_item pattern[], const struct gw_flow_action actions[],
                     struct gw_flow_error *error);

/* Traffic may be running. It keeps no pointer to its arguments, and returns NULL if it refuses. */
struct gw_flow *gw_flow_create(struct gw_flow_device *device, uint16_t port,
                               const struct gw_flow_attr *attr, const struct gw_flow_item pattern[],
                               const struct gw_flow_action actions[], struct gw_flow_error *error);

int gw_flow_destroy(struct gw_flow_device *device, struct gw_flow *flow,
                    struct gw_flow_error *error);

/* Destroys the rules that were created on a port. */
int gw_flow_flush(struct gw_flow_device *device, uint16_t port, struct gw_flow_error *error);

/* `action` is of the type COUNT, and `data` a gw_flow_query_count. Every rule counts. */
int gw_flow_query(struct gw_flow_device *device, struct gw_flow *flow,
                  const struct gw_flow_action *action, void *data, struct gw_flow_error *error);

#endif
