"""Expressions as people type them, and what they are told when one is wrong."""

import datetime as dt
import math

import pyarrow as pa
import pytest
from helpers import capi
from helpers.expressions import evaluate

MOMENT = dt.datetime(1994, 1, 31, 13, 30)
TABLE = {
    "a": [1, 5],
    "b": [4, 2],
    "Unit Price": [0.5, 2.5],
    "größe": [3, 4],
    "sepal.length": [7, 8],
    'say "x"': [0, 1],
    "end": [10, 20],
    "date": [dt.date(1994, 1, 31), dt.date(1994, 2, 1)],
    "seen": [MOMENT, MOMENT + dt.timedelta(seconds=1)],
    "local": pa.array([MOMENT, None], pa.timestamp("s", "America/New_York")),
    "twin": [0, 0],
    "TWIN": [1, 1],
    "point": [{"x": 1, "in": {"y": 2}}, None],
    "name": ["it's", "b"],
    "wide": pa.array([1, None], pa.decimal256(50, 0)),
}


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ([1, 2], ["if a<b then a else b", "IF(a<b,a,b)", "if (a) < b then a else b", "min(a,b,9)"]),
        ([1, 2], ["a if a < b else b", "a<b ? a : b", "Case When A<B Then a Else b End"]),
        ([True, False], ["a==1", "a <> 5", "!(a>1)", "~(a>1)", "NOT a > 1", "a in [1,]", "a ≤ 1;"]),
        ([True, False], ["a<2 && b>3", "(a<2) & (b>3)", "a=1 || false", "\ufeffa\u00a0≠\r\n\t5"]),
        ([True, False], ["WHERE a = 1;", "where (a < 2) or false", "where(a = 1, true, false)"]),
        ([False, False], ["a in ()", "isnan(a)", "a is nan", "point.x is null and a = 1"]),
        (
            [13, 11],
            ["a+3*b", "+a - -3*b", "a + b*0x3", "a + (b<<1 | 0b0) + b", "a + 3 \u00d7 b"],
        ),
        ([1001, 1005], ["a + 1_000", "a + 1e3", "a + 1000.", "a + .1E+4", "a + 10000e-1"]),
        ([1, 5], ["`unit price` * 2", '"Unit Price" * 2', "“Unit Price” * 2", "a * (0.1+0.2=0.3)"]),
        ([10, 12], ["größe + sepal.length", 'end - 8 * "say ""x"""', "10 + 2 * TWIN * (a > 1)"]),
        ([3, None], ['point.x + point."in".y', "POINT.X * 3"]),
        ([1.0, 5.0], ["f64(a)", "a::DOUBLE PRECISION", "cast(a AS float32)", "a / 1.0"]),
        (
            [3, 3],
            [
                "7.5 / 2.5",
                "div(7, 2)",
                "-div(-7, 2)",
                "abs(-3)",
                "sqrt(9)",
                "1 + 2 * 3 % 4",
                "~-4",
                "13 >> 2",
            ],
        ),
        ([math.inf] * 2, ["inf", "1e999", "1 / 0.0"]),
        ([2**64 - 1] * 2, ["18446744073709551615", "(1 << 64) - 1"]),
        ([False, True], ["wide is null"]),
    ],
)
def test_spellings(expected, spellings):
    for text in spellings:
        assert evaluate(text, TABLE).to_pylist() == expected, text


@pytest.mark.parametrize(
    "text",
    [
        "1994-01-31",
        "1994-1-31",
        " 1994/01/31 ",
        "1994.01.31",
        "19940131",
        "31/01/1994",
        "1/31/1994",
        "31.1.1994",
        "31 Jan 1994",
        "31-JAN-1994",
        "January 31, 1994",
        "1994-01-31 00:00:00",
    ],
)
def test_dates(text):
    assert evaluate(f"date = DATE '{text}'", TABLE).to_pylist() == [True, False]
    assert evaluate(f"date = '{text}'", TABLE).to_pylist() == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "1994-01-31 13:30",
        "1994-01-31T13:30:00",
        "1994-01-31T13:30:00.000Z",
        "1994-01-31 1:30 PM",
        "1994-01-31 08:30-05:00",
        "1994-01-31 19:00:00 +0530",
        "1994-01-31 13:30 UTC",
    ],
)
def test_timestamps(text):
    assert evaluate(f"seen = timestamp '{text}'", TABLE).to_pylist() == [True, False]


def test_calendar_arithmetic():
    assert evaluate("date '2024-01-31' + interval '1 month'", TABLE)[0].as_py() == dt.date(
        2024, 2, 29
    )
    assert evaluate("local = '1994-01-31 08:30-05'", TABLE).to_pylist() == [True, None]
    assert evaluate("interval '1 day 2 hours' + seen", TABLE)[0].as_py() == MOMENT + dt.timedelta(
        hours=26
    )


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("a + ^prize", capi.NOT_FOUND, "unknown column 'prize'; the columns are a, b, Unit Price"),
        ("a.^b", capi.NOT_FOUND, "which has no fields"),
        ("größe + point.^z", capi.NOT_FOUND, "'point.z'; the columns are point.x, point.in"),
        ('name = ^"b2"', capi.NOT_FOUND, "single quotes"),
        ("^Twin", capi.INVALID, "ambiguous: there are columns 'twin' and 'TWIN'"),
        ("^", capi.INVALID, "expected a value, but the expression ends"),
        ("(a + b^", capi.INVALID, "expected ')'"),
        ("a ^b", capi.INVALID, "expected an operator, not 'b'"),
        ("a > 1 and ^and b", capi.INVALID, "expected a value"),
        ("a = ^'x", capi.INVALID, "never closed"),
        ("^2nd + 1", capi.INVALID, "not a number"),
        ("1 < a ^< 5", capi.INVALID, "do not chain"),
        ("a > 1 & b ^> 2", capi.INVALID, "do not chain"),
        ("^lag(a)", capi.INVALID, "unknown function 'lag'"),
        ("1 + ^sum(a)", capi.INVALID, "aggregate"),
        ("^abs(a, b)", capi.INVALID, "takes 1 argument, not 2"),
        ("a::^text", capi.INVALID, "expected a type"),
        ("a::decimal(^39)", capi.INVALID, "1 to 38"),
        ("name ^+ 1", capi.INVALID, "utf8 and an integer"),
        ('"Unit Price" ^& 1', capi.INVALID, "'&' does not apply to f64 and an integer"),
        ("date ^* date", capi.INVALID, "date and date"),
        ("a > 1 or ^b", capi.INVALID, "expected a condition, not i64"),
        ("^if(a > 1, date, a)", capi.INVALID, "date and i64"),
        ("date ^> 1994-01-01", capi.INVALID, "a date is written"),
        ("date > date ^'01/02/1994'", capi.INVALID, "ambiguous"),
        ("date ^> '1994-02-30'", capi.INVALID, "no such day"),
        ("seen ^> '1994-02-01 25:00'", capi.INVALID, "time of day"),
        ("local ^> '1994-02-01'", capi.INVALID, "America/New_York"),
        ("date ^+ interval 1 month", capi.INVALID, "vary in length"),
        ("seen + interval ^'1 mil'", capi.INVALID, "whole numbers and units"),
        ("wide ^+ 1", capi.UNSUPPORTED, "decimal(50,0)"),
    ],
)
def test_errors_point_at_the_place(text, status, words):
    place, text = text.index("^"), text.replace("^", "")
    with pytest.raises(capi.Error) as failure:
        evaluate(text, TABLE)
    cause, excerpt, caret = str(failure.value).split("\n")
    assert (failure.value.status, words in cause) == (status, True), cause
    assert cause.endswith(f"(at character {place + 1})")
    assert (excerpt, caret) == ("    " + text, "    " + " " * place + "^")


@pytest.mark.parametrize("count", [122, 123, 124, 1000])
def test_a_place_is_counted_in_characters(count):
    text = f"name = '{'é' * count}' or lag(a)"
    with pytest.raises(capi.Error, match=f"at character {text.index('lag') + 1}\\)"):
        evaluate(text, TABLE)


def test_long_expressions_work_up_to_the_limits():
    assert evaluate(" + ".join(["a"] * 300), TABLE).to_pylist() == [300, 1500]
    assert evaluate("(" * 200 + "a" + ")" * 200, TABLE).to_pylist() == [1, 5]
    choices = " or ".join(f"a = {value}" for value in range(5, 605))
    assert evaluate(choices, TABLE).to_pylist() == [False, True]
    members = ",".join(map(str, range(5, 100_005)))
    assert evaluate(f"a in ({members})", TABLE).to_pylist() == [False, True]


@pytest.mark.parametrize(
    "text",
    [
        "(" * 100_000 + "a",
        "not " * 100_000 + "true",
        "a" + "+b-b" * 100_000,
        "a" + "+b" * 100_000,
        "a" + ".a" * 100_000,
        "a" + " " * 2**20,
        "isnan(" * 100 + "a" + ")" * 100,
    ],
    ids=range(7),
)
def test_expressions_past_the_limits_are_refused(text):
    with pytest.raises(capi.Error, match="limit") as failure:
        evaluate(text, TABLE)
    assert failure.value.status == capi.LIMIT
