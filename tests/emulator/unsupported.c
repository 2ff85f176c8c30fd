/* A driver call that the emulator does not define fails by name, and the others keep working. */
#include "internal.h"

#define REFUSE(name, suffix, params)                                                               \
    __attribute__((weak)) cu_result name params                                                    \
    {                                                                                              \
        return CU_NOT_SUPPORTED;                                                                   \
    }
LF_DRIVER_CALLS(REFUSE)
