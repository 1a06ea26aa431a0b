/* Compiles checked actions into steps, each an edit and then a fate. */

#include "flow_actions.h"

#define EDIT(name) GW_FLOW_EDIT_##name
#define FATE(name) GW_FLOW_FATE_##name
#define OPERAND_BYTES (GW_FLOW_STEP_OPERAND_BITS / 8)

struct compiler {
    struct gw_flow_device *device;
    struct gw_flow *flow;
    /* The RTL encapsulates as a copy leaves, so the tunnel goes with each later fate. */
    struct gw_flow_action_encap tunnel;
};

static const struct {
    uint8_t edit, address_bytes;
} edits[ACTION(AGE) + 1] = {
    [ACTION(MARK)] = {EDIT(MARK), 0},
    [ACTION(DECAP)] = {EDIT(DECAP), 0},
    [ACTION(DEC_TTL)] = {EDIT(DEC_TTL), 0},
    [ACTION(OF_POP_VLAN)] = {EDIT(POP_VLAN), 0},
    [ACTION(OF_PUSH_VLAN)] = {EDIT(PUSH_VLAN), 0},
    [ACTION(OF_SET_VLAN_VID)] = {EDIT(SET_VLAN_VID), 0},
    [ACTION(OF_SET_VLAN_PCP)] = {EDIT(SET_VLAN_PCP), 0},
    [ACTION(SET_MAC_SRC)] = {EDIT(SET_MAC_SRC), 6},
    [ACTION(SET_MAC_DST)] = {EDIT(SET_MAC_DST), 6},
    [ACTION(SET_IPV4_SRC)] = {EDIT(SET_IPV4_SRC), 4},
    [ACTION(SET_IPV4_DST)] = {EDIT(SET_IPV4_DST), 4},
    [ACTION(SET_IPV6_SRC)] = {EDIT(SET_IPV6_SRC), 16},
    [ACTION(SET_IPV6_DST)] = {EDIT(SET_IPV6_DST), 16},
    [ACTION(SET_IPV4_DSCP)] = {EDIT(SET_IPV4_DSCP), 0},
    [ACTION(SET_IPV6_DSCP)] = {EDIT(SET_IPV6_DSCP), 0},
    [ACTION(SET_TTL)] = {EDIT(SET_TTL), 0},
    [ACTION(SET_TP_SRC)] = {EDIT(SET_TP_SRC), 0},
    [ACTION(SET_TP_DST)] = {EDIT(SET_TP_DST), 0},
};

/* Returns the table's number for a group. An ACL's groups keep theirs, which give their order. */
int gw_group_acquire_(struct gw_flow_device *device, struct table *table, uint32_t name)
{
    uint32_t number = is_acl(table) ? name : NONE;

    for (uint32_t i = 0; !is_acl(table) && i < GROUPS; i++) {
        const struct group *group = &table->groups[i];

        if (group->users > 0 ? group->name == name : number == NONE)
            number = i;
    }
    REQUIRE_ROOM(number != NONE, "all 256 groups are in use");
    table->groups[number].name = name;
    table->groups[number].users++;
    return (int)number;
}

static struct draft *last_draft(const struct compiler *compiler)
{
    return &compiler->device->drafts[compiler->device->draft_count - 1];
}

static struct step *last_step(const struct compiler *compiler)
{
    return &compiler->flow->table->steps[last_draft(compiler)->index];
}

static int add_step(struct compiler *compiler)
{
    struct gw_flow_device *device = compiler->device;
    struct table *table = compiler->flow->table;
    uint32_t index = table->free_steps;

    REQUIRE_ROOM(index != NONE, "all action steps are in use");
    table->free_steps = table->steps[index].next;
    table->steps[index] = (struct step){NONE, NONE, NONE, NONE};
    if (device->draft_count == 0) {
        compiler->flow->first_step = index;
    } else {
        last_step(compiler)->next = index;
        GW_PUT(last_draft(compiler)->record, GW_FLOW_STEP_NEXT_STEP, index);
    }
    device->drafts[device->draft_count++] = (struct draft){.index = index};
    return GW_OK;
}

/* `operand` is little-endian. */
static int add_wide_edit(struct compiler *compiler, uint32_t edit, const uint8_t *operand)
{
    uint16_t sum = gw_word_sum_(operand, OPERAND_BYTES);
    uint8_t *record;

    TRY(add_step(compiler));
    record = last_draft(compiler)->record;
    copy_bytes(GW_AT(record, GW_FLOW_STEP_OPERAND), operand, OPERAND_BYTES);
    GW_PUT(record, GW_FLOW_STEP_EDIT, edit);
    /* The sum of swapped words is the swapped sum. */
    GW_PUT(record, GW_FLOW_STEP_OPERAND_SUM, (uint16_t)(sum << 8 | sum >> 8));
    return GW_OK;
}

static int add_edit(struct compiler *compiler, uint32_t edit, uint64_t value)
{
    uint8_t operand[OPERAND_BYTES] = {0};

    gw_put_(operand, 0, 64, value);
    return add_wide_edit(compiler, edit, operand);
}

static int add_fate(struct compiler *compiler, enum gw_flow_fate fate, uint32_t target)
{
    bool takes_tunnel = compiler->tunnel.kind && fate != FATE(UPCALL) && fate != FATE(DROP);
    uint8_t *record;
    int template;

    if (compiler->device->draft_count == 0 ||
        GW_GET(last_draft(compiler)->record, GW_FLOW_STEP_FATE) != FATE(NONE))
        TRY(add_step(compiler));
    record = last_draft(compiler)->record;
    GW_PUT(record, GW_FLOW_STEP_FATE, fate);
    GW_PUT(record, GW_FLOW_STEP_TARGET, target);
    if (!takes_tunnel)
        return GW_OK;
    TRY(template = gw_tunnel_attach_(compiler->device, &compiler->tunnel, record));
    last_step(compiler)->template = (uint32_t) template;
    if (fate == FATE(OUTPUT))
        compiler->flow->tunnelled_ports |= 1u << target;
    return GW_OK;
}

static int add_plain_edit(struct compiler *compiler, const struct gw_flow_action *action)
{
    uint32_t edit = edits[action->type].edit, bytes = edits[action->type].address_bytes;
    uint8_t operand[OPERAND_BYTES] = {0};

    if (is_among(action, ONE(DEC_TTL) | ONE(OF_POP_VLAN)))
        return add_edit(compiler, edit, 0);
    if (bytes > 0) {
        for (uint32_t i = 0; i < bytes; i++)
            operand[i] = address_of(action)[bytes - 1 - i];
        return add_wide_edit(compiler, edit, operand);
    }
    TRY(add_edit(compiler, edit, value_of(action)));
    if (action->type == ACTION(DECAP) && value_of(action) == GW_FLOW_TUNNEL_KIND_STT)
        return add_edit(compiler, EDIT(RESTORE_STT_TAG), CUSTOMER_TAG);
    return GW_OK;
}

static int add_rss(struct compiler *compiler, const struct gw_flow_action_rss *rss)
{
    uint8_t queues[OPERAND_BYTES] = {0};

    for (uint32_t i = 0; i < rss->queue_num; i++)
        queues[i] = (uint8_t)rss->queue[i];
    TRY(add_wide_edit(compiler, EDIT(NONE), queues));
    return add_fate(compiler, FATE(RSS), rss->queue_num);
}

/* A meter's bucket counts the frames to skip. */
static int add_sampler(struct compiler *compiler, uint32_t ratio)
{
    struct gw_flow_device *device = compiler->device;
    bool *is_taken = compiler->flow->table->is_meter_taken;
    uint32_t meter = 0;

    while (meter < device->meters && is_taken[meter])
        meter++;
    REQUIRE_ROOM(meter < device->meters, "all meters are in use by samples");
    TRY(add_edit(compiler, EDIT(SAMPLE), meter));
    is_taken[meter] = true;
    last_step(compiler)->sampler = meter;
    last_draft(compiler)->sample_ratio = ratio;
    return GW_OK;
}

/* Any action but DROP and SAMPLE. */
static int add_action(struct compiler *compiler, const struct gw_flow_action *action)
{
    struct gw_flow_device *device = compiler->device;
    const struct gw_flow_action_set_meta *meta = action->conf;

    switch (action->type) {
    case ACTION(VOID):
    case ACTION(COUNT):
    case ACTION(JUMP):
        return GW_OK;
    case ACTION(PORT_ID):
        return add_fate(compiler, FATE(OUTPUT), value_of(action));
    case ACTION(QUEUE):
        return add_fate(compiler, FATE(QUEUE), value_of(action));
    case ACTION(UPCALL):
        return add_fate(compiler, FATE(UPCALL), 0);
    case ACTION(RSS):
        return add_rss(compiler, action->conf);
    case ACTION(MARK):
        return add_plain_edit(compiler, action);
    case ACTION(SET_META):
        return add_edit(compiler, EDIT(SET_META), (uint64_t)meta->mask << 32 | meta->data);
    case ACTION(ENCAP):
        REQUIRE(!compiler->tunnel.kind, GW_ENOTSUP, ACTION, action,
                "an encapsulated frame cannot be encapsulated again");
        compiler->tunnel = *(const struct gw_flow_action_encap *)action->conf;
        return GW_OK;
    default:
        if (!compiler->tunnel.kind)
            return add_plain_edit(compiler, action);
        REQUIRE(gw_tunnel_edit_(&compiler->tunnel, action), GW_ENOTSUP, ACTION, action,
                "of an encapsulated frame, only the outer MACs and one tag can be edited");
        return GW_OK;
    }
}

static int add_sample(struct compiler *compiler, const struct gw_flow_action_sample *sample)
{
    struct compiler of_copy = *compiler;

    if (sample->ratio > 1)
        TRY(add_sampler(compiler, sample->ratio));
    FOR_EACH_ACTION(action, sample->actions)
        TRY(add_action(&of_copy, action));
    return GW_OK;
}

static int add_jump(struct compiler *compiler, const struct gw_flow_action *jump)
{
    struct gw_flow_device *device = compiler->device;
    int group;

    REQUIRE(!compiler->tunnel.kind, GW_ENOTSUP, ACTION, jump, "an encapsulated frame cannot jump");
    TRY(add_fate(compiler, FATE(JUMP), 0));
    TRY(group = gw_group_acquire_(device, compiler->flow->table, value_of(jump)));
    last_step(compiler)->jump_group = (uint32_t)group;
    GW_PUT(last_draft(compiler)->record, GW_FLOW_STEP_TARGET, (uint32_t)group);
    return GW_OK;
}

static int add_all(struct compiler *compiler, const struct gw_flow_action *actions)
{
    const struct gw_flow_action *jump = NULL;

    FOR_EACH_ACTION(action, actions) {
        if (action->type == ACTION(DROP))
            return add_fate(compiler, FATE(DROP), 0);
        if (action->type == ACTION(JUMP))
            jump = action;
        TRY(action->type == ACTION(SAMPLE) ? add_sample(compiler, action->conf)
                                           : add_action(compiler, action));
    }
    if (jump)
        return add_jump(compiler, jump);
    if (compiler->flow->table->id != GW_FLOW_TABLE_ID_MAIN)
        return add_fate(compiler, FATE(NONE), 0);
    return count_among(actions, SENDING) ? GW_OK : add_fate(compiler, FATE(UPCALL), 0);
}

int gw_actions_compile_(struct gw_flow_device *device, struct gw_flow *flow,
                        const struct gw_flow_action *actions)
{
    struct compiler compiler = {.device = device, .flow = flow};
    bool is_metered = false;

    device->draft_count = 0;
    TRY(add_all(&compiler, actions));
    GW_PUT(last_draft(&compiler)->record, GW_FLOW_STEP_LAST, 1);
    for (uint32_t i = 0; i < device->draft_count; i++)
        is_metered = is_metered || device->drafts[i].sample_ratio;
    for (uint32_t i = 0; i < device->draft_count; i++)
        GW_PUT(device->drafts[i].record, GW_FLOW_STEP_METERED, is_metered);
    flow->reads_leaving_frames =
        flow->table->id == GW_FLOW_TABLE_ID_EGRESS ||
        (flow->table->id == GW_FLOW_TABLE_ID_EGRESS_ACL && count_among(actions, SETTING_A_FIELD));
    return GW_OK;
}
