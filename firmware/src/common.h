/* What both drivers would otherwise take from a C library. */

#ifndef GOLDWIRE_COMMON_H
#define GOLDWIRE_COMMON_H

#include "goldwire/fields.h"
#include "goldwire/platform.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if a call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int status_ = (call);                                                                      \
        if (status_ < 0)                                                                           \
            return status_;                                                                        \
    } while (0)

static inline void copy_bytes(void *to, const void *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

static inline uint32_t little_endian_word(const uint8_t *bytes)
{
    return (uint32_t)gw_get_(bytes, 0, 32);
}

static inline bool is_power_of_two(uint32_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

static inline unsigned log_two(uint32_t number)
{
    unsigned log = 0;

    while (number >>= 1)
        log++;
    return log;
}

static inline uint32_t read_register(const struct gw_platform *platform, uint32_t offset)
{
    return platform->read32(platform->context, offset);
}

static inline void write_register(const struct gw_platform *platform, uint32_t offset,
                                  uint32_t value)
{
    platform->write32(platform->context, offset, value);
}

/* Pauses for a quarter of the time waited so far, so that a short wait ends promptly and a long
 * one polls rarely. Returns false, without a pause, once the time is up. */
static inline bool pause_within(const struct gw_platform *platform, uint64_t *waited_ns,
                                uint64_t limit_ns)
{
    const uint32_t shortest_ns = 200, longest_ns = 1000000;
    uint64_t pause_ns = *waited_ns / 4;

    if (*waited_ns >= limit_ns)
        return false;
    if (pause_ns < shortest_ns)
        pause_ns = shortest_ns;
    if (pause_ns > longest_ns)
        pause_ns = longest_ns;
    if (pause_ns > limit_ns - *waited_ns)
        pause_ns = limit_ns - *waited_ns;
    platform->delay_ns(platform->context, (uint32_t)pause_ns);
    *waited_ns += pause_ns;
    return true;
}

#endif
