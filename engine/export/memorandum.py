"""The rate memorandum: a review and the runs under it, as a manager reads them. The workbook has the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

from engine.core.errors import counted, listing
from engine.core.formats import figure_texts, shown
from engine.core.results import Findings, Page, Table
from engine.export.memorandum_exhibits import mix_sentence, projection_bridge, rate_changes, selections
from engine.export.report_parts import Cards, Figures, Heading, Links, Pairs, Paragraph, Part, Picture
from engine.prepare.attaching import ROLE_TITLES
from engine.pricing.pages.review.covers import COVERS_CHECK
from engine.registry import options_holding_runs
from engine.run import Result

REVIEW = "rate_review"
PERILS = "perils"
TITLE = "Rate memorandum"
# The keys of the factors' tables start with this.
FACTOR_TABLES = "factors:"
IMPACT_TABLES = "renewal_changes:"
# A longer table is drawn as a chart and set out in the appendix, and one that is longer still is left to the workbook.
MOST_ROWS = 15
MOST_CHARTED_ROWS = 100
# With more tables than this, all go to the appendix.
MOST_FACTOR_TABLES = 16
MAIN_FACTORS = 4
MOST_IMPACT_ROWS = 25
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

    def text(self, key: str) -> str:
        """A metric that is in words, or nothing."""
        return str(self.findings.value(key) or "") if self.findings.has(key) else ""

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The first of each key."""
        return {table.key: table for page in reversed(self.pages) for table in page.tables}

    @property
    def factor_tables(self) -> list[Table]:
        """The rating tables."""
        return [page.tables[0] for page in self.findings.pages if page.tables[0].key.startswith(FACTOR_TABLES)]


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
        "Appendix: the other rating tables": _appendix(review),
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
    return _shown(*map(review.tables.get, keys))


def _shown(*tables: Table | None) -> list[Part]:
    return [Figures(table) for table in tables if table and table.rows and not table.is_empty_grid]


def _charts(review: Review, key: str) -> list[Part]:
    page = next((page for page in review.pages if page.tables[0].key == key), None)
    return [Picture(page.chart, page.tables[0])] if page and page.chart and page.chart.marks else []


def _movement(change: float) -> str:
    if abs(change) < NO_CHANGE:
        return "no change"
    return f"a rise of {change:.1%}" if change > 0 else f"a fall of {-change:.1%}"


def _recommendation(review: Review) -> list[Part]:
    effective = review.text("effective")
    purpose = "This memorandum proposes the rates for a year's policies"
    purpose += f" written from {effective}." if effective else "."
    caveats = [f"{check.title}. {check.evidence}" for check in review.findings.checks if check.id == COVERS_CHECK]
    parts = [*_said(purpose, *_proposal(review)), *_said(*caveats)]
    parts += [*_said(*_outlook(review)), *_said(*_constraints(review))]
    if figures := review.findings.figures():
        parts.append(Cards([(figure.title, figure_texts(figure)) for figure in figures]))
    if open_points := len(_open_points(review)):
        headings = dict.fromkeys(f"{check.heading}." for check in review.findings.checks)
        text = f"Before signing, read the {counted(open_points, 'point')} under Checks and limits."
        parts.append(Paragraph(" ".join([text, *headings]), "warning"))
    return parts


def _proposal(review: Review) -> list[str]:
    achieved = review.figure("achieved_change")
    new_business = review.figure("new_business_change")
    indicated = review.figure("indicated_change")
    target = review.figure("target_change")
    sentences = []
    if achieved is None:
        sentences.append("There is no current premium to compare them with, so no overall change is given.")
    elif new_business is not None and abs(new_business - achieved) > NO_CHANGE:
        sentences.append(
            f"The recommendation is {_movement(achieved)} overall for renewals, after their caps. The tariff set out "
            f"below has no caps: for new business of the same mix it is {_movement(new_business)}."
        )
    else:
        sentences.append(
            f"The recommendation is {_movement(achieved)} overall, for renewals and new business alike, on the tariff "
            "set out below."
        )
    if achieved is not None and target is not None and abs(achieved - target) > NO_CHANGE:
        sentences.append(f"The target was {_movement(target)}, which the caps and the minimum premium do not allow.")
    if indicated is not None:
        sentences.append(f"The experience indicates {_movement(indicated)}.")
    if (reviewed := review.figure("reviewed_change")) is not None:
        sentences.append(f"That is {_movement(reviewed)} on the covers under review, and none on the others.")
    return sentences


def _outlook(review: Review) -> list[str]:
    premium = review.figure("renewal_premium")
    if not premium:
        return []
    renewals = counted(int(review.figure("renewals") or 0), "renewal")
    sentences = [f"The {renewals} priced would pay {premium:,.0f} in all."]
    loss_ratio = review.figure("expected_loss_ratio")
    combined = review.figure("combined_ratio")
    profit = review.figure("expected_profit")
    if loss_ratio is None or combined is None or profit is None:
        return sentences
    if abs(profit / premium) < NO_CHANGE:
        outcome = "the rates break even"
    elif profit < 0:
        outcome = f"the rates lose money, with a shortfall of {-profit:,.0f}"
    else:
        outcome = f"the rates make a profit of {profit:,.0f}"
    base = "that" if review.figure("reviewed_change") is None else "the part under review"
    return [
        *sentences,
        f"Their expected claims, with any catastrophe load and loss adjustment expenses, are {loss_ratio:.1%} of "
        f"{base}.",
        f"With expenses the combined ratio is {combined:.1%}, so before investment income {outcome}.",
    ]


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
    if options.get("minimum_premium"):
        sentences.append(f"The minimum premium is {shown('money', options['minimum_premium'])} a year.")
    if new_factors := review.text("new_factors"):
        sentences.append(f"New to the tariff: {new_factors}.")
    if dropped_factors := review.text("dropped_factors"):
        sentences.append(f"Dropped from it: {dropped_factors}.")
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
    if years := review.tables.get("indication_years"):
        first = years.columns[0].values[0]
        last = years.columns[0].values[-1]
        span = first if first == last else f"{first} to {last}"
        sentence = f"The rates rest on the experience of {span}. The workbook's ledger ties its totals to the files."
    return [*_said(sentence, _odd_claims(review)), Pairs("The files", files), *_tables(review, "review_basis")]


def _file_named(place: dict[str, Any]) -> str:
    name = PureWindowsPath(place["path"]).name
    return f"{name}, sheet {place['sheet']}" if place.get("sheet") else name


def _odd_claims(review: Review) -> str:
    nil = int(review.figure("nil_claims") or 0)
    negative = int(review.figure("negative_claims") or 0)
    kinds = []
    if nil:
        kinds.append(f"{nil:,} that cost nothing")
    if negative:
        kinds.append(f"{negative:,} with a negative amount")
    if not kinds:
        return ""
    return (
        f"The claims include {' and '.join(kinds)}. They count in the frequencies and towards credibility, and their "
        "amounts stand as given."
    )


def _assumptions(review: Review) -> list[Part]:
    perils = review.tables.get("perils")
    if perils:
        perils = perils.model_copy(update={"title": "Each peril's assumptions, with trends for a year"})
    parts = [
        *_said(
            "Each peril's claims are capped, developed to ultimate and trended to the cost level priced. A cap stands "
            "at that cost level, and what it cuts off comes back as a loading. Models of frequency and severity then "
            "share that cost among the policies."
        ),
        *_shown(perils),
        *_tables(review, "peril_development", "peril_trends", "claims_to_risk_premium", "risk_premium_models"),
    ]
    selected = _shown(selections(review.pages, review.tables))
    return [*parts, *(selected or _said("The analyst has overridden none of the figures that the data gives."))]


def _indication(review: Review) -> list[Part]:
    projected = review.figure("projected_loss_ratio")
    permissible = review.figure("permissible_loss_ratio")
    years = review.tables.get("indication_years")
    sentences = []
    if projected is not None and permissible is not None:
        sentences.append(f"At current rates, the period priced would have a loss and LAE ratio of {projected:.1%}.")
        unloaded = float(years["loss_ratio"].total or 0) if years and years.has("loss_ratio") else projected
        if abs(projected - unloaded) > NO_CHANGE:
            sentences.append(f"The years below give {unloaded:.1%}, before catastrophes and loss adjustment expenses.")
        sentences.append(f"Variable expenses and profit leave {permissible:.1%} for that and any fixed expenses.")
    return [
        *_said(*sentences),
        *_charts(review, "indication_years"),
        *_shown(projection_bridge(review.tables)),
        *_shown(rate_changes(review.tables)),
        *_tables(review, "indication_premium"),
        *_said(mix_sentence(review.tables)),
        *_tables(review, "indication_mix", "indication_years"),
        *(_tables(review, "indication_loss_ratio") or _tables(review, "indication_pure_premium")),
    ]


def _tariff(review: Review) -> list[Part]:
    parts = [*_said(*_formula(review)), *_tables(review, "base_rates", "rating_tables")]
    tables = review.factor_tables
    if len(tables) <= MOST_FACTOR_TABLES:
        for table in tables:
            if table.rows <= MOST_ROWS:
                parts.append(Figures(table))
            elif table.rows <= MOST_CHARTED_ROWS:
                parts += _charts(review, table.key)
    sentences = ["The appendix has the figures of the other tables."] if _appendix(review) else []
    for table in tables:
        if table.rows > MOST_CHARTED_ROWS:
            relativities = [float(value) for value in table["relativity"].values if value is not None]
            name = ": ".join(filter(None, table.key.split(":", 2)[1:]))
            sentences.append(
                f"{name} has {table.rows:,} relativities, from {min(relativities):.4f} to {max(relativities):.4f}, "
                "which the rating workbook lists."
            )
    return [*parts, *_said(*sentences)]


def _formula(review: Review) -> list[str]:
    """How a premium is made up, with the amounts that no table shows."""
    sentences = ["A year's premium is the base rate charged times its relativities, added over any separate perils."]
    if fixed := review.figure("load_per_policy"):
        charged = fixed / (1 - (review.figure("variable_share") or 0))
        sentences.append(
            f"A fixed amount of {charged:,.2f} is then added: the fixed costs of {fixed:,.2f}, with the variable "
            "expenses and profit on them."
        )
    if minimum := review.result.recipe.options.get("minimum_premium"):
        sentences.append(f"The minimum is {shown('money', minimum)}.")
    return sentences


def _appendix(review: Review) -> list[Part]:
    tables = review.factor_tables
    if len(tables) <= MOST_FACTOR_TABLES:
        tables = [table for table in tables if table.rows > MOST_ROWS]
    return [Figures(table) for table in tables if table.rows <= MOST_CHARTED_ROWS]


def _impact(review: Review) -> list[Part]:
    sentences = []
    highest = review.figure("largest_rise")
    lowest = review.figure("largest_fall")
    if highest is not None and lowest is not None:
        paying_more = shown("percent", review.figure("paying_more"))
        sentences.append(f"{paying_more} of renewals pay more. Changes run from {lowest:+.1%} to {highest:+.1%}.")
    if capped := review.figure("renewals_capped"):
        cost = review.figure("cap_cost") or 0
        sentences.append(
            f"The caps hold back the change on {counted(int(capped), 'renewal')}. Against the tariff, rises and falls "
            f"together, they {'give up' if cost > 0 else 'keep'} {abs(cost):,.0f} of premium."
        )
    if highest is not None:
        sentences.append("The loss ratios here include any catastrophe load and loss adjustment expenses.")
    return [
        *_said(*sentences),
        *_charts(review, "renewal_changes"),
        *_charts(review, "price_spread"),
        *_tables(review, "renewal_changes", "causes", "price_steps", "retention"),
        *_shown(*_main_impacts(review)),
    ]


def _main_impacts(review: Review) -> list[Table]:
    """By level, for the factors whose levels' changes lie furthest from the overall one."""

    def spread(table: Table) -> float:
        changes = table["change"]
        levels = zip(table["current"].values, changes.values, strict=True)
        return sum(float(now or 0) * abs(float(change or 0) - float(changes.total or 0)) for now, change in levels)

    tables = [table for key, table in review.tables.items() if key.startswith(IMPACT_TABLES)]
    short = [table for table in tables if table.rows <= MOST_IMPACT_ROWS]
    return sorted(short, key=spread, reverse=True)[:MAIN_FACTORS]


def _open_points(review: Review) -> list[str]:
    """The review repeats those checks of the runs under it that bear on the rates."""
    findings = review.findings
    points = [f"{check.heading}. {check.evidence}" for check in findings.checks]
    points += [note.text for note in findings.notes if note.level == "warning"]
    return list(dict.fromkeys(points))


def _checks(review: Review) -> list[Part]:
    points: list[Part] = [Paragraph(point, "warning") for point in _open_points(review)]
    return [*(points or _said("No check needs attention.")), *_said(LIMITS), Pairs("Signed", SIGNATURES)]
