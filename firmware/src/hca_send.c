/* Send requests. The device judges keys, addresses and lengths, and answers with a completion. */

#include "hca_private.h"

#define SEGMENT_OFFSET GW_HCA_SEND_HEADER_BYTES
#define DATA_OFFSET (SEGMENT_OFFSET + GW_HCA_ATOMIC_SEGMENT_BYTES)
#define ANY_SEND_FLAG (GW_SEND_FENCE | GW_SEND_SIGNALED | GW_SEND_SOLICITED | GW_SEND_INLINE)

enum trait {
    ON_UC = 1,
    ON_UD = 2,
    WRITES = 4,
    SENDS = 8,
    HAS_IMMEDIATE = 16,
    READS = 32,
    IS_ATOMIC = 64,
    USES_WINDOWS = 128
};

static const uint8_t traits_of[] = {
    [GW_HCA_WR_OPCODE_RDMA_WRITE] = ON_UC | WRITES,
    [GW_HCA_WR_OPCODE_RDMA_WRITE_WITH_IMM] = ON_UC | WRITES | HAS_IMMEDIATE,
    [GW_HCA_WR_OPCODE_SEND] = ON_UC | ON_UD | SENDS,
    [GW_HCA_WR_OPCODE_SEND_WITH_IMM] = ON_UC | ON_UD | SENDS | HAS_IMMEDIATE,
    [GW_HCA_WR_OPCODE_RDMA_READ] = READS,
    [GW_HCA_WR_OPCODE_ATOMIC_CMP_AND_SWP] = IS_ATOMIC,
    [GW_HCA_WR_OPCODE_ATOMIC_FETCH_AND_ADD] = IS_ATOMIC,
    [GW_HCA_WR_OPCODE_LOCAL_INV] = ON_UC | USES_WINDOWS,
    [GW_HCA_WR_OPCODE_BIND_MW] = ON_UC | USES_WINDOWS,
    [GW_HCA_WR_OPCODE_SEND_WITH_INV] = SENDS | USES_WINDOWS,
};

static int check_opcode(struct gw_hca *hca, const struct gw_qp *qp, unsigned traits)
{
    REQUIRE(qp->type != GW_HCA_QP_TYPE_UC || traits & ON_UC, GW_EINVAL,
            "opcode does not exist on a UC QP");
    REQUIRE(qp->type != GW_HCA_QP_TYPE_UD || traits & ON_UD, GW_EINVAL,
            "opcode does not exist on a UD QP");
    if (traits & WRITES)
        REQUIRE_FEATURE(RC_WRITE);
    if (traits & SENDS && qp->type != GW_HCA_QP_TYPE_UD)
        REQUIRE_FEATURE(RC_SEND);
    if (traits & HAS_IMMEDIATE)
        REQUIRE_FEATURE(IMMEDIATE);
    if (traits & READS)
        REQUIRE_FEATURE(RC_READ);
    if (traits & IS_ATOMIC)
        REQUIRE_FEATURE(ATOMICS);
    if (traits & USES_WINDOWS)
        REQUIRE_FEATURE(WINDOWS);
    return GW_OK;
}

static int check_data(struct gw_hca *hca, const struct gw_send_wr *wr)
{
    if (!(wr->flags & GW_SEND_INLINE)) {
        REQUIRE(wr->inline_length == 0, GW_EINVAL, "inline_length needs GW_SEND_INLINE");
        return gw_sg_list_check_(hca, wr->sg_list, wr->num_sge);
    }
    REQUIRE_FEATURE(INLINE);
    REQUIRE(traits_of[wr->opcode] & (WRITES | SENDS), GW_EINVAL, "opcode takes no inline data");
    REQUIRE(wr->num_sge == 0, GW_EINVAL, "GW_SEND_INLINE takes inline_data, not sg_list");
    REQUIRE(wr->inline_length <= GW_MAX_INLINE, GW_EINVAL, "inline_length is above 64");
    REQUIRE(wr->inline_data || wr->inline_length == 0, GW_EINVAL, "inline_data is NULL");
    return GW_OK;
}

static int check_request(struct gw_hca *hca, const struct gw_qp *qp, const struct gw_send_wr *wr)
{
    REQUIRE((uint32_t)wr->opcode < COUNT_OF(traits_of), GW_EINVAL, "opcode is unknown");
    REQUIRE(wr->flags <= ANY_SEND_FLAG, GW_EINVAL, "flags has unknown bits");
    TRY(check_opcode(hca, qp, traits_of[wr->opcode]));
    TRY(check_data(hca, wr));
    if (wr->opcode == GW_HCA_WR_OPCODE_BIND_MW)
        REQUIRE(wr->bind.access <= ANY_ACCESS, GW_EINVAL, "bind.access has unknown bits");
    if (qp->type != GW_HCA_QP_TYPE_UD)
        return GW_OK;
    REQUIRE(wr->ud.path, GW_EINVAL, "a request on a UD QP needs ud.path");
    REQUIRE(wr->ud.remote_qpn <= MAX_24_BITS, GW_EINVAL, "ud.remote_qpn does not fit in 24 bits");
    return gw_path_check_(hca, wr->ud.path);
}

static void encode_header(uint8_t *header, const struct gw_qp *qp, const struct gw_send_wr *wr)
{
    bool invalidates = wr->opcode == GW_HCA_WR_OPCODE_LOCAL_INV ||
                       wr->opcode == GW_HCA_WR_OPCODE_SEND_WITH_INV;
    bool is_datagram = qp->type == GW_HCA_QP_TYPE_UD;

    GW_PUT(header, GW_HCA_SEND_HEADER_OPCODE, wr->opcode);
    GW_PUT(header, GW_HCA_SEND_HEADER_FENCE, (wr->flags & GW_SEND_FENCE) != 0);
    GW_PUT(header, GW_HCA_SEND_HEADER_SIGNALED, (wr->flags & GW_SEND_SIGNALED) != 0);
    GW_PUT(header, GW_HCA_SEND_HEADER_SOLICITED, (wr->flags & GW_SEND_SOLICITED) != 0);
    GW_PUT(header, GW_HCA_SEND_HEADER_IS_INLINE, (wr->flags & GW_SEND_INLINE) != 0);
    GW_PUT(header, GW_HCA_SEND_HEADER_NUM_SGE, wr->num_sge);
    GW_PUT(header, GW_HCA_SEND_HEADER_INLINE_LENGTH, wr->inline_length);
    GW_PUT(header, GW_HCA_SEND_HEADER_IMMEDIATE, invalidates ? wr->invalidate_rkey : wr->imm_data);
    GW_PUT(header, GW_HCA_SEND_HEADER_REMOTE_ADDRESS, wr->remote_address);
    GW_PUT(header, GW_HCA_SEND_HEADER_REMOTE_KEY, is_datagram ? wr->ud.remote_qkey : wr->rkey);
    GW_PUT(header, GW_HCA_SEND_HEADER_REMOTE_QPN, is_datagram ? wr->ud.remote_qpn : 0);
}

static void encode_segment(uint8_t *segment, const struct gw_qp *qp, const struct gw_send_wr *wr)
{
    if (qp->type == GW_HCA_QP_TYPE_UD) {
        gw_path_encode_(segment, wr->ud.path, qp->qpn, wr->ud.remote_qpn);
    } else if (wr->opcode == GW_HCA_WR_OPCODE_ATOMIC_CMP_AND_SWP) {
        GW_PUT(segment, GW_HCA_ATOMIC_SEGMENT_SWAP_ADD, wr->swap);
        GW_PUT(segment, GW_HCA_ATOMIC_SEGMENT_COMPARE, wr->compare_add);
    } else if (wr->opcode == GW_HCA_WR_OPCODE_ATOMIC_FETCH_AND_ADD) {
        GW_PUT(segment, GW_HCA_ATOMIC_SEGMENT_SWAP_ADD, wr->compare_add);
    } else if (wr->opcode == GW_HCA_WR_OPCODE_BIND_MW) {
        GW_PUT(segment, GW_HCA_BIND_SEGMENT_ADDRESS, wr->bind.address);
        GW_PUT(segment, GW_HCA_BIND_SEGMENT_LENGTH, wr->bind.length);
        GW_PUT(segment, GW_HCA_BIND_SEGMENT_REGION_KEY, wr->bind.region_key);
        GW_PUT(segment, GW_HCA_BIND_SEGMENT_WINDOW_KEY, wr->rkey);
        GW_PUT(segment, GW_HCA_BIND_SEGMENT_ACCESS, wr->bind.access);
    }
}

static void push_request(struct gw_hca *hca, struct gw_qp *qp, const struct gw_send_wr *wr)
{
    uint8_t wqe[GW_SEND_WQE_BYTES] = {0};
    struct gw_receipt receipt = {.wr_id = wr->wr_id, .length = wr->inline_length};

    encode_header(wqe, qp, wr);
    encode_segment(wqe + SEGMENT_OFFSET, qp, wr);
    copy_bytes(wqe + DATA_OFFSET, wr->inline_data, wr->inline_length);
    receipt.length += gw_sg_list_encode_(wqe + DATA_OFFSET, wr->sg_list, wr->num_sge);
    gw_queue_push_(hca, &qp->send, wqe, sizeof wqe, receipt);
}

/* The newest requests that no completion is sure to retire. Errors retire them too. */
static uint32_t unsignaled_tail(const struct gw_qp *qp)
{
    return qp->unsignaled < outstanding(&qp->send) ? qp->unsignaled : outstanding(&qp->send);
}

int gw_qp_post_send(struct gw_hca *hca, struct gw_qp *qp, const struct gw_send_wr *wrs,
                    size_t count)
{
    uint32_t unsignaled;

    REQUIRE_LIVE(qps, qp);
    REQUIRE(qp->last_set >= GW_HCA_QP_STATE_RTS, GW_EINVAL,
            "qp takes no sends in RESET, INIT or RTR");
    REQUIRE(wrs || count == 0, GW_EINVAL, "wrs is NULL");
    REQUIRE(count <= qp->send.ring.entries - outstanding(&qp->send), GW_ENOMEM,
            "the send queue has no room for that many requests");
    unsignaled = unsignaled_tail(qp);
    for (size_t i = 0; i < count; i++) {
        int status = check_request(hca, qp, &wrs[i]);

        unsignaled = wrs[i].flags & GW_SEND_SIGNALED ? 0 : unsignaled + 1;
        if (status == GW_OK && unsignaled == qp->send.ring.entries)
            status = refuse(hca, GW_EINVAL,
                            "a send queue full of unsignaled requests would never drain");
        if (status < 0) {
            hca->error_cause = &wrs[i];
            return status;
        }
    }
    for (size_t i = 0; i < count; i++)
        push_request(hca, qp, &wrs[i]);
    /* In ERR every request is flushed with a completion, signaled or not. */
    qp->unsignaled = count > 0 && qp->last_set == GW_HCA_QP_STATE_ERR ? 0 : unsignaled;
    if (count > 0)
        gw_ring_doorbell_(hca, GW_HCA_REG_SEND_DOORBELL, qp->node_.slot, qp->send.producer);
    return GW_OK;
}

/* Unsignaled requests that succeeded before a QP failed get no completion, not even a flush. So an
 * empty request goes behind them, as soon as there is room, and its flush retires them. */
void gw_qp_mark_end_(struct gw_hca *hca, struct gw_qp *qp)
{
    static const uint8_t marker[GW_SEND_WQE_BYTES] = {0};

    if (qp->last_set != GW_HCA_QP_STATE_ERR || unsignaled_tail(qp) == 0 ||
        outstanding(&qp->send) == qp->send.ring.entries)
        return;
    gw_queue_push_(hca, &qp->send, marker, sizeof marker,
                   (struct gw_receipt){.flags = RECEIPT_MARKER});
    qp->unsignaled = 0;
    gw_ring_doorbell_(hca, GW_HCA_REG_SEND_DOORBELL, qp->node_.slot, qp->send.producer);
}
