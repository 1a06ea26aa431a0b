/* Receive requests, and shared receive queues. */

#include "hca_private.h"

int gw_sg_list_check_(struct gw_hca *hca, const struct gw_sge *sg_list, uint32_t num_sge)
{
    REQUIRE(num_sge <= hca->attr.max_sge, GW_EINVAL, "num_sge is above the device's max_sge");
    REQUIRE(sg_list || num_sge == 0, GW_EINVAL, "sg_list is NULL");
    return GW_OK;
}

/* Returns the sum of the lengths. One that wraps fails in the device, so nobody sees it. */
uint32_t gw_sg_list_encode_(uint8_t *entries, const struct gw_sge *sg_list, uint32_t num_sge)
{
    uint32_t length = 0;

    for (uint32_t i = 0; i < num_sge; i++) {
        uint8_t *entry = entries + i * GW_HCA_GATHER_ENTRY_BYTES;

        GW_PUT(entry, GW_HCA_GATHER_ENTRY_ADDRESS, sg_list[i].address);
        GW_PUT(entry, GW_HCA_GATHER_ENTRY_LENGTH, sg_list[i].length);
        GW_PUT(entry, GW_HCA_GATHER_ENTRY_LKEY, sg_list[i].lkey);
        length += sg_list[i].length;
    }
    return length;
}

static int post(struct gw_hca *hca, struct gw_work_queue_ *queue, uint32_t doorbell,
                uint32_t number, const struct gw_recv_wr *wrs, size_t count)
{
    REQUIRE(wrs || count == 0, GW_EINVAL, "wrs is NULL");
    REQUIRE(count <= queue->ring.entries - outstanding(queue), GW_ENOMEM,
            "the receive queue has no room for that many requests");
    for (size_t i = 0; i < count; i++) {
        int status = gw_sg_list_check_(hca, wrs[i].sg_list, wrs[i].num_sge);

        if (status < 0) {
            hca->error_cause = &wrs[i];
            return status;
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t wqe[GW_RECV_WQE_BYTES] = {0};

        gw_sg_list_encode_(wqe, wrs[i].sg_list, wrs[i].num_sge);
        gw_queue_push_(hca, queue, wqe, sizeof wqe, (struct gw_receipt){.wr_id = wrs[i].wr_id});
    }
    if (count > 0)
        gw_ring_doorbell_(hca, doorbell, number, queue->producer);
    return GW_OK;
}

int gw_qp_post_recv(struct gw_hca *hca, struct gw_qp *qp, const struct gw_recv_wr *wrs,
                    size_t count)
{
    REQUIRE_LIVE(qps, qp);
    if (qp->type != GW_HCA_QP_TYPE_UD)
        REQUIRE_FEATURE(RC_SEND);
    REQUIRE(!qp->srq, GW_EINVAL, "qp receives through its SRQ: post there");
    REQUIRE(qp->last_set != GW_HCA_QP_STATE_RESET, GW_EINVAL, "qp takes no receives in RESET");
    return post(hca, &qp->recv, GW_HCA_REG_RECEIVE_DOORBELL, qp->node_.slot, wrs, count);
}

int gw_srq_post_recv(struct gw_hca *hca, struct gw_srq *srq, const struct gw_recv_wr *wrs,
                     size_t count)
{
    REQUIRE_LIVE(srqs, srq);
    return post(hca, &srq->queue, GW_HCA_REG_SRQ_DOORBELL, srq->srqn, wrs, count);
}

int gw_srq_create(struct gw_hca *hca, struct gw_srq *srq, uint16_t pd,
                  const struct gw_queue_attr *attr)
{
    uint8_t args[GW_HCA_RING_ARGS_BYTES] = {0};
    uint32_t number;

    REQUIRE_OPEN();
    REQUIRE_FEATURE(SRQ);
    REQUIRE(srq && attr, GW_EINVAL, "srq or attr is NULL");
    REQUIRE(!gw_table_holds_(&hca->srqs, srq), GW_EEXIST, "srq already exists");
    TRY(gw_queue_check_(hca, attr, GW_RECV_WQE_BYTES));
    REQUIRE(gw_table_choose_(&hca->srqs, &number), GW_ENOMEM, "all SRQs are in use");
    gw_ring_clear_(hca, attr->ring, GW_RECV_WQE_BYTES);
    gw_ring_args_(args, attr->ring, number);
    GW_PUT(args, GW_HCA_RING_ARGS_PD, pd);
    TRY(gw_command_(hca, GW_HCA_COMMAND_CREATE_SRQ, args, sizeof args));
    *srq =
        (struct gw_srq){.srqn = number, .queue = {.ring = attr->ring, .receipts = attr->receipts}};
    gw_table_add_(&hca->srqs, &srq->node_, number);
    return GW_OK;
}

static int srq_command(struct gw_hca *hca, enum gw_hca_command opcode, const struct gw_srq *srq,
                       uint32_t limit)
{
    uint8_t args[GW_HCA_RING_ARGS_BYTES] = {0};

    GW_PUT(args, GW_HCA_RING_ARGS_QUEUE, srq->srqn);
    GW_PUT(args, GW_HCA_RING_ARGS_LIMIT, limit);
    TRY(gw_command_(hca, opcode, args, sizeof args));
    return GW_OK;
}

int gw_srq_arm(struct gw_hca *hca, struct gw_srq *srq, uint32_t limit)
{
    REQUIRE_LIVE(srqs, srq);
    REQUIRE(limit <= srq->queue.ring.entries, GW_EINVAL, "limit is above the SRQ's entries");
    return srq_command(hca, GW_HCA_COMMAND_ARM_SRQ, srq, limit);
}

int gw_srq_destroy(struct gw_hca *hca, struct gw_srq *srq)
{
    REQUIRE_LIVE(srqs, srq);
    REQUIRE(srq->users == 0, GW_EBUSY, "a QP still uses srq");
    TRY(srq_command(hca, GW_HCA_COMMAND_DESTROY_SRQ, srq, 0));
    gw_table_remove_(&hca->srqs, &srq->node_);
    return GW_OK;
}
