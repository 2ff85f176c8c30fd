"""What a consumer reads from the capsule of an ArrowDeviceArray."""

import ctypes as c

_NULL_COUNT, _BUFFERS, _SYNC_EVENT = 1, 5, 12  # Where these fields lie, in words.

_words_of = c.PYFUNCTYPE(c.POINTER(c.c_size_t), c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def _pointed_to(capsule, field, index):
    address = _words_of(capsule, b"arrow_device_array")[field]
    return c.cast(address, c.POINTER(c.c_size_t))[index] if address else None


def null_count_of(capsule):
    return _words_of(capsule, b"arrow_device_array")[_NULL_COUNT]


def values_of(capsule):
    return _pointed_to(capsule, _BUFFERS, 1)


def sync_event_of(capsule):
    return _pointed_to(capsule, _SYNC_EVENT, 0)
