#include "rig.h"

static void recover_both(void)
{
    struct gw_qp_attr attr = attr_towards(&b);

    OK(gw_qp_recover(&a.hca, &a.qp, &attr));
    attr = attr_towards(&a);
    OK(gw_qp_modify(&b.hca, &b.qp, STATE(ERR), NULL));
    OK(gw_qp_recover(&b.hca, &b.qp, &attr));
    post_write(99, GW_SEND_SIGNALED);
    CHECK(next_wc(&a).status == STATUS(SUCCESS));
}

static bool is_next(uint64_t wr_id, enum gw_hca_wc_status status, bool is_receive)
{
    struct gw_wc wc = next_wc(&a);

    return wc.wr_id == wr_id && wc.status == status && wc.is_receive == is_receive;
}

static void recovery_loses_no_request(void)
{
    struct gw_qp_attr attr;

    connect_pair(GW_HCA_QP_TYPE_RC);
    attr = attr_towards(&b);
    REFUSED(gw_qp_recover(&a.hca, &a.qp, &attr), GW_EINVAL, "neither ERR nor SQE");
    OK(gw_qp_modify(&b.hca, &b.qp, STATE(ERR), NULL));
    post_write(1, 0);
    post_write(2, 0);
    CHECK(is_next(1, STATUS(RETRY_EXC_ERR), false));
    REFUSED(gw_qp_recover(&a.hca, &a.qp, &attr), GW_EBUSY, "outstanding");
    CHECK(is_next(2, STATUS(WR_FLUSH_ERR), false));
    recover_both();
}

/* With the queue full, the driver's marker must wait for room. */
static void unsignaled_successes_are_retired(void)
{
    struct gw_wc wc;

    connect_pair(GW_HCA_QP_TYPE_RC);
    for (uint64_t id = 0; id < DEPTH; id++)
        post_write(id, id == 0 ? GW_SEND_SIGNALED : 0);
    pass_ns(20000);
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(ERR), NULL));
    CHECK(is_next(0, STATUS(SUCCESS), false));
    CHECK(gw_cq_wait(&a.hca, &a.cq, &wc, 5000) == GW_ETIMEDOUT);
    CHECK(gw_qp_outstanding(&a.hca, &a.qp) == 0);
    recover_both();
}

static void send_queue_error_keeps_receives(void)
{
    struct gw_qp_attr attr;

    connect_pair(GW_HCA_QP_TYPE_UC);
    attr = attr_towards(&b);
    post_receive(&a, 5);
    a.mr.key ^= 1;
    post_write(1, 0);
    a.mr.key ^= 1;
    post_write(2, 0);
    CHECK(is_next(1, STATUS(LOC_PROT_ERR), false) && gw_qp_state(&a.hca, &a.qp) == STATE(SQE));
    REFUSED(gw_qp_recover(&a.hca, &a.qp, &attr), GW_EBUSY, "SQE");
    CHECK(is_next(2, STATUS(WR_FLUSH_ERR), false));
    OK(gw_qp_recover(&a.hca, &a.qp, &attr));
    post_write(3, GW_SEND_SIGNALED);
    CHECK(is_next(3, STATUS(SUCCESS), false) && gw_qp_outstanding(&a.hca, &a.qp) == 1);
}

static void reset_discards_only_its_own_completions(void)
{
    struct gw_qp_init_attr init = qp_init(&a, GW_HCA_QP_TYPE_UD);
    struct gw_receipt sends[DEPTH], receives[DEPTH];
    struct gw_qp other;
    struct gw_wc wcs[4];

    connect_pair(GW_HCA_QP_TYPE_RC);
    init.send.receipts = sends;
    init.recv.receipts = receives;
    OK(gw_qp_create(&a.hca, &other, &init));
    OK(gw_qp_connect(&a.hca, &other, &(struct gw_qp_attr){0}));
    post_write(1, GW_SEND_SIGNALED);
    pass_ns(10000);
    OK(gw_qp_post_recv(&a.hca, &other, &(struct gw_recv_wr){.wr_id = 2}, 1));
    OK(gw_qp_modify(&a.hca, &other, STATE(ERR), NULL));
    post_write(3, GW_SEND_SIGNALED);
    pass_ns(10000);
    OK(gw_qp_modify(&a.hca, &a.qp, STATE(RESET), NULL));
    CHECK(gw_cq_poll(&a.hca, &a.cq, wcs, 4) == 1 && wcs[0].wr_id == 2 && wcs[0].qpn == other.qpn);
}

static void senseless_completion_is_reported(void)
{
    uint8_t entry[GW_HCA_COMPLETION_BYTES] = {0};
    struct gw_wc wcs[4];

    connect_pair(GW_HCA_QP_TYPE_RC);
    post_write(1, GW_SEND_SIGNALED);
    pass_ns(10000);
    GW_PUT(entry, GW_HCA_COMPLETION_QPN, a.qp.qpn);
    GW_PUT(entry, GW_HCA_COMPLETION_WQE_INDEX, 5);
    GW_PUT(entry, GW_HCA_COMPLETION_PHASE, 1);
    put(&a, a.cq.queue.ring.address + sizeof entry, entry, sizeof entry);
    CHECK(gw_cq_poll(&a.hca, &a.cq, wcs, 4) == 1 && wcs[0].wr_id == 1);
    CHECK(gw_cq_poll(&a.hca, &a.cq, wcs, 4) == GW_EIO && strstr(a.hca.error, "not posted"));
}

static void injected_send_error(void)
{
    enum gw_hca_wc_status status = (enum gw_hca_wc_status)parameter;

    connect_pair(GW_HCA_QP_TYPE_RC);
    CHECK(gw_sim_inject_send_error(0, a.qp.qpn, status) == GW_EINVAL);
    post_write(1, GW_SEND_SIGNALED);
    pass_ns(10000);
    post_write(2, 0);
    post_write(3, 0);
    OK(gw_sim_inject_send_error(0, a.qp.qpn, status));
    CHECK(is_next(1, STATUS(SUCCESS), false) && is_next(2, status, false));
    CHECK(is_next(3, STATUS(WR_FLUSH_ERR), false));
    recover_both();
}

static void injected_receive_error(void)
{
    enum gw_hca_wc_status status = (enum gw_hca_wc_status)parameter;

    connect_pair(GW_HCA_QP_TYPE_RC);
    CHECK(gw_sim_inject_receive_error(0, a.qp.qpn, status) == GW_EINVAL);
    post_receive(&a, 1);
    post_receive(&a, 2);
    OK(gw_sim_inject_receive_error(0, a.qp.qpn, status));
    CHECK(is_next(1, status, true) && is_next(2, STATUS(WR_FLUSH_ERR), true));
    recover_both();
}

static uint32_t source_of(enum gw_hca_event_type type)
{
    if (type == EVENT(CQ_ERR) || type == EVENT(COMPLETION))
        return a.cq.cqn;
    if (type == EVENT(SRQ_ERR) || type == EVENT(SRQ_LIMIT_REACHED))
        return a.srq.srqn;
    if (type == EVENT(PORT_ACTIVE) || type == EVENT(PORT_ERR))
        return 1;
    return type == EVENT(DEVICE_FATAL) ? 0 : a.qp.qpn;
}

/* Prints the states of the QP and the port afterwards. */
static void injected_event(void)
{
    enum gw_hca_event_type type = (enum gw_hca_event_type)parameter;

    create_srq(&a);
    connect_pair(GW_HCA_QP_TYPE_RC);
    CHECK(!gw_board_wait_for_interrupt(0, 1000));
    OK(gw_sim_inject_event(0, type, source_of(type)));
    CHECK(gw_board_wait_for_interrupt(0, 0) && has_event(&a, type, source_of(type)));
    CHECK(!gw_board_wait_for_interrupt(0, 1000));
    printf("%d %d\n", gw_qp_state(&a.hca, &a.qp), gw_hca_port_state(&a.hca));
}

static void rtl_takes_no_injection(void)
{
    CHECK(gw_sim_inject_event(0, EVENT(PORT_ERR), 1) == GW_ENOTSUP);
}

const struct test_case error_cases[] = {
    {"recovery_loses_no_request", recovery_loses_no_request},
    {"unsignaled_successes_are_retired", unsignaled_successes_are_retired},
    {"send_queue_error_keeps_receives", send_queue_error_keeps_receives},
    {"reset_discards_only_its_own_completions", reset_discards_only_its_own_completions},
    {"senseless_completion_is_reported", senseless_completion_is_reported},
    {"injected_send_error", injected_send_error},
    {"injected_receive_error", injected_receive_error},
    {"injected_event", injected_event},
    {"rtl_takes_no_injection", rtl_takes_no_injection},
    {0},
};
