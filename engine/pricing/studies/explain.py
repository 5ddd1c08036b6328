from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor, banded, largest_levels
from engine.pricing.glm.families import family_of
from engine.pricing.glm.links import LINKS
from engine.pricing.model import Task
from engine.pricing.studies.explore import cramers_v
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.importance import importance
from engine.pricing.validation.outcome import Outcome

BACKGROUND_ROWS = 1_000
PAIR_ROWS = 100
PAIRED_PREDICTORS = 6
ORDERINGS = 400


@dataclass(frozen=True)
class Probe:
    """A fitted model asked about rows that are mixtures of real ones."""

    model: FittedModel
    task: Task

    def rates(self, rows: Portfolio, changed: dict[str, Array]) -> Array:
        predictors = [replace(own, codes=changed.get(own.name, own.codes)) for own in rows.predictors]
        eta = self.model.linear(replace(rows, predictors=predictors, offset=None), self.task.progress)
        return LINKS[self.model.family.link].mean(eta)

    def linear(self, rates: Array) -> Array:
        """On the scale where effects would add: a multiplicative tariff has no interactions."""
        family = self.model.family
        link = family.link if family.link != "identity" else family_of(family.name).link
        return np.asarray(LINKS[link].linear(family.valid(rates, 1e-9)))


class Explain(Study):
    """What any model has learned: each predictor's effect, their interactions, and how one row's price is made up.

    Use it to understand a forest, boosting or any other model without coefficients.

    Effects shows partial dependence and accumulated local effects; where they differ, trust the second. One row
    breaks a single price down by predictor.
    """

    title = "Explain"
    menu = "Assess"
    roles = ()
    starts_group = True

    run: Embedded | None = option(None, "Run", "The model to explain.", advanced=False, picks="run", guess=".")
    row: int | None = option(
        None, "Row", "The row of the file whose price to break down. Automatic is the first.", advanced=False, ge=1
    )
    together: float = option(
        0.4, "Group from", "Predictors associated this strongly (Cramér's V) are shuffled together.", ge=0, le=1
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        _, setup = inquiry.set_up(self.run)
        outcome, task, random = (
            inquiry.consult(self.run or {})[1],
            setup.task,
            np.random.default_rng(inquiry.recipe.seed),
        )
        assert outcome.fitted is not None and outcome.predictions is not None
        training, probe, priced = task.portfolio, Probe(outcome.fitted, task), np.isfinite(outcome.predictions)
        if not training.predictors:
            raise InputError("That run has no predictors to explain. Choose another.", "run")
        background = training.at(
            random.choice(len(training), BACKGROUND_ROWS, p=training.volume / training.volume.sum())
        )
        effects = inquiry.progress.in_turn(
            lambda own: _effect_page(probe, own, background), training.predictors, "Predictor"
        )
        spreads = {page.name: np.std(np.array(page.tables[0]["partial"].values, float)) for page in effects}
        strongest = sorted(spreads, key=lambda name: -spreads[name])[:PAIRED_PREDICTORS]
        wanted = np.flatnonzero(priced & (inquiry.dataset.file_rows == self.row if self.row else True))
        if not len(wanted):
            raise InputError(f"Row {self.row} is not one that this run prices. Choose another.", "row")
        pages = effects + (
            [_interaction_page(probe, strongest, background.at(np.arange(PAIR_ROWS)))] if strongest[1:] else []
        )
        findings = Findings(pages=pages) + _breakdown(probe, setup.everything.at(wanted[:1]), background, random)
        judged = setup.held & priced if (setup.held & priced).any() else setup.fitted
        name, deviances = "fitted rows" if judged is setup.fitted else "held-out rows", outcome.fitted.family.deviances
        rows = setup.splitter.take(setup.everything, judged)
        findings += importance(
            outcome.fitted, task, rows, outcome.predictions[rows.rows], name, deviances, None, self._groups(training)
        )
        note = info(
            f"Effects are averaged over {BACKGROUND_ROWS:,} training rows drawn by exposure, and "
            f"interactions over {PAIR_ROWS}."
        )
        return Outcome(findings=findings + Findings(notes=[note], assumptions=self.assumptions()))

    def _groups(self, training: Portfolio) -> list[list[str]]:
        factors = [largest_levels(banded(own, training.volume, 6), training.volume, 60) for own in training.predictors]
        groups = {own.name: [own.name] for own in factors}
        for first, second in combinations(factors, 2):
            if (
                groups[first.name] is not groups[second.name]
                and cramers_v(first, second, training.volume) >= self.together
            ):
                merged = groups[first.name] + groups[second.name]
                groups |= dict.fromkeys(merged, merged)
        return list({id(own): own for own in groups.values()}.values())


def _effect_page(probe: Probe, predictor: Predictor, background: Portfolio) -> Page:
    volume, name, size = probe.task.portfolio.volume, predictor.name, len(background)
    volumes = predictor.totals(volume)
    if predictor.values is None:
        grid = np.sort(np.argsort(-volumes, kind="stable")[: min(np.count_nonzero(volumes), 40)])
        x = column("level", name, "text", np.array(predictor.levels)[grid])
    else:
        known = (
            np.flatnonzero((volumes > 0) & ~np.isnan(predictor.values))
            if not np.isnan(predictor.values).all()
            else np.zeros(1, int)
        )
        shares = np.cumsum(volumes[known]) / volumes[known].sum()
        grid = known if len(known) <= 25 else np.unique(known[np.searchsorted(shares, np.linspace(0.002, 0.998, 25))])
        x = column("level", name, "number", np.nan_to_num(predictor.values[grid]))
    rates = probe.rates(background.at(np.tile(np.arange(size), len(grid))), {name: np.repeat(grid, size)}).reshape(
        len(grid), size
    )
    columns = [x, column("partial", "Partial dependence", "rate", rates.mean(axis=1))]
    marks = [Mark(kind="points" if predictor.values is None else "line", y="partial")]
    if predictor.values is not None and len(grid) > 1:
        # Each step is averaged only over the rows that really lie in it, so correlated predictors are not torn apart.
        step = np.clip(np.searchsorted(grid, background.by_name[name].codes), 1, len(grid) - 1)
        rises, counts = (
            (rates[step, np.arange(size)] - rates[step - 1, np.arange(size)]),
            np.bincount(step, minlength=len(grid)),
        )
        local = np.cumsum(np.bincount(step, rises, len(grid)) / np.maximum(counts, 1))
        local += probe.rates(background, {}).mean() - np.average((local + np.roll(local, 1)) / 2, weights=counts)
        columns.append(column("local", "Accumulated local effect", "rate", local))
        marks.append(Mark(kind="dashed", y="local"))
    chart = Chart(title=f"Effect of {name}", x="level", y_title=probe.task.rate_title, marks=marks)
    return Page(
        tab="Effects", name=name, chart=chart, tables=[Table(key=f"effect:{name}", title=chart.title, columns=columns)]
    )


def _interaction_page(probe: Probe, names: list[str], rows: Portfolio) -> Page:
    size, crossed = len(rows), rows.at(np.tile(np.arange(len(rows)), len(rows)))

    def dependence(*among: str) -> Array:
        changed = {name: np.repeat(rows.by_name[name].codes, size) for name in among}
        means = probe.linear(probe.rates(crossed, changed)).reshape(size, size).mean(axis=1)
        return np.asarray(means - means.mean())

    alone, pairs = {name: dependence(name) for name in names}, list(combinations(names, 2))
    both = probe.task.progress.in_turn(lambda pair: dependence(*pair), pairs, "Pair")
    sizes = np.array([np.std(own - alone[a] - alone[b]) for own, (a, b) in zip(both, pairs, strict=True)]).round(10)
    order = np.argsort(-sizes, kind="stable")
    columns = [
        column("pair", "Pair", "text", [" by ".join(pairs[at]) for at in order]),
        column("size", "Size on the link scale", "factor", sizes[order]),
        column("h", "Friedman's H", "factor", [sizes[at] / max(both[at].std(), 1e-9) for at in order]),
    ]
    chart = Chart(
        title="Interaction strength",
        x="pair",
        y_title="What the pair adds to its two separate effects",
        marks=[Mark(kind="bars", y="size")],
        horizontal=True,
    )
    return Page(tab="Interactions", chart=chart, tables=[Table(key="interactions", title=chart.title, columns=columns)])


def _breakdown(probe: Probe, row: Portfolio, background: Portfolio, random: np.random.Generator) -> Findings:
    """Shapley values: predictors take the row's values one by one, in random orders, starting from other rows."""
    count = len(row.predictors)
    places = np.array([random.permutation(count) for _ in range(ORDERINGS)])
    starts = background.at(np.repeat(np.arange(ORDERINGS), count + 1))
    switched = (places[:, None, :] < np.arange(count + 1)[:, None]).reshape(-1, count)
    changed = {
        own.name: np.where(switched[:, at], own.codes[0], starts.predictors[at].codes)
        for at, own in enumerate(row.predictors)
    }
    rates = probe.rates(starts, changed).reshape(ORDERINGS, count + 1)
    parts, average, rate = (
        np.take_along_axis(np.diff(rates, axis=1), places, axis=1).mean(axis=0),
        rates[:, 0].mean(),
        rates[0, -1],
    )
    values = [
        own.levels[own.codes[0]] if own.values is None else f"{own.values[own.codes[0]]:.6g}".replace("nan", MISSING)
        for own in row.predictors
    ]
    order, where = np.argsort(-np.abs(parts), kind="stable"), probe.task.dataset.file_rows[row.rows[0]]
    columns = [
        column("predictor", "Predictor", "text", [f"{row.predictors[at].name} {values[at]}" for at in order]),
        column("part", "Adds", "rate", parts[order], parts.sum()),
        column("running", "Running total", "rate", average + parts[order].cumsum()),
    ]
    title = f"Row {where}: from an average of {average:.4g} to its own {rate:.4g}"
    chart = Chart(
        title=title,
        x="predictor",
        y_title=f"Change in the {probe.task.rate_title.lower()}",
        marks=[Mark(kind="bars", y="part")],
        horizontal=True,
    )
    metrics = [
        metric("average", "Average prediction", "rate", average),
        metric("row_rate", f"Prediction for row {where}", "rate", rate),
    ]
    return Findings(
        metrics=metrics,
        pages=[Page(tab="One row", chart=chart, tables=[Table(key="breakdown", title=title, columns=columns)])],
    )
