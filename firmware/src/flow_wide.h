/* Arithmetic on a field's value, which has up to 128 bits. */

#ifndef GOLDWIRE_FLOW_WIDE_H
#define GOLDWIRE_FLOW_WIDE_H

#include "common.h"

struct wide {
    uint64_t high, low;
};

static inline struct wide wide_and(struct wide a, struct wide b)
{
    return (struct wide){a.high & b.high, a.low & b.low};
}

static inline struct wide wide_or(struct wide a, struct wide b)
{
    return (struct wide){a.high | b.high, a.low | b.low};
}

static inline struct wide wide_not(struct wide a)
{
    return (struct wide){~a.high, ~a.low};
}

static inline struct wide plus_one(struct wide a)
{
    return (struct wide){a.high + (a.low == UINT64_MAX), a.low + 1};
}

static inline bool is_below(struct wide a, struct wide b)
{
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

static inline bool is_zero(struct wide a)
{
    return (a.high | a.low) == 0;
}

static inline bool bit_of(struct wide a, uint32_t bit)
{
    return (bit < 64 ? a.low >> bit : a.high >> (bit - 64)) & 1;
}

#endif
