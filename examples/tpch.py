"""The 22 queries of TPC-H, with the parameters that its specification validates.

    tpchgen-cli parquet --scale-factor 1 --output-dir tpch
    python examples/tpch.py tpch

Joins run in the order written, so each query starts from its largest table. The right side of a
join is held in memory, and a subquery is a query whose answer is joined. Where few rows survive a
join, they are taken out before the work that needs several passes.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lanefold as lf
import pyarrow as pa

REVENUE = "l_extendedprice * (1 - l_discount)"


class Tables(NamedTuple):
    lineitem: lf.Table
    orders: lf.Table
    customer: lf.Table
    part: lf.Table
    partsupp: lf.Table
    supplier: lf.Table
    nation: lf.Table
    region: lf.Table


def during(column: str, start: str, length: str) -> str:
    return f"{column} >= date '{start}' and {column} < date '{start}' + interval '{length}'"


def scalar(answer: lf.Table) -> Any:
    """The one value of a subquery, as the text of a literal."""
    value = pa.table(answer)[0][0].as_py()
    return "null" if value is None else str(value)


def within(table: lf.Table, t: Tables, key: str, region: str) -> lf.Table:
    """Joins the nation that `key` names, and keeps those of one region."""
    return table.join(t.nation, f"{key} = n_nationkey").join(
        t.region, f"n_regionkey = r_regionkey and r_name = '{region}'", "semi"
    )


def supplied_by(table: lf.Table, t: Tables, key: str, nations: str) -> lf.Table:
    """Joins the supplier that `key` names, and keeps those of some nations."""
    return table.join(t.supplier, f"{key} = s_suppkey").join(
        t.nation, f"s_nationkey = n_nationkey and n_name in ({nations})", "semi"
    )


def suppliers_of(t: Tables, nation: str) -> lf.Table:
    return t.supplier.join(t.nation, f"s_nationkey = n_nationkey and n_name = '{nation}'", "semi")


def q1(t: Tables) -> lf.Table:
    """What was billed, by the state of the line."""
    return t.lineitem.query(
        f"""l_returnflag, l_linestatus, sum(l_quantity) as quantity, sum(l_extendedprice) as price,
        sum({REVENUE}) as discounted, sum({REVENUE} * (1 + l_tax)) as charged,
        avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*) as lines""",
        where="l_shipdate <= date '1998-12-01' - interval '90 days'",
        group_by="l_returnflag, l_linestatus",
        order_by="l_returnflag, l_linestatus",
    )


def q2(t: Tables) -> lf.Table:
    """The cheapest European suppliers of some brass parts."""
    shown = "s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment"
    brass = "ps_partkey = p_partkey and p_size = 15 and p_type like '%BRASS'"
    anywhere = t.partsupp.join(t.part, brass, "semi").join(t.supplier, "ps_suppkey = s_suppkey")
    offers = within(anywhere, t, "s_nationkey", "EUROPE").query(
        "ps_partkey, ps_suppkey, ps_supplycost as cost"
    )
    cheapest = offers.query("ps_partkey, min(cost) as cost", group_by="ps_partkey")
    return (
        offers.join(cheapest, ["ps_partkey", "cost"], "semi")
        .join(t.part, "ps_partkey = p_partkey")
        .join(t.supplier, "ps_suppkey = s_suppkey")
        .join(t.nation, "s_nationkey = n_nationkey")
        .query(shown, order_by="s_acctbal desc, n_name, s_name, p_partkey", limit=100)
    )


def q3(t: Tables) -> lf.Table:
    """The most valuable orders that were still to ship."""
    building = "o_custkey = c_custkey and c_mktsegment = 'BUILDING'"
    orders = t.orders.join(t.customer, building, "semi").query(
        "o_orderkey, o_orderdate, o_shippriority", where="o_orderdate < date '1995-03-15'"
    )
    lines = t.lineitem.join(orders, "l_orderkey = o_orderkey", "semi").query(
        "l_orderkey, l_extendedprice, l_discount", where="l_shipdate > date '1995-03-15'"
    )
    return lines.join(orders, "l_orderkey = o_orderkey").query(
        f"l_orderkey, sum({REVENUE}) as revenue, o_orderdate, o_shippriority",
        group_by="l_orderkey, o_orderdate, o_shippriority",
        order_by="revenue desc, o_orderdate",
        limit=10,
    )


def q4(t: Tables) -> lf.Table:
    """A quarter's orders with a late line, by priority."""
    late = "o_orderkey = l_orderkey and l_commitdate < l_receiptdate"
    return t.orders.join(t.lineitem, late, "semi").query(
        "o_orderpriority, count(*) as orders",
        where=during("o_orderdate", "1993-07-01", "3 months"),
        group_by="o_orderpriority",
        order_by="o_orderpriority",
    )


def q5(t: Tables) -> lf.Table:
    """Revenue within each nation of Asia."""
    nations = t.nation.join(t.region, "n_regionkey = r_regionkey and r_name = 'ASIA'", "semi")
    asia = nations.query("n_nationkey, n_name")
    orders = (
        t.orders.join(t.customer, "o_custkey = c_custkey")
        .join(asia, "c_nationkey = n_nationkey", "semi")
        .query("o_orderkey, c_nationkey", where=during("o_orderdate", "1994-01-01", "1 year"))
    )
    suppliers = t.supplier.join(asia, "s_nationkey = n_nationkey").query(
        "s_suppkey, s_nationkey, n_name"
    )
    return (
        t.lineitem.join(orders, "l_orderkey = o_orderkey")
        .join(suppliers, "l_suppkey = s_suppkey")
        .query(
            f"n_name, sum({REVENUE}) as revenue",
            where="c_nationkey = s_nationkey",
            group_by="n_name",
            order_by="revenue desc",
        )
    )


def q6(t: Tables) -> lf.Table:
    """What a year's small discounts cost."""
    return t.lineitem.query(
        "sum(l_extendedprice * l_discount) as revenue",
        where=during("l_shipdate", "1994-01-01", "1 year")
        + " and l_discount between 0.05 and 0.07 and l_quantity < 24",
    )


def q7(t: Tables) -> lf.Table:
    """Trade between France and Germany, by year."""
    pair = "'FRANCE', 'GERMANY'"
    lines = supplied_by(t.lineitem, t, "l_suppkey", pair).query(
        f"l_orderkey, l_suppkey, year(l_shipdate) as year, {REVENUE} as revenue",
        where=during("l_shipdate", "1995-01-01", "2 years"),
    )
    return (
        lines.join(t.orders, "l_orderkey = o_orderkey")
        .join(t.customer, "o_custkey = c_custkey")
        .join(t.supplier, "l_suppkey = s_suppkey and c_nationkey != s_nationkey")
        .join(t.nation, f"c_nationkey = n_nationkey and n_name in ({pair})")
        .join(t.nation, "s_nationkey = n_nationkey_s", suffix="_s")
        .query(
            "n_name_s as seller, n_name as buyer, year, sum(revenue)",
            group_by="seller, buyer, year",
            order_by="seller, buyer, year",
        )
    )


def q8(t: Tables) -> lf.Table:
    """Brazil's share of the American market for one type of part."""
    lines = t.lineitem.join(
        t.part, "l_partkey = p_partkey and p_type = 'ECONOMY ANODIZED STEEL'", "semi"
    ).query(f"l_orderkey, l_suppkey, {REVENUE} as revenue")
    lines = lines.join(t.orders, "l_orderkey = o_orderkey")
    return (
        within(lines.join(t.customer, "o_custkey = c_custkey"), t, "c_nationkey", "AMERICA")
        .join(t.supplier, "l_suppkey = s_suppkey")
        .join(t.nation, "s_nationkey = n_nationkey_s", suffix="_s")
        .query(
            "year(o_orderdate) as year, sum(if(n_name_s = 'BRAZIL', revenue, 0)) / sum(revenue)",
            where=during("o_orderdate", "1995-01-01", "2 years"),
            group_by="year",
            order_by="year",
        )
    )


def q9(t: Tables) -> lf.Table:
    """The profit on green parts, by the supplier's nation and the year."""
    green = t.part.query("p_partkey", where="p_name like '%green%'")
    costs = t.partsupp.join(green, "ps_partkey = p_partkey", "semi")
    lines = t.lineitem.join(green, "l_partkey = p_partkey", "semi")
    return (
        lines.query("l_orderkey, l_partkey, l_suppkey, l_quantity, l_extendedprice, l_discount")
        .join(
            costs.query("ps_partkey, ps_suppkey, ps_supplycost"),
            "l_partkey = ps_partkey and l_suppkey = ps_suppkey",
        )
        .join(t.orders, "l_orderkey = o_orderkey")
        .join(t.supplier, "l_suppkey = s_suppkey")
        .join(t.nation, "s_nationkey = n_nationkey")
        .query(
            f"n_name, year(o_orderdate) as year, sum({REVENUE} - ps_supplycost * l_quantity)",
            group_by="n_name, year",
            order_by="n_name, year desc",
        )
    )


def q10(t: Tables) -> lf.Table:
    """The customers who returned the most in a quarter."""
    losses = t.lineitem.join(t.orders, "l_orderkey = o_orderkey").query(
        f"o_custkey, sum({REVENUE}) as revenue",
        where="l_returnflag = 'R' and " + during("o_orderdate", "1993-10-01", "3 months"),
        group_by="o_custkey",
        order_by="revenue desc, o_custkey",
        limit=20,
    )
    return (
        t.customer.join(losses, "c_custkey = o_custkey")
        .join(t.nation, "c_nationkey = n_nationkey")
        .query(
            "c_custkey, c_name, revenue, c_acctbal, n_name, c_address, c_phone, c_comment",
            order_by="revenue desc, c_custkey",
        )
    )


def q11(t: Tables) -> lf.Table:
    """The parts that make up most of the German stock. The threshold follows the scale."""
    stock = supplied_by(t.partsupp, t, "ps_suppkey", "'GERMANY'").query(
        "ps_partkey, sum(ps_supplycost * ps_availqty) as worth", group_by="ps_partkey"
    )
    total = scalar(stock.query("sum(worth)"))
    return stock.query(
        "*", where=f"worth * {len(t.supplier)} > {total}", order_by="worth desc, ps_partkey"
    )


def q12(t: Tables) -> lf.Table:
    """Late lines by mail and by ship, and how urgent their orders were."""
    urgent = "o_orderpriority in ('1-URGENT', '2-HIGH')"
    return t.lineitem.join(t.orders, "l_orderkey = o_orderkey").query(
        f"l_shipmode, sum({urgent}) as high, count(*) - high as low",
        where="""l_shipmode in ('MAIL', 'SHIP') and l_shipdate < l_commitdate
        and l_commitdate < l_receiptdate and """
        + during("l_receiptdate", "1994-01-01", "1 year"),
        group_by="l_shipmode",
        order_by="l_shipmode",
    )


def q13(t: Tables) -> lf.Table:
    """How many customers have each number of orders."""
    counts = t.orders.query(
        "o_custkey, count(*) as placed",
        where="o_comment not like '%special%requests%'",
        group_by="o_custkey",
    )
    return t.customer.join(counts, "c_custkey = o_custkey", "left").query(
        "coalesce(placed, 0) as orders, count(*) as customers",
        group_by="orders",
        order_by="customers desc, orders desc",
    )


def q14(t: Tables) -> lf.Table:
    """The percentage of a month's revenue that came from promotions."""
    return t.lineitem.join(t.part, "l_partkey = p_partkey").query(
        f"100 * sum(if(p_type like 'PROMO%', {REVENUE}, 0)) / sum({REVENUE}) as percent",
        where=during("l_shipdate", "1995-09-01", "1 month"),
    )


def q15(t: Tables) -> lf.Table:
    """The best supplier of a quarter."""
    sales = t.lineitem.query(
        f"l_suppkey, sum({REVENUE}) as revenue",
        where=during("l_shipdate", "1996-01-01", "3 months"),
        group_by="l_suppkey",
    )
    best = sales.join(sales.query("max(revenue) as revenue"), "revenue", "semi")
    return t.supplier.join(best, "s_suppkey = l_suppkey").query(
        "s_suppkey, s_name, s_address, s_phone, revenue", order_by="s_suppkey"
    )


def q16(t: Tables) -> lf.Table:
    """How many suppliers with no complaints offer each kind of part."""
    complaints = "ps_suppkey = s_suppkey and s_comment like '%Customer%Complaints%'"
    return (
        t.partsupp.join(t.supplier, complaints, "anti")
        .join(t.part, "ps_partkey = p_partkey")
        .query(
            "p_brand, p_type, p_size, count(distinct ps_suppkey) as suppliers",
            where="""p_brand != 'Brand#45' and p_type not like 'MEDIUM POLISHED%'
            and p_size in (49, 14, 23, 45, 19, 3, 36, 9)""",
            group_by="p_brand, p_type, p_size",
            order_by="suppliers desc, p_brand, p_type, p_size",
        )
    )


def q17(t: Tables) -> lf.Table:
    """The yearly revenue from orders of less than a fifth of a part's usual quantity."""
    boxes = "l_partkey = p_partkey and p_brand = 'Brand#23' and p_container = 'MED BOX'"
    lines = t.lineitem.join(t.part, boxes, "semi").query("l_partkey, l_quantity, l_extendedprice")
    usual = lines.query("l_partkey, avg(l_quantity) as usual", group_by="l_partkey")
    return lines.join(usual, "l_partkey").query(
        "sum(l_extendedprice) / 7 as yearly", where="l_quantity < 0.2 * usual"
    )


def q18(t: Tables) -> lf.Table:
    """The orders of the largest quantities."""
    large = t.lineitem.query(
        "l_orderkey, sum(l_quantity) as quantity", group_by="l_orderkey", having="quantity > 300"
    )
    orders = t.orders.join(large, "o_orderkey = l_orderkey").query(
        "o_custkey, o_orderkey, o_orderdate, o_totalprice, quantity"
    )
    return t.customer.join(orders, "c_custkey = o_custkey").query(
        "c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity",
        order_by="o_totalprice desc, o_orderdate",
        limit=100,
    )


def q19(t: Tables) -> lf.Table:
    """The revenue from three kinds of parts, each in its own quantities, that came by air."""
    low = t.part.eval(
        """case when p_brand = 'Brand#12' and p_size between 1 and 5
            and p_container in ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG') then 1
        when p_brand = 'Brand#23' and p_size between 1 and 10
            and p_container in ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK') then 10
        when p_brand = 'Brand#34' and p_size between 1 and 15
            and p_container in ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG') then 20 end"""
    )
    parts = lf.Table({"p_partkey": t.part["p_partkey"], "low": low})  # Other parts have a null.
    return t.lineitem.join(parts, "l_partkey = p_partkey").query(
        f"sum({REVENUE}) as revenue",
        where="""l_shipmode in ('AIR', 'AIR REG') and l_shipinstruct = 'DELIVER IN PERSON'
        and l_quantity between low and low + 10""",
    )


def q20(t: Tables) -> lf.Table:
    """The Canadian suppliers who stock more than half a year's sales of a forest part."""
    forest = "l_partkey = p_partkey and p_name like 'forest%'"
    lines = t.lineitem.join(t.part, forest, "semi").query(
        "l_partkey, l_suppkey, l_quantity", where=during("l_shipdate", "1994-01-01", "1 year")
    )
    sold = lines.query(
        "l_partkey, l_suppkey, sum(l_quantity) as sold", group_by="l_partkey, l_suppkey"
    )
    excess = t.partsupp.join(sold, "ps_partkey = l_partkey and ps_suppkey = l_suppkey").query(
        "ps_suppkey", where="2 * ps_availqty > sold"
    )
    return (
        suppliers_of(t, "CANADA")
        .join(excess, "s_suppkey = ps_suppkey", "semi")
        .query("s_name, s_address", order_by="s_name")
    )


def q21(t: Tables) -> lf.Table:
    """The Saudi suppliers who alone were late in a finished order that had other suppliers."""
    late = "l_receiptdate > l_commitdate"
    saudi = suppliers_of(t, "SAUDI ARABIA").query("s_suppkey, s_name")
    waits = (
        t.lineitem.join(saudi, "l_suppkey = s_suppkey", "semi")
        .join(t.orders, "l_orderkey = o_orderkey and o_orderstatus = 'F'", "semi")
        .query("l_orderkey, l_suppkey", where=late)
    )
    lines = t.lineitem.join(waits, "l_orderkey", "semi").query(
        "l_orderkey, l_suppkey, l_receiptdate, l_commitdate"
    )
    blamed = lines.query(
        "l_orderkey",
        group_by="l_orderkey",
        having=f"""min(l_suppkey) < max(l_suppkey)
        and min(if({late}, l_suppkey, null)) = max(if({late}, l_suppkey, null))""",
    )
    return (
        waits.join(blamed, "l_orderkey", "semi")
        .join(saudi, "l_suppkey = s_suppkey")
        .query(
            "s_name, count(*) as waits", group_by="s_name", order_by="waits desc, s_name", limit=100
        )
    )


def q22(t: Tables) -> lf.Table:
    """Customers of some countries who have more money than most, and no order."""
    country = "substring(c_phone, 1, 2)"
    customers = t.customer.query(
        f"c_custkey, {country} as country, c_acctbal",
        where=f"{country} in ('13', '31', '23', '29', '30', '18', '17') and c_acctbal > 0",
    )
    usual = scalar(customers.query("avg(c_acctbal)"))
    return customers.join(t.orders, "c_custkey = o_custkey", "anti").query(
        "country, count(*) as customers, sum(c_acctbal) as balance",
        where=f"c_acctbal > {usual}",
        group_by="country",
        order_by="country",
    )


QUERIES: dict[int, Callable[[Tables], lf.Table]] = {n: globals()[f"q{n}"] for n in range(1, 23)}


def load(folder: Path, device: str = "auto") -> Tables:
    """Each table is a Parquet or Vortex file of its name, and stays compressed in memory."""
    return Tables(*(lf.load(folder / f"{name}.*", device=device) for name in Tables._fields))


if __name__ == "__main__":
    tables = load(Path(sys.argv[1]))
    for number, query in QUERIES.items():
        print(f"Q{number}: {query.__doc__}")
        for row in pa.table(query(tables)[:3]).to_pylist():
            print("   ", *row.values(), sep="  ")
