"""What is expected to renew at the new prices: retention, premium and loss ratio."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import counted
from engine.core.results import Chart, Check, Findings, Mark, Page, Table, column, metric, warning
from engine.pricing.pages.review.impact import RENEWAL_BARS, TAB
from engine.pricing.tariff.dislocation import change_bands

# In per cent.
CHANGE_EDGES = np.arange(-30, 41, 5.0)
PAGE = "Retention"


@dataclass(frozen=True)
class Offer:
    """A set of prices, and each renewal's chance of accepting its own."""

    title: str
    premium: Array
    stays: Array


def retention_findings(offers: list[Offer], claims: Array, stays_if_dearer: Array) -> Findings:
    """The first offer is of the current premiums, and the last of the new ones. `stays_if_dearer` is above those."""
    known = np.isfinite(claims + stays_if_dearer + sum(offer.stays for offer in offers))
    notes = []
    if not known.all():
        lacking = counted(int((~known).sum()), "renewal")
        notes.append(warning(f"The lapse model has no answer for {lacking}, which the retention leaves out."))
    if not known.any():
        return Findings(notes=notes)
    offers = [Offer(offer.title, offer.premium[known], offer.stays[known]) for offer in offers]
    retention = np.array([offer.stays.mean() for offer in offers])
    premium = np.array([offer.stays @ offer.premium for offer in offers])
    kept_claims = np.array([offer.stays @ claims[known] for offer in offers])
    columns = [
        column("offer", "Prices", "text", [offer.title for offer in offers]),
        column("retention", "Retention", "percent", retention),
        column("renewals", "Renewals kept", "count", (retention * known.sum()).round()),
        column("premium", "Premium kept", "money", premium),
        column("claims", "Expected claims", "money", kept_claims),
        column("loss_ratio", "Loss ratio", "percent", kept_claims / premium),
    ]
    totals = Table(key="retention", title="Expected after lapses", columns=columns)
    by_change = _by_change(offers[0], offers[-1])
    marks = [RENEWAL_BARS, Mark(kind="points", y="new"), Mark(kind="crosses", y="current")]
    chart = Chart(title=by_change.title, x="band", y_title="Retention", marks=marks)
    checks = []
    if stays_if_dearer[known].mean() >= retention[-1]:
        evidence = "It keeps as many customers or more if every price is raised. Check its terms for the price."
        title = "The lapse model does not lose customers as prices rise"
        checks.append(Check(id="lapse_against_price", title=title, evidence=evidence, tab=TAB, page=PAGE))
    return Findings(
        pages=[Page(tab=TAB, name=PAGE, chart=chart, tables=[by_change, totals], table_leads=True)],
        metrics=[
            metric("retention", "Expected retention", "percent", retention[-1]),
            metric("retained_premium", "Premium after lapses", "money", premium[-1]),
            metric("retained_loss_ratio", "Loss ratio after lapses", "percent", kept_claims[-1] / premium[-1]),
        ],
        notes=notes,
        checks=checks,
    )


def _by_change(current: Offer, new: Offer) -> Table:
    bands = change_bands(new.premium, current.premium, CHANGE_EDGES)
    rows = bands.totals()
    used = rows > 0
    columns = [
        column("band", bands.name, "text", np.array(bands.levels)[used]),
        column("rows", "Renewals", "count", rows[used], rows.sum()),
    ]
    for key, offer in (("current", current), ("new", new)):
        retention = ratio(bands.totals(offer.stays), rows)
        columns.append(column(key, offer.title, "percent", retention[used], offer.stays.mean()))
    return Table(key="retention_by_change", title="Retention by change in premium", columns=columns)
