/* Queue pairs: their life, their states, and the way back from an error. */

#include "hca_private.h"

#define MULTICAST_QPN MAX_24_BITS
#define SMALLEST_MTU 256u
/* Time for the device to flush the one WQE of an SRQ that a QP can hold. */
#define FLUSH_NS 10000u

/* Returns the status register. */
static int qp_command(struct gw_hca *hca, enum gw_hca_command opcode, const struct gw_qp *qp,
                      const uint8_t *gid)
{
    uint8_t args[GW_HCA_QP_ARGS_BYTES] = {0};

    GW_PUT(args, GW_HCA_QP_ARGS_QPN, qp->qpn);
    if (gid)
        copy_bytes(GW_AT(args, GW_HCA_QP_ARGS_GID), gid, GW_HCA_QP_ARGS_GID_BITS / 8);
    return gw_command_(hca, opcode, args, sizeof args);
}

static int check_creation(struct gw_hca *hca, const struct gw_qp_init_attr *attr)
{
    const struct gw_cq *send_cq = attr->send_cq, *recv_cq = attr->recv_cq;
    const struct gw_srq *srq = attr->srq;

    if (attr->type == GW_HCA_QP_TYPE_UC)
        REQUIRE_FEATURE(UC);
    else if (attr->type == GW_HCA_QP_TYPE_UD)
        REQUIRE_FEATURE(UD);
    else
        REQUIRE(attr->type == GW_HCA_QP_TYPE_RC, GW_EINVAL, "type must be RC, UC or UD");
    REQUIRE(attr->qpn < MULTICAST_QPN, GW_EINVAL, "qpn must be below 0xFFFFFF");
    REQUIRE(attr->qpn != GSI_QPN || attr->type == GW_HCA_QP_TYPE_UD, GW_EINVAL, "QP1 must be UD");
    REQUIRE_LIVE(cqs, send_cq);
    REQUIRE_LIVE(cqs, recv_cq);
    TRY(gw_queue_check_(hca, &attr->send, GW_SEND_WQE_BYTES));
    if (!srq)
        return gw_queue_check_(hca, &attr->recv, GW_RECV_WQE_BYTES);
    REQUIRE_LIVE(srqs, srq);
    return GW_OK;
}

static int create_in_device(struct gw_hca *hca, const struct gw_qp_init_attr *attr, uint32_t qpn)
{
    uint8_t args[GW_HCA_CREATE_QP_ARGS_BYTES] = {0};

    gw_ring_clear_(hca, attr->send.ring, GW_SEND_WQE_BYTES);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_QPN, qpn);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_QP_TYPE, attr->type);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_PD, attr->pd);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_SEND_CQ, attr->send_cq->cqn);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_RECEIVE_CQ, attr->recv_cq->cqn);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_SEND_BASE, attr->send.ring.address);
    GW_PUT(args, GW_HCA_CREATE_QP_ARGS_LOG_SEND_SIZE, log_two(attr->send.ring.entries));
    if (attr->srq) {
        GW_PUT(args, GW_HCA_CREATE_QP_ARGS_HAS_SRQ, 1);
        GW_PUT(args, GW_HCA_CREATE_QP_ARGS_SRQ, attr->srq->srqn);
    } else {
        gw_ring_clear_(hca, attr->recv.ring, GW_RECV_WQE_BYTES);
        GW_PUT(args, GW_HCA_CREATE_QP_ARGS_RECEIVE_BASE, attr->recv.ring.address);
        GW_PUT(args, GW_HCA_CREATE_QP_ARGS_LOG_RECEIVE_SIZE, log_two(attr->recv.ring.entries));
    }
    return gw_command_(hca, GW_HCA_COMMAND_CREATE_QP, args, sizeof args);
}

int gw_qp_create(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_init_attr *attr)
{
    uint32_t qpn;

    REQUIRE_OPEN();
    REQUIRE(qp && attr, GW_EINVAL, "qp or attr is NULL");
    REQUIRE(!gw_table_holds_(&hca->qps, qp), GW_EEXIST, "qp already exists");
    TRY(check_creation(hca, attr));
    qpn = attr->qpn;
    if (qpn == 0)
        REQUIRE(gw_table_choose_(&hca->qps, &qpn), GW_ENOMEM, "all QPs are in use");
    REQUIRE(!gw_table_is_taken_(&hca->qps, qpn), GW_EEXIST,
            "another QP has the slot of qpn, which is qpn modulo max_qp");
    TRY(create_in_device(hca, attr, qpn));
    *qp = (struct gw_qp){.qpn = qpn,
                         .type = attr->type,
                         .last_set = GW_HCA_QP_STATE_RESET,
                         .send_cq = attr->send_cq,
                         .recv_cq = attr->recv_cq,
                         .srq = attr->srq,
                         .send = {.ring = attr->send.ring, .receipts = attr->send.receipts},
                         .recv = {.ring = attr->recv.ring, .receipts = attr->recv.receipts}};
    gw_table_add_(&hca->qps, &qp->node_, qpn);
    qp->send_cq->users++;
    qp->recv_cq->users++;
    if (qp->srq)
        qp->srq->users++;
    return GW_OK;
}

int gw_qp_state(struct gw_hca *hca, struct gw_qp *qp)
{
    int status;

    REQUIRE_LIVE(qps, qp);
    TRY(status = qp_command(hca, GW_HCA_COMMAND_QUERY_QP, qp, NULL));
    return (int)GW_FROM_REG(GW_HCA_REG_COMMAND_STATUS_QP_STATE, (uint32_t)status);
}

int gw_qp_outstanding(struct gw_hca *hca, struct gw_qp *qp)
{
    REQUIRE_LIVE(qps, qp);
    return (int)(outstanding(&qp->send) + outstanding(&qp->recv));
}

static bool has_path(const struct gw_qp *qp, enum gw_hca_qp_state state)
{
    return qp->type != GW_HCA_QP_TYPE_UD && state != GW_HCA_QP_STATE_INIT;
}

static int check_attributes(struct gw_hca *hca, const struct gw_qp *qp, enum gw_hca_qp_state state,
                            const struct gw_qp_attr *attr)
{
    const struct gw_hca_attr *limits = &hca->attr;

    REQUIRE(attr, GW_EINVAL, "attr is NULL");
    REQUIRE(attr->access <= ANY_ACCESS, GW_EINVAL, "access has unknown bits");
    REQUIRE(attr->pkey_index < limits->max_pkeys, GW_EINVAL, "pkey_index is beyond the table");
    REQUIRE(attr->dest_qpn <= MAX_24_BITS, GW_EINVAL, "dest_qpn does not fit in 24 bits");
    REQUIRE(attr->rq_psn <= MAX_24_BITS, GW_EINVAL, "rq_psn does not fit in 24 bits");
    REQUIRE(attr->sq_psn <= MAX_24_BITS, GW_EINVAL, "sq_psn does not fit in 24 bits");
    REQUIRE(attr->timeout <= 31, GW_EINVAL, "timeout is above 31");
    REQUIRE(attr->min_rnr_timer <= 31, GW_EINVAL, "min_rnr_timer is above 31");
    REQUIRE(attr->retry_cnt <= 7, GW_EINVAL, "retry_cnt is above 7");
    REQUIRE(attr->rnr_retry <= 7, GW_EINVAL, "rnr_retry is above 7");
    REQUIRE(attr->max_rd_atomic <= limits->max_rd_atomic, GW_EINVAL,
            "max_rd_atomic is above the device's");
    REQUIRE(attr->max_dest_rd_atomic <= limits->max_rd_atomic, GW_EINVAL,
            "max_dest_rd_atomic is above the device's max_rd_atomic");
    if (!has_path(qp, state))
        return GW_OK;
    REQUIRE(is_power_of_two(attr->path_mtu) && attr->path_mtu >= SMALLEST_MTU &&
                attr->path_mtu <= limits->max_mtu,
            GW_EINVAL, "path_mtu must be a power of two from 256 to the device's max_mtu");
    return gw_path_check_(hca, &attr->path);
}

static void encode_attributes(uint8_t *args, const struct gw_qp_attr *attr)
{
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_NOTIFY_DRAINED, attr->notify_drained);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_DEST_QPN, attr->dest_qpn);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_ACCESS, attr->access);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_RQ_PSN, attr->rq_psn);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_PKEY_INDEX, attr->pkey_index);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_SQ_PSN, attr->sq_psn);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_TIMEOUT, attr->timeout);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_QKEY, attr->qkey);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_MAX_RD_ATOMIC, attr->max_rd_atomic);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_MIN_RNR_TIMER, attr->min_rnr_timer);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_RETRY_CNT, attr->retry_cnt);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_RNR_RETRY, attr->rnr_retry);
}

/* `attr` has been checked. It is NULL for RESET and ERR. */
static int move(struct gw_hca *hca, struct gw_qp *qp, enum gw_hca_qp_state state,
                const struct gw_qp_attr *attr)
{
    uint8_t args[GW_HCA_MODIFY_QP_ARGS_BYTES + GW_HCA_ADDRESS_VECTOR_BYTES] = {0};

    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_QPN, qp->qpn);
    GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_STATE, state);
    if (attr)
        encode_attributes(args, attr);
    if (attr && has_path(qp, state)) {
        GW_PUT(args, GW_HCA_MODIFY_QP_ARGS_PATH_MTU, log_two(attr->path_mtu / SMALLEST_MTU) + 1);
        gw_path_encode_(args + GW_HCA_MODIFY_QP_ARGS_BYTES, &attr->path, qp->qpn, attr->dest_qpn);
    }
    TRY(gw_command_(hca, GW_HCA_COMMAND_MODIFY_QP, args, sizeof args));
    qp->last_set = state;
    return GW_OK;
}

/* An open message holds a WQE of the SRQ, whose place would be lost for good without a flush. */
static int return_shared_wqe(struct gw_hca *hca, struct gw_qp *qp)
{
    if (qp->srq && qp->last_set >= GW_HCA_QP_STATE_RTR) {
        TRY(move(hca, qp, GW_HCA_QP_STATE_ERR, NULL));
        hca->platform.delay_ns(hca->platform.context, FLUSH_NS);
    }
    return GW_OK;
}

static void forget_work(struct gw_hca *hca, struct gw_qp *qp)
{
    gw_cq_discard_(hca, qp->send_cq, qp);
    if (qp->recv_cq != qp->send_cq)
        gw_cq_discard_(hca, qp->recv_cq, qp);
    qp->send.producer = qp->send.oldest = 0;
    qp->recv.producer = qp->recv.oldest = 0;
    qp->unsignaled = 0;
}

static int reset(struct gw_hca *hca, struct gw_qp *qp)
{
    TRY(return_shared_wqe(hca, qp));
    TRY(move(hca, qp, GW_HCA_QP_STATE_RESET, NULL));
    forget_work(hca, qp);
    return GW_OK;
}

int gw_qp_destroy(struct gw_hca *hca, struct gw_qp *qp)
{
    REQUIRE_LIVE(qps, qp);
    TRY(return_shared_wqe(hca, qp));
    TRY(qp_command(hca, GW_HCA_COMMAND_DESTROY_QP, qp, NULL));
    forget_work(hca, qp);
    gw_table_remove_(&hca->qps, &qp->node_);
    qp->send_cq->users--;
    qp->recv_cq->users--;
    if (qp->srq)
        qp->srq->users--;
    return GW_OK;
}

int gw_qp_modify(struct gw_hca *hca, struct gw_qp *qp, enum gw_hca_qp_state state,
                 const struct gw_qp_attr *attr)
{
    int present;

    REQUIRE_LIVE(qps, qp);
    REQUIRE((uint32_t)state <= GW_HCA_QP_STATE_ERR, GW_EINVAL, "state is unknown");
    if (state == GW_HCA_QP_STATE_RESET)
        return reset(hca, qp);
    if (state == GW_HCA_QP_STATE_ERR) {
        TRY(move(hca, qp, state, NULL));
        gw_qp_mark_end_(hca, qp);
        return GW_OK;
    }
    if (state == GW_HCA_QP_STATE_SQD)
        REQUIRE_FEATURE(DRAIN);
    TRY(check_attributes(hca, qp, state, attr));
    if (outstanding(&qp->send) > 0) {
        /* The device would send the WQEs that it has not flushed yet. */
        TRY(present = gw_qp_state(hca, qp));
        REQUIRE(present != GW_HCA_QP_STATE_SQE, GW_EBUSY,
                "qp is in SQE with sends outstanding: poll their completions first");
    }
    return move(hca, qp, state, attr);
}

static int bring_up(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_attr *attr)
{
    while (qp->last_set != GW_HCA_QP_STATE_RTS)
        TRY(move(hca, qp, (enum gw_hca_qp_state)(qp->last_set + 1), attr));
    return GW_OK;
}

int gw_qp_connect(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_attr *attr)
{
    REQUIRE_LIVE(qps, qp);
    REQUIRE(qp->last_set < GW_HCA_QP_STATE_RTS, GW_EINVAL, "qp is not in RESET, INIT or RTR");
    TRY(check_attributes(hca, qp, GW_HCA_QP_STATE_RTS, attr));
    return bring_up(hca, qp, attr);
}

int gw_qp_recover(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_attr *attr)
{
    int present;

    TRY(present = gw_qp_state(hca, qp));
    if (present == GW_HCA_QP_STATE_SQE)
        return gw_qp_modify(hca, qp, GW_HCA_QP_STATE_RTS, attr);
    REQUIRE(present == GW_HCA_QP_STATE_ERR, GW_EINVAL, "qp is in neither ERR nor SQE");
    TRY(check_attributes(hca, qp, GW_HCA_QP_STATE_RTS, attr));
    REQUIRE(gw_qp_outstanding(hca, qp) == 0 && !gw_cq_has_entry_of_(hca, qp->recv_cq, qp), GW_EBUSY,
            "qp has requests outstanding: move it to ERR and poll their completions first");
    TRY(reset(hca, qp));
    return bring_up(hca, qp, attr);
}

static int change_membership(struct gw_hca *hca, enum gw_hca_command opcode, struct gw_qp *qp,
                             const uint8_t *gid)
{
    REQUIRE_LIVE(qps, qp);
    REQUIRE_FEATURE(MULTICAST);
    REQUIRE(qp->type == GW_HCA_QP_TYPE_UD, GW_EINVAL, "only a UD QP can join a group");
    REQUIRE(gid, GW_EINVAL, "gid is NULL");
    REQUIRE(gid[0] == 0xFF || (is_ipv4(gid) && gid[12] >> 4 == 0xE), GW_EINVAL,
            "gid is not a multicast address");
    TRY(qp_command(hca, opcode, qp, gid));
    return GW_OK;
}

int gw_qp_attach_mcast(struct gw_hca *hca, struct gw_qp *qp, const uint8_t gid[16])
{
    return change_membership(hca, GW_HCA_COMMAND_ATTACH_MCAST, qp, gid);
}

int gw_qp_detach_mcast(struct gw_hca *hca, struct gw_qp *qp, const uint8_t gid[16])
{
    return change_membership(hca, GW_HCA_COMMAND_DETACH_MCAST, qp, gid);
}
