import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from planners import Results
from planners.learners import Curves
from planners.learners.intervals import finite_interval, mean_interval

POLICIES = np.array([[[1.0, 0]], [[0.5, 0.5]]])


def results_named(problem="grid", learner="mine", regret=((np.inf, 1 / 3), (0.5, 1e-20)), policies=POLICIES):
    numbers = [7, 3], [1000, 2000], regret, [[-1.5, -3000], [0, 1000]], [[1, 2], [3, 4]]
    sums = np.array([[2.25, 6], [7, 8]])
    curves = Curves(learner, "gamma=0.9 steps=2000", *map(np.array, numbers), cumulative_regret=sums)
    return Results({(problem, learner): curves}, {(problem, learner): policies})


@pytest.fixture
def file(tmp_path):
    results_named().save(tmp_path / "results.csv")
    return tmp_path / "results.csv"


def test_the_interval_of_many_normal_samples_is_the_textbook_one():
    samples = np.random.default_rng(0).normal(size=(400, 1))
    margin = 1.96 * samples.std() / 20
    expected = samples.mean() + np.array([0, -margin, margin])
    assert np.ravel(mean_interval(samples, 0.95)) == approx(expected, abs=0.015)


def test_the_interval_of_skewed_samples_is_skewed():
    mean, low, high = np.ravel(mean_interval(np.array([[0.0]] * 18 + [[1.0], [9.0]]), 0.95))
    assert mean == 0.5 and 0 <= low < mean and high - mean > 2 * (mean - low)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 6), st.integers(1, 3)),
        elements=st.sampled_from([0, 1e-300, 0.1, 4, 4 + 1e-15, 1e12, np.inf]),
    )
)
def test_an_interval_is_ordered_and_never_nan(samples):
    mean, low, high = mean_interval(samples, 0.95)
    assert (samples.min(axis=0) <= low).all() and (low <= mean).all() and (mean <= high).all()
    assert np.array_equal(np.isinf(high), np.isinf(samples).any(axis=0))
    for column, (mean, low, high) in zip(
        samples.T, np.transpose(finite_interval(samples, 0.95)), strict=True
    ):
        kept = column if np.isinf(column).all() else column[np.isfinite(column)]
        assert mean == pytest.approx(kept.mean()) and kept.min() <= low <= mean <= high <= kept.max()


def test_an_infinite_seed_does_not_hide_the_others():
    results = results_named(regret=[[1, np.inf], [3, 4]])
    curves, summary = results["mine"], results.summary()
    assert curves.interval().mean.tolist() == [2, np.inf] and summary["regret"] == np.inf
    assert curves.interval(finite=True).mean.tolist() == [2, 4]
    assert (summary["infinite_seeds"], summary["finite_regret"], summary["finite_high"]) == (1, 4, 4)
    assert "inf in 1, else 4" in str(results) and "inf in 1, else 4" in repr(curves)


def test_the_table_is_tidy():
    assert {name: column.tolist() for name, column in results_named().table.items()} == {
        "problem": ["grid"] * 4,
        "learner": ["mine"] * 4,
        "seed": [7, 7, 3, 3],
        "step": [1000, 2000, 1000, 2000],
        "regret": [np.inf, 1 / 3, 0.5, 1e-20],
        "reward": [-1.5, -3000, 0, 1000],
        "episodes": [1, 2, 3, 4],
        "cumulative_regret": [2.25, 6, 7, 8],
    }


def test_the_summary_prints_names_as_text():
    line = str(results_named(learner="a\x1b[2J", regret=[[9, 1], [9, 3]])).splitlines()[1]
    assert line.split() == ["grid", r"'a\x1b[2J'", "2", "2", "1", "to", "3", "2", "-0.5", "7"]


@settings(max_examples=60, deadline=None)
@given(st.text(min_size=1, alphabet=st.characters(codec="utf-8")), st.floats(min_value=0))
def test_any_name_and_number_loads_back_exactly(tmp_path_factory, name, number):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    results = results_named(name, name, [[number, 0.0], [0.0, number]])
    results.save(path)
    assert Results.load(path) == results


@pytest.mark.parametrize("name", ["=1+1", "+1", "-x", "@sum", "\t=1", "0.10", "1-2", "'quoted'"])
def test_a_spreadsheet_takes_names_as_text(file, name):
    results_named(learner=name).save(file)
    assert list(csv.reader(io.StringIO(file.read_text())))[1][1].startswith("'")
    assert Results.load(file).learners == (name,)


def resaved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: "\ufeff" + resaved(rows, quoting=csv.QUOTE_ALL),
        lambda rows: resaved(rows, delimiter="\t", lineterminator="\r"),
        lambda rows: resaved(
            [[*(cell.replace(".", ",") for cell in row[:8]), *row[8:]] for row in rows], delimiter=";"
        ),
        lambda rows: resaved([["My problem, my learner"], [], *rows, [""] * 9]),
        lambda rows: resaved([[name.upper() for name in rows[0]], *rows[1:]]),
        lambda rows: resaved([["note", *row[::-1], ""] for row in rows]),
        lambda rows: resaved([[*rows[0], "note"], [*rows[1], "odd; see | here"], *rows[2:]]),
        lambda rows: resaved([rows[i] for i in (0, 2, 4, 1, 3)]),
        lambda rows: resaved(rows).replace("1e-20", "1.00E-20").replace("-3000.0", "-3000"),
    ],
)
def test_a_file_saved_again_loads_the_same(file, edit):
    file.write_bytes(edit(list(csv.reader(io.StringIO(file.read_text())))).encode())
    assert Results.load(file) == results_named()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"2000,2\r", b"2000,3\r", "line 2: format_version is '3'"),
        (b"cumulative_regret", b"lost", "column 'cumulative_regret'"),
        (b"2.25", b"", "only one of lines 2 and 3 has a cumulative_regret"),
        (b"regret", b"loss", "column 'regret'"),
        (b"0.5", b"#NAME?", r"line 4: regret is '#NAME\?'"),
        (b"0.5", b"nan", "line 4: regret"),
        (b"0.5", b"0,5", "line 4 has 13 cells, where 12"),
        (b"-3000.0", b'"-3,000"', "line 3, column 6: '-3,000' is not a plain number"),
        (b"7,1000", b"7,1.000", "line 2: step"),
        (b"3,2000", b"3,1000", "line 5 repeats the seed and step of line 4"),
        (b"3,2000", b"4,2000", "no row for seed 3 at step 2000"),
        (b"gamma=0.9", b"gamma=0.5", "lines 2 and 3 give different settings"),
        (b"mine", b"m\xefne", "not UTF-8"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(file, old, new, message):
    file.write_bytes(file.read_bytes().replace(old, new, 1))
    with pytest.raises(ValueError, match=rf"results\.csv: .*{message}"):
        Results.load(file)


def test_policies_follow_their_rows(file):
    assert np.array_equal(Results.load(file).policies("mine"), POLICIES)
    header, *rows = file.read_text().replace("mine", "renamed").splitlines()
    file.write_text("\n".join([header, *rows[:1:-1]]))
    assert np.array_equal(Results.load(file).policies("renamed"), POLICIES[1:])


def test_the_policies_of_other_runs_are_never_taken(file):
    table = file.read_bytes()
    results_named(policies=1 - POLICIES).save(file)
    file.write_bytes(table)
    for _ in range(2):  # beside the wrong file, and then beside none
        assert Results.load(file) == results_named()
        with pytest.raises(ValueError, match=r"results\.csv\.npz"):
            Results.load(file).policies("mine")
        file.with_suffix(".csv.npz").unlink(missing_ok=True)


def test_damaged_arrays_are_refused_by_name(file):
    file.with_suffix(".csv.npz").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"results\.csv\.npz"):
        Results.load(file)
