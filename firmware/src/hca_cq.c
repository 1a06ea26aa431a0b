/* Completion queues. */

#include "hca_private.h"

/* No QP has this number. The driver writes it over the entries of a QP that is reset. */
#define DISCARDED_QPN 0u

int gw_cq_create(struct gw_hca *hca, struct gw_cq *cq, struct gw_ring ring)
{
    uint8_t args[GW_HCA_RING_ARGS_BYTES] = {0};
    uint32_t number;

    REQUIRE_OPEN();
    REQUIRE(cq, GW_EINVAL, "cq is NULL");
    REQUIRE(!gw_table_holds_(&hca->cqs, cq), GW_EEXIST, "cq already exists");
    TRY(gw_ring_check_(hca, ring, GW_HCA_COMPLETION_BYTES));
    REQUIRE(gw_table_choose_(&hca->cqs, &number), GW_ENOMEM, "all CQs are in use");
    gw_ring_clear_(hca, ring, GW_HCA_COMPLETION_BYTES);
    gw_ring_args_(args, ring, number);
    TRY(gw_command_(hca, GW_HCA_COMMAND_CREATE_CQ, args, sizeof args));
    *cq = (struct gw_cq){.cqn = number, .queue = {.ring = ring}};
    gw_table_add_(&hca->cqs, &cq->node_, number);
    return GW_OK;
}

int gw_cq_destroy(struct gw_hca *hca, struct gw_cq *cq)
{
    uint8_t args[GW_HCA_RING_ARGS_BYTES] = {0};

    REQUIRE_LIVE(cqs, cq);
    REQUIRE(cq->users == 0, GW_EBUSY, "a QP still uses cq");
    GW_PUT(args, GW_HCA_RING_ARGS_QUEUE, cq->cqn);
    TRY(gw_command_(hca, GW_HCA_COMMAND_DESTROY_CQ, args, sizeof args));
    gw_table_remove_(&hca->cqs, &cq->node_);
    return GW_OK;
}

int gw_cq_arm(struct gw_hca *hca, struct gw_cq *cq, bool solicited_only)
{
    REQUIRE_LIVE(cqs, cq);
    REQUIRE(hca->events.ring.entries, GW_EINVAL,
            "there is no event ring: call gw_hca_enable_events");
    write_register(&hca->platform, GW_HCA_REG_CQ_ARM,
                   GW_TO_REG(GW_HCA_REG_CQ_ARM_QUEUE, cq->cqn) |
                       GW_TO_REG(GW_HCA_REG_CQ_ARM_SOLICITED_ONLY, solicited_only));
    /* The poll that follows must not run ahead of the request. */
    hca->platform.barrier(hca->platform.context);
    return GW_OK;
}

static bool read_entry(struct gw_hca *hca, const struct gw_cq *cq, uint16_t index, uint8_t *entry)
{
    return gw_ring_read_(hca, cq->queue.ring, index, entry, GW_HCA_COMPLETION_BYTES);
}

static bool retire(struct gw_qp *qp, const uint8_t *entry, struct gw_receipt *receipt)
{
    uint16_t index = (uint16_t)GW_GET(entry, GW_HCA_COMPLETION_WQE_INDEX);

    if (!GW_GET(entry, GW_HCA_COMPLETION_IS_RECEIVE))
        return gw_queue_retire_(&qp->send, index, false, receipt);
    return gw_queue_retire_(qp->srq ? &qp->srq->queue : &qp->recv, index, qp->srq != NULL, receipt);
}

static void translate_receive(struct gw_wc *wc, const uint8_t *entry)
{
    uint32_t immediate = (uint32_t)GW_GET(entry, GW_HCA_COMPLETION_IMMEDIATE);

    if (GW_GET(entry, GW_HCA_COMPLETION_HAS_IMMEDIATE)) {
        wc->flags |= GW_WC_WITH_IMM;
        wc->imm_data = immediate;
    }
    if (GW_GET(entry, GW_HCA_COMPLETION_HAS_INVALIDATE)) {
        wc->flags |= GW_WC_WITH_INV;
        wc->invalidated_rkey = immediate;
    }
    if (GW_GET(entry, GW_HCA_COMPLETION_HAS_GRH))
        wc->flags |= GW_WC_GRH;
    wc->source_qpn = (uint32_t)GW_GET(entry, GW_HCA_COMPLETION_SOURCE_QPN);
    copy_bytes(wc->source_mac, GW_AT(entry, GW_HCA_COMPLETION_SOURCE_MAC), sizeof wc->source_mac);
    wc->gid_index = (uint8_t)GW_GET(entry, GW_HCA_COMPLETION_GID_INDEX);
    wc->pkey_index = (uint8_t)GW_GET(entry, GW_HCA_COMPLETION_PKEY_INDEX);
    wc->sl = (uint8_t)GW_GET(entry, GW_HCA_COMPLETION_SL);
}

/* Returns 1 with a completion for the caller, and 0 for an entry that the caller is not to see. */
static int translate(struct gw_hca *hca, const uint8_t *entry, struct gw_wc *wc)
{
    uint32_t qpn = (uint32_t)GW_GET(entry, GW_HCA_COMPLETION_QPN);
    struct gw_qp *qp = gw_table_find_(&hca->qps, qpn);
    struct gw_receipt receipt;

    if (qpn == DISCARDED_QPN)
        return 0;
    REQUIRE(qp, GW_EIO, "a completion names a QP that does not exist");
    REQUIRE(retire(qp, entry, &receipt), GW_EIO, "a completion names a WQE that is not posted");
    gw_qp_mark_end_(hca, qp);
    if (receipt.flags & RECEIPT_MARKER)
        return 0;
    *wc = (struct gw_wc){.wr_id = receipt.wr_id,
                         .status = (enum gw_hca_wc_status)GW_GET(entry, GW_HCA_COMPLETION_STATUS),
                         .qpn = qpn,
                         .is_receive = GW_GET(entry, GW_HCA_COMPLETION_IS_RECEIVE)};
    if (wc->status != GW_HCA_WC_STATUS_SUCCESS)
        return 1;
    wc->opcode = (enum gw_hca_wc_opcode)GW_GET(entry, GW_HCA_COMPLETION_OPCODE);
    wc->byte_length = (uint32_t)GW_GET(entry, GW_HCA_COMPLETION_BYTE_LENGTH);
    if (wc->is_receive)
        translate_receive(wc, entry);
    else if (wc->byte_length == 0)
        wc->byte_length = receipt.length;
    return 1;
}

int gw_cq_poll(struct gw_hca *hca, struct gw_cq *cq, struct gw_wc *wcs, int most)
{
    uint8_t entry[GW_HCA_COMPLETION_BYTES];
    uint32_t taken = 0;
    int count = 0, result = 0;

    REQUIRE_LIVE(cqs, cq);
    REQUIRE(wcs && most >= 0, GW_EINVAL, "wcs is NULL, or most is negative");
    while (count < most && result >= 0 && taken < cq->queue.ring.entries &&
           read_entry(hca, cq, cq->queue.consumer, entry)) {
        result = translate(hca, entry, &wcs[count]);
        if (result < 0 && count > 0)
            break; /* the next call reports it, so that these completions are not lost */
        count += result > 0;
        cq->queue.consumer++;
        taken++;
    }
    if (taken > 0)
        gw_ring_doorbell_(hca, GW_HCA_REG_CQ_DOORBELL, cq->cqn, cq->queue.consumer);
    return count == 0 && result < 0 ? result : count;
}

int gw_cq_wait(struct gw_hca *hca, struct gw_cq *cq, struct gw_wc *wc, uint64_t timeout_ns)
{
    uint64_t waited_ns = 0;

    do {
        int count = gw_cq_poll(hca, cq, wc, 1);

        if (count != 0)
            return count < 0 ? count : GW_OK;
    } while (pause_within(&hca->platform, &waited_ns, timeout_ns));
    return refuse(hca, GW_ETIMEDOUT, "no completion came in time");
}

/* Finds the QP's first unpolled entry that is at least `*ahead` places after the consumer. */
static bool find_entry(struct gw_hca *hca, const struct gw_cq *cq, const struct gw_qp *qp,
                       uint32_t *ahead, uint8_t *entry)
{
    for (; *ahead < cq->queue.ring.entries; ++*ahead) {
        if (!read_entry(hca, cq, (uint16_t)(cq->queue.consumer + *ahead), entry))
            return false;
        if (GW_GET(entry, GW_HCA_COMPLETION_QPN) == qp->qpn)
            return true;
    }
    return false;
}

bool gw_cq_has_entry_of_(struct gw_hca *hca, const struct gw_cq *cq, const struct gw_qp *qp)
{
    uint8_t entry[GW_HCA_COMPLETION_BYTES];
    uint32_t ahead = 0;

    return find_entry(hca, cq, qp, &ahead, entry);
}

/* After a reset the QP's ring indices mean something else, so its entries must not be polled. */
void gw_cq_discard_(struct gw_hca *hca, const struct gw_cq *cq, struct gw_qp *qp)
{
    uint8_t entry[GW_HCA_COMPLETION_BYTES];
    struct gw_receipt receipt;

    for (uint32_t ahead = 0; find_entry(hca, cq, qp, &ahead, entry); ahead++) {
        uint16_t index = (uint16_t)(cq->queue.consumer + ahead);
        uint64_t address = gw_ring_address_(cq->queue.ring, index, GW_HCA_COMPLETION_BYTES);

        retire(qp, entry, &receipt); /* which gives an SRQ its place back */
        GW_PUT(entry, GW_HCA_COMPLETION_QPN, DISCARDED_QPN);
        hca->platform.dma_write(hca->platform.context, address, entry, sizeof entry);
    }
}
