"""The page of unallocated expenses: the years' ratios, and each line's unpaid ULAE."""

from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, listing
from engine.core.results import Column, Findings, Input, Note, Page, Table, column, metric, ref, warning
from engine.reserving.close.company import Company
from engine.reserving.close.company_options import SETS_ULAE_RATIO, SETS_ULAE_YEAR
from engine.reserving.close.prior import valuation_month
from engine.reserving.methods.ulae import SPENT_AT_CLOSING, claims_basis, unpaid_ulae
from engine.reserving.pages.company import amount_column, line_names
from engine.reserving.pages.company_flows import COMPANY
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.links import Links
from engine.reserving.pages.totals import linked_column

# The latest calendar years are offered to type in, beside any that have been typed.
YEARS_OFFERED = 5
YEARS = "ulae_years"
LINES = "ulae"


@dataclass(frozen=True)
class Ulae:
    """The page and its total, and the column for the table of lines once there is a ratio."""

    findings: Findings
    columns: list[Column] = field(default_factory=list)


def ulae_findings(company: Company, links: Links) -> Ulae:
    """It needs case reserves and IBNR apart, as less is still to be spent on a claim that is open."""
    model = company.model
    if not company.has("case"):
        if model.paid_ulae or any(method.ulae_ratio is not None for method in company.methods):
            text = "There is no ULAE, as it needs both paid and reported amounts. Choose the case or reported column."
            return Ulae(Findings(notes=[warning(text)]))
        return Ulae(Findings())
    years, of_the_years = _years_table(company)
    ratios = np.array([of_the_years if method.ulae_ratio is None else method.ulae_ratio for method in company.methods])
    known_shares = np.array([method.ulae_known for method in company.methods])
    unpaid = unpaid_ulae(ratios, company.totals("case"), company.totals("ibnr"), known_shares)
    lines = _lines_table(company, years, ratios, known_shares, unpaid, links)
    tables = [years if links.is_live else years.without_formulas(), lines]
    findings = Findings(pages=[Page(tab=COMPANY, name="ULAE", tables=tables)])
    if np.isnan(ratios).all():
        return Ulae(findings)

    if np.isnan(ratios).any():
        findings += Findings(notes=[warning("The ULAE leaves out the lines that have no ratio. Type theirs on ULAE.")])
    findings += Findings(notes=_estimate_notes(company))
    total = np.nansum(unpaid)
    formula = total_of("ulae", LINES)
    with_claims = company.totals("unpaid").sum() + total
    with_claims_formula = f"{total_of('case', LINES)}+{total_of('ibnr', LINES)}+{formula}"
    metrics = [
        metric("ulae", "Unpaid ULAE", "money", total, links.formula(formula)),
        metric("unpaid_with_ulae", "Unpaid, with ULAE", "money", with_claims, links.formula(with_claims_formula)),
    ]
    cells = [ref(LINES, "ulae", row) for row in range(len(unpaid))]
    return Ulae(findings + Findings(metrics=metrics), [linked_column("ulae", "ULAE", unpaid, cells, links)])


def _is_exact(company: Company) -> bool:
    return all(line.by_year.is_exact for line in company.lines)


def _estimate_notes(company: Company) -> list[Note]:
    """Where a ratio that is in use rests on claims that were interpolated between diagonals."""
    model = company.model
    if _is_exact(company) or all(method.ulae_ratio is not None for method in company.methods):
        return []
    typed = set(model.ulae_paid_claims)
    if model.ulae_method == "kittel":
        typed &= set(model.ulae_incurred_claims)
    estimated = sorted(set(model.paid_ulae) - typed)
    if not estimated:
        return []
    text = f"The ULAE ratio rests on estimated claims for {listing(estimated)}, as the data has no 31 December."
    return [warning(f"{text} Type those years' claims on ULAE.")]


def _years_table(company: Company) -> tuple[Table, float]:
    """With the ratio of all the years that have paid ULAE, or NaN if none has."""
    model = company.model
    typed_years = [*model.paid_ulae, *model.ulae_paid_claims, *model.ulae_incurred_claims]
    misnamed = [year for year in typed_years if not year.isdecimal()]
    if misnamed:
        raise InputError(f"ULAE is by calendar year, such as 2025, and '{misnamed[0]}' is none.", "paid_ulae")
    last_year = (valuation_month(company.book) - 1) // 12
    years = sorted({*range(last_year - YEARS_OFFERED + 1, last_year + 1), *map(int, typed_years)})

    def from_triangles(measure: str) -> Array:
        return np.array([sum(line.by_year.amounts[measure].get(year, 0.0) for line in company.lines) for year in years])

    columns = [
        _typed_by_year("paid_ulae", "Paid ULAE", years, np.full(len(years), np.nan), model.paid_ulae),
        _typed_by_year("ulae_paid_claims", "Paid claims", years, from_triangles("paid"), model.ulae_paid_claims),
        _typed_by_year(
            "ulae_incurred_claims", "Incurred claims", years, from_triangles("reported"), model.ulae_incurred_claims
        ),
    ]
    expenses, paid, incurred = (np.array(amounts.values, float) for amounts in columns)
    basis = claims_basis(model.ulae_method, paid, incurred)
    is_given = ~np.isnan(expenses)
    for year, claims in zip(np.array(years)[is_given], basis[is_given], strict=True):
        if claims <= 0:
            raise InputError(f"{year} has paid ULAE and no claims to divide it by. Type its claims too.", "paid_ulae")
    overall = float(expenses[is_given].sum() / basis[is_given].sum()) if is_given.any() else np.nan

    def basis_formula(row: int | None) -> str:
        paid_claims = ref(YEARS, "ulae_paid_claims", row)
        if model.ulae_method == "kittel":
            return f"(({paid_claims}+{ref(YEARS, 'ulae_incurred_claims', row)})/2)"
        return paid_claims

    cells = [ref(YEARS, "paid_ulae", row) for row in range(len(years))]
    formulas = [f'IF(ISNUMBER({cell}),{cell}/{basis_formula(row)},"")' for row, cell in enumerate(cells)]
    given_basis = f"SUMPRODUCT(ISNUMBER({ref(YEARS, 'paid_ulae')})*{basis_formula(None)})"
    formulas.append(f'IFERROR({total_of("paid_ulae", YEARS)}/{given_basis},"")')
    title = "Kittel's ratio" if model.ulae_method == "kittel" else "Paid to paid"
    ratios = column("ratio", title, "percent", ratio(expenses, basis), overall).live(formulas)
    labels = column("year", "Calendar year", "text", map(str, years), "All")
    heading = "ULAE paid by calendar year. Unless typed, incurred claims are paid plus the change in case"
    if not _is_exact(company):
        heading = "ULAE paid by calendar year. Unless typed, claims are estimates: the data has no 31 December"
    elif valuation_month(company.book) % 12 and (valuation := company.book.valuation):
        heading += f". {last_year} runs to {valuation.day} {valuation:%B}"
    return Table(key=YEARS, title=heading, columns=[labels, *columns, ratios]), overall


def _typed_by_year(option: str, title: str, years: list[int], automatic: Array, typed: dict[str, float]) -> Column:
    amounts = []
    inputs = []
    for year, found in zip(map(str, years), column(option, title, "money", automatic).values, strict=True):
        amounts.append(typed.get(year, found))
        address = {"sets": SETS_ULAE_YEAR, "option": option, "year": year}
        inputs.append(Input(address=address, changed=year in typed, old=found, at_least=0))
    return column(option, title, "money", amounts).typed(inputs)


def _lines_table(
    company: Company, years: Table, ratios: Array, known_shares: Array, unpaid: Array, links: Links
) -> Table:
    model = company.model
    automatic = years["ratio"].total
    if company.book.segment_names and model.ulae_ratio is not None:
        automatic = model.ulae_ratio
    overall_ratio = ref(YEARS, "ratio", years.rows)
    inputs = []
    ratio_formulas = []
    unpaid_formulas = []
    for row, (line, method) in enumerate(zip(company.lines, company.methods, strict=True)):
        is_typed = (
            "ulae_ratio" in model.segments.get(line.segment, {}) if line.segment else method.ulae_ratio is not None
        )
        address = {"sets": SETS_ULAE_RATIO, "segment": line.segment}
        inputs.append(Input(address=address, changed=is_typed, old=automatic, at_least=0, at_most=0.99))
        ratio_formulas.append(overall_ratio if method.ulae_ratio is None else None)
        share, case, ibnr, known = (ref(LINES, key, row) for key in ("ratio", "case", "ibnr", "known"))
        unpaid_formulas.append(
            f'IF(ISNUMBER({share}),{share}*({ibnr}*(1-{known})+{SPENT_AT_CLOSING}*({case}+{ibnr}*{known})),"")'
        )
    expenses = linked_column("ulae", "Unpaid ULAE", unpaid, unpaid_formulas, links, LINES)
    columns = [
        *line_names(company),
        links.live(column("ratio", "ULAE ratio", "percent", ratios), ratio_formulas).typed(inputs),
        amount_column(company, "case", links, LINES),
        amount_column(company, "ibnr", links, LINES),
        column("known", "IBNR on known claims", "percent", known_shares).as_input(),
        expenses.model_copy(update={"total": None}) if np.isnan(unpaid).all() else expenses,
    ]
    return Table(
        key=LINES, title="Unpaid ULAE: the ratio on unreported claims, and half of it on the rest", columns=columns
    )
