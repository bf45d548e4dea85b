"""Each case is named by its seed. `THALWEG_TEST_SCALE=50` runs fifty times as many of the small ones."""

import os

import pytest

from . import by_id, grouping, ordering, streams  # noqa: F401  They register their operators.
from .checking import check
from .late_calls import LATE_OPERATORS
from .loops import iterate
from .operators import OPERATORS
from .plan import Plan, Size
from .sources import add_source
from .temporal import TEMPORAL_OPERATORS, WITH_OWN_STATE

pytestmark = pytest.mark.filterwarnings("ignore:.*goes by the order in which rows arrive")

SCALE = int(os.environ.get("THALWEG_TEST_SCALE", "1"))
LARGE_SCALE = (SCALE + 3) // 4  # The reference takes seconds over each large table.

SMALL = Size(source_rows=14, step_count=7, max_rows=300)
# Enough to grow and compact every partition, split B+ trees, and chain hundreds of rows under one key.
LARGE = Size(source_rows=4000, step_count=6, max_rows=13000)
# Enough for more than 4,096 rows under one key, and in one commit.
LARGE_TIMELINES = Size(source_rows=5000, step_count=4, max_rows=16000)

DRAWS = [operator for operator, weight in OPERATORS.items() for _ in range(weight)]


def add_operator(plan, choices):
    assert any(plan.apply(plan.rng.choice(choices)) for _ in range(1000)), "no draw has a result that can be checked"


@pytest.mark.parametrize("seed", range(400 * SCALE))
def test_deep_plan_on_small_tables(seed, tmp_path):
    plan = Plan(f"small {seed}", SMALL)
    for _ in range(plan.rng.randint(1, 3)):
        add_source(plan)
    for _ in range(plan.rng.randint(1, 7)):
        add_operator(plan, DRAWS)
    check(plan, tmp_path, chunk_sizes=[0, 1, 2, 3, 7])


@pytest.mark.parametrize("seed", range(120 * SCALE))
def test_loop(seed, tmp_path):
    """A loop over static input and one over changing input keep their state in different ways."""
    plan = Plan(f"loop {seed}", SMALL)
    for _ in range(plan.rng.randint(1, 3)):
        add_source(plan, is_static=seed % 3 == 0)
    add_operator(plan, [iterate])
    check(plan, tmp_path, chunk_sizes=[0, 1, 2, 3, 7])


@pytest.mark.parametrize("seed", range(60 * SCALE))
def test_late_results(seed, tmp_path):
    """A second call takes changes that come at any time."""
    plan = Plan(f"late {seed}", SMALL)
    add_source(plan, must_retract=True)
    for _ in range(plan.rng.randint(1, 2)):
        add_operator(plan, LATE_OPERATORS)
        for _ in range(plan.rng.randint(0, 2)):
            add_operator(plan, DRAWS)
    check(plan, tmp_path, chunk_sizes=[0, 1, 2, 3, 7])


@pytest.mark.parametrize("operator", TEMPORAL_OPERATORS)
@pytest.mark.parametrize("seed", range(20 * SCALE))
def test_temporal_operator(operator, seed, tmp_path):
    """On times that mostly move forward. Some cases follow another operator of time, and some lead to any other."""
    plan = Plan(f"temporal {operator.__name__} {seed}", SMALL)
    for _ in range(plan.rng.randint(1, 2)):
        add_source(plan, has_ticks=True)
    if seed % 4 == 3:
        add_operator(plan, TEMPORAL_OPERATORS)
    add_operator(plan, [operator])
    if seed % 4 == 2:
        add_operator(plan, DRAWS)
    check(plan, tmp_path, chunk_sizes=[0, 1, 2, 3, 7])


@pytest.mark.parametrize(
    ("operator", "seed"),
    [
        (operator, seed)
        for operator in TEMPORAL_OPERATORS
        for seed in range(2 * LARGE_SCALE if operator in WITH_OWN_STATE else LARGE_SCALE - 1)
    ],
)
def test_temporal_operator_on_large_tables(operator, seed, tmp_path):
    plan = Plan(f"timelines {operator.__name__} {seed}", LARGE_TIMELINES)
    # With neither keys nor times, a join would pair every row with every other.
    plan.draws_keys = seed % 2 == 1 or operator.__name__ == "asof_now_join"
    for _ in range(2 if "join" in operator.__name__ else 1):
        add_source(plan, must_retract=seed % 4 < 3, has_ticks=True)
    add_operator(plan, [operator])
    check(plan, tmp_path, chunk_sizes=[0, 5, 100, 1000], most_sinks=1)


@pytest.mark.parametrize(
    ("operator", "seed"),
    [
        (operator, seed)
        for operator, weight in OPERATORS.items()
        if operator not in TEMPORAL_OPERATORS
        for seed in range(weight * LARGE_SCALE)
    ],
)
def test_operator_on_large_tables(operator, seed, tmp_path):
    plan = Plan(f"{operator.__name__} {seed}", LARGE)
    add_source(plan)
    add_source(plan, must_retract=seed % 3 != 2)
    add_operator(plan, [operator])
    check(plan, tmp_path, chunk_sizes=[0, 5, 100, 1000])
