"""Compares two benchmark results as Markdown. Exits with 1 if a case got slower."""

import argparse
import sys
from pathlib import Path

from results import Timing, load, markdown, micros

# Between processes, times move by more than the samples of one process show.
LEAST_FRACTION = 0.02
LEAST_SECONDS = 0.7e-6


def verdict(reference: Timing, new: Timing) -> str:
    fraction = max(LEAST_FRACTION, 2 * (reference.noise + new.noise))
    difference = new.seconds - reference.seconds
    overlap = new.low <= reference.high and reference.low <= new.high
    if overlap or abs(difference) <= max(fraction * reference.seconds, LEAST_SECONDS):
        return "SAME"
    return "SLOW" if difference > 0 else "FAST"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("new", type=Path)
    arguments = parser.parse_args()
    try:
        reference, new = load(arguments.reference), load(arguments.new)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the results: {error}")

    if reference.card != new.card:
        print(f"**Warning: the cards differ: {reference.card}, then {new.card}.**\n")
    rows = []
    for name, case in new.cases.items():
        if not case.ways or name not in reference.cases or not reference.cases[name].ways:
            continue
        before, after = reference.cases[name].subject, case.subject
        difference = after.seconds - before.seconds
        rows.append(
            [
                name,
                micros(before.seconds),
                f"{before.noise:.1%}",
                micros(after.seconds),
                f"{after.noise:.1%}",
                f"{difference * 1e6:+,.1f}",
                f"{difference / before.seconds:+.1%}",
                verdict(before, after),
            ]
        )
    if not rows:
        parser.error("the two files have no case in common")
    heading = ["Case", "Reference µs", "Noise", "New µs", "Noise", "Difference", "%", "Verdict"]
    verdicts = [row[-1] for row in rows]
    print(markdown(heading, rows))
    print("\n" + ", ".join(f"{verdicts.count(word)} {word}" for word in ("FAST", "SLOW", "SAME")))
    if alone := reference.cases.keys() ^ new.cases.keys():
        print(f"\n{len(alone)} cases are in one file only.")
    return int("SLOW" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
