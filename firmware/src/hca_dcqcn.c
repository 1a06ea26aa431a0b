/* Congestion control: its parameters, and the rate that it allows a QP. */

#include "hca_private.h"

#define TICK_NS 4096u
#define LONGEST_PERIOD_NS (1023u * TICK_NS)
#define FASTEST_MBPS 500000u
#define LARGEST_GAIN_SHIFT 12u
/* The device counts a rate in 32,768ths of 1 Gb/s, so 4,096 units are 125 Mb/s. */
#define UNITS 4096u
#define MBPS 125u

static uint32_t units_of(uint32_t mbps)
{
    return (mbps * UNITS + MBPS / 2) / MBPS;
}

static uint32_t ticks_of(uint32_t duration_ns)
{
    return (duration_ns + TICK_NS - 1) / TICK_NS;
}

static bool is_from_one_to(uint32_t value, uint32_t largest)
{
    return value >= 1 && value <= largest;
}

static int check_dcqcn(struct gw_hca *hca, const struct gw_dcqcn_attr *attr)
{
    REQUIRE(is_from_one_to(attr->line_rate_mbps, FASTEST_MBPS), GW_EINVAL,
            "line_rate_mbps must be from 1 to 500,000");
    REQUIRE(is_from_one_to(attr->min_rate_mbps, attr->line_rate_mbps), GW_EINVAL,
            "min_rate_mbps must be from 1 to the line rate");
    REQUIRE(is_from_one_to(attr->additive_step_mbps, FASTEST_MBPS), GW_EINVAL,
            "additive_step_mbps must be from 1 to 500,000");
    REQUIRE(attr->hyper_step_mbps <= FASTEST_MBPS, GW_EINVAL, "hyper_step_mbps is above 500,000");
    REQUIRE(is_from_one_to(attr->cnp_interval_ns, LONGEST_PERIOD_NS), GW_EINVAL,
            "cnp_interval_ns must be from 1 to 4,190,208");
    REQUIRE(is_from_one_to(attr->alpha_period_ns, LONGEST_PERIOD_NS), GW_EINVAL,
            "alpha_period_ns must be from 1 to 4,190,208");
    REQUIRE(is_from_one_to(attr->increase_period_ns, LONGEST_PERIOD_NS), GW_EINVAL,
            "increase_period_ns must be from 1 to 4,190,208");
    REQUIRE(is_from_one_to(attr->increase_bytes, MAX_24_BITS), GW_EINVAL,
            "increase_bytes is 0, or does not fit in 24 bits");
    REQUIRE(is_from_one_to(attr->gain_shift, LARGEST_GAIN_SHIFT), GW_EINVAL,
            "gain_shift must be from 1 to 12");
    REQUIRE(attr->cnp_dscp <= GW_FIELD_MAX(GW_HCA_REG_DCQCN_CONTROL_CNP_DSCP), GW_EINVAL,
            "cnp_dscp does not fit in 6 bits");
    REQUIRE(attr->cnp_priority <= GW_FIELD_MAX(GW_HCA_REG_DCQCN_CONTROL_CNP_PRIORITY), GW_EINVAL,
            "cnp_priority does not fit in 3 bits");
    return GW_OK;
}

static void write_dcqcn(const struct gw_platform *platform, const struct gw_dcqcn_attr *attr)
{
    write_register(
        platform, GW_HCA_REG_DCQCN_TIMES,
        GW_TO_REG(GW_HCA_REG_DCQCN_TIMES_CNP_INTERVAL, ticks_of(attr->cnp_interval_ns)) |
            GW_TO_REG(GW_HCA_REG_DCQCN_TIMES_ALPHA_PERIOD, ticks_of(attr->alpha_period_ns)) |
            GW_TO_REG(GW_HCA_REG_DCQCN_TIMES_INCREASE_PERIOD, ticks_of(attr->increase_period_ns)));
    write_register(
        platform, GW_HCA_REG_DCQCN_STEPS,
        GW_TO_REG(GW_HCA_REG_DCQCN_STEPS_GAIN_SHIFT, attr->gain_shift) |
            GW_TO_REG(GW_HCA_REG_DCQCN_STEPS_FAST_RECOVERY_STEPS, attr->fast_recovery_steps));
    write_register(platform, GW_HCA_REG_DCQCN_INCREASE_BYTES, attr->increase_bytes);
    write_register(platform, GW_HCA_REG_DCQCN_LINE_RATE, units_of(attr->line_rate_mbps));
    write_register(platform, GW_HCA_REG_DCQCN_MIN_RATE, units_of(attr->min_rate_mbps));
    write_register(platform, GW_HCA_REG_DCQCN_ADDITIVE_STEP, units_of(attr->additive_step_mbps));
    write_register(platform, GW_HCA_REG_DCQCN_HYPER_STEP, units_of(attr->hyper_step_mbps));
    write_register(platform, GW_HCA_REG_DCQCN_CONTROL,
                   GW_TO_REG(GW_HCA_REG_DCQCN_CONTROL_NOTIFY, attr->notify) |
                       GW_TO_REG(GW_HCA_REG_DCQCN_CONTROL_REACT, attr->react) |
                       GW_TO_REG(GW_HCA_REG_DCQCN_CONTROL_CNP_DSCP, attr->cnp_dscp) |
                       GW_TO_REG(GW_HCA_REG_DCQCN_CONTROL_CNP_PRIORITY, attr->cnp_priority));
}

int gw_hca_set_dcqcn(struct gw_hca *hca, const struct gw_dcqcn_attr *attr)
{
    REQUIRE_OPEN();
    if (!attr) {
        if (hca->attr.features & GW_HCA_FEATURE_DCQCN)
            write_register(&hca->platform, GW_HCA_REG_DCQCN_CONTROL,
                           GW_HCA_REG_DCQCN_CONTROL_RESET);
        return GW_OK;
    }
    REQUIRE_FEATURE(DCQCN);
    TRY(check_dcqcn(hca, attr));
    write_dcqcn(&hca->platform, attr);
    return GW_OK;
}

int gw_qp_rate_mbps(struct gw_hca *hca, struct gw_qp *qp)
{
    uint32_t units;

    REQUIRE_OPEN();
    REQUIRE_FEATURE(DCQCN);
    TRY(gw_qp_state(hca, qp)); /* the same command finds the rate */
    units = read_register(&hca->platform, GW_HCA_REG_QP_RATE);
    return (int)((units * MBPS + UNITS / 2) / UNITS);
}
