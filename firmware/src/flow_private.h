/* What the files of the flow driver share. A name that ends in an underscore is private.
 *
 * A rule is placed in the driver's own copy of the tables first. Only when all of it fits does the
 * device hear of it; otherwise the copy is rolled back. */

#ifndef GOLDWIRE_FLOW_PRIVATE_H
#define GOLDWIRE_FLOW_PRIVATE_H

#include "common.h"
#include "flow_wide.h"
#include "goldwire/flow.h"

#define KEY_WORDS GW_FLOW_REG_KEY_COUNT
#define TABLES 4u
#define GROUPS 256u
#define ACL_GROUPS 32u
#define MOST_PORTS GW_FLOW_REG_PORT_MODE_COUNT
#define MOST_ACTIONS 32u
#define MOST_STEPS (2 * MOST_ACTIONS + 1)
#define MOST_ENTRIES 1024u
#define MOST_RANGES 10u /* each at least doubles a rule's entries */
#define TEMPLATE_BYTES 128u
#define SEARCH_LIMIT 512u /* slots examined for one insertion */
#define VID_MASK 0x0FFFu
#define NONE UINT32_MAX

/* Matches a key if key & mask == value. */
struct ternary {
    uint32_t value[KEY_WORDS], mask[KEY_WORDS];
};

/* Holds if first <= field & mask <= last. `at` begins the prefix that is being visited. */
struct range {
    uint32_t lsb;
    struct wide mask, first, last, at;
};

/* A compiled pattern: `fixed`, with one prefix of each range, is one entry. */
struct match {
    struct ternary fixed;
    bool is_impossible, is_exhausted;
    uint32_t entries, range_count;
    struct range ranges[MOST_RANGES];
};

/* What steps and entries can share: a group, a tunnel header or a way. */
struct group {
    uint32_t users, name;
};

struct template {
    uint32_t users, length;
    bool is_written;
    uint8_t header[TEMPLATE_BYTES];
};

struct way {
    uint32_t users; /* entries, with those of destroyed rules that frames may still be using */
    bool is_written;
    uint32_t mask[KEY_WORDS];
};

/* What a step holds. Its bits are only in the device. */
struct step {
    uint32_t next, template, jump_group, sampler;
};

struct entry {
    struct gw_flow *flow;
    struct entry *next;
    uint32_t slot, digest;
    uint32_t *value;
};

struct table {
    enum gw_flow_table_id id;
    uint32_t exact_ways, all_ways, log_rows;
    struct way *ways;
    struct entry **slots; /* the rows of each exact way, then one for each wildcard way */
    struct entry *free_entries;
    struct step *steps;
    uint32_t free_steps;
    struct group *groups;
    bool *is_meter_taken;
};

struct gw_flow {
    struct gw_flow *next; /* among the free, or the retired */
    struct table *table;
    bool is_live, reads_leaving_frames;
    uint16_t port;
    uint32_t tunnelled_ports; /* a bit for each port to which it sends encapsulated frames */
    uint32_t serial, priority, group, first_step, entry_count;
    struct entry *entries;
    uint32_t frames_entered; /* when it was destroyed */
    uint64_t hits_before, bytes_before;
};

/* A step before the device has it. */
struct draft {
    uint8_t record[GW_FLOW_STEP_BYTES];
    uint32_t index, sample_ratio;
};

struct move {
    struct entry *entry;
    uint32_t from, to;
};

struct search_node {
    uint32_t slot, parent;
};

struct gw_flow_device {
    struct gw_platform platform;
    uint32_t ports, beat_bytes, key_words, meters, template_count, flow_count, move_limit;
    struct table tables[TABLES];
    struct template *templates;
    struct gw_flow *flows, *free_flows, *oldest_retired, *newest_retired;
    uint32_t serial;
    uint32_t tunnelling_to[MOST_PORTS], reading_at[MOST_PORTS];
    uint32_t staged_key[KEY_WORDS];
    /* For the call under way, to keep them off the stack. */
    struct gw_flow_error error;
    struct match match;
    struct ternary key;
    struct draft drafts[MOST_STEPS];
    uint32_t draft_count, move_count;
    struct move *moves;
    struct search_node search[SEARCH_LIMIT];
};

static inline int refuse(struct gw_flow_device *device, enum gw_status code,
                         enum gw_flow_error_type type, const void *cause, const char *why)
{
    device->error = (struct gw_flow_error){type, cause, why, code};
    return code;
}

/* Returns from the calling function, with a refusal, unless the condition holds. */
#define REQUIRE(condition, code, type, cause, why)                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return refuse(device, code, GW_FLOW_ERROR_TYPE_##type, cause, why);                    \
    } while (0)

#define REQUIRE_ROOM(condition, why) REQUIRE(condition, GW_ENOMEM, UNSPECIFIED, NULL, why)

static inline bool is_acl(const struct table *table)
{
    return table->id == GW_FLOW_TABLE_ID_INGRESS_ACL || table->id == GW_FLOW_TABLE_ID_EGRESS_ACL;
}

/* flow_match.c */
void gw_match_clear_(struct match *match);
void gw_match_exactly_(struct match *match, uint32_t lsb, uint64_t mask, uint64_t value);
void gw_match_range_(struct match *match, uint32_t lsb, struct wide mask, struct wide first,
                     struct wide last);
bool gw_match_next_(struct match *match, struct ternary *entry);
void gw_match_rewind_(struct match *match);

/* flow_pattern.c. It fills `match`. */
int gw_pattern_compile_(struct gw_flow_device *device, const struct gw_flow_item *pattern);

/* flow_checks.c */
int gw_actions_check_(struct gw_flow_device *device, const struct gw_flow_attr *attr,
                      const struct gw_flow_action *actions);

/* flow_actions.c. It fills `drafts`, and gives `flow` its steps and all that they use. */
int gw_actions_compile_(struct gw_flow_device *device, struct gw_flow *flow,
                        const struct gw_flow_action *actions);
int gw_group_acquire_(struct gw_flow_device *device, struct table *table, uint32_t name);

/* flow_tunnel.c */
uint16_t gw_word_sum_(const uint8_t *bytes, uint32_t length);
int gw_tunnel_check_(struct gw_flow_device *device, const struct gw_flow_action *action);
bool gw_tunnel_edit_(struct gw_flow_action_encap *tunnel, const struct gw_flow_action *action);
int gw_tunnel_attach_(struct gw_flow_device *device, const struct gw_flow_action_encap *tunnel,
                      uint8_t *record);

/* flow_ways.c. These work on `key`, and note in `moves` what the device must be told. */
struct gw_flow *gw_ways_find_(struct gw_flow_device *device, const struct gw_flow *like);
int gw_ways_add_(struct gw_flow_device *device, struct gw_flow *flow);
void gw_ways_undo_(struct gw_flow_device *device, struct table *table);
uint32_t gw_way_of_(const struct table *table, uint32_t slot);

/* flow_writer.c */
int gw_flow_start_(struct gw_flow_device *device);
void gw_flow_write_rule_(struct gw_flow_device *device, const struct gw_flow *flow);
void gw_flow_erase_rule_(struct gw_flow_device *device, const struct gw_flow *flow);
void gw_flow_write_acl_groups_(struct gw_flow_device *device, const struct table *table);
int gw_flow_read_counter_(struct gw_flow_device *device, const struct gw_flow *flow,
                          uint64_t *hits, uint64_t *bytes);

#endif
