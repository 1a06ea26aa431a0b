#include "rig.h"

/* Spoils one member of `object`, expects the call to be refused, and repairs it. */
#define SPOILED(object, member, value, call, words)                                                \
    do {                                                                                           \
        unsigned char saved[sizeof object];                                                        \
        memcpy(saved, &object, sizeof object);                                                     \
        object.member = value;                                                                     \
        REFUSED(call, GW_EINVAL, words);                                                           \
        memcpy(&object, saved, sizeof object);                                                     \
    } while (0)

static void bad_objects(void)
{
    struct gw_qp_init_attr init = qp_init(&a, GW_HCA_QP_TYPE_RC);
    struct gw_mr_attr region = {.address = 4096, .length = 4096};
    struct gw_qp qp;
    struct gw_mr mr;

    SPOILED(init, type, 7, gw_qp_create(&a.hca, &qp, &init), "type");
    SPOILED(init, qpn, 1, gw_qp_create(&a.hca, &qp, &init), "QP1");
    SPOILED(init, qpn, 0xFFFFFF, gw_qp_create(&a.hca, &qp, &init), "qpn");
    SPOILED(init, send.ring.entries, 6, gw_qp_create(&a.hca, &qp, &init), "power of two");
    SPOILED(init, recv.ring.entries, 65536, gw_qp_create(&a.hca, &qp, &init), "32,768");
    SPOILED(init, recv.ring.address, 64, gw_qp_create(&a.hca, &qp, &init), "multiple of 128");
    SPOILED(init, send.receipts, NULL, gw_qp_create(&a.hca, &qp, &init), "receipts");
    SPOILED(region, length, 0, gw_mr_register(&a.hca, &mr, &region), "length");
    SPOILED(region, length, UINT64_MAX, gw_mr_register(&a.hca, &mr, &region), "last address");
    SPOILED(region, access, 2, gw_mr_register(&a.hca, &mr, &region), "LOCAL_WRITE");
    SPOILED(region, pages, &(uint64_t){5}, gw_mr_register(&a.hca, &mr, &region), "pages");
    REFUSED(gw_mr_register(&a.hca, &a.mr, &region), GW_EEXIST, "already");
    REFUSED(gw_mr_deregister(&a.hca, &b.mr), GW_ENOENT, "mr does not exist");
    REFUSED(gw_hca_set_gid(&a.hca, a.hca.attr.max_gids, &a.gid), GW_EINVAL, "GID table");
    REFUSED(gw_hca_set_pkey(&a.hca, a.hca.attr.max_pkeys, 1), GW_EINVAL, "P_Key table");
    REFUSED(gw_hca_enable_events(&a.hca, init.send.ring), GW_EEXIST, "event ring");

    connect_pair(GW_HCA_QP_TYPE_RC);
    init.qpn = a.qp.qpn + a.hca.attr.max_qp;
    REFUSED(gw_qp_create(&a.hca, &qp, &init), GW_EEXIST, "slot");
    init.recv_cq = &b.cq;
    REFUSED(gw_qp_create(&a.hca, &qp, &init), GW_ENOENT, "recv_cq");
    REFUSED(gw_cq_destroy(&a.hca, &a.cq), GW_EBUSY, "uses cq");
    OK(gw_qp_destroy(&a.hca, &a.qp));
    REFUSED(gw_qp_destroy(&a.hca, &a.qp), GW_ENOENT, "qp does not exist");
    REFUSED(gw_qp_post_send(&a.hca, NULL, NULL, 0), GW_ENOENT, "qp does not exist");
}

static void bad_attributes(void)
{
    struct gw_qp_init_attr init = qp_init(&a, GW_HCA_QP_TYPE_RC);
    struct gw_qp_attr attr = attr_towards(&b);

    OK(gw_qp_create(&a.hca, &a.qp, &init));
    SPOILED(attr, path_mtu, 1500, gw_qp_connect(&a.hca, &a.qp, &attr), "path_mtu");
    SPOILED(attr, path_mtu, 8192, gw_qp_connect(&a.hca, &a.qp, &attr), "path_mtu");
    SPOILED(attr, sq_psn, 1 << 24, gw_qp_connect(&a.hca, &a.qp, &attr), "sq_psn");
    SPOILED(attr, retry_cnt, 8, gw_qp_connect(&a.hca, &a.qp, &attr), "retry_cnt");
    SPOILED(attr, timeout, 32, gw_qp_connect(&a.hca, &a.qp, &attr), "timeout");
    SPOILED(attr, max_rd_atomic, 255, gw_qp_connect(&a.hca, &a.qp, &attr), "max_rd_atomic");
    SPOILED(attr, path.sgid_index, 1, gw_qp_connect(&a.hca, &a.qp, &attr), "sgid_index");
    SPOILED(attr, path.flow_label, 1 << 20, gw_qp_connect(&a.hca, &a.qp, &attr), "flow_label");
    REFUSED(gw_qp_connect(&a.hca, &a.qp, NULL), GW_EINVAL, "attr");
    REFUSED(gw_qp_post_send(&a.hca, &a.qp, &(struct gw_send_wr){0}, 1), GW_EINVAL, "RESET");
    REFUSED(gw_qp_post_recv(&a.hca, &a.qp, &(struct gw_recv_wr){0}, 1), GW_EINVAL, "RESET");
    CHECK(gw_qp_modify(&a.hca, &a.qp, STATE(RTS), &attr) == GW_EINVAL);
    CHECK(strstr(a.hca.error, "present state") && gw_qp_state(&a.hca, &a.qp) == STATE(RESET));
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(INIT), &(struct gw_qp_attr){0}));
    OK(gw_qp_connect(&a.hca, &a.qp, &attr));
    REFUSED(gw_qp_connect(&a.hca, &a.qp, &attr), GW_EINVAL, "not in RESET");
}

static void a_list_is_posted_whole_or_not_at_all(void)
{
    struct gw_send_wr wrs[DEPTH + 1] = {{0}};
    struct gw_recv_wr receives[2] = {{0}};

    connect_pair(GW_HCA_QP_TYPE_UC);
    SPOILED(wrs[2], opcode, OPCODE(RDMA_READ), gw_qp_post_send(&a.hca, &a.qp, wrs, 3), "UC QP");
    CHECK(a.hca.error_cause == &wrs[2]);
    SPOILED(wrs[1], opcode, 10, gw_qp_post_send(&a.hca, &a.qp, wrs, 3), "opcode");
    SPOILED(wrs[1], num_sge, 5, gw_qp_post_send(&a.hca, &a.qp, wrs, 3), "max_sge");
    SPOILED(wrs[1], num_sge, 1, gw_qp_post_send(&a.hca, &a.qp, wrs, 3), "sg_list");
    SPOILED(wrs[1], inline_length, 1, gw_qp_post_send(&a.hca, &a.qp, wrs, 3), "GW_SEND_INLINE");
    SPOILED(receives[1], num_sge, 5, gw_qp_post_recv(&a.hca, &a.qp, receives, 2), "max_sge");
    CHECK(a.hca.error_cause == &receives[1]);
    wrs[1].flags = GW_SEND_INLINE;
    SPOILED(wrs[1], inline_length, 65, gw_qp_post_send(&a.hca, &a.qp, wrs, 3), "above 64");
    REFUSED(gw_qp_post_send(&a.hca, &a.qp, wrs, DEPTH + 1), GW_ENOMEM, "no room");
    REFUSED(gw_qp_post_send(&a.hca, &a.qp, wrs, DEPTH), GW_EINVAL, "never drain");
}

/* For a device with 16 regions and 64 pages, of which the rig has taken 1 and 4. */
static void tables_fill_and_are_used_again(void)
{
    struct gw_mr_attr attr = {.address = 4096, .length = 4 * 4096};
    struct gw_mr mrs[16];
    uint32_t stale_key;

    for (int i = 0; i < 15; i++)
        OK(gw_mr_register(&a.hca, &mrs[i], &attr));
    REFUSED(gw_mr_register(&a.hca, &mrs[15], &attr), GW_ENOMEM, "all regions");
    stale_key = mrs[3].key;
    OK(gw_mr_deregister(&a.hca, &mrs[3]));
    OK(gw_mr_deregister(&a.hca, &mrs[5]));
    attr.length++;
    REFUSED(gw_mr_register(&a.hca, &mrs[3], &attr), GW_ENOMEM, "page table");
    OK(gw_mr_deregister(&a.hca, &mrs[4]));
    attr.length = 12 * 4096;
    OK(gw_mr_register(&a.hca, &mrs[3], &attr));
    CHECK(mrs[3].key != stale_key);
}

/* For a device with only WRITE and events. */
static void missing_features_are_named(void)
{
    struct gw_qp_init_attr init = qp_init(&a, GW_HCA_QP_TYPE_UD);
    struct gw_send_wr read = {.opcode = OPCODE(RDMA_READ)};
    struct gw_gid_attr ipv6 = {.gid = {0xFD}, .type = GW_HCA_GID_TYPE_ROCE_V2};

    REFUSED(gw_qp_create(&a.hca, &a.qp, &init), GW_ENOTSUP, "feature UD");
    REFUSED(gw_srq_create(&a.hca, &a.srq, 0, &init.recv), GW_ENOTSUP, "feature SRQ");
    REFUSED(gw_hca_set_gid(&a.hca, 1, &ipv6), GW_ENOTSUP, "feature IPV6");
    connect_pair(GW_HCA_QP_TYPE_RC);
    REFUSED(gw_qp_post_send(&a.hca, &a.qp, &read, 1), GW_ENOTSUP, "feature RC_READ");
}

static uint64_t waited_ns;

static uint32_t read_ones(void *context, uint32_t offset)
{
    (void)context, (void)offset;
    return UINT32_MAX;
}

static uint32_t read_busy(void *context, uint32_t offset)
{
    return offset == GW_HCA_REG_COMMAND_STATUS ? 1 : a.platform.read32(context, offset);
}

static void count_delay(void *context, uint32_t duration_ns)
{
    (void)context;
    waited_ns += duration_ns;
}

static void dead_devices_end_in_errors(void)
{
    struct gw_platform dead = a.platform;
    struct gw_hca hca;

    dead.read32 = read_ones;
    CHECK(gw_hca_open(&hca, &dead, a.mac) == GW_EIO && strstr(hca.error, "identity"));
    dead.read32 = read_busy;
    dead.delay_ns = count_delay;
    CHECK(gw_hca_open(&hca, &dead, a.mac) == GW_ETIMEDOUT && waited_ns == 1000000000);
    CHECK(gw_hca_set_pkey(&hca, 0, 1) == GW_EIO && strstr(hca.error, "not open"));
    dead.barrier = NULL;
    CHECK(gw_hca_open(&hca, &dead, a.mac) == GW_EINVAL && strstr(hca.error, "platform"));
}

const struct test_case refusal_cases[] = {
    {"bad_objects", bad_objects},
    {"bad_attributes", bad_attributes},
    {"a_list_is_posted_whole_or_not_at_all", a_list_is_posted_whole_or_not_at_all},
    {"tables_fill_and_are_used_again", tables_fill_and_are_used_again},
    {"missing_features_are_named", missing_features_are_named},
    {"dead_devices_end_in_errors", dead_devices_end_in_errors},
    {0},
};
