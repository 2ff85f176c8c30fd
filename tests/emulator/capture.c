/* The rules of stream capture, as cuda.h gives them, for one capture at a time. */
#include "internal.h"

#include <pthread.h>

enum { CU_CAPTURE_GLOBAL };

EXPORT emu_begin_capture cuStreamBeginCapture_v2;
EXPORT emu_end_capture cuStreamEndCapture;

static struct capture {
    void *stream; /* NULL if there is no capture. */
    int mode;
    pthread_t thread;
    bool is_invalidated;
} capture;

static _Thread_local int thread_mode;

bool conflicts_with_capture(void)
{
    capture.is_invalidated = true;
    return capture.stream;
}

/* The legacy default stream cannot be used while a stream that blocks with it is captured. */
static bool is_tied_to_capture(void *stream)
{
    return !stream && capture.stream && !((uintptr_t)capture.stream & CU_STREAM_NON_BLOCKING);
}

bool conflicts_with_capture_of(void *stream)
{
    return (stream == capture.stream || is_tied_to_capture(stream)) && conflicts_with_capture();
}

bool is_forbidden_by_capture(void)
{
    const bool is_own = pthread_equal(capture.thread, pthread_self());

    if (thread_mode == CU_CAPTURE_RELAXED || capture.mode == CU_CAPTURE_RELAXED)
        return false;
    return (is_own || (thread_mode == CU_CAPTURE_GLOBAL && capture.mode == CU_CAPTURE_GLOBAL)) &&
           conflicts_with_capture();
}

cu_result cuThreadExchangeStreamCaptureMode(int *mode)
{
    const int before = thread_mode;

    thread_mode = *mode;
    *mode = before;
    return 0;
}

cu_result cuStreamBeginCapture_v2(void *stream, int mode)
{
    if (!enter())
        return CU_INVALID_CONTEXT;
    if (capture.stream || !stream)
        return leave(CU_CAPTURE_UNSUPPORTED);
    capture = (struct capture){stream, mode, pthread_self()};
    return leave(0);
}

cu_result cuStreamEndCapture(void *stream, void **graph)
{
    if (!enter())
        return CU_INVALID_CONTEXT;
    if (stream != capture.stream)
        return leave(CU_INVALID_VALUE);
    capture.stream = *graph = NULL;
    return leave(capture.is_invalidated ? CU_CAPTURE_INVALIDATED : 0);
}

cu_result cuStreamIsCapturing(void *stream, int *status)
{
    if (!enter())
        return CU_INVALID_CONTEXT;
    *status = stream && stream == capture.stream;
    return leave(is_tied_to_capture(stream) ? CU_CAPTURE_IMPLICIT : 0);
}
