#include "rig.h"

static void every_rc_operation(void)
{
    struct gw_sge parts[] = {{a.buffer, 3, a.mr.key}, {a.buffer + 6, 5, a.mr.key}};
    struct gw_sge word = {a.buffer + 64, 8, a.mr.key};
    struct gw_send_wr wr = {.sg_list = parts, .num_sge = 2, .imm_data = 0x01020304};
    struct gw_wc wc;

    connect_pair(GW_HCA_QP_TYPE_RC);
    put(&a, a.buffer, "abc---defgh", 11);
    wr.remote_address = b.buffer + 8192;
    wr.rkey = b.mr.key;

    post_receive(&b, 7);
    wr.opcode = OPCODE(SEND_WITH_IMM);
    wc = perform(wr);
    CHECK(!wc.status && wc.opcode == GW_HCA_WC_OPCODE_SEND && wc.byte_length == 8);
    wc = next_wc(&b);
    CHECK(wc.wr_id == 7 && wc.is_receive && wc.opcode == GW_HCA_WC_OPCODE_RECV);
    CHECK(wc.flags == GW_WC_WITH_IMM && wc.imm_data == 0x01020304 && wc.byte_length == 8);
    CHECK(holds(&b, b.buffer, "abcdefgh", 8));

    post_receive(&b, 8);
    wr.opcode = OPCODE(RDMA_WRITE_WITH_IMM);
    CHECK(!perform(wr).status && next_wc(&b).opcode == GW_HCA_WC_OPCODE_RECV_RDMA_WITH_IMM);

    wr.sg_list = &word;
    wr.num_sge = 1;
    wr.opcode = OPCODE(ATOMIC_FETCH_AND_ADD);
    wr.compare_add = 0x0100000000000001;
    CHECK(perform(wr).opcode == GW_HCA_WC_OPCODE_FETCH_ADD);
    CHECK(holds(&a, word.address, "abcdefgh", 8) && holds(&b, wr.remote_address, "bbcdefgi", 8));

    wr.opcode = OPCODE(ATOMIC_CMP_AND_SWP);
    wr.compare_add = 0x6967666564636262;
    wr.swap = 0x3837363534333231;
    CHECK(perform(wr).opcode == GW_HCA_WC_OPCODE_COMP_SWAP);
    wr.opcode = OPCODE(RDMA_READ);
    wr.flags = GW_SEND_FENCE;
    CHECK(perform(wr).byte_length == 8 && holds(&a, word.address, "12345678", 8));
}

static void scattered_pages(void)
{
    uint64_t pages[] = {a.buffer + 8192, a.buffer};
    struct gw_mr_attr attr = {.pd = 3, .address = 0x7F0000000FFC, .length = 8, .pages = pages};
    struct gw_sge sge = {attr.address, 8, 0};
    struct gw_send_wr wr = {.sg_list = &sge, .num_sge = 1};
    struct gw_mr mr;

    connect_pair(GW_HCA_QP_TYPE_UC);
    OK(gw_mr_register(&a.hca, &mr, &attr));
    put(&a, pages[0] + 0xFFC, "left", 4);
    put(&a, pages[1], "rite", 4);
    sge.lkey = mr.key;
    wr.remote_address = b.buffer;
    wr.rkey = b.mr.key;
    CHECK(!perform(wr).status);
    pass_ns(5000);
    CHECK(holds(&b, b.buffer, "leftrite", 8));
    OK(gw_mr_deregister(&a.hca, &mr));
    CHECK(perform(wr).status == STATUS(LOC_PROT_ERR));
}

static void windows(void)
{
    struct gw_send_wr bind = {.opcode = OPCODE(BIND_MW)};
    struct gw_send_wr wr = {.flags = GW_SEND_INLINE, .inline_data = "pane", .inline_length = 4};
    struct gw_mw mw;
    struct gw_wc wc;

    connect_pair(GW_HCA_QP_TYPE_RC);
    OK(gw_mw_alloc(&b.hca, &mw, 3));
    bind.flags = GW_SEND_SIGNALED;
    bind.bind.address = wr.remote_address = b.buffer + 5000;
    bind.bind.length = 4;
    bind.bind.region_key = b.mr.key;
    bind.bind.access = GW_HCA_ACCESS_REMOTE_WRITE;
    bind.rkey = wr.rkey = wr.invalidate_rkey = mw.key + 1;
    OK(gw_qp_post_send(&b.hca, &b.qp, &bind, 1));
    CHECK(next_wc(&b).opcode == GW_HCA_WC_OPCODE_BIND_MW);
    CHECK(!perform(wr).status && holds(&b, wr.remote_address, "pane", 4));

    post_receive(&b, 1);
    wr.opcode = OPCODE(SEND_WITH_INV);
    CHECK(!perform(wr).status);
    wc = next_wc(&b);
    CHECK(wc.flags == GW_WC_WITH_INV && wc.invalidated_rkey == wr.rkey);
    wr.opcode = OPCODE(RDMA_WRITE);
    CHECK(perform(wr).status == STATUS(REM_ACCESS_ERR));
    OK(gw_mw_dealloc(&b.hca, &mw));
}

static void datagrams_to_qp1_over_ipv6_and_vlan(void)
{
    struct gw_qp_init_attr init = qp_init(&b, GW_HCA_QP_TYPE_UD);
    struct gw_send_wr wr = {.opcode = OPCODE(SEND), .flags = GW_SEND_INLINE};
    struct gw_qp_attr attr;
    struct gw_wc wc;

    a.gid = (struct gw_gid_attr){{0xFD, [15] = 1}, GW_HCA_GID_TYPE_ROCE_V2, true, 100};
    b.gid = (struct gw_gid_attr){{0xFD, [15] = 2}, GW_HCA_GID_TYPE_ROCE_V2, true, 100};
    OK(gw_hca_set_gid(&a.hca, 1, &a.gid));
    OK(gw_hca_set_gid(&b.hca, 2, &b.gid));
    OK(gw_hca_set_pkey(&a.hca, 1, 0x8005));
    OK(gw_hca_set_pkey(&b.hca, 3, 0x8005));
    init.qpn = 1;
    OK(gw_qp_create(&b.hca, &b.qp, &init));
    init = qp_init(&a, GW_HCA_QP_TYPE_UD);
    OK(gw_qp_create(&a.hca, &a.qp, &init));
    attr = attr_towards(&b);
    attr.qkey = 0x80010000;
    OK(gw_qp_connect(&b.hca, &b.qp, &attr));
    attr.pkey_index = attr.path.sgid_index = 1;
    attr.path.sl = 5;
    OK(gw_qp_connect(&a.hca, &a.qp, &attr));

    post_receive(&b, 1);
    wr.inline_data = "mad";
    wr.inline_length = 3;
    wr.ud.path = &attr.path;
    wr.ud.remote_qpn = 1;
    wr.ud.remote_qkey = attr.qkey;
    CHECK(!perform(wr).status);
    wc = next_wc(&b);
    CHECK(wc.flags == GW_WC_GRH && wc.byte_length == 43 && wc.source_qpn == a.qp.qpn);
    CHECK(wc.gid_index == 2 && wc.pkey_index == 3 && wc.sl == 5 &&
          !memcmp(wc.source_mac, a.mac, 6));
    CHECK(holds(&b, b.buffer + 40, "mad", 3));
}

static void multicast(void)
{
    struct gw_path path = {
        {[10] = 0xFF, 0xFF, 239, 0, 0, 9}, {1, 0, 0x5E, 0, 0, 9}, .hop_limit = 1};
    struct gw_send_wr wr = {.opcode = OPCODE(SEND), .ud = {&path, 0xFFFFFF, QKEY}};

    connect_pair(GW_HCA_QP_TYPE_UD);
    OK(gw_qp_attach_mcast(&b.hca, &b.qp, path.dgid));
    post_receive(&b, 4);
    CHECK(!perform(wr).status && next_wc(&b).wr_id == 4);
    OK(gw_qp_detach_mcast(&b.hca, &b.qp, path.dgid));
    CHECK(gw_qp_detach_mcast(&b.hca, &b.qp, path.dgid) == GW_ENOENT);
}

/* `parameter` batches, each of which fills the queue and asks for one completion. */
static void rings_wrap(void)
{
    uint32_t executed;

    connect_pair(GW_HCA_QP_TYPE_RC);
    for (uint64_t batch = 0; batch < parameter; batch++) {
        for (uint32_t i = 1; i <= DEPTH; i++)
            post_write(batch, i == DEPTH ? GW_SEND_SIGNALED : 0);
        CHECK(next_wc(&a).wr_id == batch && gw_qp_outstanding(&a.hca, &a.qp) == 0);
    }
    OK(gw_hca_read_counter(&b.hca, GW_HCA_COUNTER_RX_WRITE_REQUESTS, &executed));
    CHECK(executed == parameter * DEPTH && executed > 0);
}

/* The flushes of a QP in ERR are the cheapest way past the 16 bits of every index. */
static void indices_wrap(void)
{
    struct gw_recv_wr wrs[DEPTH] = {{0}};
    struct gw_wc wcs[DEPTH];

    connect_pair(GW_HCA_QP_TYPE_RC);
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(ERR), NULL));
    for (uint64_t first = 0; first < 65536 + 2 * DEPTH; first += DEPTH - 1) {
        for (uint32_t i = 0; i < DEPTH - 1; i++)
            wrs[i].wr_id = first + i;
        OK(gw_qp_post_recv(&a.hca, &a.qp, wrs, DEPTH - 1));
        pass_ns(1);
        CHECK(gw_cq_poll(&a.hca, &a.cq, wcs, DEPTH) == DEPTH - 1);
        CHECK(wcs[0].wr_id == first && wcs[DEPTH - 2].wr_id == first + DEPTH - 2);
    }
}

static void only_solicited_messages_interrupt(void)
{
    struct gw_send_wr wr = {.opcode = OPCODE(SEND)};

    connect_pair(GW_HCA_QP_TYPE_RC);
    for (int lap = 0; lap < 10; lap++) { /* the event ring has 8 entries */
        post_receive(&b, 1);
        post_receive(&b, 2);
        OK(gw_cq_arm(&b.hca, &b.cq, true));
        wr.flags = 0;
        CHECK(!perform(wr).status && !has_event(&b, EVENT(COMPLETION), b.cq.cqn));
        wr.flags = GW_SEND_SOLICITED;
        CHECK(!perform(wr).status && gw_board_wait_for_interrupt(1, 1000));
        CHECK(has_event(&b, EVENT(COMPLETION), b.cq.cqn) && !gw_board_wait_for_interrupt(1, 100));
        CHECK(next_wc(&b).wr_id == 1 && next_wc(&b).wr_id == 2);
    }
}

static void shared_receive_queue(void)
{
    struct gw_send_wr wr = {.opcode = OPCODE(SEND)};

    create_srq(&b);
    connect_pair(GW_HCA_QP_TYPE_RC);
    for (uint64_t id = 0; id < DEPTH; id++)
        post_receive(&b, id);
    OK(gw_srq_arm(&b.hca, &b.srq, DEPTH - 1));
    CHECK(!perform(wr).status && !has_event(&b, EVENT(SRQ_LIMIT_REACHED), b.srq.srqn));
    CHECK(!perform(wr).status && has_event(&b, EVENT(SRQ_LIMIT_REACHED), b.srq.srqn));
    CHECK(next_wc(&b).wr_id == 0);
    CHECK(gw_srq_destroy(&b.hca, &b.srq) == GW_EBUSY);

    /* The second completion is never polled, and its place comes back all the same. */
    OK(gw_qp_modify(&b.hca, &b.qp, STATE(RESET), NULL));
    post_receive(&b, 8);
    post_receive(&b, 9);
    CHECK(gw_srq_post_recv(&b.hca, &b.srq, &(struct gw_recv_wr){0}, 1) == GW_ENOMEM);
    OK(gw_qp_destroy(&b.hca, &b.qp));
    OK(gw_srq_destroy(&b.hca, &b.srq));
}

static void drain_and_resume(void)
{
    struct gw_qp_attr attr;
    struct gw_wc wc;

    connect_pair(GW_HCA_QP_TYPE_RC);
    attr = attr_towards(&b);
    attr.notify_drained = true;
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(SQD), &attr));
    post_write(1, GW_SEND_SIGNALED);
    CHECK(gw_cq_wait(&a.hca, &a.cq, &wc, 10000) == GW_ETIMEDOUT);
    CHECK(has_event(&a, EVENT(SQ_DRAINED), a.qp.qpn));
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(RTS), &attr));
    CHECK(!next_wc(&a).status && gw_hca_port_state(&a.hca) == 4);
}

/* HCA 1 is a Python host, whose QP is number 9, and whose region `parameter` is the key of. */
static void write_to_python(void)
{
    struct gw_qp_init_attr init = qp_init(&a, GW_HCA_QP_TYPE_RC);
    struct gw_send_wr wr = {.flags = GW_SEND_INLINE, .inline_data = "from C", .inline_length = 6};
    struct gw_qp_attr attr;

    b.gid = a.gid;
    b.gid.gid[15] = 2;
    memcpy(b.mac, "\2\0\0\0\0\2", 6);
    b.qp.qpn = 9;
    init.qpn = 0x12345;
    attr = attr_towards(&b);
    attr.path.traffic_class = 0x68;
    attr.path.hop_limit = 17;
    OK(gw_qp_create(&a.hca, &a.qp, &init));
    OK(gw_qp_connect(&a.hca, &a.qp, &attr));
    wr.remote_address = 0x5000;
    wr.rkey = parameter;
    CHECK(!perform(wr).status);
}

static void marks_slow_the_sender_down(void)
{
    struct gw_dcqcn_attr dcqcn = GW_DCQCN_DEFAULTS(25000), bad = dcqcn;
    struct gw_qp_attr attr;
    uint32_t sent;

    bad.min_rate_mbps = 25001;
    REFUSED(gw_hca_set_dcqcn(&a.hca, &bad), GW_EINVAL, "min_rate_mbps");
    OK(gw_hca_set_dcqcn(&a.hca, &dcqcn));
    OK(gw_hca_set_dcqcn(&b.hca, &dcqcn));
    connect_pair(GW_HCA_QP_TYPE_RC);
    CHECK(gw_qp_rate_mbps(&a.hca, &a.qp) == 25000);

    attr = attr_towards(&b);
    attr.path.traffic_class = 3; /* its packets leave marked */
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(RTS), &attr));
    post_write(1, GW_SEND_SIGNALED);
    CHECK(!next_wc(&a).status && gw_qp_rate_mbps(&a.hca, &a.qp) == 12500);
    OK(gw_hca_read_counter(&b.hca, GW_HCA_COUNTER_NP_CNP_SENT, &sent));
    CHECK(sent == 1);
    pass_ns(60000);
    CHECK(gw_qp_rate_mbps(&a.hca, &a.qp) == 18750);
    OK(gw_hca_set_dcqcn(&a.hca, NULL));
    CHECK(gw_qp_rate_mbps(&a.hca, &a.qp) == 25000);
}

static void default_dcqcn(void)
{
    struct gw_dcqcn_attr dcqcn = GW_DCQCN_DEFAULTS(100000);

    OK(gw_hca_set_dcqcn(&a.hca, &dcqcn));
}

const struct test_case traffic_cases[] = {
    {"every_rc_operation", every_rc_operation},
    {"scattered_pages", scattered_pages},
    {"windows", windows},
    {"datagrams_to_qp1_over_ipv6_and_vlan", datagrams_to_qp1_over_ipv6_and_vlan},
    {"multicast", multicast},
    {"rings_wrap", rings_wrap},
    {"indices_wrap", indices_wrap},
    {"only_solicited_messages_interrupt", only_solicited_messages_interrupt},
    {"shared_receive_queue", shared_receive_queue},
    {"drain_and_resume", drain_and_resume},
    {"marks_slow_the_sender_down", marks_slow_the_sender_down},
    {"default_dcqcn", default_dcqcn},
    {"write_to_python", write_to_python},
    {0},
};
