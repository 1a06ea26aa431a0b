/* Faults for a firmware test. Only the model has them: the RTL answers GW_ENOTSUP.
 *
 * `index` is that of gw_board_hca. A fault that cannot happen now is refused with GW_EINVAL, and
 * the reason goes to standard error. */

#ifndef GOLDWIRE_SIM_H
#define GOLDWIRE_SIM_H

#include "goldwire/hca_regs.h"
#include "goldwire/platform.h"

/* Complete the QP's oldest unfinished request with this error, and fail the QP. */
int gw_sim_inject_send_error(unsigned index, uint32_t qpn, enum gw_hca_wc_status status);
int gw_sim_inject_receive_error(unsigned index, uint32_t qpn, enum gw_hca_wc_status status);

/* Raises an event, with the effects that it reports. */
int gw_sim_inject_event(unsigned index, enum gw_hca_event_type type, uint32_t source);

#endif
