"""What in the experience needs an analyst's attention before rates are signed."""

import numpy as np

from engine.core.errors import counted, listing
from engine.core.formats import shown
from engine.core.results import Check, Cure
from engine.data.dataset import Dataset
from engine.data.experience import LEAST_TREND_YEARS, Experience
from engine.prepare.excess import uncapped
from engine.prepare.peril_edits import ORDER, settings_in, with_every_step, with_settings
from engine.prepare.perils import experience_of
from engine.prepare.splitting import chosen_for
from engine.prepare.unmatched import SLIGHT_UNMATCHED
from engine.pricing.pages.review.peril_evidence import DEVELOPMENT_TAB, LARGE_LOSSES_TAB, TREND_TAB
from engine.pricing.pages.review.perils import PERILS_TAB, written

# A share of the exposure that is too small to matter.
SLIGHT = 0.005
LONGEST_PROJECTION_DAYS = 4 * 365
# One claim above this share of the whole cost sets the level of the rates.
DOMINANT = 0.1


def experience_checks(dataset: Dataset) -> list[Check]:
    """The most serious first. Their tabs are those of the Perils run, and their cures change the steps."""
    experience = experience_of(dataset)
    if experience is None:
        return []
    if any(settings_in(dataset.steps, kind) is None for kind in ORDER):
        return [_missing_steps(dataset), *_unmatched(dataset, experience)]
    return [
        *_out_of_step(dataset, experience),
        *_unmatched(dataset, experience),
        *_dominant(dataset, experience),
        *_unlisted(experience),
        *_development(experience),
        *_trend(dataset, experience),
        *_repeats(dataset, experience),
    ]


def _missing_steps(dataset: Dataset) -> Check:
    return Check(
        id="experience_steps",
        title="The claims are not yet at the cost level to be priced",
        evidence="The data lacks some of the steps that count each policy once, and cap, develop and trend each peril.",
        cure=Cure(label="Add the steps", changes={"steps": with_every_step(dataset.steps)}),
    )


def _out_of_step(dataset: Dataset, experience: Experience) -> list[Check]:
    totals = dataset.totals(None, experience.claim_columns)
    in_perils = sum(totals.get(peril.amount, 0) for peril in experience.perils)
    if np.isclose(in_perils, totals.get(experience.amount, 0)):
        return []
    evidence = (
        f"A later step leaves {shown('money', totals.get(experience.amount, 0))} in '{experience.amount}' and "
        f"{shown('money', in_perils)} in the perils' own columns, which are the ones priced. Make the change here."
    )
    return [Check(id="perils_differ", title="The perils no longer add up to the total", evidence=evidence)]


def _unmatched(dataset: Dataset, experience: Experience) -> list[Check]:
    if experience.unmatched_share < SLIGHT_UNMATCHED:
        return []
    evidence = []
    are_loaded = set()
    if experience.unexposed_count:
        claims = _claims(experience.unexposed_count, experience.unexposed_amount, experience.unexposed_years)
        outcome = "They are left out, as their exposure and premium are."
        if experience.loads_unexposed:
            outcome = "They are loaded for with no premium to match, which overstates the rates if rows are missing."
        evidence.append(
            f"{claims} are of known policies that have no row for that time, so rows may be missing. {outcome}"
        )
        are_loaded.add(experience.loads_unexposed)
    if count := experience.unmatched_count - experience.unexposed_count:
        amount = experience.unmatched_amount - experience.unexposed_amount
        outcome = "They are left out. If they arose on these policies, the cost is too low."
        if experience.loads_unmatched:
            outcome = "Each peril carries its own. If their policies are missing from the file too, leave them out."
        evidence.append(f"{_claims(count, amount, experience.unknown_policy_years)} match no policy. {outcome}")
        are_loaded.add(experience.loads_unmatched)
    treatment = "partly loaded for"
    if len(are_loaded) == 1:
        treatment = "loaded for" if all(are_loaded) else "left out"
    title = f"Claims on no policy row, {experience.unmatched_share:.1%} of the cost, are {treatment}"
    steps = with_settings(dataset.steps, "join", load_unmatched=not all(are_loaded))
    cure = Cure(label="Leave them out" if all(are_loaded) else "Load for them all", changes={"steps": steps})
    return [Check(id="unmatched_claims", title=title, evidence=" ".join(evidence), tab="Ledger", cure=cure)]


def _claims(count: int, amount: float, years: tuple[int, ...]) -> str:
    when = f" of {listing(map(str, years), 10)}" if years else ""
    return f"{counted(count, 'claim')}{when}, for {shown('money', amount)},"


def _dominant(dataset: Dataset, experience: Experience) -> list[Check]:
    """A cap keeps such a claim out of the relativities, but its loading still charges for it in full."""
    loaded = [peril for peril in experience.perils if peril.capping.largest and peril.capping.typed_loading is None]
    if not loaded:
        return []
    peril = max(loaded, key=lambda peril: peril.capping.largest[0].amount)
    claim = peril.capping.largest[0]
    cost = sum(np.nansum(uncapped(dataset, other.amount)) for other in experience.perils)
    if not claim.amount > DOMINANT * cost > 0:
        return []
    evidence = (
        f"Row {claim.row} of the claims is for {shown('money', claim.amount)}, and the rates charge for one like it in "
        f"every period as long as the experience. Check it. If it is rarer, type a cap and a loading for {peril.name}."
    )
    title = f"One claim is over {DOMINANT:.0%} of the whole cost"
    return [Check(id="dominant_in_book", title=title, evidence=evidence, tab=LARGE_LOSSES_TAB)]


def _unlisted(experience: Experience) -> list[Check]:
    if not experience.unlisted_exposure:
        return []
    title = f"{experience.unlisted_exposure:.0%} of the exposure is outside the period of the claims file"
    evidence = "It has no claims at all, so it is left out with its premium. To use it, give its claims too."
    return [Check(id="unlisted_exposure", title=title, evidence=evidence, tab="Ledger")]


def _development(experience: Experience) -> list[Check]:
    undeveloped = []
    late_only = []
    for peril in experience.perils:
        development = peril.development
        if development and (development.pattern or development.typed):
            continue
        if development and development.amounts:
            late_only.append(peril.name)
        else:
            undeveloped.append(peril.name)
    way_out = "Factors to ultimate can be selected, or a peril developed by a reserving run."
    amounts = " plus ".join(f"'{name}'" for name in experience.amount_columns)
    if undeveloped:
        which = "The claims are" if len(undeveloped) == len(experience.perils) else f"{listing(undeveloped)}:"
        evidence = f"With no report lags to go by, {amounts} is taken as final. If it is not, the cost is too low."
        title = f"{which} not developed"
        return [Check(id="not_developed", title=title, evidence=f"{evidence} {way_out}", tab=DEVELOPMENT_TAB)]
    if late_only and experience.is_paid_only:
        evidence = f"{amounts} holds no case reserves, and {listing(late_only)} are raised only for late reports."
        title = "Open claims may be short of their final cost"
        return [Check(id="paid_only", title=title, evidence=f"{evidence} {way_out}", tab=DEVELOPMENT_TAB)]
    return []


def _trend(dataset: Dataset, experience: Experience) -> list[Check]:
    if not (experience.valuation and experience.cost_level):
        return []
    checks = []
    typed = (settings_in(dataset.steps, "peril_trend") or {}).get("severity", {})
    automatic = [peril.trend for peril in experience.perils if peril.trend and chosen_for(typed, peril.name) is None]
    if automatic and len(automatic[0].years) < LEAST_TREND_YEARS:
        evidence = f"{_trend_in_use(dataset, experience)} A better known trend should replace them."
        title = f"The trends rest on {counted(len(automatic[0].years), 'year')} of claims"
        checks.append(Check(id="short_trend", title=title, evidence=evidence, tab=TREND_TAB))
    checks += _breaks(experience)
    days = (experience.cost_level - experience.valuation).days
    if days > LONGEST_PROJECTION_DAYS:
        evidence = (
            f"They stand at {written(experience.valuation)}, and are priced at {written(experience.cost_level)}. "
            "Check the effective date."
        )
        title = f"The claims are trended {days / 365:.0f} years beyond the data"
        checks.append(Check(id="long_projection", title=title, evidence=evidence, tab=PERILS_TAB))
    if days <= 0:
        evidence = (
            f"The claims stand at {written(experience.valuation)}, and are priced at "
            f"{written(experience.cost_level)}. Check the effective date."
        )
        title = "The rates are for a period that is already past"
        checks.append(Check(id="past_projection", title=title, evidence=evidence, tab=PERILS_TAB))
    return checks


def _trend_in_use(dataset: Dataset, experience: Experience) -> str:
    """The perils' selected trends, weighted by their cost."""
    totals = dataset.totals(None, experience.claim_columns)
    trends = [(peril.trend, max(totals.get(peril.amount, 0), 1e-9)) for peril in experience.perils if peril.trend]
    costs = [cost for _, cost in trends]
    frequency = np.average([trend.frequency.selected for trend, _ in trends], weights=costs)
    severity = np.average([trend.severity.selected for trend, _ in trends], weights=costs)
    return (
        f"Those in use come to {(1 + frequency) * (1 + severity) - 1:+.1%} a year: {frequency:+.1%} in frequency and "
        f"{severity:+.1%} in severity. They lie between the fits and an assumed inflation with level frequency."
    )


def _breaks(experience: Experience) -> list[Check]:
    breaks = []
    for peril in experience.perils:
        rates = {"frequency": peril.trend.frequency, "severity": peril.trend.severity} if peril.trend else {}
        breaks += [f"{peril.name} {name} ({rate.fitted:+.0%} a year)" for name, rate in rates.items() if rate.is_break]
    if not breaks:
        return []
    evidence = (
        f"{listing(breaks, 10)}: too steep for a trend, and more like a change of cover or coding. No trend rests on "
        "these fits. The level still rests on all the years, so find out which of them will last."
    )
    return [Check(id="trend_breaks", title="Some perils have a break in their data", evidence=evidence, tab=TREND_TAB)]


def _repeats(dataset: Dataset, experience: Experience) -> list[Check]:
    repeats = experience.repeats
    checks = []
    where = f"See row {listing(repeats.file_rows)}."
    if repeats.kept_rows:
        evidence = f"They differ, so each is taken as a risk. If they are changes to one, the cost is too low. {where}"
        cure = Cure(label="Count them once", changes={"steps": with_settings(dataset.steps, "policy_rows", share=True)})
        title = f"{counted(repeats.kept_rows, 'row')} repeat a policy and period, and all count"
        checks.append(Check(id="repeated_rows", title=title, evidence=evidence, cure=cure))
    elif repeats.shared_rows:
        evidence = f"They share its exposure and premium, which takes {repeats.exposure_removed:.2%} off. {where}"
        title = f"{counted(repeats.shared_rows, 'row')} repeat a policy and period, which counts once"
        checks.append(Check(id="repeated_rows", title=title, evidence=evidence, tab="Ledger"))
    if repeats.overlap >= SLIGHT:
        evidence = (
            "A row starts before the policy's last one ends. If it replaces that row, the cost is too low: end the "
            "earlier row on the day of the change, in the file or by a formula."
        )
        title = f"{repeats.overlap:.1%} of the exposure overlaps within a policy"
        checks.append(Check(id="overlapping_rows", title=title, evidence=evidence))
    return checks
