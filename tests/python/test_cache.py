"""The kernel cache, on the emulated GPU. Whatever its state, the answer is the same."""

import subprocess

import pytest
from helpers import capi

SAMPLE = capi.ROOT / "examples/data/flights.vortex"
EMULATE = capi.BUILD / "emulate"

pytestmark = pytest.mark.skipif(not EMULATE.exists(), reason="the emulator needs x86-64")


def start(cache):
    command = [EMULATE, "env", f"LANEFOLD_CACHE={cache}", capi.COMMAND, "cat", SAMPLE]
    flags = ["--columns=flight", "--limit=2", "--device=cuda"]
    return subprocess.Popen([*command, *flags], stdout=subprocess.PIPE)


def finish(process):
    assert (process.communicate()[0], process.returncode) == (b"flight\n1545\n1714\n", 0)


def entries(cache):
    return {path.name: (path.stat().st_ino, path.stat().st_size) for path in cache.iterdir()}


def test_two_processes_fill_one_cache_and_a_third_uses_it(tmp_path):
    for process in [start(tmp_path), start(tmp_path)]:
        finish(process)
    filled = entries(tmp_path)
    finish(start(tmp_path))
    assert filled
    assert entries(tmp_path) == filled


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-9], lambda old: old[:-99] + b"?" * 99, lambda old: b""]
)
def test_a_damaged_entry_is_compiled_again(tmp_path, damage):
    finish(start(tmp_path))
    for path in tmp_path.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    damaged = entries(tmp_path)
    finish(start(tmp_path))
    assert all(entries(tmp_path)[name] != entry for name, entry in damaged.items())


def test_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    finish(start(tmp_path / "file/cache"))
    finish(start("/proc/sys"))
