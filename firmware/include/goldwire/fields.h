/* Reads and writes the fields that hca_regs.h and flow_regs.h describe.
 *
 * A field is named without its _LSB or _BITS. A record is an array of bytes, so its layout depends
 * on neither the compiler nor the processor's byte order. */

#ifndef GOLDWIRE_FIELDS_H
#define GOLDWIRE_FIELDS_H

#include <stdint.h>

/* The largest value of a field of up to 64 bits. */
#define GW_FIELD_MAX(field) gw_ones_(field##_BITS)

/* A value, cut to its field's width, in its place in a register; and the reverse. */
#define GW_TO_REG(field, value) ((uint32_t)(((value) & gw_ones_(field##_BITS)) << field##_LSB))
#define GW_FROM_REG(field, word) ((uint32_t)((word) >> field##_LSB & gw_ones_(field##_BITS)))

/* A record's field of up to 64 bits. GW_PUT cuts the value to the field's width. */
#define GW_PUT(record, field, value) gw_put_(record, field##_LSB, field##_BITS, value)
#define GW_GET(record, field) gw_get_(record, field##_LSB, field##_BITS)

/* The first byte of a field that is wider, or that holds bytes in wire order. */
#define GW_AT(record, field) ((record) + field##_LSB / 8)

static inline uint64_t gw_ones_(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline void gw_put_(uint8_t *record, unsigned lsb, unsigned bits, uint64_t value)
{
    while (bits > 0) {
        unsigned shift = lsb % 8;
        unsigned taken = bits < 8 - shift ? bits : 8 - shift;
        unsigned mask = ((1u << taken) - 1) << shift;

        record[lsb / 8] = (uint8_t)((record[lsb / 8] & ~mask) | ((unsigned)value << shift & mask));
        value >>= taken;
        lsb += taken;
        bits -= taken;
    }
}

static inline uint64_t gw_get_(const uint8_t *record, unsigned lsb, unsigned bits)
{
    uint64_t value = record[lsb / 8] >> lsb % 8;

    for (unsigned done = 8 - lsb % 8; done < bits; done += 8)
        value |= (uint64_t)record[(lsb + done) / 8] << done;
    return value & gw_ones_(bits);
}

#endif
