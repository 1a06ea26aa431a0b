/* The simulated board: each call goes over a socket to the Python process that holds the devices.
 * Its other end is goldwire/firmware/_board.py. */

#define _POSIX_C_SOURCE 200809L

#include "goldwire/board.h"
#include "goldwire/sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_HCAS 64u
#define PIPELINE MOST_HCAS

enum call {
    EXISTS,
    READ32,
    WRITE32,
    DELAY,
    DMA_READ,
    DMA_WRITE,
    DMA_ALLOC,
    WAIT_FOR_INTERRUPT,
    INJECT_SEND_ERROR,
    INJECT_RECEIVE_ERROR,
    INJECT_EVENT
};

/* A device's context is its own element. */
static struct gw_platform platforms[MOST_HCAS + 1];
static FILE *requests, *replies;

static void require(bool condition, const char *why)
{
    if (!condition) {
        fprintf(stderr, "goldwire: %s\n", why);
        exit(EXIT_FAILURE);
    }
}

static void connect_once(void)
{
    const char *descriptor = getenv("GOLDWIRE_BOARD_SOCKET");

    if (requests)
        return;
    require(descriptor, "this program needs devices: run it with python -m goldwire.firmware");
    requests = fdopen(atoi(descriptor), "wb");
    replies = fdopen(dup(atoi(descriptor)), "rb");
    require(requests && replies, "the socket to the devices is not open");
}

static void send_bytes(const void *data, size_t length)
{
    require(fwrite(data, 1, length, requests) == length, "the devices have gone");
}

static void receive_bytes(void *data, size_t length)
{
    fflush(stdout); /* so that what was printed is not lost if this call ends the run */
    require(fflush(requests) == 0 && fread(data, 1, length, replies) == length,
            "the devices have gone");
}

/* A call without an answer waits in the buffer for one with an answer, as a posted write does. */
static void post(enum call call, uint64_t device, uint64_t first, uint64_t second)
{
    const uint64_t request[] = {call, device, first, second};

    connect_once();
    send_bytes(request, sizeof request);
}

static int64_t ask(enum call call, uint64_t device, uint64_t first, uint64_t second)
{
    int64_t answer;

    post(call, device, first, second);
    receive_bytes(&answer, sizeof answer);
    return answer;
}

static uint64_t device_of(void *context)
{
    return (uint64_t)((struct gw_platform *)context - platforms);
}

static uint32_t read32(void *context, uint32_t offset)
{
    return (uint32_t)ask(READ32, device_of(context), offset, 0);
}

static void write32(void *context, uint32_t offset, uint32_t value)
{
    post(WRITE32, device_of(context), offset, value);
}

static void delay_ns(void *context, uint32_t duration_ns)
{
    post(DELAY, device_of(context), duration_ns, 0);
}

static void dma_read(void *context, uint64_t address, void *data, size_t length)
{
    post(DMA_READ, device_of(context), address, length);
    receive_bytes(data, length);
}

static void dma_write(void *context, uint64_t address, const void *data, size_t length)
{
    post(DMA_WRITE, device_of(context), address, length);
    send_bytes(data, length);
}

static void barrier(void *context)
{
    (void)context; /* one socket keeps everything in order */
}

static const struct gw_platform *platform_of(unsigned device)
{
    if (!ask(EXISTS, device, 0, 0))
        return NULL;
    platforms[device] = (struct gw_platform){.context = &platforms[device],
                                             .read32 = read32,
                                             .write32 = write32,
                                             .delay_ns = delay_ns,
                                             .dma_read = dma_read,
                                             .dma_write = dma_write,
                                             .barrier = barrier};
    return &platforms[device];
}

const struct gw_platform *gw_board_hca(unsigned index)
{
    return index < MOST_HCAS ? platform_of(index) : NULL;
}

const struct gw_platform *gw_board_pipeline(void)
{
    return platform_of(PIPELINE);
}

uint64_t gw_board_dma_alloc(unsigned index, uint64_t length)
{
    return (uint64_t)ask(DMA_ALLOC, index, length, 0);
}

bool gw_board_wait_for_interrupt(unsigned index, uint32_t timeout_ns)
{
    return ask(WAIT_FOR_INTERRUPT, index, timeout_ns, 0) != 0;
}

int gw_sim_inject_send_error(unsigned index, uint32_t qpn, enum gw_hca_wc_status status)
{
    return (int)ask(INJECT_SEND_ERROR, index, qpn, status);
}

int gw_sim_inject_receive_error(unsigned index, uint32_t qpn, enum gw_hca_wc_status status)
{
    return (int)ask(INJECT_RECEIVE_ERROR, index, qpn, status);
}

int gw_sim_inject_event(unsigned index, enum gw_hca_event_type type, uint32_t source)
{
    return (int)ask(INJECT_EVENT, index, type, source);
}
