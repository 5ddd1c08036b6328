"""The pages of the risk premium: from the claims as reported, through the models, to the book priced."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import counted, listing
from engine.core.results import Chart, Check, Column, Mark, Note, Page, Table, column, info, ref
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.rated_book import Part
from engine.pricing.review.reconciling import ByYear, Reconciled
from engine.pricing.validation.ranking import Ranking

PERILS_TAB = "By peril"
RECONCILIATION_TAB = "Reconciliation"
YEARS_TAB = "By year"
MODELS_TAB = "Models"
ALL_PERILS = "All perils"
# A year is out of line when it misses by this many standard errors, and by this share.
OUT_OF_LINE_ERRORS = 3.5
OUT_OF_LINE_SHARE = 0.1
BRIDGE = "claims_to_risk_premium"
BRIDGE_STEPS = (
    "Claims as reported",
    "Over the cap",
    "Development",
    "Trend",
    "Claims fitted",
    "Large-loss loading",
    "Unmatched claims",
    "Risk premium",
)
# The rows of the bridge that are totals of those above.
FITTED_ROW = 4
LOADED_ROW = 7


def perils_page(perils: Sequence[Reconciled]) -> Page:
    """Each peril's risk premium on the experience and on the book priced."""
    exposure = np.array([peril.balanced.exposure for peril in perils])
    loaded = np.array([peril.loaded for peril in perils])
    renewals = np.array([peril.renewals for peril in perils])
    totals = np.array([peril.renewal_total for peril in perils])
    on_experience = ratio(loaded, exposure)
    on_renewals = ratio(totals, renewals)
    columns = [
        column("peril", "Peril", "text", [peril.name for peril in perils]),
        column("exposure", "Exposure", "money", exposure),
        column("experience", "On the experience", "money", loaded, loaded.sum()),
        column("experience_rate", "Per exposure", "rate", on_experience),
        column("mix", "Change in mix", "percent", ratio(on_renewals, on_experience) - 1),
        column("renewal_rate", "Per policy priced", "rate", on_renewals),
        column("renewals", "Policies", "count", renewals),
        column("risk_premium", "On the book priced", "money", totals, totals.sum()),
        column("share", "Share", "percent", totals / totals.sum(), 1.0),
    ]
    table = Table(key="risk_premium_by_peril", title="Risk premium by peril, at the cost level priced", columns=columns)
    marks = [Mark(kind="bars", y="risk_premium")]
    chart = Chart(title="Risk premium of the book priced", x="peril", y_title="For a year's cover", marks=marks)
    return Page(tab=PERILS_TAB, chart=chart, tables=[table])


def reconciliation_page(perils: Sequence[Reconciled]) -> Page:
    """The bridge from the claims file, and each peril's balance."""
    keys = [f"peril_{number}" for number in range(len(perils))]
    amounts = np.array([_bridge(peril) for peril in perils])
    columns = [column("step", "Step", "text", BRIDGE_STEPS)]
    for key, peril, steps in zip(keys, perils, amounts, strict=True):
        columns.append(column(key, peril.name, "money", steps).live(_subtotals(key)))
    across = ["+".join(ref(BRIDGE, key, row) for key in keys) for row in range(len(BRIDGE_STEPS))]
    total = column("total", ALL_PERILS, "money", amounts.sum(axis=0)).live(across)
    title = "From the claims as reported to the risk premium of the same policies"
    marks = [Mark(kind="waterfall", y="total", levels=(0, FITTED_ROW, LOADED_ROW))]
    return Page(
        tab=RECONCILIATION_TAB,
        chart=Chart(title=title, x="step", y_title="All years", marks=marks),
        tables=[Table(key=BRIDGE, title=title, columns=[*columns, total]), _balance_table(perils)],
    )


def _bridge(peril: Reconciled) -> list[float]:
    fitted = peril.balanced.claims
    return [
        peril.reported,
        peril.capped - peril.reported,
        peril.developed - peril.capped,
        fitted - peril.developed,
        fitted,
        peril.large_losses,
        peril.unmatched,
        peril.loaded,
    ]


def _subtotals(key: str) -> list[str | None]:
    formulas: list[str | None] = [None] * len(BRIDGE_STEPS)
    formulas[FITTED_ROW] = f"SUM({ref(BRIDGE, key, 0, FITTED_ROW - 1)})"
    formulas[LOADED_ROW] = f"SUM({ref(BRIDGE, key, FITTED_ROW, LOADED_ROW - 1)})"
    return formulas


def _balance_table(perils: Sequence[Reconciled]) -> Table:
    claims = np.array([peril.balanced.claims for peril in perils])
    modelled = np.array([peril.balanced.modelled for peril in perils])
    columns = [
        column("peril", "Peril", "text", [peril.name for peril in perils]),
        column("modelled", "Modelled", "money", modelled, modelled.sum()),
        column("claims", "Claims fitted", "money", claims, claims.sum()),
        column("balance", "Balance", "factor", [peril.balanced.balance for peril in perils]),
        column("loading", "Loadings", "percent", [peril.models.peril.loading for peril in perils]),
        column("level", "Together", "factor", [peril.balanced.risk.level for peril in perils]),
    ]
    title = "The models, with their controls held, balanced to the claims of all the years"
    return Table(key="risk_premium_balance", title=title, columns=columns)


def year_pages(perils: Sequence[Reconciled], years: Sequence[str], exposure: Array) -> list[Page]:
    """Actual against expected, for all the perils together and then for each. `exposure` is the whole book's."""
    if len(years) < 2:
        return []
    together = ByYear(
        exposure=exposure,
        actual=np.sum([peril.by_year.actual for peril in perils], axis=0),
        expected=np.sum([peril.by_year.expected for peril in perils], axis=0),
        variance=np.sum([peril.by_year.variance for peril in perils], axis=0),
    )
    pages = [_year_page("risk_premium_by_year", ALL_PERILS, together, years)]
    if len(perils) > 1:
        for number, peril in enumerate(perils):
            pages.append(_year_page(f"risk_premium_by_year_{number}", peril.name, peril.by_year, years))
    return pages


def _year_page(key: str, name: str, by_year: ByYear, years: Sequence[str]) -> Page:
    margin = ratio(2 * np.sqrt(by_year.variance), by_year.exposure)
    columns = [
        column("year", "Year", "text", years),
        *_actual_and_expected(by_year.exposure, by_year.actual, by_year.expected),
        column("margin", "Two standard errors", "rate", margin),
    ]
    title = f"{name}: capped claims by year, at the cost level priced"
    marks = [*_actual_and_expected_marks()[:2], Mark(kind="points", y="actual_rate", below="margin", above="margin")]
    chart = Chart(title=title, x="year", y_title="For each unit of exposure", marks=marks)
    return Page(tab=YEARS_TAB, name=name, chart=chart, tables=[Table(key=key, title=title, columns=columns)])


def _actual_and_expected(exposure: Array, actual: Array, expected: Array) -> list[Column]:
    def quotient(key: str, title: str, top: Array, bottom: Array) -> Column:
        return column(key, title, "rate", ratio(top, bottom), top.sum() / (bottom.sum() or np.nan))

    return [
        column("exposure", "Exposure", "money", exposure, exposure.sum()),
        column("actual", "Actual total", "money", actual, actual.sum()),
        column("expected", "Expected total", "money", expected, expected.sum()),
        quotient("actual_rate", "Actual rate", actual, exposure),
        quotient("expected_rate", "Expected rate", expected, exposure),
        quotient("actual_over_expected", "Actual / expected", actual, expected),
    ]


def _actual_and_expected_marks() -> list[Mark]:
    return [
        Mark(kind="bars", y="exposure", backdrop=True),
        Mark(kind="line", y="expected_rate"),
        Mark(kind="points", y="actual_rate"),
    ]


def lift_page(ranking: Ranking) -> Page:
    """Of all the perils together, on the rows fitted."""
    bands = ranking.bands()
    columns = [
        column("band", "Band of risk premium, lowest first", "text", map(str, range(1, bands.max() + 2))),
        *_actual_and_expected(
            exposure=np.bincount(bands, ranking.volume),
            actual=np.bincount(bands, ranking.actual),
            expected=np.bincount(bands, ranking.volume * ranking.rates),
        ),
    ]
    title = "Lift of all the perils' capped claims, on the fitted rows"
    chart = Chart(title=title, x="band", y_title="For each unit of exposure", marks=_actual_and_expected_marks())
    return Page(tab="Lift", chart=chart, tables=[Table(key="risk_premium_lift", title=title, columns=columns)])


def models_page(perils: Sequence[Reconciled]) -> Page:
    """What each run rates by, and how much of the deviance it explains."""
    rows: list[tuple[Reconciled, str, Part | None]] = []
    for peril in perils:
        if peril.models.is_pure_premium:
            rows.append((peril, "Pure premium", peril.models.frequency))
        else:
            rows += [(peril, "Frequency", peril.models.frequency), (peril, "Severity", peril.models.severity)]
    columns = [
        column("peril", "Peril", "text", [peril.name for peril, _, _ in rows]),
        column("measure", "Model of", "text", [measure for _, measure, _ in rows]),
        column("run", "Run", "text", [part.name if part else "None" for _, _, part in rows]),
        column("claims", "Claims", "count", [round(peril.reported_count) for peril, _, _ in rows]),
        column("explained", "Deviance explained, fitted", "percent", [_explained(row[2]) for row in rows]),
        column("factors", "Rates by", "text", [_tables(part.scorer) if part else "Flat" for _, _, part in rows]),
    ]
    table = Table(key="risk_premium_models", title="The models of each peril", columns=columns)
    return Page(tab=MODELS_TAB, tables=[table])


def _explained(part: Part | None) -> float | None:
    """On the rows fitted. A GLM's cross-validation takes its groups as given, which flatters it."""
    return part.figure("deviance_explained") if part and part.scorer.terms else None


def _tables(scorer: LinearScorer) -> str:
    return ", ".join(dict.fromkeys(" by ".join(term.predictors) for term in scorer.terms)) or "Flat"


def flat_notes(perils: Sequence[Reconciled]) -> list[Note]:
    """The perils that lack a run."""
    flat = [peril for peril in perils if not peril.models.parts]
    flat_severity = [
        peril
        for peril in perils
        if peril.models.frequency and not (peril.models.severity or peril.models.is_pure_premium)
    ]
    flat_frequency = [peril for peril in perils if peril.models.severity and not peril.models.frequency]
    notes = []
    for what, its_perils in (("rate", flat), ("severity", flat_severity), ("frequency", flat_frequency)):
        if its_perils:
            named = listing(f"{peril.name} ({counted(round(peril.reported_count), 'claim')})" for peril in its_perils)
            notes.append(info(f"With no model of it, every policy has the same {what} for {named}."))
    return notes


def year_checks(perils: Sequence[Reconciled], years: Sequence[str]) -> list[Check]:
    """A year that differs from the rest by more than chance, after development and trend, still sets the level."""
    checks = []
    for peril in perils:
        by_year = peril.by_year
        gaps = np.abs(by_year.actual - by_year.expected)
        # A year with few claims understates its own variance, so the book's is used if it is more.
        usual = by_year.expected * by_year.variance.sum() / (by_year.expected.sum() or np.inf)
        errors = np.nan_to_num(ratio(gaps, np.sqrt(np.maximum(by_year.variance, usual))))
        errors[gaps <= OUT_OF_LINE_SHARE * by_year.expected] = 0
        worst = int(errors.argmax())
        if errors[worst] > OUT_OF_LINE_ERRORS and by_year.expected[worst] > 0:
            checks.append(
                Check(
                    id=f"year_out_of_line:{peril.name}",
                    title=f"{peril.name} in {years[worst]} is out of line with the other years",
                    evidence=f"Its claims are {by_year.actual[worst] / by_year.expected[worst]:.0%} of those expected, "
                    "after development and trend. The level rests on all the years, so check that year's data.",
                    tab=YEARS_TAB,
                    page=peril.name if len(perils) > 1 else ALL_PERILS,
                )
            )
    return checks


def holdout_checks(parts: Sequence[Part]) -> list[Check]:
    """Rates should rest on all the experience."""
    return [
        Check(
            id=f"holds_out:{part.name}",
            title=f"{part.name} is not fitted on all the rows",
            evidence="It holds some out for testing. Once it is settled, set its holdout to none.",
            setting=part.role,
        )
        for part in parts
        if part.figure("holdout_rows")
    ]
