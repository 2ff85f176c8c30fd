"""A training loop whose data stays compressed on the device. Only each batch's rows are decoded."""

from pathlib import Path

import lanefold as lf

try:
    from torch import from_dlpack
except ImportError:
    from numpy import from_dlpack

flights = lf.load(Path(__file__).parent / "data/flights.vortex", ["distance", "air_time"])

# An expression takes no memory: it is computed for the rows that are taken.
examples = lf.Table(
    {
        "kilomiles": flights.eval("f32(distance) / 1000"),
        "hours": flights.eval("f32(coalesce(air_time, distance / 7)) / 60"),
    }
)

weight, bias = 0.0, 0.0
for epoch in range(3):
    for batch in examples.shuffled(512, seed=epoch):
        x, y = from_dlpack(batch["kilomiles"]), from_dlpack(batch["hours"])
        error = weight * x + bias - y
        weight -= 0.1 * float((error * x).mean())
        bias -= 0.1 * float(error.mean())

print(f"a flight takes {60 * bias:.0f} minutes, and then makes {1000 / weight:.0f} miles an hour")
