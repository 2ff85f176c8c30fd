"""A stand-in for object storage."""

from helpers import capi


class Remote:
    """A file behind a callback, which notes what is read after it is opened."""

    def __init__(self, path):
        self.data, self.reads, self.broken = path.read_bytes(), [], False
        self.file = capi.File(self.read, len(self.data))
        self.reads.clear()

    def read(self, offset, size):
        if self.broken:
            raise OSError("the bucket is gone")
        self.reads.append(size)
        return self.data[offset : offset + size]
