"""The benchmark's tools."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import capi

TOOLS = Path(__file__).parents[2] / "bench"
BENCH = capi.BUILD / "lanefold_bench"


def tool(name, *arguments):
    return subprocess.run(
        [sys.executable, TOOLS / name, *arguments], capture_output=True, text=True
    )


@pytest.mark.skipif(capi.DEVICE != "cpu", reason="on a GPU the benchmark itself is run")
def test_the_queries_are_checked_and_timed(lineitem, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    done = tool("queries.py", lineitem[1], "--device=cpu", "--step=12", "--repeats=1")
    assert done.returncode == 0, done.stderr
    for words in "Q1: 4 rows", "top 100: 100 rows", "like", "2^24 keys, skewed", "steepest step":
        assert words in done.stdout


def results(path, micros, card="A", driver=1):
    def timing(way, seconds):
        spread = {"low": seconds * 0.997, "high": seconds * 1.003, "noise": 0.002}
        return {"way": way, "seconds": seconds, "bytes": 10**9, "floor": 4e-4, **spread}

    ways = [timing("lanefold", micros * 1e-6), timing("cub", 1e-3)]
    records = [{"case": "transform-packed type=u32", **way} for way in ways]
    run = {"card": card, "driver": driver, "commit": "", "copy_rate": 2.5e12, "results": records}
    path.write_text(json.dumps(run))
    return path


@pytest.mark.parametrize(
    ("micros", "verdict", "code"), [(503, "SAME", 0), (525, "SLOW", 1), (475, "FAST", 0)]
)
def test_compare_gives_a_verdict(tmp_path, micros, verdict, code):
    done = tool("compare.py", results(tmp_path / "a", 500), results(tmp_path / "b", micros))
    assert (done.returncode, f"| {verdict} |" in done.stdout) == (code, True)
    assert "Warning" not in done.stdout


def test_compare_warns_of_another_card(tmp_path):
    done = tool("compare.py", results(tmp_path / "a", 500), results(tmp_path / "b", 500, "B"))
    assert "the cards differ" in done.stdout


def test_report_fills_tables_and_draws_the_chart(tmp_path):
    page = tmp_path / "performance.md"
    markers = ["cases transform", "against cub by case,type transform", "cases absent"]
    markers.append("chart: CUB | Note -->\n<!-- summary")
    tables = "".join(f"<!-- {marker} -->\nold\n<!-- end -->\n" for marker in markers)
    page.write_text(f"{tables}<!-- chart: cuDF | Note -->\n|a|b|c|\n|-|-|-|\n| Q1 | 0.5 | 20 |\n")
    assert tool("report.py", results(tmp_path / "a", 500), "--docs", tmp_path).returncode == 0
    assert "| 500 | 2,000 | 400 | 80.0% | cub 1,000 µs |" in page.read_text()
    assert "| transform-packed | u32 | 1 | 2.000 |" in page.read_text()
    assert page.read_text().count("\nold\n") == 1
    assert ">2.00<" in (tmp_path / "speed.svg").read_text()
    assert ">40 (0.5 ms against 20)<" in (tmp_path / "speed.svg").read_text()


def test_the_chart_shows_the_figures_of_its_page(tmp_path):
    docs = capi.ROOT / "docs"
    (tmp_path / "performance.md").write_text((docs / "performance.md").read_text())
    assert tool("report.py", "--docs", tmp_path).returncode == 0
    assert (tmp_path / "speed.svg").read_text() == (docs / "speed.svg").read_text()


def test_report_keeps_the_cpu_and_the_gpu_apart(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text("<!-- cases t -->\nold\n<!-- end -->\n<!-- cpu cases t -->\nold\n<!-- end -->")
    cpu, gpu = results(tmp_path / "a", 800, "cpu", driver=0), results(tmp_path / "b", 500)

    assert tool("report.py", cpu, "--docs", tmp_path).returncode == 0
    first, second = page.read_text().split("<!-- cpu")
    assert ("\nold\n" in first, "| 800 |" in second) == (True, True)
    assert not (tmp_path / "speed.svg").exists()

    assert tool("report.py", gpu, cpu, "--docs", tmp_path).returncode == 0
    first, second = page.read_text().split("<!-- cpu")
    assert ("| 500 |" in first, "| 800 |" in second) == (True, True)

    mixed = tool("report.py", gpu, results(tmp_path / "c", 500, "B"), "--docs", tmp_path)
    assert (mixed.returncode, "different cards" in mixed.stderr) == (2, True)


def test_the_benchmark_writes_what_compare_reads(tmp_path):
    selection = ["for", "type=u8,u16", "rows=1000"]
    subprocess.run([BENCH, "--device=cpu", f"--json={tmp_path / 'a'}", *selection], check=True)
    assert "0 FAST, 0 SLOW, 2 SAME" in tool("compare.py", tmp_path / "a", tmp_path / "a").stdout


def test_small_cpu_cases_take_no_more_instructions():
    done = tool("instructions.py", BENCH)
    if done.returncode == 77:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
