"""The public interface against its record, tests/abi.txt. Run as a script, this adds what is new.

A line that leaves the record is a broken promise: programs of an earlier release depend on it.
"""

import inspect
import json
import re
import shutil
import subprocess
import sys

import pytest
from helpers import capi

RECORD = capi.ROOT / "tests/abi.txt"
GROWING = {"lf_description"}  # besides those that start with their size


def declarations():
    header = capi.ROOT / "include/lanefold.h"
    command = ["clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", header]
    for node in json.loads(subprocess.check_output(command))["inner"]:
        name, inner = node.get("name", ""), node.get("inner", [])
        if not name.startswith("lf_"):
            continue
        if node["kind"] in ("FunctionDecl", "TypedefDecl"):
            yield f"{name}: {node['type']['qualType']}"
        elif node["kind"] == "EnumDecl":
            yield from (f"{item['name']} = {value_of(item)}" for item in inner)
        elif fields := [field for field in inner if field["kind"] == "FieldDecl"]:
            for index, field in enumerate(fields):
                yield f"{name}[{index}] {field['name']}: {field['type']['qualType']}"
            if fields[0]["name"] != "size" and name not in GROWING:
                yield f"{name} has {len(fields)} fields"


def value_of(node):
    return node["value"] if "value" in node else value_of(node["inner"][0])


def python_names():
    import lanefold

    def parameters(name, function):
        for index, parameter in enumerate(inspect.signature(function).parameters.values()):
            place = "" if parameter.kind == parameter.KEYWORD_ONLY else f"[{index}]"
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"python {name}{place} {parameter.name}{default}"

    for name in lanefold.__all__:
        item = getattr(lanefold, name)
        yield f"python {name}"
        if inspect.isfunction(item):
            yield from parameters(name, item)
        elif not issubclass(item, Exception):
            for member, value in inspect.getmembers(item):
                if not member.startswith("_"):
                    yield f"python {name}.{member}"
                    yield from parameters(f"{name}.{member}", value) if callable(value) else []


def flags():
    for command in re.findall(r"^  (\w+) ", capi.lanefold("--help", text=True).stdout, re.M):
        usage = capi.lanefold(command, "--help", text=True).stdout
        yield from (f"lanefold {command} {flag}" for flag in re.findall(r"^  (--\w+)", usage, re.M))


def interface():
    return {*declarations(), *python_names(), *flags()}


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
def test_the_interface_is_as_recorded():
    recorded, now = set(RECORD.read_text().splitlines()), interface()
    assert not recorded - now, "these have changed or gone"
    assert not now - recorded, f"record these: python {__file__}"


def test_the_library_exports_its_header_and_no_more():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", capi.BUILD / "liblanefold.so"])
    functions = re.findall(r"^(lf_\w+): .*\)$", RECORD.read_text(), re.M)
    assert sorted(listing.decode().split()[2::3]) == sorted(functions)


if __name__ == "__main__":
    sys.path.insert(0, str(capi.BUILD / "python"))
    RECORD.write_text("\n".join(sorted(interface().union(RECORD.read_text().splitlines()))) + "\n")
