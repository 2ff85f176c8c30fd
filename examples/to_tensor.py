"""From a Vortex file to tensors, on the GPU if there is one. No data is copied on the way out."""

from pathlib import Path

import lanefold as lf

try:
    from torch import from_dlpack
except ImportError:
    from numpy import from_dlpack

flights = lf.load(Path(__file__).parent / "data/flights.vortex")

distance = from_dlpack(flights["distance"])
features = from_dlpack(flights.stack(["dep_delay", "air_time", "distance"], "float32", fill=0))

print(f"{int(distance.sum())} miles; features of shape {tuple(features.shape)} on {flights.device}")
