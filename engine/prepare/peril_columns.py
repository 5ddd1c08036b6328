"""The last part of a join: each peril's columns and cover, and the record that the later steps build on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.results import info, warning
from engine.data.experience import Capping, Experience, JoinedClaims, PerilRecord
from engine.data.roles import PERIL_AMOUNT, PERIL_COUNT, PERIL_EXPOSURE
from engine.prepare.context import StepContext
from engine.prepare.cover_premiums import cover_premiums
from engine.prepare.excess import keep_excess
from engine.prepare.peril_step import list_strays
from engine.prepare.splitting import OUTSIDE_COVER, chosen_for, covered_rows, guess_cover, typed_cover, why_no_cover
from engine.prepare.unmatched import Unmatched


@dataclass(frozen=True)
class Placed:
    """Every claim of the listing, with its peril. The rows mean nothing for those that are not `matched`."""

    claims: JoinedClaims
    names: tuple[str, ...]
    matched: Array
    unmatched: Unmatched


def record_perils(
    context: StepContext,
    experience: Experience,
    listed: Placed,
    covers: Mapping[str, str],
    cap: float | None,
    premiums: Sequence[str] | None,
) -> None:
    """A peril that stands alone has the totals as its columns."""
    every = listed.claims
    loadings = listed.unmatched.loadings(every.amounts, every.perils, len(listed.names))
    claims = every.where(listed.matched)
    present = np.unique(claims.perils)
    records = []
    for position in present:
        record = PerilRecord(
            name=listed.names[position],
            count=experience.count,
            amount=experience.amount,
            unmatched_loading=loadings[position] if experience.loads_unmatched else 0,
            capping=Capping(cap=cap),
        )
        records.append(record)
    claims = replace(claims, perils=np.searchsorted(present, claims.perils))
    costs = np.bincount(claims.perils, claims.amounts).tolist()
    if len(records) > 1:
        records, claims = _with_covers(context, experience.exposure, records, claims, covers)
        records = [
            _with_columns(context, record, claims.where(claims.perils == at)) for at, record in enumerate(records)
        ]
    by_cover = cover_premiums(context.dataset, records[: len(costs)], costs, premiums)
    context.experience = experience.model_copy(update={"perils": tuple(records), "premiums": by_cover})
    context.claims = claims
    list_strays(context, context.experience, covers, "cover")


def _with_covers(
    context: StepContext,
    exposure_name: str | None,
    records: list[PerilRecord],
    claims: JoinedClaims,
    covers: Mapping[str, str],
) -> tuple[list[PerilRecord], JoinedClaims]:
    """Claims on rows without their cover are kept apart, to become a loading on all the covers."""
    policies = context.dataset
    exposure = policies.numbers(exposure_name) if exposure_name else np.ones(len(policies.frame))
    perils = claims.perils.copy()
    settled = []
    for position, record in enumerate(records):
        among = claims.perils == position
        automatic = guess_cover(policies, record.name, claims.rows[among], np.nan_to_num(exposure))
        typed = chosen_for(covers, record.name)
        cover = automatic if typed is None else typed_cover(policies, typed)
        record = record.model_copy(update={"cover": cover, "automatic_cover": automatic})
        if cover:
            covered = covered_rows(policies, cover)
            perils[among & ~covered[claims.rows]] = len(records)
            context.put_new(PERIL_EXPOSURE + record.name, exposure * covered, "covers")
            record = record.model_copy(update={"covered_exposure": PERIL_EXPOSURE + record.name})
            context.tell(info(f"{record.name} covers the rows where '{cover}' is not zero."))
        elif typed is None and (
            why := why_no_cover(policies, record.name, claims.rows[among], np.nan_to_num(exposure))
        ):
            context.tell(info(why))
        settled.append(record)
    outside = perils == len(records)
    if outside.any():
        sources = [records[position] for position in np.unique(claims.perils[outside])]
        loadings = np.array([record.unmatched_loading for record in records])[claims.perils[outside]]
        weights = np.maximum(claims.amounts[outside], 1e-9)
        uncovered = PerilRecord(
            name=OUTSIDE_COVER,
            count="",
            amount="",
            unmatched_loading=np.average(loadings, weights=weights),
            is_loading=True,
            capping=records[0].capping,
        )
        settled.append(uncovered)
        context.tell(
            warning(
                f"{counted(outside.sum(), 'claim')} of {listing(record.name for record in sources)} fall on rows "
                f"without that cover. They are shown as {OUTSIDE_COVER}, and priced as one loading on all the covers."
            )
        )
    return settled, replace(claims, perils=perils)


def _with_columns(context: StepContext, record: PerilRecord, claims: JoinedClaims) -> PerilRecord:
    row_count = len(context.parents)
    count = PERIL_COUNT + record.name
    amount = PERIL_AMOUNT + record.name
    capped = np.minimum(claims.amounts, record.capping.cap or np.inf)
    context.put_new(count, np.bincount(claims.rows, claims.counts, row_count), "by_peril", recorded=True)
    context.put_new(amount, np.bincount(claims.rows, capped, row_count), "by_peril", recorded=True)
    context.record(f"of which {record.name}", 0, {count: claims.counts.sum(), amount: capped.sum()})
    if record.capping.cap:
        keep_excess(context, amount, np.bincount(claims.rows, claims.amounts, row_count))
    return record.model_copy(update={"count": count, "amount": amount})
