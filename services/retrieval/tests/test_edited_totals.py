"""A total that an editor adds or rewords is not summed as data."""

import pytest

from citewell.v1.collections_pb2 import Collection
from services.retrieval.tests.test_edits import File

PLAIN = "item,amount\na,10\nb,20\n"
TOTALLED = f"{PLAIN}Total,30\n"


@pytest.mark.parametrize(
    ("content", "old", "new", "amount", "is_doubted"),
    [
        (PLAIN, "| b | 20 |", "| b | 20 |\n| Total | 30 |", 30, False),
        (PLAIN, "| b | 20 |", "| b | 20 |\n| Total | 35 |", 30, True),
        (PLAIN, "| b | 20 |", "| Subtotal | 10 |\n| b | 20 |\n| Total | 30 |", 30, True),
        (PLAIN, "| b | 20 |", "| b | 20 |\n| Total Energies | 7 |", 37, False),
        (TOTALLED, "| Total | 30 |", "| Sum | 31 |", 30, False),
        (TOTALLED, "| Total | 30 |", "| All items | 30 |", 30, False),
        (TOTALLED, "| Total | 30 |", "| c | 5 |\n| Sum | 35 |", 35, False),
        (TOTALLED, "| Total | 30 |", "| c | 5 |", 35, True),
    ],
)
def test_an_edited_row_is_judged_as_total_or_data(admin, name, folder, content, old, new, amount, is_doubted):
    admin.apply(Collection(name=name))
    admin.add(name, folder({"orders.csv": content}))
    orders = File(admin, name, "orders.csv")
    orders.reword(old, new)
    result = orders.query("SELECT sum(amount) FROM orders")
    assert (result["rows"], bool(result["warnings"])) == ([[amount]], is_doubted)
