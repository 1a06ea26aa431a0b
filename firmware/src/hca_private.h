/* What the files of the HCA's driver share. A name that ends in an underscore is private. */

#ifndef GOLDWIRE_HCA_PRIVATE_H
#define GOLDWIRE_HCA_PRIVATE_H

#include "common.h"
#include "goldwire/hca.h"

#define GSI_QPN 1u
#define MAX_24_BITS 0xFFFFFFu
#define KEY_TAG_BITS 8
#define REMOTE_ACCESS                                                                              \
    (GW_HCA_ACCESS_REMOTE_WRITE | GW_HCA_ACCESS_REMOTE_READ | GW_HCA_ACCESS_REMOTE_ATOMIC)
#define ANY_ACCESS (REMOTE_ACCESS | GW_HCA_ACCESS_LOCAL_WRITE | GW_HCA_ACCESS_MW_BIND)

enum receipt_flags {
    RECEIPT_MARKER = 1,  /* the driver's own request, whose completion nobody sees */
    RECEIPT_FINISHED = 2 /* in an SRQ: complete, but behind one that is not */
};

static inline bool is_ipv4(const uint8_t *gid)
{
    return gw_get_(gid, 0, 64) == 0 && little_endian_word(gid + 8) == 0xFFFF0000u;
}

static inline int refuse(struct gw_hca *hca, enum gw_status status, const char *why)
{
    hca->error = why;
    hca->error_cause = NULL;
    return status;
}

/* Returns from the calling function, with a refusal, unless the condition holds. */
#define REQUIRE(condition, status, why)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return refuse(hca, status, why);                                                       \
    } while (0)

#define REQUIRE_FEATURE(name)                                                                      \
    REQUIRE(hca->attr.features & GW_HCA_FEATURE_##name, GW_ENOTSUP,                                \
            "the device lacks the feature " #name)

/* Every public call begins with one of these two. */
#define REQUIRE_OPEN()                                                                             \
    do {                                                                                           \
        if (!hca)                                                                                  \
            return GW_EINVAL;                                                                      \
        REQUIRE(hca->is_open, GW_EIO, "the device is not open: reset it and call gw_hca_open");    \
    } while (0)

#define REQUIRE_LIVE(table, object)                                                                \
    do {                                                                                           \
        REQUIRE_OPEN();                                                                            \
        REQUIRE((object) &&                                                                        \
                    gw_table_find_(&hca->table, (object)->node_.number) == (void *)(object),       \
                GW_ENOENT, #object " does not exist on this device");                              \
    } while (0)

/* hca_device.c. A command returns the status register, or a refusal. */
int gw_command_(struct gw_hca *hca, enum gw_hca_command opcode, const uint8_t *args, size_t length);

/* hca_table.c. An object begins with its node, so either's address is also the other's. */
void gw_table_init_(struct gw_table_ *table, uint32_t slots, uint32_t first, uint32_t last);
uint32_t gw_table_slot_(const struct gw_table_ *table, uint32_t number);
bool gw_table_is_taken_(const struct gw_table_ *table, uint32_t number);
bool gw_table_holds_(const struct gw_table_ *table, const void *object);
void *gw_table_find_(const struct gw_table_ *table, uint32_t number);
bool gw_table_choose_(const struct gw_table_ *table, uint32_t *number);
void gw_table_add_(struct gw_table_ *table, struct gw_node_ *node, uint32_t number);
void gw_table_remove_(struct gw_table_ *table, struct gw_node_ *node);

/* hca_rings.c */
int gw_ring_check_(struct gw_hca *hca, struct gw_ring ring, uint32_t entry_bytes);
int gw_queue_check_(struct gw_hca *hca, const struct gw_queue_attr *attr, uint32_t entry_bytes);
void gw_ring_clear_(struct gw_hca *hca, struct gw_ring ring, uint32_t entry_bytes);
void gw_ring_args_(uint8_t *args, struct gw_ring ring, uint32_t number);
uint64_t gw_ring_address_(struct gw_ring ring, uint16_t index, uint32_t entry_bytes);
bool gw_ring_read_(struct gw_hca *hca, struct gw_ring ring, uint16_t index, uint8_t *entry,
                   uint32_t entry_bytes);
void gw_ring_doorbell_(struct gw_hca *hca, uint32_t offset, uint32_t queue, uint16_t index);
void gw_queue_push_(struct gw_hca *hca, struct gw_work_queue_ *queue, const uint8_t *wqe,
                    uint32_t wqe_bytes, struct gw_receipt receipt);
bool gw_queue_retire_(struct gw_work_queue_ *queue, uint16_t index, bool is_shared,
                      struct gw_receipt *receipt);

static inline uint32_t outstanding(const struct gw_work_queue_ *queue)
{
    return (uint16_t)(queue->producer - queue->oldest);
}

/* hca_path.c */
int gw_path_check_(struct gw_hca *hca, const struct gw_path *path);
void gw_path_encode_(uint8_t *vector, const struct gw_path *path, uint32_t qpn, uint32_t dest_qpn);

/* hca_cq.c */
bool gw_cq_has_entry_of_(struct gw_hca *hca, const struct gw_cq *cq, const struct gw_qp *qp);
void gw_cq_discard_(struct gw_hca *hca, const struct gw_cq *cq, struct gw_qp *qp);

/* hca_send.c */
void gw_qp_mark_end_(struct gw_hca *hca, struct gw_qp *qp);

/* hca_receive.c */
int gw_sg_list_check_(struct gw_hca *hca, const struct gw_sge *sg_list, uint32_t num_sge);
uint32_t gw_sg_list_encode_(uint8_t *entries, const struct gw_sge *sg_list, uint32_t num_sge);

#endif
