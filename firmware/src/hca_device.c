/* Bring-up, the command mailbox, the port's tables and the event ring. */

#include "hca_private.h"

#define COMMAND_LIMIT_NS 1000000000u
#define LARGEST_MTU_CODE 5u
/* Regions and windows take their keys from different halves, so that none can shadow another. */
#define FIRST_WINDOW_INDEX 0x800000u

/* Returns the status register. */
static int wait_for_mailbox(struct gw_hca *hca)
{
    uint64_t waited_ns = 0;

    do {
        uint32_t status = read_register(&hca->platform, GW_HCA_REG_COMMAND_STATUS);

        if (!GW_FROM_REG(GW_HCA_REG_COMMAND_STATUS_BUSY, status))
            return (int)(status & INT32_MAX);
    } while (pause_within(&hca->platform, &waited_ns, COMMAND_LIMIT_NS));
    /* The command may still take effect, so the driver no longer knows the device's state. */
    hca->is_open = false;
    return refuse(hca, GW_ETIMEDOUT, "the device has been busy for a second: reset it");
}

static int refuse_for_device(struct gw_hca *hca, uint32_t result)
{
    switch (result) {
    case GW_HCA_COMMAND_RESULT_UNSUPPORTED:
        return refuse(hca, GW_ENOTSUP, "the device lacks a feature that this needs");
    case GW_HCA_COMMAND_RESULT_BAD_ARGUMENT:
        return refuse(hca, GW_EINVAL, "the device refused an argument");
    case GW_HCA_COMMAND_RESULT_IN_USE:
        return refuse(hca, GW_EEXIST, "the device's slot is taken: was it reset before opening?");
    case GW_HCA_COMMAND_RESULT_NOT_FOUND:
        return refuse(hca, GW_ENOENT, "the device does not have that object or membership");
    case GW_HCA_COMMAND_RESULT_BAD_TRANSITION:
        return refuse(hca, GW_EINVAL, "the QP cannot go from its present state to that one");
    case GW_HCA_COMMAND_RESULT_FULL:
        return refuse(hca, GW_ENOMEM, "the device's table is full");
    default:
        return refuse(hca, GW_EIO, "the device gave an unknown result");
    }
}

int gw_command_(struct gw_hca *hca, enum gw_hca_command opcode, const uint8_t *args, size_t length)
{
    const struct gw_platform *platform = &hca->platform;
    uint32_t result;
    int status;

    for (uint32_t word = 0; word < length / 4; word++)
        write_register(platform, GW_HCA_REG_COMMAND_ARGS(word),
                       little_endian_word(args + 4 * word));
    platform->barrier(platform->context); /* a ring is zeroed before the device hears of it */
    write_register(platform, GW_HCA_REG_COMMAND_START, opcode);
    TRY(status = wait_for_mailbox(hca));
    platform->barrier(platform->context); /* what the device wrote until then is read afterwards */
    result = GW_FROM_REG(GW_HCA_REG_COMMAND_STATUS_RESULT, (uint32_t)status);
    return result == GW_HCA_COMMAND_RESULT_OK ? status : refuse_for_device(hca, result);
}

static int read_capabilities(struct gw_hca *hca)
{
    struct gw_hca_attr *attr = &hca->attr;
    uint32_t sizes = read_register(&hca->platform, GW_HCA_REG_TABLE_SIZES);
    uint32_t limits = read_register(&hca->platform, GW_HCA_REG_LIMITS);
    uint32_t mtu_code = GW_FROM_REG(GW_HCA_REG_LIMITS_MAX_MTU, limits);

    REQUIRE(mtu_code >= 1 && mtu_code <= LARGEST_MTU_CODE, GW_EIO,
            "the limits register has an unknown MTU code");
    attr->features = read_register(&hca->platform, GW_HCA_REG_FEATURES);
    attr->max_qp = 1u << GW_FROM_REG(GW_HCA_REG_TABLE_SIZES_LOG_QPS, sizes);
    attr->max_cq = 1u << GW_FROM_REG(GW_HCA_REG_TABLE_SIZES_LOG_CQS, sizes);
    attr->max_mr = 1u << GW_FROM_REG(GW_HCA_REG_TABLE_SIZES_LOG_REGIONS, sizes);
    attr->max_pages = 1u << GW_FROM_REG(GW_HCA_REG_TABLE_SIZES_LOG_PAGES, sizes);
    if (attr->features & GW_HCA_FEATURE_SRQ)
        attr->max_srq = 1u << GW_FROM_REG(GW_HCA_REG_TABLE_SIZES_LOG_SRQS, sizes);
    if (attr->features & GW_HCA_FEATURE_WINDOWS)
        attr->max_mw = 1u << GW_FROM_REG(GW_HCA_REG_TABLE_SIZES_LOG_WINDOWS, sizes);
    attr->max_mtu = 128u << mtu_code;
    attr->max_sge = GW_FROM_REG(GW_HCA_REG_LIMITS_MAX_SGE, limits);
    attr->max_rd_atomic = GW_FROM_REG(GW_HCA_REG_LIMITS_MAX_RD_ATOMIC, limits);
    attr->max_gids = GW_FROM_REG(GW_HCA_REG_LIMITS_GIDS, limits);
    attr->max_pkeys = GW_FROM_REG(GW_HCA_REG_LIMITS_PKEYS, limits);
    REQUIRE(attr->max_sge <= GW_RECV_WQE_BYTES / GW_HCA_GATHER_ENTRY_BYTES, GW_EIO,
            "the limits register claims more scatter/gather entries than a WQE holds");
    return GW_OK;
}

int gw_hca_open(struct gw_hca *hca, const struct gw_platform *platform, const uint8_t mac[6])
{
    struct gw_platform calls;
    uint32_t identity;

    if (!hca)
        return GW_EINVAL;
    calls = platform ? *platform : (struct gw_platform){0};
    *hca = (struct gw_hca){.platform = calls, .error = ""};
    REQUIRE(calls.read32 && calls.write32 && calls.delay_ns && calls.dma_read && calls.dma_write &&
                calls.barrier,
            GW_EINVAL, "platform must have all six of its calls");
    REQUIRE(mac, GW_EINVAL, "mac is NULL");
    identity = read_register(&calls, GW_HCA_REG_IDENTITY);
    REQUIRE(GW_FROM_REG(GW_HCA_REG_IDENTITY_MAGIC, identity) ==
                GW_FROM_REG(GW_HCA_REG_IDENTITY_MAGIC, GW_HCA_REG_IDENTITY_RESET),
            GW_EIO, "the identity register is not that of a Goldwire HCA");
    TRY(read_capabilities(hca));
    TRY(wait_for_mailbox(hca)); /* it clears its tables after a reset */

    gw_table_init_(&hca->qps, hca->attr.max_qp, GSI_QPN + 1, MAX_24_BITS - 1);
    gw_table_init_(&hca->cqs, hca->attr.max_cq, 0, hca->attr.max_cq - 1);
    gw_table_init_(&hca->srqs, hca->attr.max_srq, 0, hca->attr.max_srq - 1);
    gw_table_init_(&hca->mrs, hca->attr.max_mr, 2, FIRST_WINDOW_INDEX - 1);
    gw_table_init_(&hca->mws, hca->attr.max_mw, FIRST_WINDOW_INDEX, MAX_24_BITS);
    write_register(&calls, GW_HCA_REG_MAC_LOW, little_endian_word(mac));
    write_register(&calls, GW_HCA_REG_MAC_HIGH, (uint32_t)mac[4] | (uint32_t)mac[5] << 8);
    hca->is_open = true;
    return GW_OK;
}

static int check_gid_features(struct gw_hca *hca, const struct gw_gid_attr *attr)
{
    bool is_native = hca->attr.features & GW_HCA_FEATURE_INFINIBAND;

    REQUIRE(is_native == (attr->type == GW_HCA_GID_TYPE_INFINIBAND), GW_ENOTSUP,
            "the GID's type does not suit the port's link layer");
    if (attr->has_vlan)
        REQUIRE_FEATURE(VLAN);
    if (attr->type == GW_HCA_GID_TYPE_ROCE_V1)
        REQUIRE_FEATURE(ROCE_V1);
    if (attr->type == GW_HCA_GID_TYPE_ROCE_V2 && !is_ipv4(attr->gid))
        REQUIRE_FEATURE(IPV6);
    return GW_OK;
}

int gw_hca_set_gid(struct gw_hca *hca, uint32_t index, const struct gw_gid_attr *attr)
{
    uint8_t args[GW_HCA_GID_ARGS_BYTES] = {0};

    REQUIRE_OPEN();
    REQUIRE(attr, GW_EINVAL, "attr is NULL");
    REQUIRE(index < hca->attr.max_gids, GW_EINVAL, "index is beyond the GID table");
    REQUIRE((uint32_t)attr->type <= GW_HCA_GID_TYPE_INFINIBAND, GW_EINVAL, "type is no GID type");
    REQUIRE(attr->vlan_id <= GW_FIELD_MAX(GW_HCA_GID_ARGS_VLAN_ID), GW_EINVAL,
            "vlan_id does not fit in 12 bits");
    if (attr->type != GW_HCA_GID_TYPE_UNUSED)
        TRY(check_gid_features(hca, attr));
    copy_bytes(GW_AT(args, GW_HCA_GID_ARGS_GID), attr->gid, sizeof attr->gid);
    GW_PUT(args, GW_HCA_GID_ARGS_INDEX, index);
    GW_PUT(args, GW_HCA_GID_ARGS_KIND, attr->type);
    GW_PUT(args, GW_HCA_GID_ARGS_HAS_VLAN, attr->has_vlan);
    GW_PUT(args, GW_HCA_GID_ARGS_VLAN_ID, attr->vlan_id);
    TRY(gw_command_(hca, GW_HCA_COMMAND_SET_GID, args, sizeof args));
    hca->gids_set[index / 32] &= ~(1u << index % 32);
    hca->gids_set[index / 32] |= (uint32_t)(attr->type != GW_HCA_GID_TYPE_UNUSED) << index % 32;
    return GW_OK;
}

int gw_hca_set_pkey(struct gw_hca *hca, uint32_t index, uint16_t pkey)
{
    uint8_t args[GW_HCA_PKEY_ARGS_BYTES] = {0};

    REQUIRE_OPEN();
    REQUIRE(index < hca->attr.max_pkeys, GW_EINVAL, "index is beyond the P_Key table");
    GW_PUT(args, GW_HCA_PKEY_ARGS_PKEY, pkey);
    GW_PUT(args, GW_HCA_PKEY_ARGS_INDEX, index);
    TRY(gw_command_(hca, GW_HCA_COMMAND_SET_PKEY, args, sizeof args));
    return GW_OK;
}

int gw_hca_read_counter(struct gw_hca *hca, enum gw_hca_counter counter, uint32_t *value)
{
    REQUIRE_OPEN();
    REQUIRE((uint32_t)counter < GW_HCA_REG_COUNTERS_COUNT, GW_EINVAL, "counter does not exist");
    REQUIRE(value, GW_EINVAL, "value is NULL");
    *value = read_register(&hca->platform, GW_HCA_REG_COUNTERS(counter));
    return GW_OK;
}

int gw_hca_port_state(struct gw_hca *hca)
{
    uint32_t status;

    REQUIRE_OPEN();
    status = read_register(&hca->platform, GW_HCA_REG_PORT_STATUS);
    return (int)GW_FROM_REG(GW_HCA_REG_PORT_STATUS_STATE, status);
}

int gw_hca_enable_events(struct gw_hca *hca, struct gw_ring ring)
{
    uint8_t args[GW_HCA_RING_ARGS_BYTES] = {0};
    int status;

    REQUIRE_OPEN();
    REQUIRE_FEATURE(EVENTS);
    REQUIRE(hca->events.ring.entries == 0, GW_EEXIST, "the device already has an event ring");
    TRY(gw_ring_check_(hca, ring, GW_HCA_EVENT_ENTRY_BYTES));
    gw_ring_clear_(hca, ring, GW_HCA_EVENT_ENTRY_BYTES);
    gw_ring_args_(args, ring, 0);
    hca->events.ring = ring; /* the interrupt can come before the command returns */
    status = gw_command_(hca, GW_HCA_COMMAND_CREATE_EQ, args, sizeof args);
    if (status < 0)
        hca->events.ring.entries = 0;
    return status < 0 ? status : GW_OK;
}

int gw_hca_poll_events(struct gw_hca *hca, struct gw_event *events, int most)
{
    uint8_t entry[GW_HCA_EVENT_ENTRY_BYTES];
    struct gw_entry_queue_ *queue;
    int count = 0;

    REQUIRE_OPEN();
    queue = &hca->events;
    REQUIRE(queue->ring.entries, GW_EINVAL, "there is no event ring: call gw_hca_enable_events");
    REQUIRE(events && most >= 0, GW_EINVAL, "events is NULL, or most is negative");
    while (count < most && gw_ring_read_(hca, queue->ring, queue->consumer, entry, sizeof entry)) {
        events[count].type = (enum gw_hca_event_type)GW_GET(entry, GW_HCA_EVENT_ENTRY_KIND);
        events[count].source = (uint32_t)GW_GET(entry, GW_HCA_EVENT_ENTRY_SOURCE);
        queue->consumer++;
        count++;
    }
    if (count > 0)
        gw_ring_doorbell_(hca, GW_HCA_REG_EVENT_DOORBELL, 0, queue->consumer);
    return count;
}
