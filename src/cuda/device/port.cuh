/* Every intrinsic and all PTX that the kernels use. The rest is plain C++17. */
#pragma once

#include "core/words.h"

#define LF_FN __device__ __forceinline__
#define LF_UNROLL _Pragma("unroll")

template <bool IF, class Then, class Else> struct Choice {
    using type = Then;
};
template <class Then, class Else> struct Choice<false, Then, Else> {
    using type = Else;
};
template <bool IF, class Then, class Else> using Choose = typename Choice<IF, Then, Else>::type;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <class T> LF_FN constexpr T least(T a, T b)
{
    return b < a ? b : a;
}

template <class T> LF_FN constexpr T greatest(T a, T b)
{
    return b > a ? b : a;
}

template <class To, class From> LF_FN To bit_cast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* Global memory. A T moves in the widest accesses, up to 16 bytes, that its size allows. */

template <class T> struct Units {
    using Unit = Choose<sizeof(T) == 1, u8,
                        Choose<sizeof(T) == 2, u16,
                               Choose<sizeof(T) == 4, u32, Choose<sizeof(T) == 8, uint2, uint4>>>>;
    static constexpr u32 COUNT = sizeof(T) / sizeof(Unit);
    Unit unit[COUNT];
};

/* For memory that this kernel does not write. */
template <class T> LF_FN T load(const T *from)
{
    Units<T> units;
    LF_UNROLL
    for (u32 i = 0; i < units.COUNT; i++)
        units.unit[i] = __ldg((const typename Units<T>::Unit *)from + i);
    return bit_cast<T>(units);
}

/* For memory that this thread may write later, or that an overlapping kernel has written. The
 * compiler leaves it where it stands. */
template <class T> LF_FN T load_now(const T *from)
{
    Units<T> units;
    LF_UNROLL
    for (u32 i = 0; i < units.COUNT; i++)
        units.unit[i] = __ldca((const typename Units<T>::Unit *)from + i);
    return bit_cast<T>(units);
}

template <class T> LF_FN void store(T *to, T value)
{
    const auto units = bit_cast<Units<T>>(value);
    LF_UNROLL
    for (u32 i = 0; i < units.COUNT; i++)
        __stwb((typename Units<T>::Unit *)to + i, units.unit[i]);
}

LF_FN void prefetch(const void *line)
{
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(line)));
#endif
}

/* Both arguments are multiples of 16. */
LF_FN void bulk_prefetch(const void *from, u32 bytes)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(from)),
                 "r"(bytes));
#endif
}

/* One lane starts a copy to shared memory, all aligned to 16 bytes; its warp then waits. A barrier
 * serves one copy. */
LF_FN void bulk_start(void *to, const void *from, u32 bytes, u64 *barrier)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                 "fence.proxy.async.shared::cta;"
                 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %3;"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%1], [%2], %3, [%0];" ::"r"(u32(__cvta_generic_to_shared(barrier))),
                 "r"(u32(__cvta_generic_to_shared(to))), "l"(__cvta_generic_to_global(from)),
                 "r"(bytes)
                 : "memory");
#else
    for (u32 i = 0; i < bytes / 16; i++)
        ((uint4 *)to)[i] = ((const uint4 *)from)[i];
#endif
}

LF_FN void bulk_wait(u64 *barrier)
{
    __syncwarp();
#if __CUDA_ARCH__ >= 900
    for (u32 done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;"
                     " selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(u32(__cvta_generic_to_shared(barrier)))
                     : "memory");
#endif
}

/* Starts a copy from global to shared memory, which await_copies waits for. */
LF_FN void copy_async(uint4 *to, const uint4 *from)
{
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(to))),
        "l"(__cvta_generic_to_global(from))
        : "memory");
#else
    *to = __ldca(from);
#endif
}

LF_FN void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* The two sides of lf_plan_overlap. They do nothing between launches that do not overlap. */
LF_FN void admit_successor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

LF_FN void await_predecessor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* What running blocks tell one another. It moves in one access, past the multiprocessor's cache.
 *
 * PTX treats a vector as separate accesses, so a Pair moves as a scalar of 128 bits. CUDA has those
 * from 12.3 on. The vector that stands in before that compiles to the same instruction. */
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
#define LF_LOAD_PAIR "{ .reg .b128 p; ld.relaxed.gpu.global.b128 p, [%2]; mov.b128 {%0, %1}, p; }"
#define LF_STORE_PAIR "{ .reg .b128 p; mov.b128 p, {%1, %2}; st.relaxed.gpu.global.b128 [%0], p; }"
#else
#define LF_LOAD_PAIR "ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
#define LF_STORE_PAIR "st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};"
#endif

struct alignas(16) Pair {
    u64 first, second;
};

LF_FN Pair load_relaxed(const Pair *from)
{
#ifdef __CUDA_ARCH__
    Pair pair;
    asm volatile(LF_LOAD_PAIR
                 : "=l"(pair.first), "=l"(pair.second)
                 : "l"(__cvta_generic_to_global(from))
                 : "memory");
    return pair;
#else
    return load_now(from);
#endif
}

LF_FN void store_relaxed(Pair *to, Pair pair)
{
#ifdef __CUDA_ARCH__
    asm volatile(LF_STORE_PAIR ::"l"(__cvta_generic_to_global(to)), "l"(pair.first),
                 "l"(pair.second)
                 : "memory");
#else
    store(to, pair);
#endif
}

LF_FN u32 load_relaxed(const u32 *from)
{
#ifdef __CUDA_ARCH__
    u32 word;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
                 : "=r"(word)
                 : "l"(__cvta_generic_to_global(from))
                 : "memory");
    return word;
#else
    return load_now(from);
#endif
}

LF_FN void store_relaxed(u32 *to, u32 word)
{
#ifdef __CUDA_ARCH__
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(to)),
                 "r"(word)
                 : "memory");
#else
    store(to, word);
#endif
}

LF_FN void doze(u32 nanoseconds)
{
    __nanosleep(nanoseconds);
}

LF_FN void atomic_or(u32 *word, u32 bits)
{
    atomicOr(word, bits);
}

/* Both return what the word held. A claim stores `value` only in a word that holds 0. */
LF_FN u32 atomic_add(u32 *word, u32 amount)
{
    return atomicAdd(word, amount);
}

LF_FN u32 atomic_claim(u32 *word, u32 value)
{
    return atomicCAS(word, 0u, value);
}

template <class T> LF_FN T atomic_max(T *word, T value)
{
    return atomicMax((Choose<sizeof(T) == 8, unsigned long long, T> *)word, value);
}

/* Atomic updates of global memory that return nothing, so that the thread does not wait. */
LF_FN void global_add(u64 *word, u64 amount)
{
#ifdef __CUDA_ARCH__
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(word)), "l"(amount));
#else
    store(word, load(word) + amount);
#endif
}

LF_FN void global_max(u64 *word, u64 value)
{
#ifdef __CUDA_ARCH__
    asm volatile("red.global.max.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(word)), "l"(value));
#else
    store(word, greatest(load(word), value));
#endif
}

/* Bits */

LF_FN u32 bit_width(u64 x)
{
    return 64 - __clzll(x);
}

LF_FN u32 count_ones(u32 x)
{
    return __popc(x);
}

/* `x` is not 0. */
LF_FN u32 highest_bit(u32 x)
{
    return 31 - __clz(x);
}

/* Left to itself the compiler selects and then adds, both in the logic unit. It gives this one
 * predicated addition to the multiplier instead. */
LF_FN void add_if(bool condition, u32 &sum, u32 x)
{
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %1; }"
        : "+r"(sum)
        : "r"(x), "r"(u32(condition)));
#else
    sum += condition ? x : 0;
#endif
}

/* The low word of high:low >> shift % 32. */
LF_FN u32 funnel_right(u32 low, u32 high, u32 shift)
{
    return __funnelshift_r(low, high, shift);
}

/* The high word of high:low << shift % 32. */
LF_FN u32 funnel_left(u32 low, u32 high, u32 shift)
{
    return __funnelshift_l(low, high, shift);
}

LF_FN void block_sync()
{
    __syncthreads();
}

/* Warps. All 32 lanes take part in each of these. */

constexpr u32 ALL_LANES = ~0u;

LF_FN void warp_sync()
{
    __syncwarp();
}

LF_FN u32 warp_ballot(bool vote)
{
    return __ballot_sync(ALL_LANES, vote);
}

/* The lanes whose `x` has the same low BITS, which are even. A vote for each bit is quicker than
 * __match_any_sync, which takes a step for each distinct value. The votes keep the logic unit busy,
 * so the multiplier inverts them. */
template <u32 BITS> LF_FN u32 warp_match(u32 x)
{
#ifdef __CUDA_ARCH__
    const u32 minus_one = warp_ballot(true); /* which the compiler does not see through */
    u32 peers = ALL_LANES, alike[2];
    LF_UNROLL
    for (u32 bit = 0; bit < BITS; bit++) {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1;"
                     " @!p mad.lo.s32 %0, %0, %2, %2; }"
                     : "=r"(alike[bit % 2])
                     : "r"(x & 1u << bit), "r"(minus_one));
        if (bit % 2)
            asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(alike[0]), "r"(alike[1]));
    }
    return peers;
#else
    return __match_any_sync(ALL_LANES, x % (1u << BITS));
#endif
}

LF_FN u32 warp_read(u32 x, u32 lane)
{
    return __shfl_sync(ALL_LANES, x, lane);
}

LF_FN u32 warp_read_xor(u32 x, u32 lane_mask)
{
    return __shfl_xor_sync(ALL_LANES, x, lane_mask);
}

LF_FN u32 warp_add(u32 x)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, x);
#else
    for (u32 distance = 16; distance; distance /= 2)
        x += warp_read_xor(x, distance);
    return x;
#endif
}

LF_FN u32 warp_max(u32 x)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, x);
#else
    for (u32 distance = 16; distance; distance /= 2)
        x = greatest(x, warp_read_xor(x, distance));
    return x;
#endif
}

/* The sum of `x` over this lane and those below. */
LF_FN u32 warp_scan(u32 x)
{
    LF_UNROLL
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const u32 below = __shfl_up_sync(ALL_LANES, x, distance);
        if (threadIdx.x % 32 >= distance)
            x += below;
    }
    return x;
}
