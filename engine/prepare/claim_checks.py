"""What a join tells of the claims that it could not place, or that the claims file lacks."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.formats import shown
from engine.core.results import Page, Table, column, info, warning
from engine.data.dataset import Dataset
from engine.data.roles import is_outcome
from engine.prepare.claim_records import Claims
from engine.prepare.context import StepContext
from engine.prepare.matching import id_labels
from engine.reading.names import is_count, says

MOST_LISTED = 10_000


def check_policy_counts(context: StepContext, policies: Dataset, joined: Array, count_name: str) -> None:
    """The policy file may count claims that the claims file lacks."""
    earlier = {settings.get("count_name", "ClaimCount") for settings in context.recipe.steps if "path" in settings}
    names = [name for name in policies.names if is_count(name) and says(name, "claim") and name not in earlier]
    # Years without a claim, and earlier claims, are rating factors.
    names = list(filter(is_outcome, names))
    name = next(filter(policies.is_number, names), None)
    if name is None:
        return
    bare = (policies.numbers(name) > 0) & (joined == 0)
    if bare.any():
        context.tell(
            warning(
                f"{counted(bare.sum(), 'row')} have claims in '{name}' but no amount. Use '{count_name}' "
                "for both frequency and severity, so that the two count the same claims."
            )
        )


def list_claims(
    context: StepContext,
    listing: Dataset,
    claims: Claims,
    fates: dict[str, Array],
    policy: str,
    amount_name: str,
    has_check: Array,
) -> None:
    """List in the ledger the claims that met each fate, and warn of them unless a check covers them all.

    `policy` is their column of policy ids.
    """
    listed = []
    reasons = []
    for fate, among in fates.items():
        if among.any():
            total = shown("money", float(np.nansum(claims.amounts[among])))
            text = f"In {listing.name}, {counted(among.sum(), 'claim')} totalling {total} {fate}."
            context.tell(info(text) if has_check[among].all() else warning(text))
            first = np.flatnonzero(among)[:MOST_LISTED].tolist()
            listed += first
            reasons += [fate] * len(first)
    if not listed:
        return
    rows = claims.rows[listed]
    columns = [
        column("row", "Row of the claims file", "count", listing.file_rows[rows]),
        column("policy", "Policy", "text", id_labels(listing.stored(policy).iloc[rows])),
        column("amount", "Amount", "money", claims.amounts[listed]),
        column("fate", "These claims", "text", reasons),
    ]
    key = "claims_to_check"
    name = "Claims to check"
    if any(table.key == key for page in context.findings.pages for table in page.tables):
        key += f":{amount_name}"
        name += f" in {amount_name}"
    table = Table(key=key, title=f"{name}, up to {MOST_LISTED:,} of each kind", columns=columns)
    context.tell(pages=(Page(tab="Ledger", name=name, tables=[table]),))
