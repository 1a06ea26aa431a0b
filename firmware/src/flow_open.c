/* Reads a pipeline's sizes, and lays the driver's copy of its tables out in the caller's memory. */

#include "flow_private.h"

#define ALIGNMENT 16u
#define OUTER_KEY_WORDS 22u
#define LARGEST_INDEX_BITS GW_FLOW_REG_COMMAND_INDEX_BITS

struct table_size {
    uint32_t exact_ways, wildcard_ways, log_rows, log_steps;
};

struct sizes {
    uint32_t ports, beat_bytes, key_words, meters, log_templates;
    struct table_size main, side;
};

/* Without a `base` it only counts. */
struct arena {
    uint8_t *base;
    size_t used;
};

static bool is_sound(const struct table_size *size)
{
    return size->log_rows <= LARGEST_INDEX_BITS && size->log_steps <= LARGEST_INDEX_BITS &&
           size->exact_ways + size->wildcard_ways <= GW_FIELD_MAX(GW_FLOW_REG_COMMAND_WAY) + 1;
}

/* Returns false if what answers is no pipeline. */
static bool read_sizes(const struct gw_platform *platform, struct sizes *sizes)
{
    uint32_t identity = read_register(platform, GW_FLOW_REG_IDENTITY);
    uint32_t port, match, action, side;

    if (GW_FROM_REG(GW_FLOW_REG_IDENTITY_MAGIC, identity) !=
        GW_FROM_REG(GW_FLOW_REG_IDENTITY_MAGIC, GW_FLOW_REG_IDENTITY_RESET))
        return false;
    port = read_register(platform, GW_FLOW_REG_PORT_LIMITS);
    match = read_register(platform, GW_FLOW_REG_MATCH_LIMITS);
    action = read_register(platform, GW_FLOW_REG_ACTION_LIMITS);
    side = read_register(platform, GW_FLOW_REG_SIDE_LIMITS);
    *sizes = (struct sizes){
        .ports = GW_FROM_REG(GW_FLOW_REG_PORT_LIMITS_PORTS, port),
        .beat_bytes = GW_FROM_REG(GW_FLOW_REG_PORT_LIMITS_BEAT_BYTES, port),
        .key_words = GW_FROM_REG(GW_FLOW_REG_MATCH_LIMITS_KEY_WORDS, match),
        .meters = GW_FROM_REG(GW_FLOW_REG_ACTION_LIMITS_METERS, action),
        .log_templates = GW_FROM_REG(GW_FLOW_REG_ACTION_LIMITS_LOG_TUNNELS, action),
        .main = {GW_FROM_REG(GW_FLOW_REG_MATCH_LIMITS_EXACT_WAYS, match),
                 GW_FROM_REG(GW_FLOW_REG_MATCH_LIMITS_WILDCARD_WAYS, match),
                 GW_FROM_REG(GW_FLOW_REG_MATCH_LIMITS_LOG_ROWS, match),
                 GW_FROM_REG(GW_FLOW_REG_ACTION_LIMITS_LOG_STEPS, action)},
    };
    if (GW_FROM_REG(GW_FLOW_REG_SIDE_LIMITS_WILDCARD_WAYS, side) > 0)
        sizes->side = (struct table_size){GW_FROM_REG(GW_FLOW_REG_SIDE_LIMITS_EXACT_WAYS, side),
                                          GW_FROM_REG(GW_FLOW_REG_SIDE_LIMITS_WILDCARD_WAYS, side),
                                          GW_FROM_REG(GW_FLOW_REG_SIDE_LIMITS_LOG_ROWS, side),
                                          GW_FROM_REG(GW_FLOW_REG_SIDE_LIMITS_LOG_STEPS, side)};
    return sizes->ports <= MOST_PORTS && is_power_of_two(sizes->beat_bytes) &&
           sizes->beat_bytes >= 4 && sizes->beat_bytes <= 4 * GW_FLOW_REG_RECORD_COUNT &&
           sizes->key_words >= OUTER_KEY_WORDS && sizes->key_words <= KEY_WORDS &&
           sizes->log_templates <= LARGEST_INDEX_BITS && is_sound(&sizes->main) &&
           is_sound(&sizes->side);
}

/* Returns zeroed memory. */
static void *take(struct arena *arena, size_t count, size_t element_bytes)
{
    size_t bytes = (count * element_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    uint8_t *start = arena->base ? arena->base + arena->used : NULL;

    for (size_t i = 0; start && i < bytes; i++)
        start[i] = 0;
    arena->used += bytes;
    return start;
}

static uint32_t slots_of(const struct table_size *size)
{
    return (size->exact_ways << size->log_rows) + size->wildcard_ways;
}

static struct table lay_out_table(struct arena *arena, const struct sizes *sizes, uint32_t id)
{
    const struct table_size *size = id == GW_FLOW_TABLE_ID_MAIN ? &sizes->main : &sizes->side;
    struct table table = {.id = (enum gw_flow_table_id)id,
                          .exact_ways = size->exact_ways,
                          .all_ways = size->exact_ways + size->wildcard_ways,
                          .log_rows = size->log_rows};
    uint32_t slots = slots_of(size), steps = 1u << size->log_steps;
    struct entry *entries;
    uint32_t *values;

    if (slots == 0)
        return table;
    table.ways = take(arena, table.all_ways, sizeof *table.ways);
    table.slots = take(arena, slots, sizeof *table.slots);
    table.steps = take(arena, steps, sizeof *table.steps);
    table.groups = take(arena, GROUPS, sizeof *table.groups);
    table.is_meter_taken = take(arena, sizes->meters, sizeof *table.is_meter_taken);
    entries = take(arena, slots, sizeof *entries);
    values = take(arena, slots, sizes->key_words * sizeof *values);
    if (!arena->base)
        return table;
    for (uint32_t i = slots; i-- > 0; table.free_entries = &entries[i])
        entries[i] =
            (struct entry){.next = table.free_entries, .value = values + i * sizes->key_words};
    for (uint32_t i = 0; i < steps; i++)
        table.steps[i].next = i + 1 < steps ? i + 1 : NONE;
    table.groups[0].users = !is_acl(&table); /* lookups start in group 0, so it keeps number 0 */
    return table;
}

static struct gw_flow_device *lay_out(struct arena *arena, const struct sizes *sizes)
{
    uint32_t flow_count = slots_of(&sizes->main) + (TABLES - 1) * slots_of(&sizes->side);
    uint32_t move_limit = 4 * (flow_count < MOST_ENTRIES ? flow_count : MOST_ENTRIES);
    uint32_t template_count = 1u << sizes->log_templates;
    struct gw_flow_device *device = take(arena, 1, sizeof *device);
    struct gw_flow *flows = take(arena, flow_count, sizeof *flows);
    struct move *moves = take(arena, move_limit, sizeof *moves);
    struct template *templates = take(arena, template_count, sizeof *templates);

    for (uint32_t id = 0; id < TABLES; id++) {
        struct table table = lay_out_table(arena, sizes, id);

        if (device)
            device->tables[id] = table;
    }
    if (!device)
        return NULL;
    device->ports = sizes->ports;
    device->beat_bytes = sizes->beat_bytes;
    device->key_words = sizes->key_words;
    device->meters = sizes->meters;
    device->templates = templates;
    device->template_count = template_count;
    device->moves = moves;
    device->move_limit = move_limit;
    device->flows = flows;
    device->flow_count = flow_count;
    for (uint32_t i = flow_count; i-- > 0; device->free_flows = &flows[i])
        flows[i].next = device->free_flows;
    return device;
}

static bool is_complete(const struct gw_platform *platform)
{
    return platform && platform->read32 && platform->write32 && platform->delay_ns;
}

static size_t bytes_for(const struct sizes *sizes)
{
    struct arena counter = {NULL, ALIGNMENT - 1};

    lay_out(&counter, sizes);
    return counter.used;
}

size_t gw_flow_memory_needed(const struct gw_platform *platform)
{
    struct sizes sizes;

    return is_complete(platform) && read_sizes(platform, &sizes) ? bytes_for(&sizes) : 0;
}

static struct gw_flow_device *fail(struct gw_flow_error *error, enum gw_status code,
                                   const char *why)
{
    if (error)
        *error = (struct gw_flow_error){GW_FLOW_ERROR_TYPE_STATE, NULL, why, code};
    return NULL;
}

struct gw_flow_device *gw_flow_open(const struct gw_platform *platform, void *memory, size_t bytes,
                                    struct gw_flow_error *error)
{
    struct arena arena = {memory, -(uintptr_t)memory % ALIGNMENT};
    struct gw_flow_device *device;
    struct sizes sizes;

    if (!is_complete(platform))
        return fail(error, GW_EINVAL, "platform must have read32, write32 and delay_ns");
    if (!read_sizes(platform, &sizes))
        return fail(error, GW_EIO, "the registers are not those of a Goldwire flow pipeline");
    if (!memory || bytes < bytes_for(&sizes))
        return fail(error, GW_ENOMEM, "memory is smaller than gw_flow_memory_needed says");
    device = lay_out(&arena, &sizes);
    device->platform = *platform;
    if (gw_flow_start_(device) < 0)
        return fail(error, device->error.code, device->error.message);
    return device;
}
