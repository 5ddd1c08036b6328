"""The credibility of the experience, and its complement."""

from engine.core.results import Page, Table, column, ref
from engine.pricing.pages.indication.cells import (
    COMPLEMENT,
    CREDIBILITY,
    PERIODS,
    PREMIUM,
    YEARS,
    in_row,
    losses_key,
    option_column,
)
from engine.pricing.review.indication.exhibit import Exhibit

TAB = "Credibility"


def credibility_page(exhibit: Exhibit) -> Page:
    """Present rates can be the complement only where there is premium."""
    tables = [_credibility_table(exhibit)]
    if exhibit.loss_ratio:
        tables.append(_complement_table(exhibit))
    return Page(tab=TAB, tables=tables)


def _credibility_table(exhibit: Exhibit) -> Table:
    options = exhibit.options
    counted = ""
    if exhibit.counted_claims is not None:
        weights = ref(YEARS, "weight" if exhibit.loss_ratio else "exposure_weight")
        counted = f'SUMIF({weights},">0",{ref(YEARS, "claims")})'
    square_root = in_row(CREDIBILITY, "IF(ISNUMBER({claim_count}),MIN(1,SQRT({claim_count}/{full_credibility})),1)", 0)
    columns = [
        option_column(options, "claim_count", "count", exhibit.claims, exhibit.counted_claims, counted),
        option_column(options, "full_credibility", "count", options.full_credibility),
        option_column(
            options, "credibility", "percent", exhibit.credibility, exhibit.automatic_credibility, square_root
        ),
    ]
    return Table(key=CREDIBILITY, title="Classical credibility, by the square-root rule", columns=columns)


def _complement_table(exhibit: Exhibit) -> Table:
    options = exhibit.options
    assert exhibit.loss_ratio is not None
    trended = "(1+{last_indicated})/(1+{last_taken})*POWER(1+{net_trend},{years_since_review})-1"
    complement = exhibit.loss_ratio.complement
    columns = [
        option_column(options, "last_indicated", "percent", options.last_indicated),
        option_column(options, "last_taken", "percent", options.last_taken),
        column("net_trend", "Net trend", "percent", [exhibit.projection.net_trend]).live([_net_trend(exhibit)]),
        option_column(options, "years_since_review", "number", options.years_since_review),
        option_column(
            options, "complement", "percent", complement, exhibit.automatic_complement, in_row(COMPLEMENT, trended, 0)
        ),
    ]
    return Table(key=COMPLEMENT, title="The complement: present rates, trended since the last review", columns=columns)


def _net_trend(exhibit: Exhibit) -> str:
    """`Projection.net_trend`."""
    years = len(exhibit.projection.history.years.labels)
    perils = [losses_key(position) for position in range(len(exhibit.projection.losses))]
    ultimates = [ref(peril, "ultimate", years) for peril in perils]
    trended = [f"{total}*{ref(peril, 'trend', years - 1)}" for peril, total in zip(perils, ultimates, strict=True)]
    on_losses = f"({'+'.join(trended)})/({'+'.join(ultimates)})"
    return f"POWER({on_losses}/{ref(PREMIUM, 'trend', years - 1)},1/{ref(PERIODS, 'projected', 0)})-1"
