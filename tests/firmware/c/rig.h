/* Two opened HCAs, behind a platform that checks the driver's barriers and counts its writes. */

#ifndef RIG_H
#define RIG_H

#include "goldwire/board.h"
#include "goldwire/hca.h"
#include "goldwire/sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEPTH 8u
#define BUFFER_BYTES 16384u
#define TIMEOUT_NS 100000000u
#define QKEY 0x11111111u
#define OPCODE(name) GW_HCA_WR_OPCODE_##name
#define STATUS(name) GW_HCA_WC_STATUS_##name
#define STATE(name) GW_HCA_QP_STATE_##name
#define EVENT(name) GW_HCA_EVENT_TYPE_##name

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == GW_OK)

/* The call on node `a` is refused with these words, writes nothing, and changes none of `a`. */
#define REFUSED(call, status, words)                                                               \
    do {                                                                                           \
        remember();                                                                                \
        CHECK((call) == (status));                                                                 \
        CHECK(strstr(a.hca.error, words));                                                         \
        CHECK(is_unchanged());                                                                     \
    } while (0)

struct node {
    unsigned index;
    struct gw_gid_attr gid;
    uint8_t mac[6];
    struct gw_platform platform;
    struct gw_hca hca;
    struct gw_cq cq;
    struct gw_qp qp;
    struct gw_srq srq;
    struct gw_receipt sends[DEPTH], receives[DEPTH], shared[DEPTH];
    struct gw_mr mr;
    uint64_t buffer;
};

extern struct node a, b;
extern uint32_t parameter; /* the number after the case's name */

void check(bool condition, const char *text, const char *file, int line);
void remember(void);
bool is_unchanged(void);

struct gw_ring dirty_ring(struct node *node, uint32_t entries, uint32_t entry_bytes);
struct gw_qp_init_attr qp_init(struct node *node, enum gw_hca_qp_type type);
struct gw_qp_attr attr_towards(const struct node *peer);
void create_srq(struct node *node);
/* Connects a.qp and b.qp. A node that has an SRQ receives through it. */
void connect_pair(enum gw_hca_qp_type type);

void put(struct node *node, uint64_t address, const void *data, size_t length);
bool holds(struct node *node, uint64_t address, const void *data, size_t length);
void pass_ns(uint32_t duration_ns);
void post_receive(struct node *node, uint64_t wr_id);
void post_write(uint64_t wr_id, uint32_t flags);
struct gw_wc next_wc(struct node *node);
/* Posts on a.qp, signaled, and returns the completion. */
struct gw_wc perform(struct gw_send_wr wr);
bool has_event(struct node *node, enum gw_hca_event_type type, uint32_t source);

struct test_case {
    const char *name;
    void (*run)(void);
};

/* Each ends with an empty case. */
extern const struct test_case traffic_cases[], error_cases[], refusal_cases[];

#endif
