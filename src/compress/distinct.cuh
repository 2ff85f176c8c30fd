/* The kernel that lists the distinct values of chunks, in no order, until there are too many. A
 * slot of its hash table names a row, so that one 32-bit atomic claims it for a value of any size.
 */
#pragma once

#include "cuda/device/port.cuh"

#include "compress/orders.h"
#include "ops/search.h"

/* False once the list has overflowed. */
LF_FN bool insert(const lf_distinct_order &order, u32 row)
{
    const u64 value = lf_key_at(order.values, order.size, row);

    for (u32 slot = lf_home_slot(value, order.slot_bits);; slot++) {
        u32 *const at = order.slots + (slot & ((1u << order.slot_bits) - 1));
        u32 holder = load_now(at);

        if (!holder && !(holder = atomic_claim(at, row + 1))) {
            const u32 index = atomic_add(order.count, 1);

            if (index < order.most)
                order.entries[index] = value;
            return index < order.most;
        }
        if (lf_key_at(order.values, order.size, holder - 1) == value)
            return true;

        /* Threads that arrive together can fill the table before any has counted too many. */
        if (slot % 16 == 0 && *(const volatile u32 *)order.count > order.most)
            return false;
    }
}

extern "C" __global__ void lf_kernel(u8 *faults, const lf_distinct_order *orders)
{
    const lf_distinct_order order = orders[blockIdx.x / LF_DISTINCT_BLOCKS];
    u32 row = blockIdx.x % LF_DISTINCT_BLOCKS * blockDim.x + threadIdx.x;

    while (row < order.rows && insert(order, row))
        row += LF_DISTINCT_BLOCKS * blockDim.x;
}
