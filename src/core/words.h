/* Short names for the types that kernels compute on. Both C and CUDA, where there is no
 * <stdint.h>. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef float f32;
typedef double f64;

#ifdef __cplusplus
typedef unsigned __int128 u128;
typedef __int128 i128;
#else
/* Arrow aligns host values to 8 bytes only. */
__extension__ typedef unsigned __int128 u128 __attribute__((aligned(8)));
__extension__ typedef __int128 i128 __attribute__((aligned(8)));

/* A function that is written once for C and CUDA. cuda/device/port.cuh has the other definition. */
#define LF_FN static inline __attribute__((always_inline))
#endif

typedef struct i256 {
    u128 low, high;
} i256;
