/* Refuses the lists of actions that are malformed, or that no state of the tables could take. */

#include "flow_actions.h"

#define MOST_RSS_QUEUES 16u
#define LARGEST_SAMPLE_RATIO (UINT32_C(1) << 24)
#define WITHOUT_CONF                                                                               \
    (ONE(VOID) | ONE(COUNT) | ONE(DROP) | ONE(UPCALL) | ONE(DEC_TTL) | ONE(OF_POP_VLAN))
#define IN_ACL (ONE(VOID) | ONE(COUNT) | ONE(MARK) | ONE(UPCALL) | ONE(DROP) | SETTING_A_FIELD)
#define IN_SAMPLE (ONE(VOID) | ONE(COUNT) | ONE(ENCAP) | SENDING)

static const uint8_t value_bits[ACTION(AGE) + 1] = {
    [ACTION(QUEUE)] = 16,        [ACTION(OF_SET_VLAN_VID)] = 12, [ACTION(OF_SET_VLAN_PCP)] = 3,
    [ACTION(SET_IPV4_DSCP)] = 6, [ACTION(SET_IPV6_DSCP)] = 6,    [ACTION(SET_TTL)] = 8,
    [ACTION(SET_TP_SRC)] = 16,   [ACTION(SET_TP_DST)] = 16,
};

static int check_rss(struct gw_flow_device *device, const struct gw_flow_action *action)
{
    const struct gw_flow_action_rss *rss = action->conf;

    REQUIRE(rss->queue && rss->queue_num > 0, GW_EINVAL, ACTION_CONF, action,
            "RSS needs at least one queue");
    REQUIRE(rss->queue_num <= MOST_RSS_QUEUES, GW_ENOTSUP, ACTION_CONF, action,
            "RSS spreads over at most 16 queues");
    for (uint32_t i = 0; i < rss->queue_num; i++)
        REQUIRE(rss->queue[i] <= UINT8_MAX, GW_ENOTSUP, ACTION_CONF, action,
                "the queues of RSS are numbered up to 255");
    return GW_OK;
}

static int check_conf(struct gw_flow_device *device, const struct gw_flow_action *action)
{
    REQUIRE((uint32_t)action->type <= ACTION(AGE), GW_ENOTSUP, ACTION, action,
            "the action's type is unknown");
    REQUIRE(!is_among(action, ONE(METER) | ONE(AGE)), GW_ENOTSUP, ACTION, action,
            "the C driver has no meters and no ageing");
    REQUIRE(action->conf || is_among(action, WITHOUT_CONF), GW_EINVAL, ACTION_CONF, action,
            "the action needs a conf");
    if (value_bits[action->type])
        REQUIRE(value_of(action) >> value_bits[action->type] == 0, GW_EINVAL, ACTION_CONF, action,
                "the action's value is too wide for its field");
    switch (action->type) {
    case ACTION(PORT_ID):
        REQUIRE(value_of(action) < device->ports, GW_EINVAL, ACTION_CONF, action,
                "the port does not exist");
        return GW_OK;
    case ACTION(OF_PUSH_VLAN):
        REQUIRE(value_of(action) == CUSTOMER_TAG || value_of(action) == SERVICE_TAG, GW_EINVAL,
                ACTION_CONF, action, "a tag's TPID is 0x8100 or 0x88a8");
        return GW_OK;
    case ACTION(DECAP):
        REQUIRE(value_of(action) > 0 && value_of(action) <= GW_FLOW_TUNNEL_KIND_STT, GW_EINVAL,
                ACTION_CONF, action, "the value is no kind of tunnel");
        return GW_OK;
    case ACTION(RSS):
        return check_rss(device, action);
    case ACTION(ENCAP):
        return gw_tunnel_check_(device, action);
    default:
        return GW_OK;
    }
}

/* Returns the number of the sample's own actions. */
static int check_sample(struct gw_flow_device *device, const struct gw_flow_action *action)
{
    const struct gw_flow_action_sample *sample = action->conf;

    REQUIRE(sample->ratio > 0 && sample->actions, GW_EINVAL, ACTION_CONF, action,
            "a sample needs a ratio of 1 or more, and actions");
    FOR_EACH_ACTION(inner, sample->actions) {
        TRY(check_conf(device, inner));
        REQUIRE(is_among(inner, IN_SAMPLE), GW_ENOTSUP, ACTION_CONF, action,
                "a sampled copy can only be encapsulated and sent");
    }
    /* The sampler decides on the fate of its own step, so the copy has only one. */
    REQUIRE(sample->ratio == 1 || (sample->ratio <= LARGEST_SAMPLE_RATIO &&
                                   count_among(sample->actions, SENDING) == 1 &&
                                   count_among(sample->actions, ONE(RSS)) == 0),
            GW_ENOTSUP, ACTION_CONF, action,
            "a sample of 1 in 2 to 2^24 frames goes to one port, to one queue or to software");
    return (int)count_among(sample->actions, ~ONE(VOID));
}

static int check_place(struct gw_flow_device *device, const struct gw_flow_attr *attr,
                       const struct gw_flow_action *actions, const struct gw_flow_action *action)
{
    const uint32_t elsewhere = ONE(PORT_ID) | ONE(QUEUE) | ONE(RSS) | ONE(SAMPLE);

    REQUIRE(!attr->acl || is_among(action, IN_ACL), GW_ENOTSUP, ACTION, action,
            "an ACL rule can only count, mark, set a field, upcall or drop");
    REQUIRE(!attr->egress || !is_among(action, elsewhere), GW_ENOTSUP, ACTION, action,
            "an egress rule cannot send the frame, or a sample of it, elsewhere");
    REQUIRE(action->type != ACTION(DROP) || count_among(actions, SENDING | ONE(JUMP)) == 0,
            GW_ENOTSUP, ACTION, action, "DROP contradicts the action that sends the frame on");
    REQUIRE(action->type != ACTION(JUMP) || count_among(actions, ONE(JUMP)) == 1, GW_ENOTSUP,
            ACTION, action, "a rule can jump only once");
    return GW_OK;
}

int gw_actions_check_(struct gw_flow_device *device, const struct gw_flow_attr *attr,
                      const struct gw_flow_action *actions)
{
    uint32_t count = 0;

    REQUIRE(actions, GW_EINVAL, ACTION_NUM, NULL, "actions is NULL");
    FOR_EACH_ACTION(action, actions) {
        int inner = 0;

        TRY(check_conf(device, action));
        if (action->type == ACTION(SAMPLE))
            TRY(inner = check_sample(device, action));
        count += (uint32_t)inner + (action->type != ACTION(VOID));
        REQUIRE(count <= MOST_ACTIONS, GW_ENOTSUP, ACTION_NUM, NULL, "a rule may have 32 actions");
    }
    FOR_EACH_ACTION(action, actions)
        TRY(check_place(device, attr, actions, action));
    return GW_OK;
}
