/* What the checker and the compiler of actions both know about them. */

#ifndef GOLDWIRE_FLOW_ACTIONS_H
#define GOLDWIRE_FLOW_ACTIONS_H

#include "flow_private.h"

#define ACTION(name) GW_FLOW_ACTION_TYPE_##name
#define ONE(name) (UINT32_C(1) << ACTION(name))
#define SENDING (ONE(PORT_ID) | ONE(QUEUE) | ONE(RSS) | ONE(UPCALL))
#define SETTING_A_FIELD ((ONE(SET_TP_DST) << 1) - ONE(OF_SET_VLAN_VID))
#define CUSTOMER_TAG 0x8100u
#define SERVICE_TAG 0x88A8u

#define FOR_EACH_ACTION(action, list)                                                              \
    for (const struct gw_flow_action *action = (list); action->type != ACTION(END); action++)

/* `set` is a sum of ONE(...). */
static inline bool is_among(const struct gw_flow_action *action, uint32_t set)
{
    return set >> action->type & 1;
}

static inline uint32_t count_among(const struct gw_flow_action *actions, uint32_t set)
{
    uint32_t count = 0;

    FOR_EACH_ACTION(action, actions)
        count += is_among(action, set);
    return count;
}

static inline uint32_t value_of(const struct gw_flow_action *action)
{
    return ((const struct gw_flow_action_value *)action->conf)->value;
}

static inline const uint8_t *address_of(const struct gw_flow_action *action)
{
    return ((const struct gw_flow_action_address *)action->conf)->bytes;
}

#endif
