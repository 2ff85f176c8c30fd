/* CUDA's built-ins for a host compiler. Standard headers would triple the time to compile a kernel,
 * so there are none. __CUDA_ARCH__ stays undefined, so kernels take their portable branches. */
#pragma once

#include "machine.h"

#define __device__
#define __host__
#define __global__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? (void)0 : EMU_TRAP("a false assumption"))
#define __trap() EMU_TRAP("a trap")
#define EMU_TRAP(what) emu->trap(what, __FILE__, __LINE__)

/* One block runs at a time. Shared memory is the module's .bss, so nothing else may lie there. */
#define __shared__ static
__attribute__((section(".data"))) static const emu_machine *emu;

#define threadIdx (emu->thread)
#define blockIdx (emu->block)
#define blockDim (emu->block_size)
#define gridDim (emu->grid_size)
constexpr int warpSize = 32;

using size_t = unsigned long;
using ptrdiff_t = long;
using emu_u64 = unsigned long long;

extern "C" {
void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
int printf(const char *, ...);
#define EMU_MATH(name, ...)                                                                        \
    double name(EMU_##__VA_ARGS__(double)) noexcept;                                               \
    float name##f(EMU_##__VA_ARGS__(float)) noexcept;
#define EMU_UNARY(T) T
#define EMU_BINARY(T) T, T
/* clang-format off */
EMU_MATH(sqrt, UNARY) EMU_MATH(fabs, UNARY) EMU_MATH(floor, UNARY) EMU_MATH(ceil, UNARY)
EMU_MATH(trunc, UNARY) EMU_MATH(rint, UNARY) EMU_MATH(round, UNARY) EMU_MATH(nearbyint, UNARY)
EMU_MATH(fmod, BINARY) EMU_MATH(fmin, BINARY) EMU_MATH(fmax, BINARY) EMU_MATH(copysign, BINARY)
/* clang-format on */
}

#define EMU_VECTORS(name, T)                                                                       \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4                                     \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    static inline name##2 make_##name##2(T x, T y)                                                 \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    static inline name##4 make_##name##4(T x, T y, T z, T w)                                       \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
EMU_VECTORS(uchar, unsigned char)
EMU_VECTORS(ushort, unsigned short)
EMU_VECTORS(uint, unsigned)
EMU_VECTORS(int, int)
EMU_VECTORS(ulong, unsigned long)
EMU_VECTORS(ulonglong, emu_u64)
EMU_VECTORS(longlong, long long)
EMU_VECTORS(float, float)
EMU_VECTORS(double, double)

namespace
{

template <class T> struct EmuSame {
    using type = T;
};
/* A parameter that takes the type of another. */
template <class T> using EmuLike = typename EmuSame<T>::type;

template <class To, class From> To emu_bits(From from)
{
    To to{};
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

/* clang-format off */

/* Memory */

template <class T> T __ldg(const T *from) { emu->check_global(from, sizeof(T)); return *from; }
template <class T> void __stwb(T *to, EmuLike<T> x) { emu->check_global(to, sizeof(T)); *to = x; }
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldlu __ldg
#define __ldcv __ldg
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __nanosleep(unsigned) { emu->yield(); }

#define EMU_ATOMIC(name, result)                                                                   \
    template <class T> T name(T *at, EmuLike<T> x) { const T old = *at; *at = result; return old; }\
    template <class T> T name##_block(T *at, EmuLike<T> x) { return name(at, x); }                 \
    template <class T> T name##_system(T *at, EmuLike<T> x) { return name(at, x); }
EMU_ATOMIC(atomicAdd, old + x)
EMU_ATOMIC(atomicSub, old - x)
EMU_ATOMIC(atomicExch, x)
EMU_ATOMIC(atomicMin, x < old ? x : old)
EMU_ATOMIC(atomicMax, x > old ? x : old)
EMU_ATOMIC(atomicInc, old >= x ? 0 : old + 1)
EMU_ATOMIC(atomicDec, !old || old > x ? x : old - 1)
EMU_ATOMIC(atomicAnd, old & x)
EMU_ATOMIC(atomicOr, old | x)
EMU_ATOMIC(atomicXor, old ^ x)

template <class T> T atomicCAS(T *at, EmuLike<T> expected, EmuLike<T> x)
{
    const T old = *at;
    if (old == expected)
        *at = x;
    return old;
}

/* Blocks and warps */

inline void __syncthreads() { emu->barrier(0); }
inline int __syncthreads_count(int vote) { return emu->barrier(vote); }
inline int __syncthreads_or(int vote) { return emu->barrier(vote) != 0; }
inline int __syncthreads_and(int vote) { return emu->barrier(!vote) == 0; }

inline void __syncwarp(unsigned mask = ~0u) { emu->collect(EMU_SYNC, mask, 0, 0); }
inline unsigned __activemask() { return 1u << emu->lane; }
inline unsigned __ballot_sync(unsigned mask, int vote) { return emu->collect(EMU_BALLOT, mask, vote, 0); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) == mask; }

template <class T> T emu_shuffle(unsigned mask, T x, unsigned source)
{
    static_assert(sizeof x <= 8);
    return emu_bits<T>(emu->collect(EMU_SHUFFLE, mask, emu_bits<long>(x), source));
}

/* As in CUDA, a type narrower than int comes back as int. */
template <class T> auto __shfl_sync(unsigned mask, T x, int lane, int width = 32)
{
    return emu_shuffle(mask, +x, (emu->lane & -width) | (lane & (width - 1)));
}

template <class T> auto __shfl_up_sync(unsigned mask, T x, unsigned by, int width = 32)
{
    return emu_shuffle(mask, +x, emu->lane - (emu->lane % width >= by % 32 ? by % 32 : 0));
}

template <class T> auto __shfl_down_sync(unsigned mask, T x, unsigned by, int width = 32)
{
    return emu_shuffle(mask, +x, emu->lane + (emu->lane % width + by % 32 < width ? by % 32 : 0));
}

template <class T> auto __shfl_xor_sync(unsigned mask, T x, int flip, int width = 32)
{
    const unsigned source = emu->lane ^ (flip & 31);
    return emu_shuffle(mask, +x, source <= (emu->lane | (width - 1)) ? source : emu->lane);
}

template <class T> unsigned __match_any_sync(unsigned mask, T x)
{
    return emu->collect(EMU_MATCH, mask, emu_bits<long>(x), 0);
}

template <class T> unsigned __match_all_sync(unsigned mask, T x, int *same)
{
    return (*same = __match_any_sync(mask, x) == mask) ? mask : 0;
}

#define EMU_REDUCE(name, kind)                                                                     \
    template <class T> T name(unsigned mask, T x) { return emu->collect(kind, mask, x, 0); }
EMU_REDUCE(__reduce_add_sync, EMU_ADD)
EMU_REDUCE(__reduce_min_sync, EMU_MIN)
EMU_REDUCE(__reduce_max_sync, EMU_MAX)
EMU_REDUCE(__reduce_and_sync, EMU_AND)
EMU_REDUCE(__reduce_or_sync, EMU_OR)
EMU_REDUCE(__reduce_xor_sync, EMU_XOR)

/* Integers */

template <class A, class B> auto min(A a, B b) { return b < a ? +b : +a; }
template <class A, class B> auto max(A a, B b) { return b > a ? +b : +a; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(emu_u64 x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return emu_u64(a) * b >> 32; }
inline int __mulhi(int a, int b) { return long(a) * b >> 32; }
inline emu_u64 __umul64hi(emu_u64 a, emu_u64 b) { return (unsigned __int128)a * b >> 64; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }

inline unsigned __brev(unsigned x)
{
    x = (x & 0x55555555u) << 1 | (x >> 1 & 0x55555555u);
    x = (x & 0x33333333u) << 2 | (x >> 2 & 0x33333333u);
    return __builtin_bswap32((x & 0x0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0fu));
}

inline emu_u64 emu_join(unsigned low, unsigned high) { return emu_u64(high) << 32 | low; }
inline emu_u64 __brevll(emu_u64 x) { return emu_join(__brev(x >> 32), __brev(x)); }

#define EMU_FUNNEL(name, shifted)                                                                  \
    inline unsigned name(unsigned low, unsigned high, unsigned by) { return emu_join(low, high) shifted; }
EMU_FUNNEL(__funnelshift_r, >> by % 32)
EMU_FUNNEL(__funnelshift_rc, >> (by < 32 ? by : 32))
EMU_FUNNEL(__funnelshift_l, << by % 32 >> 32)
EMU_FUNNEL(__funnelshift_lc, << (by < 32 ? by : 32) >> 32)

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned(emu_join(low, high) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum)
{
    for (int at = 0; at < 32; at += 8)
        sum += (a >> at & 0xff) * (b >> at & 0xff);
    return sum;
}

/* Floats */

#define __float_as_uint emu_bits<unsigned, float>
#define __float_as_int emu_bits<int, float>
#define __uint_as_float emu_bits<float, unsigned>
#define __int_as_float emu_bits<float, int>
#define __double_as_longlong emu_bits<long long, double>
#define __longlong_as_double emu_bits<double, long long>
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite

/* clang-format on */

/* The entry point, for any list of parameters */

template <auto KERNEL, class... Parameters> struct EmuEntry {
    template <class... Done> static void call(void **, EmuSame<void (*)()>, Done &...done)
    {
        KERNEL(done...);
    }

    template <class Next, class... Rest, class... Done>
    static void call(void **next, EmuSame<void (*)(Next, Rest...)>, Done &...done)
    {
        call(next + 1, EmuSame<void (*)(Rest...)>(), done..., *(Next *)*next);
    }

    static void run(const emu_machine *machine, void **parameters)
    {
        emu = machine;
        call(parameters, EmuSame<void (*)(Parameters...)>());
    }
};

} // namespace

extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

template <auto KERNEL, class... Parameters>
constexpr emu_kernel emu_describe(void (*)(Parameters...))
{
    return {EmuEntry<KERNEL, Parameters...>::run,
            __bss_start,
            _end,
            sizeof...(Parameters),
            {sizeof(Parameters)...}};
}

#ifndef EMU_HAS_UBSAN
/* -fsanitize=alignment calls this, and so needs no run-time library. */
struct EmuPlace {
    const char *file;
    unsigned line;
};

extern "C" __attribute__((visibility("hidden"))) void
emu_misaligned(const EmuPlace *place) __asm__("__ubsan_handle_type_mismatch_v1");

void emu_misaligned(const EmuPlace *place)
{
    emu->trap("a misaligned access", place->file, place->line);
}
#endif
