/* Checks a pattern, and states it as conditions on the bits of the lookup key. */

#include "flow_private.h"

#define OUTER_LSB (5 * 32u)
#define INNER_LSB (OUTER_LSB + 17 * 32u)
#define ITEM(name) GW_FLOW_ITEM_TYPE_##name
#define LAYER(name) GW_FLOW_LAYER_KEY_##name##_LSB
#define FRAME(name) GW_FLOW_FRAME_KEY_##name##_LSB
#define IPV4_BITS 32u

/* A second tag counts as a header of its own. */
#define SECOND_VLAN (ITEM(STT) + 1u)
#define AFTER(name) (1u << ITEM(name))
#define AFTER_LINK (AFTER(ETH) | AFTER(VLAN) | 1u << SECOND_VLAN)
#define AFTER_IP (AFTER(IPV4) | AFTER(IPV6))
#define AFTER_TUNNEL (AFTER(VXLAN) | AFTER(GENEVE) | AFTER(NVGRE) | AFTER(PBB) | AFTER(STT))

/* The headers that each header may follow. Any that is parsed may also open a pattern. */
static const uint32_t follows[] = {
    [ITEM(ETH)] = AFTER_TUNNEL,
    [ITEM(VLAN)] = AFTER(ETH),
    [SECOND_VLAN] = AFTER(VLAN),
    [ITEM(IPV4)] = AFTER_LINK,
    [ITEM(IPV6)] = AFTER_LINK,
    [ITEM(IPV6_FRAG_EXT)] = AFTER(IPV6),
    [ITEM(TCP)] = AFTER_IP | AFTER(IPV6_FRAG_EXT),
    [ITEM(UDP)] = AFTER_IP | AFTER(IPV6_FRAG_EXT),
    [ITEM(ICMP)] = AFTER(IPV4),
    [ITEM(ICMP6)] = AFTER(IPV6) | AFTER(IPV6_FRAG_EXT),
    [ITEM(ARP_ETH_IPV4)] = AFTER_LINK,
    [ITEM(SCTP)] = AFTER_IP,
    [ITEM(GRE)] = AFTER_IP,
    [ITEM(VXLAN)] = AFTER(UDP),
    [ITEM(GENEVE)] = AFTER(UDP),
    [ITEM(NVGRE)] = AFTER_IP,
    [ITEM(PBB)] = AFTER_LINK,
    [ITEM(STT)] = AFTER(TCP),
};

enum field_flags { BY_DEFAULT = 1, IS_ADDRESS = 2, OF_FRAME = 4 };

struct field {
    uint8_t header, offset, bytes, bits, flags;
    uint16_t lsb;
};

#define FIELD(header, type, member, bits, lsb, flags)                                              \
    {header, offsetof(struct gw_flow_item_##type, member),                                         \
     sizeof(((struct gw_flow_item_##type *)0)->member), bits, flags, lsb}

static const struct field fields[] = {
    FIELD(ITEM(PORT_ID), id, id, 16, FRAME(PORT), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(MARK), id, id, 32, FRAME(MARK), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(META), id, id, 32, FRAME(META), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(ETH), eth, dst, 48, LAYER(MAC_DST), BY_DEFAULT | IS_ADDRESS),
    FIELD(ITEM(ETH), eth, src, 48, LAYER(MAC_SRC), BY_DEFAULT | IS_ADDRESS),
    FIELD(ITEM(ETH), eth, type, 16, LAYER(TYPE0), 0),
    FIELD(ITEM(ETH), eth, has_vlan, 1, LAYER(VLAN), 0),
    FIELD(ITEM(VLAN), vlan, tci, 16, LAYER(TCI0), BY_DEFAULT),
    FIELD(ITEM(VLAN), vlan, inner_type, 16, LAYER(TYPE1), 0),
    FIELD(ITEM(VLAN), vlan, has_more_vlan, 1, LAYER(VLAN2), 0),
    FIELD(SECOND_VLAN, vlan, tci, 16, LAYER(TCI1), BY_DEFAULT),
    FIELD(SECOND_VLAN, vlan, inner_type, 16, LAYER(TYPE2), 0),
    FIELD(ITEM(IPV4), ipv4, src, 32, LAYER(IP_SRC), BY_DEFAULT | IS_ADDRESS),
    FIELD(ITEM(IPV4), ipv4, dst, 32, LAYER(IP_DST), BY_DEFAULT | IS_ADDRESS),
    FIELD(ITEM(IPV4), ipv4, fragment_offset, 16, LAYER(FRAGMENT), 0),
    FIELD(ITEM(IPV4), ipv4, tos, 8, LAYER(TOS), 0),
    FIELD(ITEM(IPV4), ipv4, ttl, 8, LAYER(TTL), 0),
    FIELD(ITEM(IPV4), ipv4, proto, 8, LAYER(PROTOCOL), 0),
    FIELD(ITEM(IPV6), ipv6, src, 128, LAYER(IP_SRC), BY_DEFAULT | IS_ADDRESS),
    FIELD(ITEM(IPV6), ipv6, dst, 128, LAYER(IP_DST), BY_DEFAULT | IS_ADDRESS),
    FIELD(ITEM(IPV6), ipv6, flow, 20, LAYER(FLOW_LABEL), 0),
    FIELD(ITEM(IPV6), ipv6, tc, 8, LAYER(TOS), 0),
    FIELD(ITEM(IPV6), ipv6, hop, 8, LAYER(TTL), 0),
    FIELD(ITEM(IPV6), ipv6, proto, 8, LAYER(PROTOCOL), 0),
    FIELD(ITEM(IPV6), ipv6, has_frag_ext, 1, LAYER(IPV6_FRAG_EXT), 0),
    FIELD(ITEM(IPV6_FRAG_EXT), ipv6_frag_ext, frag_data, 16, LAYER(FRAGMENT), 0),
    FIELD(ITEM(TCP), tcp, src, 16, LAYER(PORT_SRC), BY_DEFAULT),
    FIELD(ITEM(TCP), tcp, dst, 16, LAYER(PORT_DST), BY_DEFAULT),
    FIELD(ITEM(TCP), tcp, flags, 8, LAYER(TCP_FLAGS), 0),
    FIELD(ITEM(UDP), udp, src, 16, LAYER(PORT_SRC), BY_DEFAULT),
    FIELD(ITEM(UDP), udp, dst, 16, LAYER(PORT_DST), BY_DEFAULT),
    FIELD(ITEM(ICMP), icmp, type, 8, LAYER(PORT_SRC) + 8, BY_DEFAULT),
    FIELD(ITEM(ICMP), icmp, code, 8, LAYER(PORT_SRC), BY_DEFAULT),
    FIELD(ITEM(ICMP6), icmp, type, 8, LAYER(PORT_SRC) + 8, BY_DEFAULT),
    FIELD(ITEM(ICMP6), icmp, code, 8, LAYER(PORT_SRC), BY_DEFAULT),
    FIELD(ITEM(VXLAN), tunnel, id, 24, FRAME(TUNNEL_ID), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(GENEVE), tunnel, id, 24, FRAME(TUNNEL_ID), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(NVGRE), tunnel, id, 24, FRAME(TUNNEL_ID), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(PBB), tunnel, id, 24, FRAME(TUNNEL_ID), BY_DEFAULT | OF_FRAME),
    FIELD(ITEM(STT), tunnel, id, 64, FRAME(TUNNEL_ID), BY_DEFAULT | OF_FRAME),
};

static struct wide value_of(const void *structure, const struct field *field)
{
    const void *member = (const uint8_t *)structure + field->offset;
    struct wide value = {0, 0};

    if (field->flags & IS_ADDRESS || field->bytes == 1) {
        for (unsigned i = 0; i < field->bytes; i++) {
            value.high = value.high << 8 | value.low >> 56;
            value.low = value.low << 8 | ((const uint8_t *)member)[i];
        }
    } else if (field->bytes == 2) {
        value.low = *(const uint16_t *)member;
    } else {
        value.low = field->bytes == 4 ? *(const uint32_t *)member : *(const uint64_t *)member;
    }
    return value;
}

static struct wide mask_of(const struct gw_flow_item *item, const struct field *field)
{
    struct wide mask = {field->bits > 64 ? UINT64_MAX : 0, gw_ones_(field->bits)};

    if (item->mask)
        return wide_and(mask, value_of(item->mask, field));
    if (!(field->flags & BY_DEFAULT))
        return (struct wide){0, 0};
    return item->type == ITEM(VLAN) ? (struct wide){0, VID_MASK} : mask;
}

static int require_layer(struct gw_flow_device *device, const struct gw_flow_item *item,
                         uint32_t layer)
{
    REQUIRE(layer == OUTER_LSB || device->key_words == KEY_WORDS, GW_ENOTSUP, ITEM, item,
            "this pipeline does not match inside a tunnel: decapsulate and jump first");
    return GW_OK;
}

static int add_field(struct gw_flow_device *device, const struct gw_flow_item *item,
                     const struct field *field, uint32_t layer)
{
    struct wide mask = mask_of(item, field), first = value_of(item->spec, field);
    struct wide last = item->last ? value_of(item->last, field) : (struct wide){0, 0};
    uint32_t lsb = field->lsb + (field->flags & OF_FRAME ? 0 : layer);

    REQUIRE(first.low <= gw_ones_(field->bits), GW_EINVAL, ITEM_SPEC, item,
            "a value in spec is too wide for its field");
    REQUIRE(last.low <= gw_ones_(field->bits), GW_EINVAL, ITEM_LAST, item,
            "a value in last is too wide for its field");
    if (is_zero(mask))
        return GW_OK;
    if (is_zero(last))
        last = first;
    first = wide_and(first, mask);
    last = wide_and(last, mask);
    REQUIRE(!is_below(last, first), GW_ENOTSUP, ITEM_LAST, item, "last is below spec");
    if (!(field->flags & OF_FRAME))
        TRY(require_layer(device, item, layer));
    if (item->type == ITEM(PORT_ID)) {
        REQUIRE(first.low < device->ports, GW_EINVAL, ITEM_SPEC, item, "the port does not exist");
        mask.low &= GW_FIELD_MAX(GW_FLOW_FRAME_KEY_PORT);
        last.low = last.low < mask.low ? last.low : mask.low;
    }
    if (item->type == ITEM(IPV4) && field->flags & IS_ADDRESS) {
        /* Comparing the zeros in front lets IPv4 and IPv6 rules share a mask, and so a way. */
        gw_match_exactly_(&device->match, lsb + IPV4_BITS, UINT32_MAX, 0);
        gw_match_exactly_(&device->match, lsb + 2 * IPV4_BITS, UINT64_MAX, 0);
    }
    gw_match_range_(&device->match, lsb, mask, first, last);
    REQUIRE(device->match.entries <= MOST_ENTRIES, GW_ENOTSUP, ITEM_LAST, item,
            "the rule's ranges need more than 1,024 table entries");
    return GW_OK;
}

/* The bits of rival headers are compared too, so that TCP and UDP rules share a mask. */
static void add_presence(struct match *match, uint32_t header, uint32_t layer)
{
    static const struct {
        uint16_t bit, first_rival, rivals;
    } presences[] = {
        [ITEM(VLAN)] = {LAYER(VLAN), LAYER(VLAN), 1},
        [SECOND_VLAN] = {LAYER(VLAN2), LAYER(VLAN2), 1},
        [ITEM(IPV4)] = {LAYER(IPV4), LAYER(IPV4), 2},
        [ITEM(IPV6)] = {LAYER(IPV6), LAYER(IPV4), 2},
        [ITEM(IPV6_FRAG_EXT)] = {LAYER(IPV6_FRAG_EXT), LAYER(IPV6_FRAG_EXT), 1},
        [ITEM(TCP)] = {LAYER(TCP), LAYER(TCP), 4},
        [ITEM(UDP)] = {LAYER(UDP), LAYER(TCP), 4},
        [ITEM(ICMP)] = {LAYER(ICMP), LAYER(TCP), 4},
        [ITEM(ICMP6)] = {LAYER(ICMP6), LAYER(TCP), 4},
    };
    uint32_t first = presences[header].first_rival;

    gw_match_exactly_(match, layer + first, gw_ones_(presences[header].rivals),
                      1u << (presences[header].bit - first));
}

/* These headers are not parsed, and are known only by the type that the one before gives. */
static void add_announcement(struct match *match, uint32_t header, uint32_t previous,
                             uint32_t layer)
{
    const uint32_t arp = 0x0806, sctp = 132, gre = 47;
    uint32_t type = previous == ITEM(VLAN) ? LAYER(TYPE1) : LAYER(TYPE2);

    if (header == ITEM(ARP_ETH_IPV4))
        gw_match_exactly_(match, layer + (previous == ITEM(ETH) ? LAYER(TYPE0) : type), 0xFFFF,
                          arp);
    else
        gw_match_exactly_(match, layer + LAYER(PROTOCOL), 0xFF, header == ITEM(SCTP) ? sctp : gre);
}

static int add_header(struct gw_flow_device *device, const struct gw_flow_item *item,
                      uint32_t header, uint32_t previous, uint32_t layer)
{
    const struct gw_flow_item_vlan *tag_mask = item->mask;
    bool is_tunnel = AFTER_TUNNEL >> header & 1;
    bool is_announced = header >= ITEM(ARP_ETH_IPV4) && header <= ITEM(GRE);

    REQUIRE(header != ITEM(VLAN) || previous != SECOND_VLAN, GW_ENOTSUP, ITEM, item,
            "cannot match a third tag: only two are parsed");
    REQUIRE(header != SECOND_VLAN || !tag_mask || !(tag_mask->has_more_vlan & 1), GW_ENOTSUP, ITEM,
            item, "cannot match has_more_vlan of the second tag");
    REQUIRE(!is_tunnel || layer == OUTER_LSB, GW_ENOTSUP, ITEM, item,
            "cannot match a tunnel inside a tunnel: decapsulate and jump first");
    REQUIRE(previous || !is_announced, GW_EINVAL, ITEM, item, "this item cannot open a pattern");
    REQUIRE(!previous || follows[header] >> previous & 1, GW_EINVAL, ITEM, item,
            "this item cannot follow the header before it");
    if (is_tunnel) {
        gw_match_exactly_(&device->match, FRAME(TUNNEL), GW_FIELD_MAX(GW_FLOW_FRAME_KEY_TUNNEL),
                          header - ITEM(VXLAN) + GW_FLOW_TUNNEL_KIND_VXLAN);
    } else if (header != ITEM(ETH)) { /* which every frame and every tunnel has */
        TRY(require_layer(device, item, layer));
        if (is_announced)
            add_announcement(&device->match, header, previous, layer);
        else
            add_presence(&device->match, header, layer);
    }
    return GW_OK;
}

int gw_pattern_compile_(struct gw_flow_device *device, const struct gw_flow_item *pattern)
{
    uint32_t previous = 0, layer = OUTER_LSB;

    REQUIRE(pattern, GW_EINVAL, ITEM_NUM, NULL, "pattern is NULL");
    gw_match_clear_(&device->match);
    for (const struct gw_flow_item *item = pattern; item->type != ITEM(END); item++) {
        uint32_t header = item->type;

        REQUIRE(header <= ITEM(STT), GW_ENOTSUP, ITEM, item, "the item's type is unknown");
        if (header == ITEM(VOID))
            continue;
        REQUIRE(item->spec || !item->last, GW_EINVAL, ITEM_LAST, item, "last needs a spec");
        REQUIRE(item->spec || !item->mask, GW_EINVAL, ITEM_MASK, item, "a mask needs a spec");
        if (header == ITEM(VLAN) && previous == ITEM(VLAN))
            header = SECOND_VLAN;
        if (follows[header]) {
            TRY(add_header(device, item, header, previous, layer));
            previous = header;
        }
        for (size_t i = 0; item->spec && i < COUNT_OF(fields); i++) {
            if (fields[i].header == header)
                TRY(add_field(device, item, &fields[i], layer));
        }
        if (AFTER_TUNNEL >> header & 1)
            layer = INNER_LSB;
    }
    return GW_OK;
}
