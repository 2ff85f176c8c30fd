"""Counts the instructions of the small CPU cases with callgrind, against a recorded count.

Exits with 1 on a rise of more than 10%, and with 77 if the record is of another compiler.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from results import markdown

RECORD = Path(__file__).with_suffix(".json")
CASES = ["concat", "for", "packed", "alp", "dict", "runend", "rows=1000,100000", "type=u32,f64"]
MOST_RISE = 0.10


def toolchain() -> str:
    version = subprocess.check_output(["cc", "-dumpfullversion", "-dumpversion"], text=True)
    return f"{platform.machine()} cc {version.strip()}"


def count(bench: Path) -> dict[str, int]:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # so one thread does all the work
    with tempfile.TemporaryDirectory() as folder:
        valgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/out"]
        valgrind += ["--zero-before=run_once", "--dump-after=run_once"]
        command = [*valgrind, str(bench), "--device=cpu", "--check", "--rows=100000", *CASES]
        names = re.findall(r"^ran (.*)", subprocess.check_output(command, text=True), re.MULTILINE)
        dumps = [Path(f"{folder}/out.{i + 1}").read_text() for i in range(len(names))]
    totals = [int(re.findall(r"^summary: (\d+)", dump, re.MULTILINE)[0]) for dump in dumps]
    return dict(zip(names, totals, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="build/lanefold_bench")
    parser.add_argument("--record", action="store_true", help="accept the new counts")
    arguments = parser.parse_args()
    if arguments.record:
        record = {"toolchain": toolchain(), "counts": count(arguments.bench)}
        RECORD.write_text(json.dumps(record, indent=2) + "\n")
        return 0
    recorded = json.loads(RECORD.read_text())
    if recorded["toolchain"] != toolchain():
        print(f"skipped: the record is of {recorded['toolchain']}, and this is {toolchain()}")
        return 77
    counts = count(arguments.bench)
    changes = {name: counts[name] / before - 1 for name, before in recorded["counts"].items()}
    rows = [[name, f"{counts[name]:,}", f"{change:+.1%}"] for name, change in changes.items()]
    print(markdown(["Case", "Instructions", "Change"], rows))
    return int(max(changes.values()) > MOST_RISE)


if __name__ == "__main__":
    sys.exit(main())
