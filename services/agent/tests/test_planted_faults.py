"""A script's answers from real prose pass, and fail once it has planted a fault in them."""

from tests.support import planting


def test_planted_faults_are_caught_and_faithful_answers_pass():
    counts, wrong = planting.measure(planting.manual(), answers=500)
    caught, flagged = planting.rates(counts, wrong)
    assert (caught >= 0.99, flagged <= 0.02) == (True, True), wrong[:10]
