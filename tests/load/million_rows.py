"""How long a CSV file of a million rows takes to load, to sum, and to find a row in."""

import random
import statistics
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from citewell.v1.tables_pb2 import Query, QueryTablesRequest
from citewell.values import unpacked
from tests.support.stack import Stack

ROWS, LOAD_SECONDS, SUM_SECONDS = 1_000_000, 20, 1


def write(path):
    randomness, total = random.Random(1), 0
    with path.open("w") as file:
        file.write("order,day,region,product,count,amount\n")
        for order in range(ROWS):
            day, cents = date(2031, 1, 1) + timedelta(order % 365), randomness.randrange(100, 500_000)
            region = randomness.choice(["North", "South", "East", "West"])
            product = randomness.randrange(5000)
            file.write(f"{order},{day},{region},P-{product:04},{order % 9 + 1},{cents / 100:.2f}\n")
            total += cents
    return total / 100


def measure(client, folder):
    total, started = write(folder / "orders.csv"), time.monotonic()
    [document] = client.add("million", folder / "orders.csv")
    loading, sums = time.monotonic() - started, []
    assert not document.error, document.error
    for _ in range(10):
        started = time.monotonic()
        result = client.tables.QueryTables(
            QueryTablesRequest(query=Query(collections=["million"], sql="SELECT sum(amount) FROM orders"))
        )
        sums.append(time.monotonic() - started)
        assert unpacked(result.rows[0]) == [total]
    searches = []
    for order in range(90_000, ROWS, 100_000):
        started = time.monotonic()
        hits = client.search("million", f"What is the amount of order {order}?").hits
        searches.append(time.monotonic() - started)
        assert f"\n| {order} |" in hits[0].text
    print(f"{document.size_bytes / 1e6:.0f} MB loaded in {loading:.1f} s")
    print(f"summed in {sums[0]:.2f} s at first, and then in a median of {statistics.median(sums[1:]):.2f} s")
    print(f"found a row in a median of {statistics.median(searches):.2f} s")
    return loading < LOAD_SECONDS and max(sums) < SUM_SECONDS


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack:
        sys.exit(not measure(stack.client(), Path(scratch)))
