/* All that the drivers need from a processor and its board, and the statuses that they return. */

#ifndef GOLDWIRE_PLATFORM_H
#define GOLDWIRE_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The way to one block of registers, and to the memory that the block reaches by DMA. Each call
 * gets `context`. The flow driver uses only the first three. */
struct gw_platform {
    void *context;
    /* Register accesses take effect in the order of the calls. */
    uint32_t (*read32)(void *context, uint32_t offset);
    void (*write32)(void *context, uint32_t offset, uint32_t value);
    /* Waits at least this long. Every wait of a driver is a bounded sum of these. */
    void (*delay_ns)(void *context, uint32_t duration_ns);
    /* Copies from and to DMA memory, at the addresses that the device uses. If that memory is
     * cached and not coherent, invalidate before a read and clean after a write. */
    void (*dma_read)(void *context, uint64_t address, void *data, size_t length);
    void (*dma_write)(void *context, uint64_t address, const void *data, size_t length);
    /* Orders all earlier accesses to memory and registers before all later ones, as the device
     * sees them: `fence iorw, iorw` on RISC-V, `dsb sy` on Arm. */
    void (*barrier)(void *context);
};

/* The negated numbers of Linux's errno. */
enum gw_status {
    GW_OK = 0,
    GW_ENOENT = -2,      /* no such object on this device */
    GW_EIO = -5,         /* not a Goldwire device, or one that broke its interface */
    GW_ENOMEM = -12,     /* a table or a queue is full */
    GW_EBUSY = -16,      /* still in use; the same call can succeed later */
    GW_EEXIST = -17,     /* the object, its number or an equal rule exists */
    GW_EINVAL = -22,     /* a bad argument, or the wrong state */
    GW_ENOTSUP = -95,    /* beyond this device or this driver */
    GW_ETIMEDOUT = -110  /* a wait ran out */
};

#endif
