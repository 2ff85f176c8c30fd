#include "core/simd.h"

#include <stdlib.h>
#include <strings.h>

static lf_isa best_supported(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return LF_ISA_BASELINE;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return LF_ISA_AVX512;
    return LF_ISA_AVX2;
#else
    return LF_ISA_BASELINE;
#endif
}

lf_isa lf_isa_detect(void)
{
    const lf_isa best = best_supported();
    const char *cap = getenv("LANEFOLD_ISA");

    for (lf_isa isa = LF_ISA_BASELINE; cap && isa < best; isa++)
        if (strcasecmp(cap, lf_isa_name(isa)) == 0)
            return isa;
    return best;
}

const char *lf_isa_name(lf_isa isa)
{
    static const char *const names[LF_ISA_COUNT] = {"baseline", "avx2", "avx512"};

    return names[isa];
}
