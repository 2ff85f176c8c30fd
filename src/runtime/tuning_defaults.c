#include "runtime/tuning.h"

/* clang-format off */
#define V(threads, unroll) {LF_LOAD_VECTOR, threads, unroll}
#define S(threads, unroll) {LF_LOAD_SCALAR, threads, unroll}
#define B(threads, unroll) {LF_LOAD_BULK, threads, unroll}

/* A row for each lf_work, and a column for elements of 1, 2, 4, 8 and 16 bytes. */

/* Measured on an H100 80GB HBM3. */
static const lf_tuning sm_90 = {{
    {V(128, 1),  S(256, 16), V(1024, 1), V(1024, 1), V(1024, 1)}, /* plain1 */
    {V(512, 2),  V(1024, 1), V(1024, 1), V(1024, 1), V(1024, 1)}, /* plain2 */
    {V(512, 1),  V(1024, 1), V(1024, 1), V(1024, 1), V(1024, 1)}, /* plain3 */
    {V(512, 2),  V(256, 1),  V(256, 1),  V(256, 1),  V(256, 1)},  /* small1 */
    {V(256, 2),  V(512, 2),  V(512, 2),  V(512, 2),  V(512, 2)},  /* small2 */
    {V(1024, 2), V(256, 4),  V(256, 4),  V(256, 4),  B(256, 4)},  /* small3 */
    {B(128, 32), B(128, 8),  S(256, 8),  S(512, 2),  S(256, 1)},  /* unaligned1 */
    {B(128, 32), B(512, 16), S(512, 4),  S(512, 2),  S(256, 1)},  /* unaligned2 */
    {B(128, 16), B(256, 16), S(512, 4),  S(512, 2),  S(256, 1)},  /* unaligned3 */
    {V(64, 4),   V(128, 4),  V(128, 4),  V(128, 4),  V(128, 2)},  /* packed */
    {V(64, 4),   V(64, 4),   V(64, 8),   V(128, 4),  V(128, 8)},  /* patched */
    {V(128, 2),  V(64, 8),   V(256, 2),  V(128, 4),  V(128, 2)},  /* lookup */
    {V(64, 2),   V(64, 4),   V(64, 8),   V(128, 16), V(128, 16)}, /* runs */
}};
/* clang-format on */

/* sm_80, sm_100 and sm_120 are unmeasured, and start from sm_90's numbers. Before sm_90 there is no
 * bulk copy. sm_100 has over twice the bandwidth for each multiprocessor, so it gets twice the
 * bytes in flight. */
bool lf_tuning_defaults(int capability, lf_tuning *tuning)
{
    *tuning = sm_90;
    for (size_t work = 0; work < LF_WORK_PACKED; work++) {
        for (size_t width = 0; width < LF_TUNED_WIDTHS; width++) {
            lf_setting *setting = &tuning->of[work][width];

            if (capability < 90 && setting->load == LF_LOAD_BULK)
                setting->load = work < LF_WORK_UNALIGNED ? LF_LOAD_VECTOR : LF_LOAD_SCALAR;
            if (capability / 10 == 10 && work < LF_WORK_SMALL)
                setting->unroll *= 2;
            if (capability != 90) /* several fit only 1536 threads on a multiprocessor */
                setting->threads = LF_MIN(setting->threads, 512);
        }
    }
    return capability == 90;
}
