"""From the sdist to a wheel, and from that into a clean environment outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers.capi import ROOT


def test_the_wheel_stands_alone(tmp_path):
    pytest.importorskip("build")
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    clean["CMAKE_ARGS"] = "-DCMAKE_C_FLAGS_RELEASE=-O0"  # optimising would take most of the time

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=clean, text=True)

    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("lanefold-*-abi3-*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    run(sys.executable, "-m", "pip", "--python=env/bin/python", "install", "--no-index", wheel)
    shutil.copy(ROOT / "examples/data/flights.vortex", tmp_path)

    code = (
        "import lanefold as lf; print(lf.read('flights.vortex').schema['origin'], lf.__version__)"
    )
    assert run("env/bin/python", "-c", code).split() == ["utf8", wheel.name.split("-")[1]]
    assert run("env/bin/lanefold", "query", "flights.vortex", "count(*)") == "count(*)\n80789\n"
    assert next(tmp_path.glob("env/lib/*/site-packages/lanefold/py.typed"))
