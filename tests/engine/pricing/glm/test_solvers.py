"""The solvers' short cuts, against plain linear algebra on the matrix that they never build."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import engine.core.progress
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import categories, numbers
from engine.pricing.glm import cells, plain
from engine.pricing.glm.active_set import ActiveFactor
from engine.pricing.glm.families import family_of
from engine.pricing.glm.path import PATH_TOLERANCE, Path
from engine.pricing.glm.plain import fit_plain
from engine.pricing.glm.problem import pose
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.structure import Structure
from tests.support import fit


def book(rows, levels):
    """Postcodes, many of them thin, within regions."""
    random = np.random.default_rng(3)
    sizes = random.gamma(0.7, size=levels)
    postcode = random.choice(levels, rows, p=sizes / sizes.sum())
    numeric = {f"x{at}": random.normal(size=rows) for at in range(5)}
    frame = pd.DataFrame(numeric).assign(
        postcode=[f"P{code}" for code in postcode],
        region=[f"R{code % 7}" for code in postcode],
        use=random.choice(list("abcd"), rows),
        age=random.integers(18, 80, rows).astype(float),
        exposure=random.uniform(0.003, 1, rows),
    )
    risk = random.normal(0, 0.4, levels)[postcode] + postcode % 7 / 8 + 0.3 * frame.x0 + np.sin(frame.age / 9) / 2
    return frame.assign(claims=random.poisson(0.4 * frame.exposure * np.exp(risk)))


def problem_of(frame, names, family="poisson", **terms):
    predictors = [
        numbers(name, frame[name].to_numpy())
        if frame[name].dtype == float
        else categories(name, frame[name].astype("category"))
        for name in names
    ]
    portfolio = Portfolio(frame.claims.to_numpy(float), frame.exposure.to_numpy(), None, predictors, frame.index.values)
    structure = Structure({name: TermOptions(shape=shape) for name, shape in terms.items()})
    return pose(portfolio, family_of(family), structure, Progress())


def matrix_of(problem):
    columns = [np.ones(problem.cells.size), *(term.basis()[term.codes] for term in problem.placed)]
    return (np.column_stack(columns) - problem.design.centre) / problem.design.scale


EVERY_KIND = ["use", "x0", "postcode", "age", "x1", "x2", "x3", "x4", "region"]


def test_products_over_several_stretches_are_those_of_the_matrix(monkeypatch):
    monkeypatch.setattr("engine.pricing.glm.matrix.STRETCH_CELLS", 2001)
    frame = book(12_001, 400)
    frame["x0"] = frame.x0.clip(-1, 1).round(2)
    problem = problem_of(frame, EVERY_KIND, age="spline", x0="smooth", x1="smooth")
    assert problem.design.wide.any()
    # The smooth of x0 has few enough values to be held as slots.
    assert len(problem.design.dense) == 9 + 3
    matrix = matrix_of(problem)
    random = np.random.default_rng(0)
    beta = random.normal(size=problem.design.width)
    weight = random.random(len(matrix))
    gram = problem.design.gram(weight)
    whole = matrix.T * weight @ matrix
    np.testing.assert_allclose(problem.design.times(beta), matrix @ beta, atol=1e-10)
    np.testing.assert_allclose(problem.design.transposed_times(weight), weight @ matrix, atol=1e-9)
    np.testing.assert_allclose(gram.whole(), whole, atol=1e-9)
    np.testing.assert_allclose([gram.column(at) for at in range(len(whole))], whole, atol=1e-9)
    np.testing.assert_allclose(gram.whole_diagonal(), whole.diagonal(), atol=1e-9)


def test_threads_change_no_digit(monkeypatch):
    monkeypatch.setattr("engine.pricing.glm.matrix.STRETCH_CELLS", 500)
    frame = book(3000, 20)
    in_turn = fit_plain(problem_of(frame, EVERY_KIND))
    monkeypatch.setattr(engine.core.progress, "ROWS_FOR_THREADS", 0)
    monkeypatch.setattr(engine.core.progress, "THREADS", 3)
    together = fit_plain(problem_of(frame, EVERY_KIND))
    assert together.solution.beta.tolist() == in_turn.solution.beta.tolist()
    assert together.errors.tolist() == in_turn.errors.tolist()


@pytest.mark.parametrize(
    ("family", "alpha"), [("poisson", 1), ("poisson", 0.3), ("poisson", 0), ("gaussian", 1), ("tweedie", 1)]
)
def test_a_path_over_thin_levels_within_regions_meets_the_conditions_for_a_minimum(family, alpha):
    problem = problem_of(book(4000, 600), ["region", "postcode", "use", "x0"], family)
    assert problem.design.wide.any()
    matrix = matrix_of(problem)
    path = Path(problem, alpha, problem.load)
    lambdas = path.largest_lambda() * np.geomspace(1, 1e-4, 30)
    for strength, solution in zip(lambdas, path.follow(lambdas, PATH_TOLERANCE), strict=True):
        assert solution.converged
        residual = path.solver.at(solution.beta).residual
        standardised = (solution.beta * path.deviations)[1:]
        pull = (residual @ matrix)[1:] / path.deviations[1:] / path.total - strength * (1 - alpha) * standardised
        active = standardised != 0
        assert residual.sum() / path.total == approx(0, abs=1e-7)
        assert pull[active] == approx(strength * alpha * np.sign(standardised[active]), abs=1e-6)
        assert np.abs(pull[~active]).max(initial=0) <= strength * alpha + 1e-6


@pytest.mark.parametrize("model", ["lasso", "componentwise"])
def test_thousands_of_levels_are_fitted_without_their_square(monkeypatch, model):
    monkeypatch.delattr("engine.pricing.glm.gram.Gram.whole")
    roles = {"response": "claims", "exposure": "exposure", "predictors": ["postcode", "region", "x0"]}
    options = {"lambdas": 15} if model == "lasso" else {}
    frame = book(12_000, 3000)
    result = fit(model, frame, roles, family="poisson", folds=2, **options)
    assert result.predictions.sum() == approx(frame.claims.sum(), rel=0.02)
    assert np.corrcoef(np.log(result.predictions / frame.exposure), frame.x0)[0, 1] > 0.5


def test_a_factor_kept_up_to_date_solves_as_a_new_one():
    random = np.random.default_rng(1)
    matrix = random.normal(size=(60, 30))
    gram = matrix.T @ matrix
    ridge = random.random(30)
    factor = ActiveFactor(gram)
    active = np.zeros(30, bool)
    for _ in range(100):
        active ^= random.random(30) < 0.15
        factor.hold(active, ridge)
        assert sorted(factor.columns) == np.flatnonzero(active).tolist()
        right = random.normal(size=active.sum())
        block = (gram + np.diag(ridge))[np.ix_(factor.columns, factor.columns)]
        assert block @ factor.solve(right) == approx(right, abs=1e-9)


def test_strengths_from_the_working_model_are_those_of_refitting_at_every_update(monkeypatch):
    problem = problem_of(book(4000, 40), ["age", "x0", "postcode"], age="smooth", x0="smooth", postcode="credibility")
    quick = fit_plain(problem)
    settled = plain.WorkingModel.settled
    monkeypatch.setattr(plain.WorkingModel, "settled", lambda model, strengths, most: settled(model, strengths, 1))
    slow = fit_plain(problem)
    assert quick.freedoms == approx(slow.freedoms, abs=0.02)
    assert quick.point.mean == approx(slow.point.mean, rel=2e-3)


def test_a_large_book_is_merged_only_where_many_rows_are_alike(monkeypatch):
    monkeypatch.setattr(cells, "SAMPLED_FROM", 0)
    frame = book(6000, 500)
    names = ["postcode", "age", "use"]
    assert problem_of(frame, names).cells.size == len(frame) > len(frame.drop_duplicates(names))
    twice = pd.concat([frame, frame], ignore_index=True)
    assert problem_of(twice, names).cells.size == len(frame.drop_duplicates(names))


def test_numbers_that_differ_only_in_their_last_bits_keep_their_order():
    random = np.random.default_rng(2)
    near = 1 + np.arange(500) * 2.0**-52
    values = random.permutation(np.concatenate([near, -near, random.normal(size=500), [0, -0.0, 1, np.inf, -np.inf]]))
    coded = numbers("x", values)
    assert coded.values.tolist() == np.unique(values).tolist()
    assert coded.values[coded.codes].tolist() == values.tolist()
