"""Looks at compiled kernels with no GPU. A folder is what $LANEFOLD_DUMP fills.

With one folder it lists registers and spills, and exits with 1 if a kernel spills, or reads a
uniform register that nothing has set. With two it compares the builds kernel by kernel. It needs
cuobjdump and nvdisasm, from the CUDA toolkit or from NVIDIA's wheels.
"""

import argparse
import difflib
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from results import markdown


@dataclass(frozen=True)
class Kernel:
    name: str
    registers: int
    local_bytes: int
    cubin: Path

    @cached_property
    def instructions(self) -> list[str]:
        sass = cuobjdump("-sass", self.cubin)
        return re.findall(r"^\s+/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;", sass, re.MULTILINE)

    @cached_property
    def code(self) -> list[str]:
        return normalise(self.instructions)


def cuobjdump(flag: str, cubin: Path) -> str:
    wheels = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin"
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:{wheels}"}
    return subprocess.check_output(["cuobjdump", flag, cubin], env=environment, text=True)


def normalise(instructions: list[str]) -> list[str]:
    """The instructions, less what moves with any edit: addresses and register numbers."""
    code = "\n".join(instructions)
    code = re.sub(r"\b(U?[RP]|B)\d+(\.reuse)?", r"\1", code)
    code = re.sub(r"\b(BRA|BSSY|CALL)(.*)0x[0-9a-f]+", r"\1\2ADDRESS", code)
    return [line for line in code.splitlines() if line != "NOP"]


def name_of(source: str) -> str:
    """What a kernel computes, which stays the same when its tuning or its pieces change."""
    parts = re.findall(r"const ([A-Z].*) op\d+[({]", source) + re.findall(r"Sink = (.*);", source)
    form = re.findall(r"VECTOR = \d+|LONE_PIECE = true", source)
    return " ".join(parts + form) or " ".join(source.split())[-80:]


def read(folder: Path) -> dict[str, Kernel]:
    kernels = {}
    for cubin in sorted(folder.glob("*.cubin")):
        usage = dict(re.findall(r"([A-Z]+):(\d+)", cuobjdump("-res-usage", cubin)))
        name = name_of(cubin.with_suffix(".cu").read_text())
        while name in kernels:
            name += "'"
        local_bytes = int(usage["STACK"]) + int(usage["LOCAL"])
        kernels[name] = Kernel(name, int(usage["REG"]), local_bytes, cubin)
    return kernels


def spills(kernel: Kernel) -> bool:
    return kernel.local_bytes > 0 and any(re.search(r"\b(STL|LDL)\b", line) for line in kernel.code)


def reads_unset_register(kernel: Kernel) -> bool:
    """This is the trace of a fault in ptxas; see `repeat` in src/cuda/device/tile.cuh."""
    written: set[int] = set()
    for line in kernel.instructions:
        target = re.match(r"(?:@\S+ )?(\S+) (?:U?P\w+, )?UR(\d+)", line)
        sources = re.findall(r"UR(\d+)", line[target.end() :] if target else line)
        if "PRMT" in line and not written.issuperset(map(int, sources)):
            return True
        if target:
            count = 4 if ".128" in target[1] else 2 if re.search(r"\.64|WIDE", target[1]) else 1
            written.update(range(int(target[2]), int(target[2]) + count))
    return False


def list_one(kernels: dict[str, Kernel], allowed: str) -> int:
    rows = [[f"`{k.name[:160]}`", str(k.registers), str(k.local_bytes)] for k in kernels.values()]
    print(markdown(["Kernel", "Registers", "Local bytes"], rows))
    spilling = [k for k in kernels.values() if spills(k) and not re.search(allowed, k.name)]
    for kernel in spilling:
        print(f"spills: {kernel.name}", file=sys.stderr)
    for kernel in (unsound := [*filter(reads_unset_register, kernels.values())]):
        print(f"reads an unset register: {kernel.name}", file=sys.stderr)
    return int(bool(spilling or unsound))


def compare(before: dict[str, Kernel], after: dict[str, Kernel], show_diff: bool) -> int:
    pairs = [(before[name], after[name]) for name in after if name in before]
    changed = [
        (old, new)
        for old, new in pairs
        if (old.registers, old.local_bytes, old.code) != (new.registers, new.local_bytes, new.code)
    ]
    rows = [
        [
            f"`{new.name[:160]}`",
            f"{old.registers} to {new.registers}",
            f"{old.local_bytes} to {new.local_bytes}",
            f"{len(old.code)} to {len(new.code)}",
        ]
        for old, new in changed
    ]
    print(markdown(["Changed kernel", "Registers", "Local bytes", "Instructions"], rows))
    print(f"\n{len(pairs) - len(changed)} kernels are the same, {len(changed)} changed, ", end="")
    print(f"and {len(before.keys() ^ after.keys())} are in one build only.")
    for old, new in changed if show_diff else []:
        print("\n".join(difflib.unified_diff(old.code, new.code, old.name, new.name, lineterm="")))
    return int(any(spills(new) and not spills(old) for old, new in changed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("later", type=Path, nargs="?")
    parser.add_argument("--diff", action="store_true", help="show how the SASS differs")
    parser.add_argument("--allow", default="^$", help="kernels that may use local memory")
    arguments = parser.parse_args()
    kernels = read(arguments.folder)
    if not kernels:
        parser.error(f"{arguments.folder} holds no cubin")
    if arguments.later:
        return compare(kernels, read(arguments.later), arguments.diff)
    return list_one(kernels, arguments.allow)


if __name__ == "__main__":
    sys.exit(main())
