"""Joining a claims file to its policies. No claim is counted twice, and none vanishes."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.errors import listing as listed
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.core.results import Findings, info, warning
from engine.data.dataset import Dataset
from engine.data.experience import Experience, JoinedClaims
from engine.data.load import load
from engine.data.roles import measures
from engine.prepare.claim_checks import check_policy_counts, list_claims
from engine.prepare.claim_records import Claims, read_claims
from engine.prepare.context import StepContext
from engine.prepare.cover import END, START, Cover, date_column, year_column
from engine.prepare.excess import report_cap
from engine.prepare.experience_dates import dated, unmatched_claims
from engine.prepare.join_settings import UNDERWRITING, JoinSettings
from engine.prepare.listing import is_paid_only
from engine.prepare.matching import Pairs
from engine.prepare.peril_columns import Placed, record_perils
from engine.prepare.step import Step
from engine.prepare.unmatched import MOST_UNMATCHED, SLIGHT_UNMATCHED, Unmatched
from engine.pricing.validation.row_keys import standard_order
from engine.reading.names import says

RECOVERIES = r"recover|salvage|subrog"


class Join(JoinSettings):
    """Adds each policy row's claim count and incurred amount from a claims file, matched by id, and by the date or
    year of loss."""

    title = "Join a claims file"
    about_claims = True

    def automatic(self, dataset: Dataset, others: Sequence[tuple[Step, Dataset]]) -> dict[str, str]:
        join = self.settled(dataset, next(claims for step, claims in others if step == self))
        names = ("policy", "claim_policy", "loss_date", "peril", "report_date", "start", "end", "year")
        chosen = {name: getattr(join, name) or "none" for name in names}
        return chosen | {"claim": join.claim or "each row", "amount": " + ".join(join.amount or ())}

    def claims_of(self, listing: Dataset) -> Claims:
        """For a settled join."""
        amounts = self.amount or ()
        return read_claims(
            listing, self.claim, self.claim_policy, self.loss_date, amounts, self.peril, self.report_date
        )

    def pairs(self, policies: Dataset, listing: Dataset, claims: Claims) -> Pairs:
        """For a settled join, each claim beside every row of its policy."""
        assert self.policy and self.claim_policy
        policies.check_trusted(self.policy, "policy")
        listing.check_trusted(self.claim_policy, "claim_policy")
        return Pairs.by_id(policies.stored(self.policy), listing.stored(self.claim_policy).iloc[claims.rows])

    def _in_period(self, pairs: Pairs, policies: Dataset, claims: Claims) -> Pairs:
        if self.start and claims.loss_dates is not None:
            if self.end:
                cover = Cover.of(policies, self.start, self.end, self.end_covered)
                return pairs.within(claims.loss_dates, cover.starts, cover.stops)
            starts = policies.dates(self.start, "start")
            return pairs.within(claims.loss_dates, starts, np.full_like(starts, "NaT")).latest(starts)
        if self.year and claims.loss_years is not None:
            years = policies.numbers(self.year, "year")
            if says(self.year, UNDERWRITING) and not says(self.loss_date or "", UNDERWRITING):
                # A policy written in one year runs on into the next.
                return pairs.within(claims.loss_years, years, years + 2).latest(years)
            return pairs.within(claims.loss_years, years, years + 1)
        return pairs

    def apply(self, context: StepContext) -> None:
        listing = context.attach(self.source())
        context.tell(*(note.model_copy(update={"text": f"{listing.name}: {note.text}"}) for note in listing.notes))
        self.settled(context.dataset, listing)._join(context, listing)

    def _join(self, context: StepContext, listing: Dataset) -> None:
        policies = context.dataset
        claims = self.claims_of(listing)
        by_id = self.pairs(policies, listing, claims)
        pairs = self._in_period(by_id, policies, claims)
        has_policy = by_id.counts() > 0
        late = np.zeros(len(has_policy), bool)
        earned_to = context.earned_to or _to_be_earned_to(context)
        if earned_to and claims.loss_dates is not None:
            late = has_policy & (claims.loss_dates > np.datetime64(earned_to))
        matched = (pairs.counts() > 0) & ~late
        if not matched.any():
            raise InputError(f"No claim in {listing.name} matches a policy. Check the ids and dates.", "claim_policy")
        self._report(context, listing, claims)
        amounts = np.nan_to_num(claims.amounts)
        # Payments and their reversals may cancel to a speck.
        counts = np.ones(len(amounts)) if self.count_nil else (np.abs(amounts) > 1e-6).astype(float)
        left_out = {
            "match no policy": ~has_policy,
            f"occur after {earned_to}, the last day earned": late,
            f"fall outside their policy's {'years' if self.year else 'dates'}": has_policy & ~matched & ~late,
        }
        context.record("claims read", 0, {self.count_name: counts.sum(), self.amount_name: amounts.sum()})
        for fate, among in left_out.items():
            if among.any():
                totals = {self.count_name: -counts[among].sum(), self.amount_name: -amounts[among].sum()}
                context.record(f"claims that {fate}", 0, totals)
        doubtful = {
            "match several rows, and are put on one of them": matched & (pairs.counts() > 1),
            "have no amount": np.isnan(claims.amounts),
        }
        rows = _earliest_rows(pairs, context)

        def by_row(values: Array) -> Array:
            return np.bincount(rows[matched], values[matched], len(policies.frame))

        capped = np.minimum(amounts, self.cap or np.inf)
        context.put_new(self.count_name, by_row(counts), "count_name", recorded=True)
        context.put_new(self.amount_name, by_row(capped), "amount_name", recorded=True)
        if self.cap:
            excess = (amounts - capped)[matched]
            report_cap(context, self.amount_name, by_row(amounts), excess.sum(), counted((excess > 0).sum(), "claim"))
        check_policy_counts(context, policies, by_row(np.ones(len(amounts))), self.count_name)
        every = JoinedClaims(
            rows=rows,
            perils=claims.split.codes,
            file_rows=listing.file_rows[claims.rows],
            counts=counts,
            amounts=amounts,
            loss_dates=np.full(len(rows), "NaT", "datetime64[D]") if claims.loss_dates is None else claims.loss_dates,
            report_dates=claims.report_dates,
        )
        experience = dated(self._experience(policies), policies, every.where(matched), earned_to)
        unmatched = unmatched_claims(experience, policies, claims, matched)
        # A rate review has a check of its own on these.
        is_reviewed = any(settings.get("kind") == "peril_trend" for settings in context.recipe.steps)
        has_check = unmatched.lost & (is_reviewed and unmatched.share(amounts) >= SLIGHT_UNMATCHED)
        list_claims(context, listing, claims, left_out | doubtful, self.claim_policy or "", self.amount_name, has_check)
        experience = experience.model_copy(update=_counted_by_kind(unmatched, has_policy, claims))
        loaded = unmatched if self.load_unmatched else unmatched.without(has_policy)
        loads = self.load_unmatched
        if loads is None:
            # The claims of rows that a filter has left out are unmatched too, and belong to no one else.
            loads = not _follows_a_filter(context) and loaded.share(amounts) <= MOST_UNMATCHED
        treatment = {"loads_unmatched": loads, "loads_unexposed": bool(self.load_unmatched)}
        placed = Placed(claims=every, names=claims.split.names, matched=matched, unmatched=loaded)
        record_perils(context, experience.model_copy(update=treatment), placed, self.covers, self.cap, self.premiums)

    def _experience(self, policies: Dataset) -> Experience:
        """The columns that the steps on perils go by. A policy's dates serve them even if the claims have none."""
        start = self.start or (None if self.year else date_column(policies, START))
        end = self.end or (date_column(policies, END) if start else None)
        if policies.doubts.keys() & {start, end}:
            start = end = None
        year = self.year or year_column(policies)
        return Experience(
            perils=(),
            count=self.count_name,
            amount=self.amount_name,
            exposure=measures(policies).exposure,
            policy=self.policy or "",
            start=start,
            end=end,
            end_covered=Cover.of(policies, start, end, self.end_covered).end_covered if start and end else True,
            year=year,
            is_underwriting_year=says(year or "", UNDERWRITING),
            claims_have_underwriting_year=says(self.loss_date or "", UNDERWRITING),
            amount_columns=self.amount or (),
            is_paid_only=is_paid_only(self.amount or ()),
            report_date=self.report_date,
        )

    def _report(self, context: StepContext, listing: Dataset, claims: Claims) -> None:
        amount = " plus ".join(f"'{name}'" for name in self.amount or ())
        text = f"'{self.amount_name}' is {amount}, matched by '{self.claim_policy}' to '{self.policy}'"
        if self.year:
            text += f", and by the year of '{self.loss_date}' to '{self.year}'"
        elif self.start and self.end:
            text += f", and by '{self.loss_date}' to the cover from '{self.start}' to '{self.end}'"
        elif self.start:
            text += f", and by '{self.loss_date}' to the last '{self.start}' before it"
        text += "."
        if len(claims.rows) < len(listing.frame):
            text += f" Its {len(listing.frame):,} rows are {counted(len(claims.rows), 'claim')}, by '{self.claim}'."
        if self.peril:
            text += f" It is split by '{self.peril}'."
        for name in claims.balances:
            text += f" '{name}' is a balance, so each claim's last is taken."
        context.tell(info(f"From {listing.name}, {text}"))
        context.findings += Findings(assumptions=[(f"Claims from {listing.name}", text)])
        if len(claims.copies):
            rows = f"{counted(len(claims.copies), 'row')} (row {listed(listing.file_rows[claims.copies], 5)})"
            context.tell(warning(f"In {listing.name}, {rows} copy another in every column, and are not counted."))
        amounts = self.amount or ()
        recoveries = [name for name in listing.names if says(name, RECOVERIES) and listing.is_number(name)]
        if recoveries and not any(says(name, rf"{RECOVERIES}|\bnet\b|incurred") for name in amounts):
            advice = "If the amounts are gross, the cost is too high: give the file a net amount."
            context.tell(warning(f"In {listing.name}, {listed(recoveries)} is not deducted from {amount}. {advice}"))


def _counted_by_kind(unmatched: Unmatched, has_policy: Array, claims: Claims) -> dict[str, object]:
    """What the experience records of the claims that are on no row."""
    amounts = np.nan_to_num(claims.amounts)
    unexposed = unmatched.lost & has_policy

    def years(among: Array) -> tuple[int, ...]:
        if claims.loss_years is None:
            return ()
        return tuple(int(year) for year in np.unique(claims.loss_years[among]) if np.isfinite(year))

    return {
        "unmatched_count": int(unmatched.lost.sum()),
        "unmatched_amount": float(amounts[unmatched.lost].sum()),
        "unmatched_share": unmatched.share(amounts),
        "unexposed_count": int(unexposed.sum()),
        "unexposed_amount": float(amounts[unexposed].sum()),
        "unexposed_years": years(unexposed),
        "unknown_policy_years": years(unmatched.lost & ~has_policy),
    }


def _to_be_earned_to(context: StepContext) -> date | None:
    """The date given to a later step that earns. What is wrong with it is said at that step."""
    for settings in context.recipe.steps:
        if settings.get("kind") == "earn":
            with suppress(ValueError):
                return date.fromisoformat(str(settings.get("until")))
    return None


def _follows_a_filter(context: StepContext) -> bool:
    kinds = [settings.get("kind") for settings in context.recipe.steps]
    return "filter" in kinds[: kinds.index("join")] and any(movement.rows < 0 for movement in context.movements)


def _earliest_rows(pairs: Pairs, context: StepContext) -> Array:
    """A claim that fits several rows goes on the first in time, and then by content, so that sorting moves nothing."""
    policies = context.dataset
    contested = np.zeros(len(policies.frame), bool)
    contested[pairs.rows[pairs.counts()[pairs.claims] > 1]] = True
    if not contested.any():
        return pairs.first_rows()
    if period := date_column(policies, START) or year_column(policies):
        pairs = pairs.latest(-pd.factorize(policies.stored(period), sort=True)[0])
    ranks = np.zeros(len(contested), int)
    ranks[standard_order(context.raw, context.parents, contested)] = np.arange(contested.sum())
    return pairs.latest(-ranks).first_rows()


def attached_file(source: Source, known: Sequence[Dataset], progress: Progress) -> Dataset:
    """A project holds its claims, so they are read only when they are new."""
    for dataset in known:
        if dataset.source == source:
            return dataset
    found = load(source, progress)
    if len(found) > 1:
        raise InputError(f"{source.file_name} holds several tables or triangles. Name its sheet or block.", "sheet")
    return found[0]
