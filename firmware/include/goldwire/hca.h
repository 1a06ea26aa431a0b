/* The HCA's driver.
 *
 * The caller owns every structure and every ring, and keeps them in place until it has destroyed
 * the object. Members under "private" are the driver's; the others are for reading only.
 *
 * A call returns GW_OK, a count, or a negative gw_status. A refused call changes nothing but
 * `error` and `error_cause`. Calls on one device must not overlap, except gw_hca_poll_events. */

#ifndef GOLDWIRE_HCA_H
#define GOLDWIRE_HCA_H

#include "goldwire/hca_regs.h"
#include "goldwire/hca_work.h"
#include "goldwire/platform.h"

#define GW_PAGE_BYTES 4096u
#define GW_RING_ALIGNMENT 128u
#define GW_SEND_WQE_BYTES 128u
#define GW_RECV_WQE_BYTES 64u

/* Private: how the driver finds an object by its number. */
struct gw_node_ {
    struct gw_node_ *next;
    uint32_t number, slot;
};

struct gw_table_ {
    struct gw_node_ *buckets[16];
    uint32_t slots, used, first, last, cursor;
};

/* A ring in DMA memory. */
struct gw_ring {
    uint64_t address; /* a multiple of GW_RING_ALIGNMENT */
    uint32_t entries; /* a power of two, up to 32,768 */
};

/* What the driver remembers of one posted request. All members are private. */
struct gw_receipt {
    uint64_t wr_id;
    uint32_t length;
    uint8_t flags;
};

struct gw_queue_attr {
    struct gw_ring ring;
    struct gw_receipt *receipts; /* as many as the ring has entries, in the processor's memory */
};

struct gw_work_queue_ {
    struct gw_ring ring;
    struct gw_receipt *receipts;
    uint16_t producer, oldest;
};

struct gw_entry_queue_ {
    struct gw_ring ring;
    uint16_t consumer;
};

struct gw_hca_attr {
    uint32_t features; /* gw_hca_feature bits */
    uint32_t max_qp, max_cq, max_srq, max_mr, max_mw, max_pages;
    uint32_t max_mtu; /* in bytes */
    uint32_t max_sge, max_rd_atomic, max_gids, max_pkeys;
};

struct gw_hca {
    struct gw_hca_attr attr;
    const char *error;       /* why the last refused call was refused */
    const void *error_cause; /* the work request at fault, or NULL */
    /* private */
    struct gw_platform platform;
    bool is_open;
    uint32_t gids_set[8];
    struct gw_entry_queue_ events;
    struct gw_table_ qps, cqs, srqs, mrs, mws;
    struct gw_mr *mrs_by_page;
};

/* ---- The device ---- */

/* Takes over a freshly reset device. `platform` is copied. */
int gw_hca_open(struct gw_hca *hca, const struct gw_platform *platform, const uint8_t mac[6]);

struct gw_gid_attr {
    uint8_t gid[16];           /* an IPv4 address is ::ffff:a.b.c.d */
    enum gw_hca_gid_type type; /* UNUSED empties the entry */
    bool has_vlan;
    uint16_t vlan_id;
};

int gw_hca_set_gid(struct gw_hca *hca, uint32_t index, const struct gw_gid_attr *attr);
int gw_hca_set_pkey(struct gw_hca *hca, uint32_t index, uint16_t pkey);
int gw_hca_read_counter(struct gw_hca *hca, enum gw_hca_counter counter, uint32_t *value);

/* Returns 1 for Down, 2 for Init, 3 for Armed and 4 for Active. */
int gw_hca_port_state(struct gw_hca *hca);

/* ---- Congestion control ---- */

struct gw_dcqcn_attr {
    uint32_t line_rate_mbps;
    bool notify; /* answer marked packets with CNPs */
    bool react;  /* obey CNPs, and send packets as ECN-capable */
    uint8_t cnp_dscp, cnp_priority;
    uint8_t gain_shift; /* the gain is 1 over 2 to this power */
    uint8_t fast_recovery_steps;
    uint32_t cnp_interval_ns, alpha_period_ns, increase_period_ns;
    uint32_t increase_bytes;
    uint32_t additive_step_mbps, hyper_step_mbps, min_rate_mbps;
};

/* An initializer with DCQCN's published parameters, for a link of this rate. */
#define GW_DCQCN_DEFAULTS(mbps)                                                                    \
    {                                                                                              \
        .line_rate_mbps = (mbps), .notify = true, .react = true, .cnp_dscp = 48,                   \
        .cnp_priority = 6, .gain_shift = 8, .fast_recovery_steps = 5, .cnp_interval_ns = 50000,    \
        .alpha_period_ns = 55000, .increase_period_ns = 55000, .increase_bytes = 10000000,         \
        .additive_step_mbps = 40, .hyper_step_mbps = 200, .min_rate_mbps = 100                     \
    }

/* Turns DCQCN on for every QP, or changes its parameters. NULL turns it off. */
int gw_hca_set_dcqcn(struct gw_hca *hca, const struct gw_dcqcn_attr *attr);

/* ---- Events and the interrupt ---- */

struct gw_event {
    enum gw_hca_event_type type;
    uint32_t source; /* the QPN, or the number of the CQ, the SRQ or the port */
};

/* Gives the device its event ring, of GW_HCA_EVENT_ENTRY_BYTES for each entry. */
int gw_hca_enable_events(struct gw_hca *hca, struct gw_ring ring);

/* Takes up to `most` events and returns their number. The interrupt falls when none is left. An
 * interrupt handler may call this in the middle of any other call, if nothing else calls it. */
int gw_hca_poll_events(struct gw_hca *hca, struct gw_event *events, int most);

/* ---- Regions and windows ---- */

struct gw_mr_attr {
    uint16_t pd;     /* any number: a QP can use the regions that have its own */
    uint32_t access; /* gw_hca_access bits */
    uint64_t address, length; /* as work requests and peers name the bytes */
    /* The DMA address of each page that the region touches. NULL: `address` is a DMA address. */
    const uint64_t *pages;
};

struct gw_mr {
    struct gw_node_ node_; /* private */
    uint32_t key;          /* both the L_Key and the R_Key */
    /* private */
    uint32_t first_page, pages;
    struct gw_mr *next_by_page;
};

struct gw_mw {
    struct gw_node_ node_; /* private */
    uint32_t key;          /* bind the window with this and a new low byte */
};

int gw_mr_register(struct gw_hca *hca, struct gw_mr *mr, const struct gw_mr_attr *attr);
int gw_mr_deregister(struct gw_hca *hca, struct gw_mr *mr);
int gw_mw_alloc(struct gw_hca *hca, struct gw_mw *mw, uint16_t pd);
int gw_mw_dealloc(struct gw_hca *hca, struct gw_mw *mw);

/* ---- Completion queues ---- */

struct gw_cq {
    struct gw_node_ node_; /* private */
    uint32_t cqn;
    /* private */
    struct gw_entry_queue_ queue;
    uint32_t users;
};

/* The ring takes GW_HCA_COMPLETION_BYTES for each entry. */
int gw_cq_create(struct gw_hca *hca, struct gw_cq *cq, struct gw_ring ring);
int gw_cq_destroy(struct gw_hca *hca, struct gw_cq *cq);

/* Takes up to `most` completions and returns their number. */
int gw_cq_poll(struct gw_hca *hca, struct gw_cq *cq, struct gw_wc *wcs, int most);

/* Waits for one completion and takes it, or returns GW_ETIMEDOUT. */
int gw_cq_wait(struct gw_hca *hca, struct gw_cq *cq, struct gw_wc *wc, uint64_t timeout_ns);

/* Asks for one COMPLETION event, for the next entry. Poll after it, for those already there. */
int gw_cq_arm(struct gw_hca *hca, struct gw_cq *cq, bool solicited_only);

/* ---- Shared receive queues ---- */

struct gw_srq {
    struct gw_node_ node_; /* private */
    uint32_t srqn;
    /* private */
    struct gw_work_queue_ queue;
    uint32_t users;
};

int gw_srq_create(struct gw_hca *hca, struct gw_srq *srq, uint16_t pd,
                  const struct gw_queue_attr *attr);
int gw_srq_destroy(struct gw_hca *hca, struct gw_srq *srq);

/* Asks for one SRQ_LIMIT_REACHED event when fewer than `limit` requests are left. */
int gw_srq_arm(struct gw_hca *hca, struct gw_srq *srq, uint32_t limit);
int gw_srq_post_recv(struct gw_hca *hca, struct gw_srq *srq, const struct gw_recv_wr *wrs,
                     size_t count);

/* ---- Queue pairs ---- */

struct gw_qp_init_attr {
    enum gw_hca_qp_type type;
    uint32_t qpn; /* 0 lets the driver choose */
    uint16_t pd;
    struct gw_cq *send_cq, *recv_cq;
    struct gw_queue_attr send, recv;
    struct gw_srq *srq; /* if not NULL, it takes the place of `recv` */
};

/* The device takes all of these in every transition. */
struct gw_qp_attr {
    uint32_t access; /* the REMOTE_ bits of gw_hca_access */
    uint32_t pkey_index;
    uint32_t qkey;       /* UD */
    struct gw_path path; /* RC and UC, as are the next three */
    uint32_t path_mtu;   /* in bytes */
    uint32_t dest_qpn, rq_psn;
    uint32_t sq_psn;
    uint8_t timeout, retry_cnt, rnr_retry, min_rnr_timer; /* RC, as are the next two */
    uint8_t max_rd_atomic, max_dest_rd_atomic;
    bool notify_drained; /* from RTS to SQD */
};

struct gw_qp {
    struct gw_node_ node_; /* private */
    uint32_t qpn;
    /* private */
    enum gw_hca_qp_type type;
    enum gw_hca_qp_state last_set;
    struct gw_cq *send_cq, *recv_cq;
    struct gw_srq *srq;
    struct gw_work_queue_ send, recv;
    uint32_t unsignaled; /* sends posted since the last signaled one */
};

int gw_qp_create(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_init_attr *attr);

/* This, like a move to RESET, discards the QP's completions that have not been polled. */
int gw_qp_destroy(struct gw_hca *hca, struct gw_qp *qp);

/* Makes one transition. `attr` may be NULL for RESET and ERR. After a move to ERR, polling brings
 * gw_qp_outstanding to 0, whatever was posted. */
int gw_qp_modify(struct gw_hca *hca, struct gw_qp *qp, enum gw_hca_qp_state state,
                 const struct gw_qp_attr *attr);

/* Takes a QP from RESET, INIT or RTR to RTS. */
int gw_qp_connect(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_attr *attr);

/* Takes a QP from ERR or SQE back to RTS. GW_EBUSY while that would lose a completion. */
int gw_qp_recover(struct gw_hca *hca, struct gw_qp *qp, const struct gw_qp_attr *attr);

/* Asks the device, and returns a gw_hca_qp_state. */
int gw_qp_state(struct gw_hca *hca, struct gw_qp *qp);

/* Asks the device, and returns the rate that DCQCN allows the QP now. */
int gw_qp_rate_mbps(struct gw_hca *hca, struct gw_qp *qp);

/* Returns how many requests hold a place in the QP's own rings. */
int gw_qp_outstanding(struct gw_hca *hca, struct gw_qp *qp);

/* These post all of the requests, with one doorbell, or none. */
int gw_qp_post_send(struct gw_hca *hca, struct gw_qp *qp, const struct gw_send_wr *wrs,
                    size_t count);
int gw_qp_post_recv(struct gw_hca *hca, struct gw_qp *qp, const struct gw_recv_wr *wrs,
                    size_t count);

int gw_qp_attach_mcast(struct gw_hca *hca, struct gw_qp *qp, const uint8_t gid[16]);
int gw_qp_detach_mcast(struct gw_hca *hca, struct gw_qp *qp, const uint8_t gid[16]);

#endif
