/* Builds the tunnel headers that the RTL puts in front of a frame. Their lengths, checksums, ECN
 * and entropy are 0, for the RTL to fill in. */

#include "flow_actions.h"

#define KIND(name) GW_FLOW_TUNNEL_KIND_##name
#define MOST_OPTION_BYTES 252u
#define IPV4_BYTES 20u
#define DEFAULT_TTL 64u
#define BRIDGED_ETHERNET 0x6558u
#define PCP_SHIFT 13

enum ethertype { TYPE_IPV4 = 0x0800, TYPE_IPV6 = 0x86DD, TYPE_INSTANCE_TAG = 0x88E7 };
enum protocol { PROTOCOL_TCP = 6, PROTOCOL_UDP = 17, PROTOCOL_GRE = 47 };
enum standard_port { PORT_VXLAN = 4789, PORT_GENEVE = 6081, PORT_STT = 7471 };

/* `length` goes on counting when the bytes are full. */
struct header {
    uint8_t bytes[TEMPLATE_BYTES];
    uint32_t length, ip_start;
};

/* The ones' complement sum of big-endian words, which is 0 only if they all are. */
uint16_t gw_word_sum_(const uint8_t *bytes, uint32_t length)
{
    uint32_t sum = 0;

    for (uint32_t i = 0; i < length; i += 2) {
        sum += (uint32_t)bytes[i] << 8 | bytes[i + 1];
        sum = (sum & 0xFFFF) + (sum >> 16);
    }
    return (uint16_t)sum;
}

static void put(struct header *header, uint64_t number, unsigned bytes)
{
    for (; bytes > 0; bytes--, header->length++) {
        if (header->length < TEMPLATE_BYTES)
            header->bytes[header->length] = (uint8_t)(number >> 8 * (bytes - 1));
    }
}

static void put_bytes(struct header *header, const uint8_t *bytes, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        put(header, bytes[i], 1);
}

static uint32_t tpid_of(const struct gw_flow_action_encap *tunnel)
{
    return tunnel->kind == KIND(PBB) ? SERVICE_TAG : CUSTOMER_TAG;
}

/* Returns 1 if an option is critical, 0 if none is, and -1 if their lengths do not add up. */
static int scan_options(const struct gw_flow_action_encap *tunnel)
{
    uint32_t offset = 0;
    int has_critical = 0;

    while (offset + 4 <= tunnel->options_length) {
        has_critical |= tunnel->options[offset + 2] >> 7;
        offset += 4 + 4 * (tunnel->options[offset + 3] & 0x1Fu);
    }
    return offset == tunnel->options_length ? has_critical : -1;
}

static void put_ip(struct header *header, const struct gw_flow_action_encap *tunnel)
{
    const uint32_t version_4_in_five_words = 0x45, dont_fragment = 0x4000;
    uint32_t ttl = tunnel->ttl ? tunnel->ttl : DEFAULT_TTL, tos = (uint32_t)tunnel->dscp << 2;
    uint32_t protocol = tunnel->kind == KIND(STT) ? PROTOCOL_TCP : PROTOCOL_UDP;

    if (tunnel->kind == KIND(NVGRE))
        protocol = PROTOCOL_GRE;
    put(header, tunnel->ipv6 ? TYPE_IPV6 : TYPE_IPV4, 2);
    header->ip_start = header->length;
    if (tunnel->ipv6) {
        put(header, 6u << 28 | tos << 20, 4);
        put(header, protocol << 8 | ttl, 4);
    } else {
        put(header, version_4_in_five_words << 24 | tos << 16, 4);
        put(header, dont_fragment, 4);
        put(header, ttl << 24 | protocol << 16, 4);
    }
    put_bytes(header, tunnel->ip_src, tunnel->ipv6 ? 16 : 4);
    put_bytes(header, tunnel->ip_dst, tunnel->ipv6 ? 16 : 4);
}

static void put_ports(struct header *header, const struct gw_flow_action_encap *tunnel,
                      uint16_t standard)
{
    put(header, tunnel->src_port, 2);
    put(header, tunnel->dst_port ? tunnel->dst_port : standard, 2);
    put(header, 0, 4); /* UDP's length and checksum, or TCP's sequence number */
}

static void put_transport(struct header *header, const struct gw_flow_action_encap *tunnel)
{
    const uint32_t has_vni = 0x08000000, has_critical = 0x40, key_only = 0x2000;
    const uint32_t five_words_ack_psh = 0x5018;

    if (tunnel->kind == KIND(VXLAN)) {
        put_ports(header, tunnel, PORT_VXLAN);
        put(header, has_vni, 4);
        put(header, tunnel->id << 8, 4);
    } else if (tunnel->kind == KIND(GENEVE)) {
        put_ports(header, tunnel, PORT_GENEVE);
        put(header, tunnel->options_length / 4, 1);
        put(header, scan_options(tunnel) ? has_critical : 0, 1);
        put(header, BRIDGED_ETHERNET, 2);
        put(header, tunnel->id << 8, 4);
        put_bytes(header, tunnel->options, tunnel->options_length);
    } else if (tunnel->kind == KIND(NVGRE)) {
        put(header, key_only << 16 | BRIDGED_ETHERNET, 4);
        put(header, tunnel->id << 8 | (tunnel->hashes_flow_id ? 0 : tunnel->flow_id), 4);
    } else {
        put_ports(header, tunnel, PORT_STT);
        put(header, five_words_ack_psh, 6);
        put(header, 0, 6); /* the rest of TCP */
        put(header, 0, 8); /* STT, up to its context */
        put(header, tunnel->id, 8);
        put(header, 0, 2);
    }
}

static void build(struct header *header, const struct gw_flow_action_encap *tunnel)
{
    *header = (struct header){.length = 0};
    put_bytes(header, tunnel->eth_dst, sizeof tunnel->eth_dst);
    put_bytes(header, tunnel->eth_src, sizeof tunnel->eth_src);
    if (tunnel->has_vlan)
        put(header, tpid_of(tunnel) << 16 | tunnel->vlan_tci, 4);
    if (tunnel->kind == KIND(PBB)) {
        put(header, TYPE_INSTANCE_TAG, 2);
        put(header, tunnel->id, 4);
    } else {
        put_ip(header, tunnel);
        put_transport(header, tunnel);
    }
}

int gw_tunnel_check_(struct gw_flow_device *device, const struct gw_flow_action *action)
{
    const struct gw_flow_action_encap *tunnel = action->conf;

    REQUIRE(tunnel->kind != KIND(NONE) && (uint32_t)tunnel->kind <= KIND(STT), GW_EINVAL,
            ACTION_CONF, action, "kind is no kind of tunnel");
    REQUIRE(tunnel->kind == KIND(STT) || tunnel->id >> 24 == 0, GW_EINVAL, ACTION_CONF, action,
            "the tunnel's id does not fit in 24 bits");
    REQUIRE(tunnel->dscp >> 6 == 0, GW_EINVAL, ACTION_CONF, action, "dscp does not fit in 6 bits");
    if (tunnel->options_length == 0)
        return GW_OK;
    REQUIRE(tunnel->kind == KIND(GENEVE), GW_EINVAL, ACTION_CONF, action,
            "only Geneve has options");
    REQUIRE(tunnel->options && tunnel->options_length <= MOST_OPTION_BYTES &&
                scan_options(tunnel) >= 0,
            GW_EINVAL, ACTION_CONF, action, "the lengths of the Geneve options do not add up");
    return GW_OK;
}

/* Applies an edit of the outer Ethernet header to the tunnel. Returns false for any other. */
bool gw_tunnel_edit_(struct gw_flow_action_encap *tunnel, const struct gw_flow_action *action)
{
    uint32_t tci = tunnel->vlan_tci;

    switch (action->type) {
    case ACTION(SET_MAC_SRC):
        copy_bytes(tunnel->eth_src, address_of(action), sizeof tunnel->eth_src);
        return true;
    case ACTION(SET_MAC_DST):
        copy_bytes(tunnel->eth_dst, address_of(action), sizeof tunnel->eth_dst);
        return true;
    case ACTION(OF_POP_VLAN):
        tunnel->has_vlan = false;
        return true;
    case ACTION(OF_PUSH_VLAN):
        if (tunnel->has_vlan || value_of(action) != tpid_of(tunnel))
            return false;
        tunnel->has_vlan = true;
        tunnel->vlan_tci = 0;
        return true;
    case ACTION(OF_SET_VLAN_VID):
        tunnel->vlan_tci = (uint16_t)((tci & ~VID_MASK) | value_of(action));
        return tunnel->has_vlan;
    case ACTION(OF_SET_VLAN_PCP):
        tunnel->vlan_tci = (uint16_t)(tci % (1u << PCP_SHIFT) | value_of(action) << PCP_SHIFT);
        return tunnel->has_vlan;
    default:
        return false;
    }
}

static bool holds(const struct template *template, const struct header *header)
{
    for (uint32_t i = 0; i < header->length; i++) {
        if (template->header[i] != header->bytes[i])
            return false;
    }
    return template->length == header->length;
}

static int acquire(struct gw_flow_device *device, const struct header *header)
{
    struct template *template = NULL;

    for (uint32_t i = 0; i < device->template_count; i++) {
        struct template *candidate = &device->templates[i];

        if (candidate->users > 0 ? holds(candidate, header) : !template)
            template = candidate;
    }
    REQUIRE_ROOM(template, "all tunnel headers are in use");
    if (template->users++ == 0) {
        template->is_written = false;
        template->length = header->length;
        copy_bytes(template->header, header->bytes, TEMPLATE_BYTES);
    }
    return (int)(template - device->templates);
}

/* Makes a step send its copy through the tunnel, and returns the number of the header. */
int gw_tunnel_attach_(struct gw_flow_device *device, const struct gw_flow_action_encap *tunnel,
                      uint8_t *record)
{
    bool has_ip = tunnel->kind != KIND(PBB);
    bool hashes = tunnel->kind == KIND(NVGRE) ? tunnel->hashes_flow_id : tunnel->src_port == 0;
    struct header header;
    int number;

    build(&header, tunnel);
    REQUIRE(header.length <= TEMPLATE_BYTES, GW_ENOTSUP, ACTION_CONF, NULL,
            "the tunnel's headers take more than 128 bytes");
    TRY(number = acquire(device, &header));
    GW_PUT(record, GW_FLOW_STEP_TUNNEL, tunnel->kind);
    GW_PUT(record, GW_FLOW_STEP_TUNNEL_INDEX, (uint32_t)number);
    GW_PUT(record, GW_FLOW_STEP_TUNNEL_WORDS, header.length / 2);
    GW_PUT(record, GW_FLOW_STEP_TUNNEL_TAGGED, tunnel->has_vlan);
    GW_PUT(record, GW_FLOW_STEP_TUNNEL_IPV6, tunnel->ipv6);
    GW_PUT(record, GW_FLOW_STEP_TUNNEL_ENTROPY, has_ip && hashes);
    if (has_ip)
        GW_PUT(record, GW_FLOW_STEP_TUNNEL_IP_SUM,
               gw_word_sum_(header.bytes + header.ip_start, IPV4_BYTES));
    return number;
}
