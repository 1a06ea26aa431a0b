/* Attributes, pattern items and actions. An address is an array of bytes in wire order, and every
 * number is in the processor's order. */

#ifndef GOLDWIRE_FLOW_RULE_H
#define GOLDWIRE_FLOW_RULE_H

#include "goldwire/flow_regs.h"
#include "goldwire/platform.h"

/* Exactly one of ingress, egress and transfer is set. The lowest priority number wins. */
struct gw_flow_attr {
    uint32_t group, priority;
    bool ingress, egress, transfer;
    bool acl; /* the rule belongs to the ingress ACL, or with `egress` to the egress ACL */
};

/* ---- Pattern ---- */

/* Each takes the structure of its own name, unless it says otherwise. */
enum gw_flow_item_type {
    GW_FLOW_ITEM_TYPE_END,  /* none */
    GW_FLOW_ITEM_TYPE_VOID, /* none */
    GW_FLOW_ITEM_TYPE_PORT_ID, /* gw_flow_item_id, as do the next two */
    GW_FLOW_ITEM_TYPE_MARK,
    GW_FLOW_ITEM_TYPE_META,
    GW_FLOW_ITEM_TYPE_ETH,
    GW_FLOW_ITEM_TYPE_VLAN,
    GW_FLOW_ITEM_TYPE_IPV4,
    GW_FLOW_ITEM_TYPE_IPV6,
    GW_FLOW_ITEM_TYPE_IPV6_FRAG_EXT,
    GW_FLOW_ITEM_TYPE_TCP,
    GW_FLOW_ITEM_TYPE_UDP,
    GW_FLOW_ITEM_TYPE_ICMP,
    GW_FLOW_ITEM_TYPE_ICMP6,        /* gw_flow_item_icmp */
    GW_FLOW_ITEM_TYPE_ARP_ETH_IPV4, /* none, as for the next two */
    GW_FLOW_ITEM_TYPE_SCTP,
    GW_FLOW_ITEM_TYPE_GRE,
    GW_FLOW_ITEM_TYPE_VXLAN, /* gw_flow_item_tunnel, as do the rest */
    GW_FLOW_ITEM_TYPE_GENEVE,
    GW_FLOW_ITEM_TYPE_NVGRE,
    GW_FLOW_ITEM_TYPE_PBB,
    GW_FLOW_ITEM_TYPE_STT
};

/* A field matches if spec & mask <= field & mask <= last & mask. Without `spec` the header need
 * only be there. A field of `last` that is 0 makes no range. Without `mask`, the fields marked *
 * are compared. */
struct gw_flow_item {
    enum gw_flow_item_type type;
    const void *spec, *last, *mask;
};

struct gw_flow_item_id {
    uint32_t id; /* * */
};

struct gw_flow_item_eth {
    uint8_t dst[6], src[6]; /* * */
    uint16_t type;          /* the TPID, if the frame has a tag */
    uint8_t has_vlan;
};

struct gw_flow_item_vlan {
    uint16_t tci; /* * for its low 12 bits */
    uint16_t inner_type;
    uint8_t has_more_vlan;
};

struct gw_flow_item_ipv4 {
    uint8_t src[4], dst[4];   /* * */
    uint16_t fragment_offset; /* with the flags */
    uint8_t tos, ttl, proto;
};

struct gw_flow_item_ipv6 {
    uint8_t src[16], dst[16]; /* * */
    uint32_t flow;
    uint8_t tc, hop, proto, has_frag_ext;
};

struct gw_flow_item_ipv6_frag_ext {
    uint16_t frag_data;
};

struct gw_flow_item_tcp {
    uint16_t src, dst; /* * */
    uint8_t flags;
};

struct gw_flow_item_udp {
    uint16_t src, dst; /* * */
};

struct gw_flow_item_icmp {
    uint8_t type, code; /* * */
};

struct gw_flow_item_tunnel {
    uint64_t id; /* * The VNI, VSID, I-SID or STT context */
};

/* ---- Actions ---- */

/* The comment names the structure that `conf` points to, without its gw_flow_action_. */
enum gw_flow_action_type {
    GW_FLOW_ACTION_TYPE_END,
    GW_FLOW_ACTION_TYPE_VOID,
    GW_FLOW_ACTION_TYPE_COUNT,
    GW_FLOW_ACTION_TYPE_DROP,
    GW_FLOW_ACTION_TYPE_UPCALL,
    GW_FLOW_ACTION_TYPE_PORT_ID,  /* value */
    GW_FLOW_ACTION_TYPE_QUEUE,    /* value */
    GW_FLOW_ACTION_TYPE_RSS,      /* rss */
    GW_FLOW_ACTION_TYPE_JUMP,     /* value: the group */
    GW_FLOW_ACTION_TYPE_SAMPLE,   /* sample */
    GW_FLOW_ACTION_TYPE_MARK,     /* value */
    GW_FLOW_ACTION_TYPE_SET_META, /* set_meta */
    GW_FLOW_ACTION_TYPE_ENCAP,    /* encap */
    GW_FLOW_ACTION_TYPE_DECAP,    /* value: a gw_flow_tunnel_kind */
    GW_FLOW_ACTION_TYPE_DEC_TTL,
    GW_FLOW_ACTION_TYPE_OF_POP_VLAN,
    GW_FLOW_ACTION_TYPE_OF_PUSH_VLAN,    /* value: the TPID */
    GW_FLOW_ACTION_TYPE_OF_SET_VLAN_VID, /* value */
    GW_FLOW_ACTION_TYPE_OF_SET_VLAN_PCP, /* value */
    GW_FLOW_ACTION_TYPE_SET_MAC_SRC,     /* address */
    GW_FLOW_ACTION_TYPE_SET_MAC_DST,     /* address */
    GW_FLOW_ACTION_TYPE_SET_IPV4_SRC,    /* address */
    GW_FLOW_ACTION_TYPE_SET_IPV4_DST,    /* address */
    GW_FLOW_ACTION_TYPE_SET_IPV6_SRC,    /* address */
    GW_FLOW_ACTION_TYPE_SET_IPV6_DST,    /* address */
    GW_FLOW_ACTION_TYPE_SET_IPV4_DSCP,   /* value */
    GW_FLOW_ACTION_TYPE_SET_IPV6_DSCP,   /* value */
    GW_FLOW_ACTION_TYPE_SET_TTL,         /* value */
    GW_FLOW_ACTION_TYPE_SET_TP_SRC,      /* value */
    GW_FLOW_ACTION_TYPE_SET_TP_DST,      /* value */
    GW_FLOW_ACTION_TYPE_METER,           /* refused with GW_ENOTSUP, as is the next */
    GW_FLOW_ACTION_TYPE_AGE
};

struct gw_flow_action {
    enum gw_flow_action_type type;
    const void *conf;
};

struct gw_flow_action_value {
    uint32_t value;
};

struct gw_flow_action_address {
    uint8_t bytes[16]; /* the first 6 for a MAC, the first 4 for IPv4 */
};

struct gw_flow_action_set_meta {
    uint32_t data, mask;
};

struct gw_flow_action_rss {
    uint32_t queue_num;
    const uint16_t *queue;
};

/* Runs `actions` on a copy of the first frame and of every `ratio`th after it. */
struct gw_flow_action_sample {
    uint32_t ratio;
    const struct gw_flow_action *actions;
};

struct gw_flow_action_encap {
    enum gw_flow_tunnel_kind kind;
    uint64_t id; /* the VNI, VSID, I-SID or STT context */
    uint8_t eth_dst[6], eth_src[6];
    bool has_vlan;
    uint16_t vlan_tci;
    bool ipv6;
    uint8_t ip_src[16], ip_dst[16]; /* the first 4 for IPv4 */
    uint8_t dscp;
    uint8_t ttl;       /* 0 is 64 */
    uint16_t src_port; /* 0 is a hash of the flow */
    uint16_t dst_port; /* 0 is the tunnel's standard port */
    uint8_t flow_id;   /* NVGRE, as is the next */
    bool hashes_flow_id;
    const uint8_t *options; /* Geneve's, as they go on the wire */
    uint32_t options_length;
};

#endif
