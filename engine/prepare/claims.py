"""Joining a claims file to its policies. No claim is counted twice, and none vanishes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.names import is_amount, is_count, is_id, says
from engine.data.predictors import MISSING, categories
from engine.data.roles import policy_column
from engine.errors import InputError, counted
from engine.formats import shown
from engine.prepare.arithmetic import without_excess
from engine.prepare.bench import Bench
from engine.prepare.exposure import DAY, END, END_COVERED, START, covers_end_date
from engine.prepare.step import Step
from engine.progress import Progress
from engine.recipe import Source, checked, setting
from engine.results import Page, Table, column, info, warning

MOST_LISTED = 10_000
MOST_PAIRS = 100_000_000
THEIRS = "claims_column"


class Join(Step):
    """Adds each policy row's claim count and amount from a claims file, matched by id and any loss date."""

    title = "Join a claims file"
    about_claims = True

    path: str = setting("Claims file", "One row for each claim.", picks="file")
    sheet: str | None = setting("Sheet", "Its worksheet, if it has several.", None)
    policy: str | None = setting("Policy id", "The id in the policy file.", None, picks="column")
    claim_policy: str | None = setting("Its policy id", "The same id in the claims file.", None, picks=THEIRS)
    amount: str | None = setting("Its amount", "The amount of each claim.", None, picks=THEIRS)
    loss_date: str | None = setting("Its loss date", "Chooses between the rows of one policy.", None, picks=THEIRS)
    start: str | None = setting("Start date", "Needed with a loss date.", None, picks="column")
    end: str | None = setting("End date", "Needed with a loss date.", None, picks="column")
    end_covered: bool | None = setting("End date covered", END_COVERED, None)
    cap: float | None = setting("Cap each claim at", "The excess is kept as a loading.", None, gt=0)
    count_nil: bool = setting(
        "Count nil claims", "Whether a claim of zero counts, in frequency and severity alike.", True
    )
    count_name: str = setting("New count column", "The name of the claim count.", "ClaimCount", min_length=1)
    amount_name: str = setting("New amount column", "The name of the claim amount.", "ClaimAmount", min_length=1)
    decimal: Literal[".", ","] | None = setting("Its decimal mark", "If the claims file leaves it in doubt.", None)
    date_order: Literal["dmy", "mdy"] | None = setting("Its date order", "If the claims file leaves it in doubt.", None)

    def describe(self) -> str:
        return f"Join {self.source().file_name}"

    def reads(self) -> list[str]:
        return [name for name in (self.policy, self.start, self.end) if name]

    def writes(self) -> list[str]:
        return [self.count_name, self.amount_name]

    def source(self) -> Source:
        return Source(path=self.path, sheet=self.sheet, decimal=self.decimal, date_order=self.date_order)

    def apply(self, bench: Bench) -> None:
        claims, policies = bench.attach(self.source()), bench.dataset
        bench.tell(*(note.model_copy(update={"text": f"{claims.name}: {note.text}"}) for note in claims.notes))
        amount = self.amount or next(
            (name for name in claims.names if is_amount(name) and not says(name, "date") and not is_id(name)), None
        )
        if amount is None:
            raise InputError(f"Choose the column of {claims.name} that holds the amounts.", "amount")
        amounts = claims.numbers(amount, "amount")
        ids, rows, fits, has_policy = self._match(bench, claims)
        if not fits.any():
            raise InputError(
                f"No claim in {claims.name} matches a policy. Check the ids and the dates.", "claim_policy"
            )
        counts = np.ones(len(amounts)) if self.count_nil else (amounts != 0) * 1.0

        def totals(among: Array, sign: int) -> dict[str, float]:
            return {
                self.count_name: sign * float(counts[among].sum()),
                self.amount_name: sign * float(np.nansum(amounts[among])),
            }

        bench.record("claims read", 0, totals(np.ones(len(amounts), bool), 1))
        fates = {"match no policy": ~has_policy, "fall outside their policy's dates": has_policy & (fits == 0)}
        for fate, among in fates.items():
            if among.any():
                bench.record(f"claims that {fate}", 0, totals(among, -1))
        fates["match several rows, and are put on the first"] = fits > 1
        self._list(bench, claims, ids, amounts, fates | {"have no amount": np.isnan(amounts)})
        matched = fits > 0
        kept = np.nan_to_num(amounts[matched])
        if self.cap:
            kept = without_excess(bench, self.amount_name, kept, self.cap)
        for name, role, values in (
            (self.count_name, "count_name", counts[matched]),
            (self.amount_name, "amount_name", kept),
        ):
            bench.put_new(name, np.bincount(rows[matched], values, len(policies.frame)), role, recorded=True)
        for name in [
            name for name in policies.names if is_count(name) and says(name, "claim") and policies.is_number(name)
        ][:1]:
            bare = (policies.numbers(name) > 0) & (np.bincount(rows[matched], minlength=len(policies.frame)) == 0)
            if bare.any():
                bench.tell(
                    warning(
                        f"{counted(bare.sum(), 'row')} have claims in '{name}' but no amount. Use '{self.count_name}' "
                        "for both frequency and severity, so that the two count the same claims."
                    )
                )

    def _match(self, bench: Bench, claims: Dataset) -> tuple[Array, Array, Array, Array]:
        """Each claim's id, its first fitting row, how many rows fit, and whether its policy exists at all."""
        policies = bench.dataset
        ours = self.policy or policy_column(policies)
        theirs = self.claim_policy or (ours if ours in claims.names else policy_column(claims))
        if not ours or not theirs:
            raise InputError("Choose the policy id in both files.", "claim_policy" if ours else "policy")
        keys, wanted = policies.column(ours, "policy"), claims.column(theirs, "claim_policy")
        coded = categories(theirs, wanted)
        ids = np.array(coded.levels, object)[coded.codes]
        if not (policies.is_number(ours) and claims.is_number(theirs)):
            own = categories(ours, keys)
            keys, wanted = pd.Series(np.array(own.levels, object)[own.codes]), pd.Series(ids)
        codes, distinct = pd.factorize(keys)
        found = np.where(ids == MISSING, -1, pd.Index(distinct).get_indexer(pd.Index(wanted)))
        order = np.argsort(codes, kind="stable")
        firsts, lasts = (np.searchsorted(codes[order], found, side) for side in ("left", "right"))
        sizes = np.where(found >= 0, lasts - firsts, 0)
        if sizes.sum() > MOST_PAIRS:
            raise InputError(f"'{ours}' repeats too often to be a policy id. Choose another column.", "policy")
        claim = np.repeat(np.arange(len(found)), sizes)
        row = order[firsts[claim] + np.arange(len(claim)) - (np.cumsum(sizes) - sizes)[claim]]
        if dated := self._date_columns(policies, claims):
            starts, ends = policies.dates(dated[0], "start"), policies.dates(dated[1], "end")
            covered = covers_end_date(starts, ends) if self.end_covered is None else self.end_covered
            when = claims.dates(dated[2], "loss_date")[claim]
            # A missing date rules nothing out.
            within = ~(when < starts[row]) & ~(when >= ends[row] + covered * DAY)
            claim, row = claim[within], row[within]
            bench.tell(info(f"Claims are matched by '{dated[2]}' to the cover from '{dated[0]}' to '{dated[1]}'."))
        rows = np.zeros(len(found), int)
        rows[claim[::-1]] = row[::-1]
        return ids, rows, np.bincount(claim, minlength=len(found)), found >= 0

    def _date_columns(self, policies: Dataset, claims: Dataset) -> tuple[str, str, str] | None:
        def guess(dataset: Dataset, pattern: str) -> str | None:
            dated = [name for name in dataset.names if dataset.is_date(name) or name in dataset.doubts]
            return next((name for name in dated if says(name, pattern)), None)

        start, end = self.start or guess(policies, START), self.end or guess(policies, END)
        loss = self.loss_date or guess(claims, r"loss|accident|occur|incident|^(claim )?date$")
        if self.loss_date and not (start and end):
            raise InputError(
                "A loss date needs the policies' start and end dates. Choose them.", "end" if start else "start"
            )
        return (start, end, loss) if start and end and loss else None

    def _list(self, bench: Bench, claims: Dataset, ids: Array, amounts: Array, fates: dict[str, Array]) -> None:
        listed = [(row, fate) for fate, among in fates.items() for row in np.flatnonzero(among)[:MOST_LISTED]]
        for fate, among in fates.items():
            if among.any():
                total = shown("money", float(np.nansum(amounts[among])))
                bench.tell(warning(f"In {claims.name}, {counted(among.sum(), 'claim')} totalling {total} {fate}."))
        if listed:
            rows = [row for row, _ in listed]
            columns = [
                column("row", "Row of the claims file", "count", claims.file_rows[rows]),
                column("policy", "Policy", "text", ids[rows]),
                column("amount", "Amount", "money", amounts[rows]),
                column("fate", "These claims", "text", [fate for _, fate in listed]),
            ]
            table = Table(
                key="claims_to_check", title=f"Claims to check, up to {MOST_LISTED:,} of each kind", columns=columns
            )
            bench.tell(pages=(Page(tab="Ledger", name="Claims to check", tables=[table]),))


def attached_file(source: Source, known: Sequence[Dataset], progress: Progress) -> Dataset:
    """A project holds its claims, so they are read only when they are new."""
    found = [own for own in known if own.source == source] or load(source, progress)
    if len(found) > 1:
        raise InputError(f"{source.file_name} holds several tables or triangles. Name its sheet or block.", "sheet")
    return found[0]


def read_claims(settings: dict[str, Any], dataset: Dataset, progress: Progress) -> Dataset:
    source = checked(Source, {name: value for name, value in settings.items() if name in Source.model_fields})
    return attached_file(source, dataset.preparation.attached if dataset.preparation else (), progress)
