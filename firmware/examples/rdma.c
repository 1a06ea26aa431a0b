/* Two HCAs on one cable: a WRITE and a READ, a SEND that interrupts, an error and its recovery.
 *
 *     python -m goldwire.firmware firmware/examples/rdma.c [--rtl]
 */

#include "goldwire/board.h"
#include "goldwire/hca.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEPTH 8u
#define BUFFER_BYTES 8192u
#define TIMEOUT_NS 1000000u
#define MOST_WAKE_UPS 100
#define PD 1

struct node {
    unsigned index;
    const struct gw_platform *platform;
    uint8_t mac[6];
    struct gw_gid_attr address;
    struct gw_hca hca;
    struct gw_cq cq;
    struct gw_qp qp;
    struct gw_receipt sends[DEPTH], receives[DEPTH];
    struct gw_mr mr;
    uint64_t buffer;
};

static void expect(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static int must(struct node *node, int result)
{
    expect(result >= 0, node->hca.error);
    return result;
}

static uint64_t allocate(struct node *node, uint32_t length)
{
    uint64_t address = gw_board_dma_alloc(node->index, length);

    expect(address != 0, "the board has enough DMA memory");
    return address;
}

static struct gw_ring new_ring(struct node *node, uint32_t entries, uint32_t entry_bytes)
{
    return (struct gw_ring){allocate(node, entries * entry_bytes), entries};
}

static void open_device(struct node *node, unsigned index)
{
    uint8_t host = (uint8_t)(index + 1);

    *node = (struct node){
        .index = index,
        .platform = gw_board_hca(index),
        .mac = {0x02, 0, 0, 0, 0, host},
        .address = {.gid = {[10] = 0xFF, 0xFF, 192, 0, 2, host}, .type = GW_HCA_GID_TYPE_ROCE_V2},
    };
    expect(node->platform, "the board has two HCAs");
    must(node, gw_hca_open(&node->hca, node->platform, node->mac));
    must(node, gw_hca_set_gid(&node->hca, 0, &node->address));
    must(node, gw_hca_enable_events(&node->hca, new_ring(node, 16, GW_HCA_EVENT_ENTRY_BYTES)));
}

static void create_objects(struct node *node)
{
    struct gw_mr_attr region = {
        .pd = PD,
        .access =
            GW_HCA_ACCESS_LOCAL_WRITE | GW_HCA_ACCESS_REMOTE_WRITE | GW_HCA_ACCESS_REMOTE_READ,
        .address = allocate(node, BUFFER_BYTES),
        .length = BUFFER_BYTES,
    };
    struct gw_ring completions = new_ring(node, 2 * DEPTH, GW_HCA_COMPLETION_BYTES);
    struct gw_qp_init_attr qp = {
        .type = GW_HCA_QP_TYPE_RC,
        .pd = PD,
        .send_cq = &node->cq,
        .recv_cq = &node->cq,
        .send.receipts = node->sends,
        .recv.receipts = node->receives,
    };

    qp.send.ring = new_ring(node, DEPTH, GW_SEND_WQE_BYTES);
    qp.recv.ring = new_ring(node, DEPTH, GW_RECV_WQE_BYTES);
    node->buffer = region.address;
    must(node, gw_mr_register(&node->hca, &node->mr, &region));
    must(node, gw_cq_create(&node->hca, &node->cq, completions));
    must(node, gw_qp_create(&node->hca, &node->qp, &qp));
}

static struct gw_qp_attr connection_to(const struct node *peer, uint32_t psn)
{
    struct gw_qp_attr attr = {
        .access = GW_HCA_ACCESS_REMOTE_WRITE | GW_HCA_ACCESS_REMOTE_READ,
        .path = {.hop_limit = 64},
        .path_mtu = 1024,
        .dest_qpn = peer->qp.qpn,
        .rq_psn = psn,
        .sq_psn = psn,
        .timeout = 14,
        .retry_cnt = 7,
        .rnr_retry = 7,
        .min_rnr_timer = 12,
        .max_rd_atomic = 1,
        .max_dest_rd_atomic = 1,
    };

    memcpy(attr.path.dgid, peer->address.gid, sizeof attr.path.dgid);
    memcpy(attr.path.dmac, peer->mac, sizeof attr.path.dmac);
    return attr;
}

/* Moves bytes between `offset` in our buffer and the start of the peer's. */
static enum gw_hca_wc_status transfer(struct node *node, const struct node *peer,
                                      enum gw_hca_wr_opcode opcode, uint32_t offset,
                                      uint32_t length, uint32_t rkey)
{
    struct gw_sge sge = {node->buffer + offset, length, node->mr.key};
    struct gw_send_wr wr = {.opcode = opcode,
                            .flags = GW_SEND_SIGNALED,
                            .sg_list = &sge,
                            .num_sge = 1,
                            .remote_address = peer->buffer,
                            .rkey = rkey};
    struct gw_wc wc;

    must(node, gw_qp_post_send(&node->hca, &node->qp, &wr, 1));
    must(node, gw_cq_wait(&node->hca, &node->cq, &wc, TIMEOUT_NS));
    return wc.status;
}

static void write_and_read_back(struct node *a, struct node *b, uint32_t length)
{
    static uint8_t sent[BUFFER_BYTES / 2], back[BUFFER_BYTES / 2];

    for (uint32_t i = 0; i < length; i++)
        sent[i] = (uint8_t)(length + i % 251);
    a->platform->dma_write(a->platform->context, a->buffer, sent, length);
    expect(!transfer(a, b, GW_HCA_WR_OPCODE_RDMA_WRITE, 0, length, b->mr.key), "the WRITE");
    expect(!transfer(a, b, GW_HCA_WR_OPCODE_RDMA_READ, sizeof sent, length, b->mr.key), "the READ");
    a->platform->dma_read(a->platform->context, a->buffer + sizeof sent, back, length);
    expect(memcmp(sent, back, length) == 0, "the READ returns what was written");
    printf("wrote %u bytes and read them back\n", (unsigned)length);
}

/* On a board, the call to gw_hca_poll_events is the interrupt's handler. */
static void sleep_until_event(struct node *node, enum gw_hca_event_type type)
{
    struct gw_event event;

    for (int wake_up = 0; wake_up < MOST_WAKE_UPS; wake_up++) {
        expect(gw_board_wait_for_interrupt(node->index, TIMEOUT_NS), "an interrupt comes");
        if (must(node, gw_hca_poll_events(&node->hca, &event, 1)) && event.type == type)
            return;
    }
    expect(false, "the event comes");
}

static void post_receive(struct node *node)
{
    struct gw_sge sge = {node->buffer, BUFFER_BYTES, node->mr.key};
    struct gw_recv_wr wr = {.sg_list = &sge, .num_sge = 1};

    must(node, gw_qp_post_recv(&node->hca, &node->qp, &wr, 1));
}

static void send_with_interrupt(struct node *a, struct node *b)
{
    struct gw_send_wr wr = {.opcode = GW_HCA_WR_OPCODE_SEND,
                            .flags = GW_SEND_INLINE,
                            .inline_data = "hello",
                            .inline_length = 5};
    char text[GW_MAX_INLINE];
    struct gw_wc wc;

    post_receive(b);
    must(b, gw_cq_arm(&b->hca, &b->cq, false));
    must(a, gw_qp_post_send(&a->hca, &a->qp, &wr, 1));
    sleep_until_event(b, GW_HCA_EVENT_TYPE_COMPLETION);
    expect(must(b, gw_cq_poll(&b->hca, &b->cq, &wc, 1)) && wc.byte_length == 5, "the SEND");
    b->platform->dma_read(b->platform->context, b->buffer, text, wc.byte_length);
    printf("an interrupt announced \"%.5s\"\n", text);
}

/* Takes back every request, then connects again. Both ends must agree on the new PSN. */
static void recover(struct node *node, const struct node *peer, uint32_t psn)
{
    struct gw_qp_attr attr = connection_to(peer, psn);
    int flushed = 0;
    struct gw_wc wc;

    must(node, gw_qp_modify(&node->hca, &node->qp, GW_HCA_QP_STATE_ERR, NULL));
    for (uint32_t us = 0; must(node, gw_qp_outstanding(&node->hca, &node->qp)) > 0; us++) {
        expect(us < TIMEOUT_NS / 1000, "the flush ends");
        node->platform->delay_ns(node->platform->context, 1000);
        flushed += must(node, gw_cq_poll(&node->hca, &node->cq, &wc, 1));
    }
    must(node, gw_qp_recover(&node->hca, &node->qp, &attr));
    printf("HCA %u recovered, with %d flushed\n", node->index, flushed);
}

static void fail_and_recover(struct node *a, struct node *b)
{
    enum gw_hca_wc_status status;

    post_receive(b);
    status = transfer(a, b, GW_HCA_WR_OPCODE_RDMA_WRITE, 0, 16, b->mr.key ^ 1);
    expect(status == GW_HCA_WC_STATUS_REM_ACCESS_ERR, "a wrong key is refused");
    sleep_until_event(b, GW_HCA_EVENT_TYPE_QP_ACCESS_ERR);
    printf("a wrong key failed both QPs\n");
    recover(a, b, 5000);
    recover(b, a, 5000);
}

int main(void)
{
    static struct node nodes[2];

    for (unsigned i = 0; i < 2; i++) {
        open_device(&nodes[i], i);
        create_objects(&nodes[i]);
    }
    for (unsigned i = 0; i < 2; i++) {
        struct gw_qp_attr attr = connection_to(&nodes[1 - i], 100);

        must(&nodes[i], gw_qp_connect(&nodes[i].hca, &nodes[i].qp, &attr));
    }
    write_and_read_back(&nodes[0], &nodes[1], 3000);
    send_with_interrupt(&nodes[0], &nodes[1]);
    fail_and_recover(&nodes[0], &nodes[1]);
    write_and_read_back(&nodes[0], &nodes[1], 100);
    for (struct node *node = nodes; node < nodes + 2; node++) {
        must(node, gw_qp_destroy(&node->hca, &node->qp));
        must(node, gw_cq_destroy(&node->hca, &node->cq));
        must(node, gw_mr_deregister(&node->hca, &node->mr));
    }
    return EXIT_SUCCESS;
}
