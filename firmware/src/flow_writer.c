/* Carries table writes to the device, through its staging registers. */

#include "flow_private.h"

#define COMMAND(name) GW_FLOW_TABLE_COMMAND_##name
#define BUSY_LIMIT_NS 10000000u

static void command(struct gw_flow_device *device, enum gw_flow_table_command opcode,
                    enum gw_flow_table_id table, uint32_t way, uint32_t index)
{
    write_register(&device->platform, GW_FLOW_REG_COMMAND,
                   GW_TO_REG(GW_FLOW_REG_COMMAND_OPCODE, opcode) |
                       GW_TO_REG(GW_FLOW_REG_COMMAND_TARGET, table) |
                       GW_TO_REG(GW_FLOW_REG_COMMAND_WAY, way) |
                       GW_TO_REG(GW_FLOW_REG_COMMAND_INDEX, index));
}

static void stage_record(struct gw_flow_device *device, const uint8_t *record, uint32_t length)
{
    for (uint32_t word = 0; word < length / 4; word++)
        write_register(&device->platform, GW_FLOW_REG_RECORD(word),
                       little_endian_word(record + 4 * word));
}

/* Successive keys differ in few words. */
static void stage_key(struct gw_flow_device *device, const uint32_t *key)
{
    for (uint32_t word = 0; word < device->key_words; word++) {
        if (device->staged_key[word] != key[word])
            write_register(&device->platform, GW_FLOW_REG_KEY(word), key[word]);
        device->staged_key[word] = key[word];
    }
}

static int wait_until_ready(struct gw_flow_device *device)
{
    uint64_t waited_ns = 0;

    while (
        GW_FROM_REG(GW_FLOW_REG_STATUS_BUSY, read_register(&device->platform, GW_FLOW_REG_STATUS)))
        REQUIRE(pause_within(&device->platform, &waited_ns, BUSY_LIMIT_NS), GW_ETIMEDOUT, STATE,
                NULL, "the pipeline has been busy for 10 ms: reset it");
    return GW_OK;
}

int gw_flow_start_(struct gw_flow_device *device)
{
    const struct gw_platform *platform = &device->platform;

    TRY(wait_until_ready(device));
    command(device, COMMAND(CLEAR), GW_FLOW_TABLE_ID_MAIN, 0, 0);
    TRY(wait_until_ready(device));
    for (uint32_t word = 0; word < device->key_words; word++)
        write_register(platform, GW_FLOW_REG_KEY(word), device->staged_key[word]);
    for (uint32_t acl = 0; acl < GW_FLOW_REG_ACL_GROUPS_COUNT; acl++)
        write_register(platform, GW_FLOW_REG_ACL_GROUPS(acl), 0);
    /* A flood of upcalls must not hold up the ports. */
    write_register(platform, GW_FLOW_REG_CONTROL,
                   GW_FLOW_REG_CONTROL_RESET | GW_TO_REG(GW_FLOW_REG_CONTROL_SHED_UPCALLS, 1u));
    return GW_OK;
}

static void write_template(struct gw_flow_device *device, uint32_t number)
{
    struct template *template = &device->templates[number];

    for (uint32_t at = 0; !template->is_written && at < template->length;
         at += device->beat_bytes) {
        stage_record(device, template->header + at, device->beat_bytes);
        command(device, COMMAND(WRITE_TEMPLATE), GW_FLOW_TABLE_ID_MAIN, 0,
                (number * TEMPLATE_BYTES + at) >> log_two(device->beat_bytes));
    }
    template->is_written = true;
}

static void write_meter(struct gw_flow_device *device, const struct table *table, uint32_t meter,
                        bool is_limited, uint32_t burst)
{
    uint8_t record[GW_FLOW_METER_BYTES] = {0};

    GW_PUT(record, GW_FLOW_METER_LIMITED, is_limited);
    GW_PUT(record, GW_FLOW_METER_BURST, burst);
    stage_record(device, record, sizeof record);
    command(device, COMMAND(WRITE_METER), table->id, 0, meter);
}

static void write_step(struct gw_flow_device *device, const struct table *table,
                       const struct draft *draft)
{
    const struct step *step = &table->steps[draft->index];

    if (step->template != NONE)
        write_template(device, step->template);
    if (step->sampler != NONE) {
        /* The bucket is emptied on the way, so that the first frame is sampled. */
        write_meter(device, table, step->sampler, false, 0);
        write_meter(device, table, step->sampler, true, 0);
        write_meter(device, table, step->sampler, true, draft->sample_ratio - 1);
    }
    stage_record(device, draft->record, sizeof draft->record);
    command(device, COMMAND(WRITE_STEP), table->id, 0, draft->index);
}

/* An entry that is not valid keeps its rank and step, which a lookup under way may still read. */
static void write_entry(struct gw_flow_device *device, const struct entry *entry, uint32_t slot,
                        bool is_valid)
{
    const struct gw_flow *flow = entry->flow;
    const struct table *table = flow->table;
    uint32_t way = gw_way_of_(table, slot);
    uint32_t row = way < table->exact_ways ? slot - (way << table->log_rows) : 0;
    uint8_t record[GW_FLOW_TABLE_ENTRY_BYTES] = {0};

    if (!table->ways[way].is_written) {
        stage_key(device, table->ways[way].mask);
        command(device, COMMAND(WRITE_MASK), table->id, way, 0);
        table->ways[way].is_written = true;
    }
    GW_PUT(record, GW_FLOW_TABLE_ENTRY_SERIAL, flow->serial);
    GW_PUT(record, GW_FLOW_TABLE_ENTRY_RULE_PRIORITY, flow->priority);
    GW_PUT(record, GW_FLOW_TABLE_ENTRY_FIRST_STEP, flow->first_step);
    GW_PUT(record, GW_FLOW_TABLE_ENTRY_VALID, is_valid);
    stage_record(device, record, sizeof record);
    if (is_valid)
        stage_key(device, entry->value);
    command(device, COMMAND(WRITE_ENTRY), table->id, way, row);
}

/* The steps are written first, so an entry never leads to half a rule. */
void gw_flow_write_rule_(struct gw_flow_device *device, const struct gw_flow *flow)
{
    for (uint32_t i = 0; i < device->draft_count; i++)
        write_step(device, flow->table, &device->drafts[i]);
    for (uint32_t i = 0; i < device->move_count; i++)
        write_entry(device, device->moves[i].entry, device->moves[i].to, true);
}

void gw_flow_erase_rule_(struct gw_flow_device *device, const struct gw_flow *flow)
{
    for (const struct entry *entry = flow->entries; entry; entry = entry->next)
        write_entry(device, entry, entry->slot, false);
}

void gw_flow_write_acl_groups_(struct gw_flow_device *device, const struct table *table)
{
    uint32_t groups = 0;

    if (!is_acl(table))
        return;
    for (uint32_t group = 0; group < ACL_GROUPS; group++)
        groups |= (uint32_t)(table->groups[group].users > 0) << group;
    write_register(&device->platform,
                   GW_FLOW_REG_ACL_GROUPS(table->id == GW_FLOW_TABLE_ID_EGRESS_ACL), groups);
}

static uint64_t read_pair(struct gw_flow_device *device, uint32_t word)
{
    uint64_t low = read_register(&device->platform, GW_FLOW_REG_COUNTER(word));

    return low | (uint64_t)read_register(&device->platform, GW_FLOW_REG_COUNTER(word + 1)) << 32;
}

int gw_flow_read_counter_(struct gw_flow_device *device, const struct gw_flow *flow,
                          uint64_t *hits, uint64_t *bytes)
{
    command(device, COMMAND(READ_COUNTER), flow->table->id, GW_FLOW_COUNTER_BANK_RULE,
            flow->first_step);
    TRY(wait_until_ready(device));
    *hits = read_pair(device, 0);
    *bytes = read_pair(device, 2);
    return GW_OK;
}
