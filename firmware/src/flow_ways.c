/* Places entries in a table's ways.
 *
 * An exact way serves one mask at a time. The ways of one mask form a cuckoo hash table, which
 * takes another free way when it is full. A mask with few entries stays in the wildcard ways. */

#include "flow_private.h"

#define FEW_ENTRIES 4u

static uint32_t rotated(uint32_t word, uint32_t turn)
{
    return word << turn % 32 | word >> (32 - turn % 32) % 32;
}

static uint32_t scrambled(uint32_t number)
{
    uint32_t bits = (number + 1) * 0x9E3779B1u;

    bits = (bits ^ bits >> 15) * 0x85EBCA6Bu;
    return bits ^ bits >> 13;
}

/* This and the next are the hash by which the RTL finds a key's row in each exact way. */
static uint32_t digest_of(const uint32_t *value)
{
    uint32_t folded = 0;

    for (uint32_t word = 0; word < KEY_WORDS; word++) {
        for (uint32_t shift = 0; shift <= 10; shift += 5)
            folded ^= rotated(value[word], scrambled(word) >> shift);
    }
    return folded + rotated(folded, 13);
}

static uint32_t row_of(const struct table *table, uint32_t way, uint32_t digest)
{
    uint32_t row = 0;

    for (uint32_t bit = 0; bit < table->log_rows; bit++) {
        uint32_t taps = digest & scrambled((way + 1) * 64 + bit);

        for (uint32_t half = 16; half > 0; half /= 2)
            taps ^= taps >> half;
        row |= (taps & 1) << bit;
    }
    return row;
}

static uint32_t slot_in(const struct table *table, uint32_t way, uint32_t digest)
{
    if (way < table->exact_ways)
        return way << table->log_rows | row_of(table, way, digest);
    return (table->exact_ways << table->log_rows) + way - table->exact_ways;
}

uint32_t gw_way_of_(const struct table *table, uint32_t slot)
{
    uint32_t exact_slots = table->exact_ways << table->log_rows;

    return slot < exact_slots ? slot >> table->log_rows : table->exact_ways + slot - exact_slots;
}

static bool are_equal(const struct gw_flow_device *device, const uint32_t *a, const uint32_t *b)
{
    for (uint32_t word = 0; word < device->key_words; word++) {
        if (a[word] != b[word])
            return false;
    }
    return true;
}

static bool serves_key(const struct gw_flow_device *device, const struct way *way)
{
    return way->users > 0 && are_equal(device, way->mask, device->key.mask);
}

/* Returns a rule that has this entry, with the table, priority and entry count of `like`. */
struct gw_flow *gw_ways_find_(struct gw_flow_device *device, const struct gw_flow *like)
{
    const struct table *table = like->table;
    uint32_t digest = digest_of(device->key.value);

    for (uint32_t way = 0; way < table->all_ways; way++) {
        const struct entry *entry;

        if (!serves_key(device, &table->ways[way]))
            continue;
        entry = table->slots[slot_in(table, way, digest)];
        if (entry && entry->flow->priority == like->priority &&
            entry->flow->entry_count == like->entry_count &&
            are_equal(device, entry->value, device->key.value))
            return entry->flow;
    }
    return NULL;
}

static void relocate(struct table *table, struct entry *entry, uint32_t slot)
{
    if (entry->slot != NONE) {
        table->slots[entry->slot] = NULL;
        table->ways[gw_way_of_(table, entry->slot)].users--;
    }
    entry->slot = slot;
    if (slot != NONE) {
        table->slots[slot] = entry;
        table->ways[gw_way_of_(table, slot)].users++;
    }
}

static int move(struct gw_flow_device *device, struct table *table, struct entry *entry,
                uint32_t slot)
{
    REQUIRE_ROOM(device->move_count < device->move_limit,
                 "no room for the rule: too many entries would have to move");
    device->moves[device->move_count++] = (struct move){entry, entry->slot, slot};
    relocate(table, entry, slot);
    return GW_OK;
}

void gw_ways_undo_(struct gw_flow_device *device, struct table *table)
{
    while (device->move_count > 0) {
        const struct move *last = &device->moves[--device->move_count];

        relocate(table, last->entry, last->from);
    }
}

static bool was_seen(const struct search_node *nodes, uint32_t count, uint32_t slot)
{
    while (count > 0 && nodes[count - 1].slot != slot)
        count--;
    return count > 0;
}

/* Searches breadth first for the shortest chain of moves that ends in an empty slot. Returns that
 * slot's node, whose parent holds the entry that wants it. The new entry's nodes have none. */
static uint32_t find_chain(struct gw_flow_device *device, const struct table *table,
                           const struct entry *mover)
{
    struct search_node *nodes = device->search;
    uint32_t count = 0, parent = NONE;

    for (;;) {
        for (uint32_t way = 0; way < table->exact_ways && count < SEARCH_LIMIT; way++) {
            uint32_t slot;

            if (!serves_key(device, &table->ways[way]))
                continue;
            slot = slot_in(table, way, mover->digest);
            if (was_seen(nodes, count, slot))
                continue;
            nodes[count] = (struct search_node){slot, parent};
            if (!table->slots[slot])
                return count;
            count++;
        }
        parent = parent == NONE ? 0 : parent + 1;
        if (parent == count || count == SEARCH_LIMIT)
            return NONE;
        mover = table->slots[nodes[parent].slot];
    }
}

/* From the far end, so that each entry is copied before its old slot is overwritten. */
static int shift_chain(struct gw_flow_device *device, struct table *table, uint32_t node,
                       struct entry *entry)
{
    const struct search_node *nodes = device->search;

    for (; nodes[node].parent != NONE; node = nodes[node].parent)
        TRY(move(device, table, table->slots[nodes[nodes[node].parent].slot], nodes[node].slot));
    return move(device, table, entry, nodes[node].slot);
}

static uint32_t choose_free_way(const struct gw_flow_device *device, const struct table *table)
{
    uint32_t free_exact = NONE, free_wildcard = NONE, wildcards = 0;
    bool has_exact = false;

    for (uint32_t way = table->all_ways; way-- > 0;) {
        bool is_exact = way < table->exact_ways, serves = serves_key(device, &table->ways[way]);

        if (table->ways[way].users == 0)
            *(is_exact ? &free_exact : &free_wildcard) = way;
        has_exact = has_exact || (serves && is_exact);
        wildcards += serves && !is_exact;
    }
    if (!has_exact && wildcards < FEW_ENTRIES && free_wildcard != NONE)
        return free_wildcard;
    return free_exact != NONE ? free_exact : free_wildcard;
}

int gw_ways_add_(struct gw_flow_device *device, struct gw_flow *flow)
{
    struct table *table = flow->table;
    struct entry *entry = table->free_entries;
    uint32_t node, way;

    REQUIRE_ROOM(entry, "no room for the rule: all table entries are in use");
    table->free_entries = entry->next;
    *entry = (struct entry){flow, flow->entries, NONE, digest_of(device->key.value), entry->value};
    flow->entries = entry;
    copy_bytes(entry->value, device->key.value, device->key_words * sizeof *entry->value);

    node = find_chain(device, table, entry);
    if (node != NONE)
        return shift_chain(device, table, node, entry);
    way = choose_free_way(device, table);
    REQUIRE_ROOM(way != NONE, "no room for the rule: no way is free, and its mask's are full");
    table->ways[way].is_written = false;
    copy_bytes(table->ways[way].mask, device->key.mask, sizeof device->key.mask);
    return move(device, table, entry, slot_in(table, way, entry->digest));
}
