/* What a portable program asks of its board. The drivers do not use it.
 *
 * sim/board.c gives these calls on the model and on the RTL; a real board gives its own. */

#ifndef GOLDWIRE_BOARD_H
#define GOLDWIRE_BOARD_H

#include "goldwire/platform.h"

/* The board's HCAs count from 0. Both calls return NULL for a device that it does not have. */
const struct gw_platform *gw_board_hca(unsigned index);
const struct gw_platform *gw_board_pipeline(void);

/* Returns the DMA address of zeroed memory that starts on a page, or 0. It is never freed. */
uint64_t gw_board_dma_alloc(unsigned index, uint64_t length);

/* Sleeps until the HCA's interrupt is high (true) or the time is up (false). A board that cannot
 * see the line returns true after a short pause, so that the caller polls. */
bool gw_board_wait_for_interrupt(unsigned index, uint32_t timeout_ns);

#endif
