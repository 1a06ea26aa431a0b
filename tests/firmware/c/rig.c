#include "rig.h"

struct node a, b;
uint32_t parameter;

static struct watch {
    const struct gw_platform *board;
    bool needs_barrier, has_read_phase;
} watches[2];

static unsigned changes, changes_before;
static struct node before;

void check(bool condition, const char *text, const char *file, int line)
{
    if (!condition) {
        fprintf(stderr, "%s:%d: %s (a: %s; b: %s)\n", file, line, text, a.hca.error, b.hca.error);
        exit(EXIT_FAILURE);
    }
}

void remember(void)
{
    memcpy(&before, &a, sizeof a);
    changes_before = changes;
}

bool is_unchanged(void)
{
    before.hca.error = a.hca.error;
    before.hca.error_cause = a.hca.error_cause;
    return changes == changes_before && memcmp(&before, &a, sizeof a) == 0;
}

static uint32_t read32(void *context, uint32_t offset)
{
    const struct gw_platform *board = ((struct watch *)context)->board;

    return board->read32(board->context, offset);
}

static void write32(void *context, uint32_t offset, uint32_t value)
{
    struct watch *watch = context;
    bool is_command = offset == GW_HCA_REG_COMMAND_START;
    bool is_doorbell = offset >= GW_HCA_REG_SEND_DOORBELL && offset != GW_HCA_REG_CQ_ARM;

    if (is_command || is_doorbell)
        CHECK(!watch->needs_barrier);
    changes += is_doorbell || (is_command && value != GW_HCA_COMMAND_QUERY_QP);
    watch->board->write32(watch->board->context, offset, value);
}

static void delay_ns(void *context, uint32_t duration_ns)
{
    const struct gw_platform *board = ((struct watch *)context)->board;

    board->delay_ns(board->context, duration_ns);
}

static void dma_read(void *context, uint64_t address, void *data, size_t length)
{
    struct watch *watch = context;

    CHECK(length == 1 || !watch->has_read_phase);
    watch->has_read_phase = length == 1;
    watch->needs_barrier = true;
    watch->board->dma_read(watch->board->context, address, data, length);
}

static void dma_write(void *context, uint64_t address, const void *data, size_t length)
{
    struct watch *watch = context;

    changes++;
    watch->needs_barrier = true;
    watch->board->dma_write(watch->board->context, address, data, length);
}

static void barrier(void *context)
{
    struct watch *watch = context;

    watch->needs_barrier = watch->has_read_phase = false;
}

void put(struct node *node, uint64_t address, const void *data, size_t length)
{
    const struct gw_platform *board = watches[node->index].board;

    board->dma_write(board->context, address, data, length);
}

bool holds(struct node *node, uint64_t address, const void *data, size_t length)
{
    const struct gw_platform *board = watches[node->index].board;
    static uint8_t found[BUFFER_BYTES];

    board->dma_read(board->context, address, found, length);
    return memcmp(found, data, length) == 0;
}

void pass_ns(uint32_t duration_ns)
{
    delay_ns(&watches[0], duration_ns);
}

struct gw_ring dirty_ring(struct node *node, uint32_t entries, uint32_t entry_bytes)
{
    static uint8_t ones[BUFFER_BYTES];
    struct gw_ring ring = {gw_board_dma_alloc(node->index, entries * entry_bytes), entries};

    put(node, ring.address, memset(ones, 0xFF, sizeof ones), entries * entry_bytes);
    return ring;
}

static void open_node(struct node *node, unsigned index)
{
    uint8_t host = (uint8_t)(index + 1);
    struct gw_mr_attr region = {.pd = 3, .access = 31, .length = BUFFER_BYTES};

    watches[index].board = gw_board_hca(index);
    if (!watches[index].board)
        return;
    *node = (struct node){
        .index = index,
        .gid = {.gid = {[10] = 0xFF, 0xFF, 192, 0, 2, host}, .type = GW_HCA_GID_TYPE_ROCE_V2},
        .mac = {2, 0x10, 0x20, 0x30, 0x40, host},
        .platform = {&watches[index], read32, write32, delay_ns, dma_read, dma_write, barrier},
    };
    OK(gw_hca_open(&node->hca, &node->platform, node->mac));
    OK(gw_hca_set_gid(&node->hca, 0, &node->gid));
    OK(gw_hca_enable_events(&node->hca, dirty_ring(node, 8, GW_HCA_EVENT_ENTRY_BYTES)));
    OK(gw_cq_create(&node->hca, &node->cq, dirty_ring(node, 2 * DEPTH, GW_HCA_COMPLETION_BYTES)));
    node->buffer = region.address = gw_board_dma_alloc(index, BUFFER_BYTES);
    OK(gw_mr_register(&node->hca, &node->mr, &region));
}

void create_srq(struct node *node)
{
    struct gw_queue_attr attr = {dirty_ring(node, DEPTH, GW_RECV_WQE_BYTES), node->shared};

    OK(gw_srq_create(&node->hca, &node->srq, 3, &attr));
}

struct gw_qp_init_attr qp_init(struct node *node, enum gw_hca_qp_type type)
{
    struct gw_qp_init_attr attr = {
        .type = type, .pd = 3, .send_cq = &node->cq, .recv_cq = &node->cq};

    attr.send = (struct gw_queue_attr){dirty_ring(node, DEPTH, GW_SEND_WQE_BYTES), node->sends};
    attr.recv = (struct gw_queue_attr){dirty_ring(node, DEPTH, GW_RECV_WQE_BYTES), node->receives};
    attr.srq = node->srq.queue.receipts ? &node->srq : NULL;
    return attr;
}

struct gw_qp_attr attr_towards(const struct node *peer)
{
    struct gw_qp_attr attr = {.access = 14, .qkey = QKEY, .path_mtu = 1024, .timeout = 8};

    attr.dest_qpn = peer->qp.qpn;
    attr.rq_psn = attr.sq_psn = 0xFFFFFE;
    attr.retry_cnt = attr.rnr_retry = attr.min_rnr_timer = 2;
    attr.max_rd_atomic = attr.max_dest_rd_atomic = 4;
    attr.path.hop_limit = 64;
    memcpy(attr.path.dgid, peer->gid.gid, 16);
    memcpy(attr.path.dmac, peer->mac, 6);
    return attr;
}

void connect_pair(enum gw_hca_qp_type type)
{
    struct gw_qp_init_attr init_a = qp_init(&a, type), init_b = qp_init(&b, type);
    struct gw_qp_attr attr;

    init_a.qpn = 0xABCDE5; /* its slot is not its number */
    OK(gw_qp_create(&a.hca, &a.qp, &init_a));
    OK(gw_qp_create(&b.hca, &b.qp, &init_b));
    attr = attr_towards(&b);
    OK(gw_qp_connect(&a.hca, &a.qp, &attr));
    attr = attr_towards(&a);
    OK(gw_qp_connect(&b.hca, &b.qp, &attr));
}

void post_receive(struct node *node, uint64_t wr_id)
{
    struct gw_sge sge = {node->buffer, 4096, node->mr.key};
    struct gw_recv_wr wr = {wr_id, &sge, 1};

    if (node->qp.srq)
        OK(gw_srq_post_recv(&node->hca, &node->srq, &wr, 1));
    else
        OK(gw_qp_post_recv(&node->hca, &node->qp, &wr, 1));
}

void post_write(uint64_t wr_id, uint32_t flags)
{
    struct gw_sge sge = {a.buffer, 8, a.mr.key};
    struct gw_send_wr wr = {.wr_id = wr_id, .flags = flags, .sg_list = &sge, .num_sge = 1};

    wr.remote_address = b.buffer;
    wr.rkey = b.mr.key;
    OK(gw_qp_post_send(&a.hca, &a.qp, &wr, 1));
}

struct gw_wc next_wc(struct node *node)
{
    struct gw_wc wc;

    OK(gw_cq_wait(&node->hca, &node->cq, &wc, TIMEOUT_NS));
    return wc;
}

struct gw_wc perform(struct gw_send_wr wr)
{
    struct gw_wc wc;

    wr.flags |= GW_SEND_SIGNALED;
    wr.wr_id = UINT64_C(0xFEDCBA9876543210) + wr.opcode;
    OK(gw_qp_post_send(&a.hca, &a.qp, &wr, 1));
    wc = next_wc(&a);
    CHECK(wc.wr_id == wr.wr_id && wc.qpn == a.qp.qpn && !wc.is_receive);
    return wc;
}

bool has_event(struct node *node, enum gw_hca_event_type type, uint32_t source)
{
    struct gw_event events[8];
    int count = gw_hca_poll_events(&node->hca, events, 8);

    for (int i = 0; i < count; i++) {
        if (events[i].type == type && events[i].source == source)
            return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    const struct test_case *lists[] = {traffic_cases, error_cases, refusal_cases};

    parameter = argc > 2 ? (uint32_t)atol(argv[2]) : 0;
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
        for (const struct test_case *each = lists[list]; each->name; each++) {
            if (strcmp(each->name, argv[1]) == 0) {
                open_node(&a, 0);
                open_node(&b, 1);
                each->run();
                return EXIT_SUCCESS;
            }
        }
    }
    return EXIT_FAILURE;
}
