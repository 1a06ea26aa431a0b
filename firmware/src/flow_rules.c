/* The life of a rule: validate, create, query, destroy, and the wait for its last frames. */

#include "flow_private.h"

#define RECLAIM_LIMIT_NS 1000000u

struct request {
    uint16_t port;
    const struct gw_flow_attr *attr;
    const struct gw_flow_item *pattern;
    const struct gw_flow_action *actions;
};

/* Gives back all that a rule holds, or has taken so far. Its entries are in no slot. */
static void release(struct gw_flow_device *device, struct gw_flow *flow)
{
    struct table *table = flow->table;

    while (flow->entries) {
        struct entry *entry = flow->entries;

        flow->entries = entry->next;
        if (entry->slot != NONE)
            table->ways[gw_way_of_(table, entry->slot)].users--;
        entry->next = table->free_entries;
        table->free_entries = entry;
    }
    while (flow->first_step != NONE) {
        uint32_t index = flow->first_step;
        struct step *step = &table->steps[index];

        flow->first_step = step->next;
        if (step->template != NONE)
            device->templates[step->template].users--;
        if (step->jump_group != NONE)
            table->groups[step->jump_group].users--;
        if (step->sampler != NONE)
            table->is_meter_taken[step->sampler] = false;
        step->next = table->free_steps;
        table->free_steps = index;
    }
    if (flow->group != NONE)
        table->groups[flow->group].users--;
    flow->next = device->free_flows;
    device->free_flows = flow;
}

static void cancel(struct gw_flow_device *device, struct gw_flow *flow)
{
    gw_ways_undo_(device, flow->table);
    release(device, flow);
}

/* Releases the destroyed rules that no frame in the pipeline can still be using. */
static void reclaim(struct gw_flow_device *device)
{
    uint32_t finished, entered;

    if (!device->oldest_retired)
        return;
    finished = read_register(&device->platform, GW_FLOW_REG_FRAMES_FINISHED);
    entered = read_register(&device->platform, GW_FLOW_REG_FRAMES_ENTERED);
    /* Counted back from the newest frame, so that it holds however often the counters wrap. */
    while (device->oldest_retired &&
           entered - device->oldest_retired->frames_entered >= entered - finished) {
        struct gw_flow *flow = device->oldest_retired;

        device->oldest_retired = flow->next;
        release(device, flow);
    }
}

/* Returns the rule's table. */
static int check_attr(struct gw_flow_device *device, const struct gw_flow_attr *attr)
{
    int id;

    REQUIRE(attr, GW_EINVAL, ATTR, NULL, "attr is NULL");
    REQUIRE(!attr->transfer || !(attr->ingress || attr->egress), GW_EINVAL, ATTR_TRANSFER, attr,
            "transfer excludes ingress and egress");
    REQUIRE(!(attr->ingress && attr->egress), GW_ENOTSUP, ATTR_EGRESS, attr,
            "a rule is for ingress or for egress, not both");
    REQUIRE(attr->ingress || attr->egress || attr->transfer, GW_EINVAL, ATTR, attr,
            "a rule needs one of ingress, egress and transfer");
    if (attr->egress)
        id = attr->acl ? GW_FLOW_TABLE_ID_EGRESS_ACL : GW_FLOW_TABLE_ID_EGRESS;
    else
        id = attr->acl ? GW_FLOW_TABLE_ID_INGRESS_ACL : GW_FLOW_TABLE_ID_MAIN;
    REQUIRE(device->tables[id].ways, GW_ENOTSUP, ATTR, attr,
            "this pipeline is built without ACLs and egress rules");
    REQUIRE(!attr->acl || attr->group < ACL_GROUPS, GW_ENOTSUP, ATTR_GROUP, attr,
            "the C driver numbers an ACL's groups from 0 to 31");
    return id;
}

/* The RTL encapsulates last of all, so later rules cannot see or change the new headers. */
static int check_tunnelled_ports(struct gw_flow_device *device, const struct gw_flow *flow)
{
    bool clashes = flow->reads_leaving_frames && device->tunnelling_to[flow->port] > 0;

    for (uint32_t port = 0; port < device->ports; port++)
        clashes = clashes || (flow->tunnelled_ports >> port & 1 && device->reading_at[port] > 0);
    REQUIRE(!clashes, GW_ENOTSUP, ACTION, NULL,
            "egress rules, and egress ACLs that set fields, cannot apply to frames that another "
            "rule encapsulates");
    return GW_OK;
}

/* `change` is 1, or UINT32_MAX for one less. */
static void count_port_uses(struct gw_flow_device *device, const struct gw_flow *flow,
                            uint32_t change)
{
    for (uint32_t port = 0; port < device->ports; port++)
        device->tunnelling_to[port] += change * (flow->tunnelled_ports >> port & 1);
    device->reading_at[flow->port] += change * flow->reads_leaving_frames;
}

/* A rule whose every entry stands already, at its own priority, could never win a lookup. */
static int check_unique(struct gw_flow_device *device, struct gw_flow *flow)
{
    bool is_hidden;

    for (gw_match_rewind_(&device->match); gw_match_next_(&device->match, &device->key);)
        flow->entry_count++;
    is_hidden = flow->entry_count > 0;
    gw_match_rewind_(&device->match);
    while (is_hidden && gw_match_next_(&device->match, &device->key))
        is_hidden = gw_ways_find_(device, flow) != NULL;
    REQUIRE(!is_hidden, GW_EEXIST, UNSPECIFIED, NULL,
            "another rule has the same pattern, group and priority");
    return GW_OK;
}

static int fill(struct gw_flow_device *device, struct gw_flow *flow, const struct request *request)
{
    const struct gw_flow_attr *attr = request->attr;
    struct match *match = &device->match;
    int group;

    TRY(gw_pattern_compile_(device, request->pattern));
    TRY(gw_actions_check_(device, attr, request->actions));
    TRY(group = gw_group_acquire_(device, flow->table, attr->group));
    flow->group = (uint32_t)group;
    gw_match_exactly_(match, GW_FLOW_FRAME_KEY_GROUP_LSB, GW_FIELD_MAX(GW_FLOW_FRAME_KEY_GROUP),
                      flow->group);
    if (!attr->transfer)
        gw_match_exactly_(
            match, attr->egress ? GW_FLOW_FRAME_KEY_OUT_PORT_LSB : GW_FLOW_FRAME_KEY_PORT_LSB,
            GW_FIELD_MAX(GW_FLOW_FRAME_KEY_PORT), flow->port);
    TRY(check_unique(device, flow));
    TRY(gw_actions_compile_(device, flow, request->actions));
    TRY(check_tunnelled_ports(device, flow));
    for (gw_match_rewind_(match); gw_match_next_(match, &device->key);)
        TRY(gw_ways_add_(device, flow));
    return GW_OK;
}

/* Puts a rule in the driver's copy of the tables, or leaves that as it was. */
static int place(struct gw_flow_device *device, const struct request *request,
                 struct gw_flow **placed)
{
    struct gw_flow *flow = device->free_flows;
    int table, status;

    REQUIRE(request->port < device->ports, GW_EINVAL, UNSPECIFIED, NULL, "the port does not exist");
    TRY(table = check_attr(device, request->attr));
    REQUIRE_ROOM(flow, "no room for the rule: there are as many rules as table entries");
    REQUIRE_ROOM(device->serial != NONE, "the serial numbers are used up: open the device again");
    device->free_flows = flow->next;
    *flow = (struct gw_flow){.table = &device->tables[table],
                             .port = request->port,
                             .serial = device->serial,
                             .priority = request->attr->priority,
                             .group = NONE,
                             .first_step = NONE};
    device->move_count = 0;
    status = fill(device, flow, request);
    if (status < 0)
        cancel(device, flow);
    *placed = flow;
    return status;
}

/* Retries for as long as frames in flight hold room that destroyed rules gave up. */
static int place_with_patience(struct gw_flow_device *device, const struct request *request,
                               struct gw_flow **placed)
{
    uint64_t waited_ns = 0;

    do {
        int status;

        reclaim(device);
        status = place(device, request, placed);
        if (status != GW_ENOMEM || !device->oldest_retired)
            return status;
    } while (pause_within(&device->platform, &waited_ns, RECLAIM_LIMIT_NS));
    return refuse(device, GW_EBUSY, GW_FLOW_ERROR_TYPE_STATE, NULL,
                  "the tables are full, and frames that cannot leave still use destroyed rules");
}

static int report(const struct gw_flow_device *device, int status, struct gw_flow_error *error)
{
    const struct gw_flow_error none = {GW_FLOW_ERROR_TYPE_STATE, NULL, "device is NULL", GW_EINVAL};

    if (status < 0 && error)
        *error = device ? device->error : none;
    return status;
}

int gw_flow_validate(struct gw_flow_device *device, uint16_t port, const struct gw_flow_attr *attr,
                     const struct gw_flow_item pattern[], const struct gw_flow_action actions[],
                     struct gw_flow_error *error)
{
    const struct request request = {port, attr, pattern, actions};
    struct gw_flow *flow = NULL;

    TRY(report(device, device ? place_with_patience(device, &request, &flow) : GW_EINVAL, error));
    cancel(device, flow);
    return GW_OK;
}

struct gw_flow *gw_flow_create(struct gw_flow_device *device, uint16_t port,
                               const struct gw_flow_attr *attr, const struct gw_flow_item pattern[],
                               const struct gw_flow_action actions[], struct gw_flow_error *error)
{
    const struct request request = {port, attr, pattern, actions};
    struct gw_flow *flow = NULL;

    if (report(device, device ? place_with_patience(device, &request, &flow) : GW_EINVAL, error) <
        0)
        return NULL;
    gw_flow_write_rule_(device, flow);
    gw_flow_write_acl_groups_(device, flow->table);
    count_port_uses(device, flow, 1);
    flow->is_live = true;
    device->serial++;
    return flow;
}

static int check_handle(struct gw_flow_device *device, const struct gw_flow *flow)
{
    uintptr_t offset;

    if (!device)
        return GW_EINVAL;
    offset = (uintptr_t)flow - (uintptr_t)device->flows;
    REQUIRE(offset < device->flow_count * sizeof *flow && offset % sizeof *flow == 0 &&
                flow->is_live,
            GW_ENOENT, HANDLE, NULL, "no such rule on this device");
    return GW_OK;
}

static void retire(struct gw_flow_device *device, struct gw_flow *flow)
{
    gw_flow_erase_rule_(device, flow);
    for (const struct entry *entry = flow->entries; entry; entry = entry->next)
        flow->table->slots[entry->slot] = NULL;
    if (is_acl(flow->table)) { /* no step names an ACL's group, so it is free at once */
        flow->table->groups[flow->group].users--;
        flow->group = NONE;
    }
    gw_flow_write_acl_groups_(device, flow->table);
    count_port_uses(device, flow, UINT32_MAX);
    flow->is_live = false;
    flow->frames_entered = read_register(&device->platform, GW_FLOW_REG_FRAMES_ENTERED);
    flow->next = NULL;
    if (device->oldest_retired)
        device->newest_retired->next = flow;
    else
        device->oldest_retired = flow;
    device->newest_retired = flow;
}

int gw_flow_destroy(struct gw_flow_device *device, struct gw_flow *flow,
                    struct gw_flow_error *error)
{
    TRY(report(device, check_handle(device, flow), error));
    retire(device, flow);
    return GW_OK;
}

static int flush(struct gw_flow_device *device, uint16_t port)
{
    REQUIRE(port < device->ports, GW_EINVAL, UNSPECIFIED, NULL, "the port does not exist");
    for (struct gw_flow *flow = device->flows; flow < device->flows + device->flow_count; flow++) {
        if (flow->is_live && flow->port == port)
            retire(device, flow);
    }
    return GW_OK;
}

int gw_flow_flush(struct gw_flow_device *device, uint16_t port, struct gw_flow_error *error)
{
    return report(device, device ? flush(device, port) : GW_EINVAL, error);
}

static int query(struct gw_flow_device *device, struct gw_flow *flow,
                 const struct gw_flow_action *action, struct gw_flow_query_count *count)
{
    uint64_t hits, bytes;

    TRY(check_handle(device, flow));
    REQUIRE(action && count, GW_EINVAL, ACTION, action, "action or data is NULL");
    REQUIRE(action->type == GW_FLOW_ACTION_TYPE_COUNT, GW_ENOTSUP, ACTION, action,
            "only COUNT can be queried");
    TRY(gw_flow_read_counter_(device, flow, &hits, &bytes));
    count->hits = hits - flow->hits_before;
    count->bytes = bytes - flow->bytes_before;
    if (count->reset) {
        flow->hits_before = hits;
        flow->bytes_before = bytes;
    }
    return GW_OK;
}

int gw_flow_query(struct gw_flow_device *device, struct gw_flow *flow,
                  const struct gw_flow_action *action, void *data, struct gw_flow_error *error)
{
    return report(device, query(device, flow, action, data), error);
}
