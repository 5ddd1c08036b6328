"""A tree as a drawing, and its leaves as rules."""

import numpy as np

from engine.core.errors import listing
from engine.core.formats import format_for
from engine.core.results import Chart, Mark, Page, Table, column
from engine.data.predictors import Predictor
from engine.pricing.learners.pruning import collapse_costs
from engine.pricing.learners.trees import ACTUAL, CUT, DEPTH, FEATURE, LEFT, ROWS, SET, WEIGHT, Bins, Grown

DRAWN_SPLITS = 11
DRAWN_DEPTH = 5


class Rules:
    """For each node, the bins of each predictor that its rows can be in."""

    def __init__(self, grown: Grown, bins: Bins, predictors: list[Predictor]) -> None:
        self.bins, self.predictors = bins, predictors
        nodes, sets = grown.tree.nodes, grown.tree.sets
        self.parents = np.zeros(len(nodes), int)
        self.limits: list[dict[int, np.ndarray]] = [{} for _ in nodes]
        anything = [self._seen(feature) for feature in range(len(predictors))]
        for node in grown.splits:
            left, feature, cut, first = nodes[node, [LEFT, FEATURE, CUT, SET]]
            allowed = self.limits[node].get(feature, anything[feature])
            right = sets[first : first + len(allowed)] == 1 if cut < 0 else np.arange(len(allowed)) > cut
            right[0] = sets[first]
            for child, side in ((left, ~right), (left + 1, right)):
                self.parents[child] = node
                self.limits[child] = self.limits[node] | {feature: allowed & side}

    def _seen(self, feature: int) -> np.ndarray:
        predictor, edges = self.predictors[feature], self.bins.edges[feature]
        seen = predictor.totals() > 0
        if edges is None or predictor.values is None:
            return seen
        return np.append(seen[np.isnan(predictor.values)].any(), np.ones(len(edges) + 1, bool))

    def condition(self, node: int, feature: int, most: int = 1000) -> str:
        predictor, edges, allowed = (self.predictors[feature], self.bins.edges[feature], self.limits[node][feature])
        if edges is None:
            return f"{predictor.name}: {listing(np.array(predictor.levels)[allowed], most)}"
        known = np.flatnonzero(allowed[1:])
        if not len(known):
            return f"{predictor.name} missing"
        low = f"{edges[known[0] - 1]:.8g}" if known[0] else ""
        high = f"{edges[known[-1]]:.8g}" if known[-1] < len(edges) else ""
        span = f"{low} to {high}" if low and high else f"≥ {low}" if low else f"< {high}" if high else "known"
        return f"{predictor.name} {span}{' or missing' if allowed[0] else ''}"

    def rule(self, node: int) -> str:
        return "; ".join(self.condition(node, feature) for feature in self.limits[node]) or "All rows"


def tree_pages(grown: Grown, bins: Bins, predictors: list[Predictor], volume: str, rate: str) -> list[Page]:
    nodes, means, rules = grown.tree.nodes, grown.tree.means, Rules(grown, bins, predictors)
    shallow = grown.splits[nodes[grown.splits, DEPTH] < DRAWN_DEPTH]
    drawn = set(shallow[np.argsort(-collapse_costs(grown)[shallow], kind="stable")][:DRAWN_SPLITS].tolist())
    heights: dict[int, float] = {}
    tips: list[int] = []

    def place(node: int) -> float:
        if node in drawn:
            heights[node] = (place(nodes[node, LEFT]) + place(nodes[node, LEFT] + 1)) / 2
        else:
            heights[node] = -len(tips)
            tips.append(node)
        return heights[node]

    def label(node: int) -> str:
        text = rules.condition(node, nodes[rules.parents[node], FEATURE], 3) if node else "All rows"
        more = " …" if nodes[node, LEFT] and node not in drawn else ""
        share = grown.stats[node, WEIGHT] / grown.stats[0, WEIGHT]
        return f"{text if len(text) < 27 else text[:25] + '…'}\n{number.text(means[node])} on {share:.1%}{more}"

    place(0)
    number = format_for("rate", means.tolist())
    shown = sorted(heights)
    drawing = Table(
        key="tree",
        title="Nodes drawn",
        columns=[
            column("rule", "Rule", "text", map(rules.rule, shown)),
            column("rate", rate, "rate", means[shown]),
            column("label", "Label", "text", map(label, shown)).hidden(),
            column("depth", "Depth", "count", nodes[shown, DEPTH]).hidden(),
            column("parent_depth", "Parent's depth", "count", nodes[rules.parents[shown], DEPTH]).hidden(),
            column("height", "Height", "number", [heights[node] for node in shown]).hidden(),
            column(
                "parent_height", "Parent's height", "number", [heights[rules.parents[node]] for node in shown]
            ).hidden(),
        ],
    )
    leaves = np.flatnonzero(nodes[:, LEFT] == 0)
    leaves = leaves[np.argsort(-means[leaves], kind="stable")]
    table = Table(
        key="leaves",
        title="Leaves",
        columns=[
            column("rule", "Rule", "text", map(rules.rule, leaves.tolist())),
            column("rows", "Rows", "count", nodes[leaves, ROWS], nodes[0, ROWS]),
            column("exposure", volume, "money", grown.stats[leaves, WEIGHT], grown.stats[0, WEIGHT]),
            column("actual", "Actual", "money", grown.stats[leaves, ACTUAL], grown.stats[0, ACTUAL]),
            column("rate", rate, "rate", means[leaves]),
        ],
    )
    extent = "" if len(drawn) == len(grown.splits) else f": the {len(drawn)} strongest of {len(grown.splits)} splits"
    marks = [Mark(kind="links", y="height"), Mark(kind="labels", y="height", text="label")]
    chart = Chart(title=f"Tree{extent}", x="depth", y_title="", marks=marks, axes=False)
    return [Page(tab="Tree", chart=chart, tables=[drawing]), Page(tab="Leaves", tables=[table])]
