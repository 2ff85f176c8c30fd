#include "format/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void finalize(void *self)
{
    const lf_source *source = self;

    if (source->descriptor >= 0)
        close(source->descriptor);
    if (source->reader.release)
        source->reader.release(source->reader.user);
    lf_release(source->memory);
}

static lf_source *new_source(lf_scope *s, const char *name)
{
    const size_t name_size = strlen(name) + 1;
    lf_source *source = lf_scope_new(s, sizeof *source + name_size, finalize);

    if (source) {
        source->name = memcpy(source + 1, name, name_size);
        source->descriptor = -1;
    }
    return source;
}

static void *fail_with_errno(lf_scope *s, const char *action)
{
    const int code = errno;
    char text[128];

    return lf_fail(s, code == ENOENT || code == ENOTDIR ? LF_NOT_FOUND : LF_IO, "cannot %s: %s",
                   action, strerror_r(code, text, sizeof text));
}

static lf_source *open_path(lf_scope *s, const char *path)
{
    lf_source *source = new_source(s, path);
    struct stat status;

    if (!source)
        return NULL;
    /* Without O_NONBLOCK, a FIFO would wait for a writer before it could be refused. */
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        return fail_with_errno(s, "open");
    if (S_ISDIR(status.st_mode))
        return lf_fail(s, LF_IO, "is a directory, not a file");
    if (!S_ISREG(status.st_mode))
        return lf_fail(
            s, LF_IO,
            "is a pipe or a device; a Vortex file is read from its end, so save it first");
    source->size = (uint64_t)status.st_size;
    return source;
}

lf_source *lf_source_path(lf_scope *s, const char *path)
{
    lf_source *source;

    if (!lf_given(s, path))
        return NULL;
    source = open_path(s, path);
    lf_scope_locate(s, "%s", path);
    return source;
}

lf_source *lf_source_memory(lf_scope *s, lf_memory memory)
{
    lf_buffer *buffer = lf_buffer_wrap(s, memory);
    lf_source *source = new_source(s, "file in memory");

    if (!lf_require(s, memory.device == LF_HOST, LF_INVALID, "a file must be in host memory"))
        return NULL;
    source->memory = lf_retain(buffer);
    source->size = memory.bytes;
    return source;
}

lf_source *lf_source_reader(lf_scope *s, const lf_reader *reader)
{
    lf_reader copy = {0};
    lf_source *source;

    if (lf_given(s, reader))
        lf_read_options(s, reader, &copy, sizeof copy);
    source = new_source(s, copy.name ? copy.name : "file");
    if (!source) {
        if (copy.release)
            copy.release(copy.user);
        return NULL;
    }
    source->reader = copy;
    source->size = copy.bytes;
    return lf_given(s, reader->read) ? source : NULL;
}

static bool read_descriptor(lf_scope *s, const lf_source *source, uint64_t offset,
                            struct iovec *parts, size_t count)
{
    for (size_t done = 0; lf_ok(s);) {
        ssize_t result;

        for (; count && done >= parts->iov_len; count--)
            done -= parts++->iov_len;
        if (count == 0)
            return true;
        *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
        result = preadv(source->descriptor, parts, (int)LF_MIN(count, IOV_MAX), (off_t)offset);
        if (result < 0 && errno != EINTR)
            fail_with_errno(s, "read");
        if (result == 0)
            lf_scope_fail(s, LF_IO,
                          "the file was cut short after it was opened: byte %" PRIu64 " of %" PRIu64
                          " is gone",
                          offset, source->size);
        done = result > 0 ? (size_t)result : 0;
        offset += done;
    }
    return false;
}

static void call_reader(lf_scope *s, const lf_reader *reader, uint64_t offset, struct iovec part)
{
    lf_error cause;
    lf_status status;

    cause.message[0] = '\0';
    status = reader->read(reader->user, offset, part.iov_base, part.iov_len, &cause);
    if (status != LF_OK)
        lf_scope_fail(s, (unsigned)status <= LF_CANCELLED ? status : LF_IO,
                      "cannot read %zu bytes at offset %" PRIu64 ": %.1000s", part.iov_len, offset,
                      cause.message[0] ? cause.message : "the reader failed");
}

bool lf_source_scatter(lf_scope *s, const lf_source *source, uint64_t offset, struct iovec *parts,
                       size_t count)
{
    if (lf_ok(s) && source->descriptor >= 0)
        return read_descriptor(s, source, offset, parts, count);
    for (size_t i = 0; lf_ok(s) && i < count; offset += parts[i++].iov_len) {
        if (parts[i].iov_len == 0)
            continue;
        if (source->memory)
            memcpy(parts[i].iov_base, source->memory->data + offset, parts[i].iov_len);
        else
            call_reader(s, &source->reader, offset, parts[i]);
    }
    return lf_ok(s);
}

bool lf_source_read(lf_scope *s, const lf_source *source, lf_extent extent, void *into)
{
    return lf_source_scatter(s, source, extent.offset, &(struct iovec){into, extent.size}, 1);
}
