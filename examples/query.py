"""A query on compressed columns, in one kernel and with nothing decoded into memory."""

from pathlib import Path

import lanefold as lf
import pyarrow as pa

flights = lf.load(Path(__file__).parent / "data/flights.vortex")
late = flights.query(
    "count(*) as flights, max(arr_delay) as worst", "origin = 'JFK' and arr_delay > 60"
)

print(pa.table(late).to_pylist()[0])
