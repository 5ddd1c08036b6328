"""The pages of Territory zones and Vehicle groups: the zones, the map, and the table of codes."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.formats import shown
from engine.core.results import Chart, Check, Findings, Headline, Mark, Page, Table, Tool, column, info, metric
from engine.data.predictors import MISSING
from engine.prepare.zone_codes import map_axes
from engine.prepare.zones import Zones
from engine.prepare.zoning import Learned

ADD = Tool(key="add", label="Add as a predictor", about="Add a step that puts each row in a column of these.")
MAP_POINTS = 5_000
# Twice the gain in log marginal likelihood over no differences at all, below which they may be chance.
LEAST_EVIDENCE = 4


@dataclass(frozen=True)
class HeldOutRows:
    """The held-out rows' zones, claims, and expected claims by the other factors alone."""

    zones: Array
    actual: Array
    expected: Array


@dataclass(frozen=True)
class ZonePages:
    """`noun` is zone or group."""

    step: Zones
    learned: Learned
    held: HeldOutRows | None
    noun: str

    @property
    def relativities(self) -> Array:
        """Each code's, against the average."""
        zoning = self.learned.zoning
        return np.asarray(np.exp(zoning.smoothed.effects - zoning.average_effect))

    @property
    def actual_and_expected(self) -> tuple[Array, Array]:
        """By code. Expected is by the other factors alone, and has the same total."""
        evidence = self.learned.evidence
        training = evidence.training
        actual = evidence.code.totals(training.actual)
        expected = evidence.code.totals(training.volume * self.learned.zoning.other_rates(training.rows))
        return actual, expected * actual.sum() / expected.sum()

    def findings(self) -> Findings:
        """All that the study shows."""
        zoning = self.learned.zoning
        zones = self._zones_page()
        by_zone = np.array(zones.tables[0]["relativity"].values, float)
        credibility = np.average(zoning.smoothed.credibility, weights=zoning.volumes)
        metrics = [
            metric("codes", "Codes", "count", len(self.step.table)),
            metric("zones", f"{self.noun.capitalize()}s", "count", len(by_zone)),
            metric("spread", "Highest over lowest", "factor", by_zone[-1] / by_zone[0]),
            metric("credibility", "Credibility of a code's own claims", "percent", credibility),
        ]
        pages = [zones, self._table_page()]
        if self.step.places:
            pages.insert(0, self._map_page())
        pages[0] = pages[0].as_answer()
        notes = [info(f"A code that was never seen takes {self.step.rule}.")]
        if self.learned.cap is not None:
            notes.append(info(f"Claims are capped at {shown('money', self.learned.cap)}, with the excess spread."))
        return Findings(
            metrics=metrics,
            pages=pages,
            notes=notes,
            headlines=[Headline(key=figure.key) for figure in metrics],
            checks=self._checks(),
        )

    def _checks(self) -> list[Check]:
        if self.learned.zoning.evidence >= LEAST_EVIDENCE:
            return []
        return [
            Check(
                id="no_credible_zones",
                title="The codes differ no more than chance would make them",
                evidence=f"Net of the other factors, these {self.noun}s are mostly noise. Do not rate by them.",
                tab=f"{self.noun.capitalize()}s",
            )
        ]

    def _zones_page(self) -> Page:
        zoning = self.learned.zoning
        labels = self.step.labels

        def by_zone(amounts: Array) -> Array:
            return np.bincount(zoning.zones, amounts, len(labels))

        volumes = by_zone(zoning.volumes)
        actual, expected = self.actual_and_expected
        codes = by_zone((np.array(self.learned.codes.code.levels) != MISSING).astype(float))
        columns = [
            column("zone", self.step.name, "text", labels),
            column("codes", "Codes", "count", codes, codes.sum()),
            column("exposure", "Exposure", "money", volumes, volumes.sum()),
            column(
                "relativity", "Credible relativity", "factor", by_zone(zoning.volumes * self.relativities) / volumes
            ),
            column("observed", "Observed, fitted rows", "factor", ratio(by_zone(actual), by_zone(expected))),
        ]
        marks = [
            Mark(kind="bars", y="exposure", backdrop=True),
            Mark(kind="line", y="relativity"),
            Mark(kind="crosses", y="observed"),
        ]
        if self.held is not None:
            held = self.held
            ratios = ratio(*(np.bincount(held.zones, part, len(labels)) for part in (held.actual, held.expected)))
            overall = held.actual.sum() / held.expected.sum()
            columns.append(column("holdout", "Observed, held-out rows", "factor", ratios / (overall or np.nan)))
            marks.append(Mark(kind="points", y="holdout"))
        title = f"Relativity of each {self.noun}, net of the other factors"
        chart = Chart(title=title, x="zone", y_title="Against the average", marks=marks)
        table = Table(key="zones", title=title, columns=columns)
        return Page(tab=f"{self.noun.capitalize()}s", chart=chart, tables=[table], tools=[ADD])

    def _table_page(self) -> Page:
        zoning = self.learned.zoning
        smoothed = zoning.smoothed
        code = self.learned.codes.code
        labels = self.step.labels
        rows = np.flatnonzero(np.array(code.levels) != MISSING)
        actual, expected = self.actual_and_expected
        similar = "nearby codes" if self.step.places or self.step.path else "similar codes"
        columns = [
            column("code", code.name, "text", [code.levels[row] for row in rows]),
            column("zone", self.step.name, "text", [labels[zone] for zone in zoning.zones[rows]]),
            column("exposure", "Exposure", "money", zoning.volumes[rows]),
            column("actual", "Actual", "money", actual[rows]),
            column("expected", "Expected", "money", expected[rows]),
            column("observed", "Observed", "factor", ratio(actual, expected)[rows]),
            column(
                "smoothed", f"Relativity of {similar}", "factor", np.exp(smoothed.smooth - zoning.average_effect)[rows]
            ),
            column("credibility", "Credibility", "percent", smoothed.credibility[rows]),
            column("relativity", "Credible relativity", "factor", self.relativities[rows]),
        ]
        title = f"Each code's {self.noun}. Any other takes {self.step.rule}"
        return Page(tab="Table", tables=[Table(key="codes", title=title, columns=columns)], tools=[ADD])

    def _map_page(self) -> Page:
        zoning = self.learned.zoning
        places = self.learned.codes.places
        assert places is not None
        placed = np.flatnonzero(~np.isnan(places[:, 0]))
        rows = np.sort(placed[np.argsort(-zoning.volumes[placed], kind="stable")[:MAP_POINTS]])
        zones = zoning.zones[rows]
        labels = self.step.labels
        across, up = map_axes(self.step.coordinates)
        columns = [
            column("code", self.learned.codes.code.name, "text", [self.learned.codes.code.levels[row] for row in rows]),
            column("x", across, "number", places[rows, 0]),
            column("y", up, "number", places[rows, 1]),
            column("zone", self.step.name, "text", [labels[zone] for zone in zones]),
            column("relativity", "Credible relativity", "factor", self.relativities[rows]),
            column("heat", "Shade", "number", 2 * zones / max(len(labels) - 1, 1) - 1).hidden(),
        ]
        title = f"From {labels[0]}, the lowest risk (blue), to {labels[-1]}, the highest (orange)"
        mark = Mark(kind="points", y="y", heat="heat", text="zone")
        chart = Chart(title=title, x="x", y_title=up, marks=[mark], rising=True)
        return Page(tab="Map", chart=chart, tables=[Table(key="map", title=title, columns=columns)], tools=[ADD])
