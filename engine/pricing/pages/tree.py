"""A tree as a drawing, its leaves as rules, and how far it was pruned."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.formats import format_for
from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.data.predictors import Predictor
from engine.pricing.learners.cart import TreeFit
from engine.pricing.learners.pruning import collapse_costs
from engine.pricing.learners.tree_layout import (
    ACTUAL,
    BY_SET,
    CUT,
    DEPTH,
    FEATURE,
    LEFT,
    MISSING_BIN,
    ROWS,
    SET,
    WEIGHT,
)
from engine.pricing.learners.trees import Bins, Grown
from engine.pricing.pages.cross_validation import CV_MARK, CV_TITLE, curve_columns, curve_guides

DRAWN_SPLITS = 11
DRAWN_DEPTH = 5
LEVELS_IN_A_RULE = 1000
LEVELS_IN_A_LABEL = 3
LABEL_LENGTH = 26
ROOT = 0


def tree_findings(fit: TreeFit, predictors: list[Predictor], volume_title: str, rate_title: str) -> Findings:
    """All that a decision tree shows."""
    rules = Rules(fit.pruned, fit.scorer.bins, predictors)
    metrics = [
        metric("leaves", "Leaves", "count", fit.leaves[fit.chosen]),
        metric("min_leaf", "Smallest leaf allowed", "count", fit.min_leaf),
    ]
    pages = [
        _drawing_page(fit.pruned, rules, rate_title),
        _leaves_page(fit.pruned, rules, volume_title, rate_title),
        _pruning_page(fit),
    ]
    return Findings(metrics=metrics, pages=pages)


class Rules:
    """For each node, the bins of each predictor that its rows can be in."""

    def __init__(self, grown: Grown, bins: Bins, predictors: list[Predictor]) -> None:
        self.bins = bins
        self.predictors = predictors
        nodes = grown.tree.nodes
        sets = grown.tree.sets
        self.parents = np.zeros(len(nodes), int)
        # By node, flags for the bins of each predictor that is split on above it.
        self.limits: list[dict[int, Array]] = [{} for _ in nodes]
        unlimited = [self._possible_bins(feature) for feature in range(len(predictors))]
        for node in grown.splits:
            left, feature, cut, set_start = nodes[node, [LEFT, FEATURE, CUT, SET]]
            allowed = self.limits[node].get(feature, unlimited[feature])
            if cut == BY_SET:
                goes_right = sets[set_start : set_start + len(allowed)] == 1
            else:
                goes_right = np.arange(len(allowed)) > cut
                goes_right[MISSING_BIN] = sets[set_start]
            self.parents[[left, left + 1]] = node
            self.limits[left] = self.limits[node] | {feature: allowed & ~goes_right}
            self.limits[left + 1] = self.limits[node] | {feature: allowed & goes_right}

    def _possible_bins(self, feature: int) -> Array:
        predictor = self.predictors[feature]
        edges = self.bins.edges[feature]
        seen = predictor.totals() > 0
        if edges is None or predictor.values is None:
            return seen
        any_missing = seen[np.isnan(predictor.values)].any()
        return np.append(any_missing, np.ones(len(edges) + 1, bool))

    def condition(self, node: int, feature: int, most_levels: int = LEVELS_IN_A_RULE) -> str:
        """What the node's rows have in common in one predictor, in words."""
        predictor = self.predictors[feature]
        edges = self.bins.edges[feature]
        allowed = self.limits[node][feature]
        if edges is None:
            return f"{predictor.name}: {listing(np.array(predictor.levels)[allowed], most_levels)}"
        bands = np.flatnonzero(allowed[MISSING_BIN + 1 :])
        if not len(bands):
            return f"{predictor.name} missing"
        condition = f"{predictor.name} {_span(edges, bands[0], bands[-1])}"
        return f"{condition} or missing" if allowed[MISSING_BIN] else condition

    def rule(self, node: int) -> str:
        """All the node's conditions."""
        return "; ".join(self.condition(node, feature) for feature in self.limits[node]) or "All rows"


def _span(edges: Array, first_band: int, last_band: int) -> str:
    has_lower = first_band > 0
    has_upper = last_band < len(edges)
    if has_lower and has_upper:
        return f"{edges[first_band - 1]:.8g} to {edges[last_band]:.8g}"
    if has_lower:
        return f"≥ {edges[first_band - 1]:.8g}"
    if has_upper:
        return f"< {edges[last_band]:.8g}"
    return "known"


def _strongest_splits(grown: Grown) -> set[int]:
    """Those near the root that pruning would remove last."""
    shallow = grown.splits[grown.tree.nodes[grown.splits, DEPTH] < DRAWN_DEPTH]
    strongest_first = shallow[np.argsort(-collapse_costs(grown)[shallow], kind="stable")]
    return set(strongest_first[:DRAWN_SPLITS].tolist())


def _heights(nodes: Array, drawn: set[int]) -> dict[int, float]:
    """The tips of the drawing stand one below another, and each split midway between its children."""
    heights: dict[int, float] = {}
    tips: list[int] = []

    def place(node: int) -> float:
        if node in drawn:
            left = nodes[node, LEFT]
            heights[node] = (place(left) + place(left + 1)) / 2
        else:
            heights[node] = -len(tips)
            tips.append(node)
        return heights[node]

    place(ROOT)
    return heights


def _drawing_page(grown: Grown, rules: Rules, rate_title: str) -> Page:
    nodes = grown.tree.nodes
    means = grown.tree.means
    drawn = _strongest_splits(grown)
    heights = _heights(nodes, drawn)
    rate_format = format_for("rate", means.tolist())

    def label(node: int) -> str:
        condition = "All rows"
        if node != ROOT:
            condition = rules.condition(node, nodes[rules.parents[node], FEATURE], LEVELS_IN_A_LABEL)
        if len(condition) > LABEL_LENGTH:
            condition = condition[: LABEL_LENGTH - 1] + "…"
        share = grown.stats[node, WEIGHT] / grown.stats[ROOT, WEIGHT]
        text = f"{condition}\n{rate_format.text(means[node])} on {share:.1%}"
        splits_further = nodes[node, LEFT] and node not in drawn
        return f"{text} …" if splits_further else text

    shown = sorted(heights)
    parents = rules.parents[shown]
    columns = [
        column("rule", "Rule", "text", map(rules.rule, shown)),
        column("rate", rate_title, "rate", means[shown]),
        column("label", "Label", "text", map(label, shown)).hidden(),
        column("depth", "Depth", "count", nodes[shown, DEPTH]).hidden(),
        column("parent_depth", "Parent's depth", "count", nodes[parents, DEPTH]).hidden(),
        column("height", "Height", "number", [heights[node] for node in shown]).hidden(),
        column("parent_height", "Parent's height", "number", [heights[parent] for parent in parents]).hidden(),
    ]
    title = "Tree"
    if len(drawn) < len(grown.splits):
        title = f"Tree: the {len(drawn)} strongest of {len(grown.splits)} splits"
    marks = [Mark(kind="links", y="height"), Mark(kind="labels", y="height", text="label")]
    chart = Chart(title=title, x="depth", y_title="", marks=marks, axes=False)
    return Page(tab="Tree", chart=chart, tables=[Table(key="tree", title="Nodes drawn", columns=columns)])


def _leaves_page(grown: Grown, rules: Rules, volume_title: str, rate_title: str) -> Page:
    nodes = grown.tree.nodes
    means = grown.tree.means
    leaves = np.flatnonzero(nodes[:, LEFT] == 0)
    leaves = leaves[np.argsort(-means[leaves], kind="stable")]
    columns = [
        column("rule", "Rule", "text", map(rules.rule, leaves.tolist())),
        column("rows", "Rows", "count", nodes[leaves, ROWS], total=nodes[ROOT, ROWS]),
        column("exposure", volume_title, "money", grown.stats[leaves, WEIGHT], total=grown.stats[ROOT, WEIGHT]),
        column("actual", "Actual", "money", grown.stats[leaves, ACTUAL], total=grown.stats[ROOT, ACTUAL]),
        column("rate", rate_title, "rate", means[leaves]),
    ]
    return Page(tab="Leaves", tables=[Table(key="leaves", title="Leaves", columns=columns)])


def _pruning_page(fit: TreeFit) -> Page:
    columns = [
        column("leaves", "Leaves", "count", fit.leaves),
        column("cost", "Cost of a leaf", "number", fit.alphas),
        *curve_columns(fit.curve),
    ]
    chart = Chart(
        title="Cross-validated error by size of tree",
        x="leaves",
        y_title=CV_TITLE,
        marks=[CV_MARK],
        guides=curve_guides(fit.curve, fit.leaves),
    )
    return Page(tab="Pruning", chart=chart, tables=[Table(key="pruning", title="Pruning", columns=columns)])
