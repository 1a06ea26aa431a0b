/* Turns conditions on fields into table entries: one for each choice of a prefix of every range. */

#include "flow_private.h"

/* Returns false if the entry already wants another value in one of these bits. */
static bool compare(struct ternary *entry, uint32_t lsb, struct wide mask, struct wide value)
{
    bool is_possible = true;

    for (uint32_t bit = 0; bit < 128; bit++) {
        uint32_t word = (lsb + bit) / 32, place = 1u << (lsb + bit) % 32;
        uint32_t wanted = bit_of(value, bit) ? place : 0;

        if (!bit_of(mask, bit))
            continue;
        if ((entry->value[word] ^ wanted) & entry->mask[word] & place)
            is_possible = false;
        entry->mask[word] |= place;
        entry->value[word] |= wanted;
    }
    return is_possible;
}

/* The bits that the longest prefix from `at` leaves open: as many of the mask's lowest as fit. */
static struct wide open_bits(const struct range *range)
{
    struct wide open = {0, 0};

    for (;;) {
        struct wide rest = wide_and(range->mask, wide_not(open));
        struct wide lowest = wide_and(rest, plus_one(wide_not(rest)));
        struct wide wider = wide_or(open, lowest);

        if (is_zero(lowest) || !is_zero(wide_and(range->at, lowest)) ||
            is_below(range->last, wide_or(range->at, wider)))
            return open;
        open = wider;
    }
}

/* Moves to the next prefix, or back to the first and returns false. */
static bool advance(struct range *range)
{
    struct wide end = wide_or(range->at, open_bits(range));

    if (!is_below(end, range->last)) {
        range->at = range->first;
        return false;
    }
    range->at = wide_and(plus_one(wide_or(end, wide_not(range->mask))), range->mask);
    return true;
}

static bool compare_prefix(struct ternary *entry, const struct range *range)
{
    return compare(entry, range->lsb, wide_and(range->mask, wide_not(open_bits(range))), range->at);
}

void gw_match_clear_(struct match *match)
{
    *match = (struct match){.entries = 1};
}

void gw_match_exactly_(struct match *match, uint32_t lsb, uint64_t mask, uint64_t value)
{
    if (!compare(&match->fixed, lsb, (struct wide){0, mask}, (struct wide){0, value}))
        match->is_impossible = true;
}

/* A range that would take `entries` past MOST_ENTRIES is not kept. */
void gw_match_range_(struct match *match, uint32_t lsb, struct wide mask, struct wide first,
                     struct wide last)
{
    struct range range = {lsb, mask, first, last, first};
    uint32_t prefixes = 1;

    while (advance(&range))
        prefixes++;
    if (prefixes == 1) {
        if (!compare_prefix(&match->fixed, &range))
            match->is_impossible = true;
    } else if (match->entries * prefixes > MOST_ENTRIES) {
        match->entries = MOST_ENTRIES + 1;
    } else {
        match->entries *= prefixes;
        match->ranges[match->range_count++] = range;
    }
}

void gw_match_rewind_(struct match *match)
{
    match->is_exhausted = match->is_impossible;
    for (uint32_t i = 0; i < match->range_count; i++)
        match->ranges[i].at = match->ranges[i].first;
}

/* Returns false when there are no more entries. */
bool gw_match_next_(struct match *match, struct ternary *entry)
{
    while (!match->is_exhausted) {
        bool is_possible = true;
        uint32_t turning = match->range_count;

        *entry = match->fixed;
        for (uint32_t i = 0; i < match->range_count; i++)
            is_possible = is_possible && compare_prefix(entry, &match->ranges[i]);
        while (turning > 0 && !advance(&match->ranges[turning - 1]))
            turning--;
        match->is_exhausted = turning == 0;
        if (is_possible)
            return true;
    }
    return false;
}
