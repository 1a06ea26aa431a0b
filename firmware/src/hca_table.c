/* Numbers, such as QPNs, whose low bits pick a slot in one of the device's tables.
 *
 * Free numbers are handed out in rotation, so that a late packet or a stale key is unlikely to meet
 * the next owner of its number. */

#include "hca_private.h"

#define BUCKET_OF(table, slot) ((table)->buckets[(slot) % COUNT_OF((table)->buckets)])

void gw_table_init_(struct gw_table_ *table, uint32_t slots, uint32_t first, uint32_t last)
{
    *table = (struct gw_table_){.slots = slots, .first = first, .last = last, .cursor = first};
}

/* QP1 has the slot after the last. It is the only number below a table's first. */
uint32_t gw_table_slot_(const struct gw_table_ *table, uint32_t number)
{
    return number < table->first ? table->slots : number & (table->slots - 1);
}

static struct gw_node_ *owner_of_slot(const struct gw_table_ *table, uint32_t number)
{
    uint32_t slot = gw_table_slot_(table, number);
    struct gw_node_ *node = BUCKET_OF(table, slot);

    while (node && node->slot != slot)
        node = node->next;
    return node;
}

bool gw_table_is_taken_(const struct gw_table_ *table, uint32_t number)
{
    return owner_of_slot(table, number) != NULL;
}

void *gw_table_find_(const struct gw_table_ *table, uint32_t number)
{
    struct gw_node_ *node = owner_of_slot(table, number);

    return node && node->number == number ? node : NULL;
}

/* It does not read the object, which may be uninitialised. */
bool gw_table_holds_(const struct gw_table_ *table, const void *object)
{
    for (size_t bucket = 0; bucket < COUNT_OF(table->buckets); bucket++) {
        for (const struct gw_node_ *node = table->buckets[bucket]; node; node = node->next) {
            if (node == object)
                return true;
        }
    }
    return false;
}

static uint32_t number_after(const struct gw_table_ *table, uint32_t number)
{
    return number == table->last ? table->first : number + 1;
}

bool gw_table_choose_(const struct gw_table_ *table, uint32_t *number)
{
    if (table->used >= table->slots || table->used > table->last - table->first)
        return false;
    *number = table->cursor;
    while (gw_table_is_taken_(table, *number))
        *number = number_after(table, *number);
    return true;
}

void gw_table_add_(struct gw_table_ *table, struct gw_node_ *node, uint32_t number)
{
    node->number = number;
    node->slot = gw_table_slot_(table, number);
    node->next = BUCKET_OF(table, node->slot);
    BUCKET_OF(table, node->slot) = node;
    if (node->slot < table->slots) {
        table->used++;
        table->cursor = number_after(table, number);
    }
}

void gw_table_remove_(struct gw_table_ *table, struct gw_node_ *node)
{
    struct gw_node_ **link = &BUCKET_OF(table, node->slot);

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    if (node->slot < table->slots)
        table->used--;
}
