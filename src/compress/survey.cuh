/* The kernel that surveys readings, a chunk to a block. */
#pragma once

#include "cuda/device/port.cuh"

#include "compress/orders.h"
#include "compress/survey.h"

extern "C" __global__ void __launch_bounds__(LF_MOST_SAMPLES)
    lf_kernel(u8 *faults, lf_survey_order *orders)
{
    __shared__ lf_survey survey;
    __shared__ lf_readings readings;
    lf_survey_order &order = orders[blockIdx.x];
    const lf_readings &from = *order.readings;
    const u32 rows = order.rows, size = order.size, key_order = order.order;
    const u32 all_zones = (rows - 1) / LF_ZONE_ROWS + 1,
              all_samples = rows >> lf_sample_shift(rows);
    const u32 zones = order.wants_zones ? all_zones : 0;
    const u32 samples = order.wants_sample ? all_samples : 0;

    LF_SHARED_FOR(i, all_zones)
        readings.zones[i] = from.zones[i];
    LF_SHARED_FOR(i, all_samples) {
        readings.sample[i] = from.sample[i];
        readings.changed[i] = from.changed[i];
    }
    block_sync();
    lf_survey_take(&survey, &readings, rows, size, key_order);
    LF_SHARED_FOR(i, sizeof(lf_profile) / sizeof(u32)) {
        ((u32 *)&order.profile)[i] = ((const u32 *)&survey.profile)[i];
    }
    LF_SHARED_FOR(i, zones * sizeof(lf_zone) / sizeof(u64)) {
        ((u64 *)order.report.zones)[i] = ((const u64 *)readings.zones)[i];
    }
    LF_SHARED_FOR(i, samples) {
        order.report.sample[i] = readings.sample[i];
    }
}
