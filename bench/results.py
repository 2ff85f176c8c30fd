"""The JSON that `lanefold_bench --json` writes."""

import json
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    low: float
    high: float
    noise: float
    bytes: int
    floor: float


@dataclass
class Case:
    """The first of `ways` is the subject, and the rest are peers or variants."""

    name: str
    ways: dict[str, Timing] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)

    @property
    def subject(self) -> Timing:
        return next(iter(self.ways.values()))

    @property
    def axes(self) -> dict[str, str]:
        kind, *words = self.name.split()
        return {"case": kind} | dict(word.split("=", 1) for word in words if "=" in word)


@dataclass
class Results:
    card: str
    driver: int
    commit: str
    copy_rate: float
    cases: dict[str, Case]

    @property
    def on_gpu(self) -> bool:
        return self.driver != 0


def load(path: Path) -> Results:
    data = json.loads(path.read_text())
    cases: dict[str, Case] = {}
    for record in data["results"]:
        case = cases.setdefault(record["case"], Case(record["case"]))
        if "note" in record:
            case.notes[record["note"]] = record["value"]
        else:
            case.ways[record["way"]] = Timing(*(record[key] for key in Timing.__annotations__))
    return Results(data["card"], data["driver"], data["commit"], data["copy_rate"], cases)


def markdown(heading: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["--:"] * (len(heading) - text_columns)
    return "\n".join("| " + " | ".join(row) + " |" for row in [heading, rule, *rows])


def micros(seconds: float) -> str:
    return f"{seconds * 1e6:,.{0 if seconds >= 1e-4 else 1}f}"
