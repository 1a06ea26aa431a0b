/* Rings in DMA memory: those that the driver fills with WQEs, and those that the device fills. */

#include "hca_private.h"

#define MAX_RING_ENTRIES 32768u

int gw_ring_check_(struct gw_hca *hca, struct gw_ring ring, uint32_t entry_bytes)
{
    REQUIRE(is_power_of_two(ring.entries) && ring.entries <= MAX_RING_ENTRIES, GW_EINVAL,
            "a ring's entries must be a power of two, up to 32,768");
    REQUIRE(ring.address % GW_RING_ALIGNMENT == 0, GW_EINVAL,
            "a ring's address must be a multiple of 128");
    REQUIRE(ring.entries * entry_bytes - 1 <= UINT64_MAX - ring.address, GW_EINVAL,
            "a ring runs past the last address");
    return GW_OK;
}

int gw_queue_check_(struct gw_hca *hca, const struct gw_queue_attr *attr, uint32_t entry_bytes)
{
    TRY(gw_ring_check_(hca, attr->ring, entry_bytes));
    REQUIRE(attr->receipts, GW_EINVAL, "a work queue's receipts is NULL");
    return GW_OK;
}

void gw_ring_clear_(struct gw_hca *hca, struct gw_ring ring, uint32_t entry_bytes)
{
    static const uint8_t zeros[GW_RING_ALIGNMENT] = {0};
    uint32_t length = ring.entries * entry_bytes;

    for (uint32_t done = 0; done < length; done += GW_RING_ALIGNMENT) {
        size_t part = length - done < sizeof zeros ? length - done : sizeof zeros;

        hca->platform.dma_write(hca->platform.context, ring.address + done, zeros, part);
    }
}

void gw_ring_args_(uint8_t *args, struct gw_ring ring, uint32_t number)
{
    GW_PUT(args, GW_HCA_RING_ARGS_BASE, ring.address);
    GW_PUT(args, GW_HCA_RING_ARGS_QUEUE, number);
    GW_PUT(args, GW_HCA_RING_ARGS_LOG_SIZE, log_two(ring.entries));
}

uint64_t gw_ring_address_(struct gw_ring ring, uint16_t index, uint32_t entry_bytes)
{
    return ring.address + (index & (ring.entries - 1)) * entry_bytes;
}

/* Reads a completion or an event, if the device has written it in this lap. */
bool gw_ring_read_(struct gw_hca *hca, struct gw_ring ring, uint16_t index, uint8_t *entry,
                   uint32_t entry_bytes)
{
    const struct gw_platform *platform = &hca->platform;
    uint64_t address = gw_ring_address_(ring, index, entry_bytes);
    bool is_even_lap = (index & ring.entries) == 0;
    uint8_t last_byte;

    /* The phase, the last bit, lands last. What is read before it may be from the lap before. */
    platform->dma_read(platform->context, address + entry_bytes - 1, &last_byte, 1);
    if (last_byte >> 7 != is_even_lap)
        return false;
    platform->barrier(platform->context);
    platform->dma_read(platform->context, address, entry, entry_bytes);
    return true;
}

/* All doorbells have the layout of the send doorbell. */
void gw_ring_doorbell_(struct gw_hca *hca, uint32_t offset, uint32_t queue, uint16_t index)
{
    /* WQEs are written, and entries are read, before the device may touch their places. */
    hca->platform.barrier(hca->platform.context);
    write_register(&hca->platform, offset,
                   GW_TO_REG(GW_HCA_REG_SEND_DOORBELL_QUEUE, queue) |
                       GW_TO_REG(GW_HCA_REG_SEND_DOORBELL_PRODUCER, index));
}

static struct gw_receipt *receipt_at(const struct gw_work_queue_ *queue, uint16_t index)
{
    return &queue->receipts[index & (queue->ring.entries - 1)];
}

void gw_queue_push_(struct gw_hca *hca, struct gw_work_queue_ *queue, const uint8_t *wqe,
                    uint32_t wqe_bytes, struct gw_receipt receipt)
{
    uint64_t address = gw_ring_address_(queue->ring, queue->producer, wqe_bytes);

    hca->platform.dma_write(hca->platform.context, address, wqe, wqe_bytes);
    *receipt_at(queue, queue->producer) = receipt;
    queue->producer++;
}

/* Returns false if that WQE is not outstanding. A QP's own WQEs complete in order, so a completion
 * also retires the unsignaled ones before it. Those of an SRQ complete in any order. */
bool gw_queue_retire_(struct gw_work_queue_ *queue, uint16_t index, bool is_shared,
                      struct gw_receipt *receipt)
{
    if ((uint16_t)(index - queue->oldest) >= outstanding(queue))
        return false;
    *receipt = *receipt_at(queue, index);
    if (!is_shared) {
        queue->oldest = (uint16_t)(index + 1);
        return true;
    }
    if (receipt->flags & RECEIPT_FINISHED)
        return false;
    receipt_at(queue, index)->flags |= RECEIPT_FINISHED;
    while (outstanding(queue) > 0 && receipt_at(queue, queue->oldest)->flags & RECEIPT_FINISHED)
        queue->oldest++;
    return true;
}
