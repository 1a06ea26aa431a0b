/* Work requests and completions, named after libibverbs. Numbers are in the processor's order. */

#ifndef GOLDWIRE_HCA_WORK_H
#define GOLDWIRE_HCA_WORK_H

#include "goldwire/hca_regs.h"
#include "goldwire/platform.h"

#define GW_MAX_INLINE 64u

/* The way to a peer. */
struct gw_path {
    uint8_t dgid[16];
    uint8_t dmac[6];
    uint8_t sgid_index, hop_limit, traffic_class, sl;
    uint32_t flow_label;
    uint16_t udp_sport; /* 0 derives it as Linux does, from the flow label or else the QPNs */
};

struct gw_sge {
    uint64_t address;
    uint32_t length, lkey;
};

enum gw_send_flags {
    GW_SEND_FENCE = 1,
    GW_SEND_SIGNALED = 2,
    GW_SEND_SOLICITED = 4,
    GW_SEND_INLINE = 8
};

struct gw_send_wr {
    uint64_t wr_id;
    enum gw_hca_wr_opcode opcode;
    uint32_t flags; /* gw_send_flags */
    const struct gw_sge *sg_list;
    uint32_t num_sge;
    const void *inline_data; /* with GW_SEND_INLINE, in place of sg_list */
    uint32_t inline_length;
    uint32_t imm_data;
    uint32_t invalidate_rkey; /* SEND_WITH_INV and LOCAL_INV */
    uint64_t remote_address;
    uint32_t rkey; /* for BIND_MW, the window's new key */
    uint64_t compare_add, swap;
    struct {
        uint64_t address, length;
        uint32_t region_key, access;
    } bind;
    struct {
        const struct gw_path *path;
        uint32_t remote_qpn, remote_qkey;
    } ud;
};

struct gw_recv_wr {
    uint64_t wr_id;
    const struct gw_sge *sg_list;
    uint32_t num_sge;
};

enum gw_wc_flags { GW_WC_GRH = 1, GW_WC_WITH_IMM = 2, GW_WC_WITH_INV = 8 };

/* In error, only the first four members are set. */
struct gw_wc {
    uint64_t wr_id;
    enum gw_hca_wc_status status;
    uint32_t qpn;
    bool is_receive;
    enum gw_hca_wc_opcode opcode;
    uint32_t byte_length;
    uint32_t flags; /* gw_wc_flags */
    uint32_t imm_data, invalidated_rkey;
    uint32_t source_qpn; /* UD, as are the rest */
    uint8_t source_mac[6];
    uint8_t gid_index, pkey_index, sl;
};

#endif
