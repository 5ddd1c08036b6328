"""The rate memorandum: a review and the runs under it, as a manager reads them. The workbook has the rest."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from engine.core.errors import counted, listing
from engine.core.formats import figure_texts, shown
from engine.core.results import Findings, Page, Table
from engine.export.report_parts import Cards, Figures, Heading, Links, Pairs, Paragraph, Part, Picture, changes_in
from engine.prepare.attaching import ROLE_TITLES
from engine.pricing.review.held_inputs import HELD
from engine.registry import options_holding_runs
from engine.run import Result

REVIEW = "rate_review"
PERILS = "perils"
TITLE = "Rate memorandum"
# The keys of the factors' tables start with this.
FACTOR_TABLES = "factors:"
# A longer table is drawn as a chart, and one that is longer still is left to the workbook.
MOST_ROWS = 15
MOST_CHARTED_ROWS = 100
MOST_FACTOR_TABLES = 16
MOST_SELECTIONS = 60
# A change smaller than this shows as 0.0%.
NO_CHANGE = 0.0005
SIGNATURES = [("Prepared by, and date", "_" * 48), ("Reviewed by, and date", "_" * 48)]
LIMITS = (
    "The files were taken as they were given, and were not audited. The rates assume that the selected trends hold "
    "over the period priced, that late claims emerge as they have done, and that the cover and the underwriting stay "
    "as they are. They allow for no event larger than those in the data, beyond the loads shown."
)


@dataclass(frozen=True)
class Review:
    """A rate review's result, with those of the runs under it that are at hand."""

    result: Result
    under: list[Result]

    @property
    def findings(self) -> Findings:
        return self.result.findings

    @property
    def pages(self) -> list[Page]:
        """Those of its studies, and then its own. A model's are too fine for a memorandum."""
        studies = [result for result in self.under if not result.recipe.roles.response]
        return [page for result in (*studies, self.result) for page in result.findings.pages]

    def figure(self, key: str) -> float | None:
        """A metric, if the review has it."""
        value = self.findings.value(key) if self.findings.has(key) else None
        return None if value is None else float(value)

    def table(self, key: str) -> Table | None:
        """The first of that key."""
        return next((table for page in self.pages for table in page.tables if table.key == key), None)


def review_of(result: Result, results: Sequence[Result]) -> Review:
    """Of `results`, those that the review holds at any depth, and the perils of its data."""
    on_its_data = [
        other
        for other in results
        if other.recipe.steps == result.recipe.steps and other.recipe.data.source() == result.recipe.data.source()
    ]
    by_name = {other.name: other for other in results}
    under = {other.name: other for other in on_its_data if other.recipe.model == PERILS}
    holders = [result]
    while holders:
        for name in _names_held(holders.pop()):
            if name in by_name and name not in under:
                under[name] = by_name[name]
                holders.append(by_name[name])
    return Review(result, list(under.values()))


def _names_held(result: Result) -> list[str]:
    names = []
    for option in options_holding_runs(result.recipe.model):
        held = result.recipe.options.get(option) or []
        names += [str(inner.get("name")) for inner in ([held] if isinstance(held, dict) else held)]
    return names


def memorandum_title(result: Result) -> str:
    """With the date of the rates, if they have one."""
    findings = result.findings
    effective = findings.value("effective") if findings.has("effective") else None
    return f"{TITLE}: rates from {effective}" if effective else TITLE


def memorandum(review: Review, anchor: str) -> list[Part]:
    """The sections, under the title that the caller gives. One with nothing to say is left out."""
    sections = {
        "Purpose and recommendation": _recommendation(review),
        "Data and basis": _basis(review),
        "Assumptions": _assumptions(review),
        "The indication": _indication(review),
        "Changes to the tariff": _tariff(review),
        "Impact on renewals": _impact(review),
        "Checks and limits": _checks(review),
    }
    filled = {title: parts for title, parts in sections.items() if parts}
    headings = [Heading(f"{number}. {title}", 3, f"{anchor}-{number}") for number, title in enumerate(filled, 1)]
    parts: list[Part] = [Links(headings)]
    for heading, section in zip(headings, filled.values(), strict=True):
        parts += [heading, *section]
    return parts


def _said(*sentences: str) -> list[Part]:
    text = " ".join(sentence for sentence in sentences if sentence)
    return [Paragraph(text, "plain")] if text else []


def _tables(review: Review, *keys: str) -> list[Part]:
    tables = [review.table(key) for key in keys]
    return [Figures(table) for table in tables if table and table.rows and not table.is_empty_grid]


def _charts(review: Review, key: str) -> list[Part]:
    page = next((page for page in review.pages if page.tables[0].key == key), None)
    return [Picture(page.chart, page.tables[0])] if page and page.chart and page.chart.marks else []


def _movement(change: float) -> str:
    if abs(change) < NO_CHANGE:
        return "no change"
    return f"a rise of {change:.1%}" if change > 0 else f"a fall of {-change:.1%}"


def _recommendation(review: Review) -> list[Part]:
    findings = review.findings
    effective = findings.value("effective") if findings.has("effective") else None
    purpose = "This memorandum proposes the rates for a year's policies"
    purpose += f" written from {effective}." if effective else "."
    achieved = review.figure("achieved_change")
    indicated = review.figure("indicated_change")
    target = review.figure("target_change")
    proposal = []
    if achieved is None:
        proposal.append("There is no current premium to compare them with, so no overall change is given.")
    else:
        proposal.append(f"The recommendation is {_movement(achieved)} overall, on the tariff set out below.")
    if achieved is not None and target is not None and abs(achieved - target) > NO_CHANGE:
        proposal.append(f"The target was {_movement(target)}, which the caps and the minimum premium do not allow.")
    if indicated is not None:
        proposal.append(f"The experience indicates {_movement(indicated)}.")
    if premium := review.figure("renewal_premium"):
        renewals = counted(int(review.figure("renewals") or 0), "renewal")
        proposal.append(f"The {renewals} priced would pay {premium:,.0f} in all.")
    if loss_ratio := review.figure("expected_loss_ratio"):
        proposal.append(f"Their expected claims are {loss_ratio:.1%} of that.")
    parts = [*_said(purpose, *proposal), *_said(*_constraints(review))]
    if figures := findings.figures():
        parts.append(Cards([(figure.title, figure_texts(figure)) for figure in figures]))
    if open_points := len(_open_points(review)):
        text = f"Before signing, read the {counted(open_points, 'point')} under Checks and limits."
        parts.append(Paragraph(text, "warning"))
    return parts


def _constraints(review: Review) -> list[str]:
    options = review.result.recipe.options
    sentences = []
    if not (review.figure("variable_share") or review.figure("load_per_policy")):
        sentences.append("These rates cover the claims alone, as no expenses or profit have been given.")
    # With no current premium there is nothing for a cap to hold.
    if review.figure("achieved_change") is not None:
        if options.get("max_increase") is not None:
            sentences.append(f"Each renewal's rise is capped at {options['max_increase']:.1%}.")
        if options.get("max_decrease") is not None:
            sentences.append(f"Each renewal's fall is capped at {options['max_decrease']:.1%}.")
    if options.get("restricted"):
        sentences.append(f"The current relativities are kept for {listing(options['restricted'])}.")
    if options.get("banned"):
        sentences.append(f"The tariff does not rate by {listing(options['banned'])}.")
    for name, reason in options.get("restriction_reasons", {}).items():
        sentences.append(f"The reason given for {name}: {reason.rstrip('.')}.")
    return sentences


def _basis(review: Review) -> list[Part]:
    recipe = review.result.recipe
    files = [("Policies", _file_named(recipe.data.place))]
    for step in recipe.steps:
        if "path" in step:
            files.append((ROLE_TITLES.get(step.get("role", ""), "claims").capitalize(), _file_named(step)))
    sentence = ""
    if years := review.table("indication_years"):
        first = years.columns[0].values[0]
        last = years.columns[0].values[-1]
        span = first if first == last else f"{first} to {last}"
        sentence = f"The rates rest on the experience of {span}. The workbook's ledger ties its totals to the files."
    return [*_said(sentence), Pairs("The files", files), *_tables(review, "review_basis")]


def _file_named(place: dict[str, Any]) -> str:
    name = PureWindowsPath(place["path"]).name
    return f"{name}, sheet {place['sheet']}" if place.get("sheet") else name


def _selections(review: Review) -> list[tuple[str, str]]:
    """All that was typed over. An assumption that is shown on several pages is listed once."""
    by_address: dict[str, tuple[str, str]] = {}
    for page in review.pages:
        for table in page.tables:
            for change in changes_in(table):
                label = change.column_name
                # In a single row of figures, the first is no name.
                if table.columns[0].meaning == "text" or table.rows > 1:
                    label = f"{change.row_name}, {label}"
                address = change.address["address"] if change.address.get("sets") == HELD else change.address
                by_address.setdefault(
                    json.dumps(address, sort_keys=True), (f"{page.name or page.tab}: {label}", change.text)
                )
    return list(by_address.values())


def _assumptions(review: Review) -> list[Part]:
    parts = [
        *_said(
            "Each peril's claims are capped, developed to ultimate and trended to the cost level priced. What the caps "
            "cut off comes back as a loading. Models of frequency and severity then share that cost among the policies."
        ),
        *_tables(review, "perils", "peril_development", "peril_trends"),
        *_tables(review, "claims_to_risk_premium", "risk_premium_models"),
    ]
    selections = _selections(review)
    if not selections:
        return [*parts, *_said("The analyst has overridden none of the figures that the data gives.")]
    parts.append(Pairs("Selected by the analyst, with the reasons", selections[:MOST_SELECTIONS]))
    if len(selections) > MOST_SELECTIONS:
        parts += _said(f"The workbook notes the other {len(selections) - MOST_SELECTIONS:,} beside their cells.")
    return parts


def _indication(review: Review) -> list[Part]:
    projected = review.figure("projected_loss_ratio")
    permissible = review.figure("permissible_loss_ratio")
    sentence = ""
    if projected is not None and permissible is not None:
        sentence = (
            f"At current rates, the period priced would have a loss ratio of {projected:.1%}. Expenses and profit "
            f"leave room for {permissible:.1%}."
        )
    by_method = _tables(review, "indication_loss_ratio") or _tables(review, "indication_pure_premium")
    return [*_said(sentence), *_charts(review, "indication_years"), *_tables(review, "indication_years"), *by_method]


def _tariff(review: Review) -> list[Part]:
    parts = _tables(review, "base_rates", "rating_tables")
    factor_pages = [page for page in review.findings.pages if page.tables[0].key.startswith(FACTOR_TABLES)]
    if len(factor_pages) > MOST_FACTOR_TABLES:
        return [*parts, *_said("The workbook has each table in full.")]
    for page in factor_pages:
        table = page.tables[0]
        if table.rows <= MOST_ROWS:
            parts.append(Figures(table))
        elif table.rows <= MOST_CHARTED_ROWS:
            parts += _charts(review, table.key)
    if any(page.tables[0].rows > MOST_ROWS for page in factor_pages):
        parts += _said("The workbook has the longer tables in full.")
    return parts


def _impact(review: Review) -> list[Part]:
    sentences = []
    highest = review.figure("largest_rise")
    lowest = review.figure("largest_fall")
    if highest is not None and lowest is not None:
        paying_more = shown("percent", review.figure("paying_more"))
        sentences.append(f"{paying_more} of renewals pay more. Changes run from {lowest:+.1%} to {highest:+.1%}.")
    if capped := review.figure("renewals_capped"):
        sentences.append(f"The caps hold back the change on {counted(int(capped), 'renewal')}.")
    return [
        *_said(*sentences),
        *_charts(review, "renewal_changes"),
        *_charts(review, "price_spread"),
        *_tables(review, "renewal_changes", "causes", "price_steps", "retention"),
    ]


def _open_points(review: Review) -> list[str]:
    """The review repeats those checks of the runs under it that bear on the rates."""
    findings = review.findings
    points = [f"{check.heading}. {check.evidence}" for check in findings.checks]
    points += [note.text for note in findings.notes if note.level == "warning"]
    return list(dict.fromkeys(points))


def _checks(review: Review) -> list[Part]:
    points: list[Part] = [Paragraph(point, "warning") for point in _open_points(review)]
    return [*(points or _said("No check needs attention.")), *_said(LIMITS), Pairs("Signed", SIGNATURES)]
