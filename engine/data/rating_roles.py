"""The roles that a tariff starts from. When and why a row was written says nothing of the risk to be priced."""

from engine.core.recipe import Roles
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING
from engine.data.roles import COVER_YEAR, default_predictors, is_period
from engine.reading.names import says

COVER_PERIOD = rf"{COVER_YEAR}|^((pol(icy)?|cal(endar)?|acc(ident)?|loss|uw) ?)?(period|quarter|qtr|month|mth)$"
STAGES = (
    r"^(new( bus\w*)?|nb|renew\w*|rn|endors\w*|mta|change|amend\w*|cancel\w*|live|active|in ?force|laps\w*"
    r"|expired?|void|terminated|reinstat\w*|(re)?open(ed)?|closed|settled)$"
)
CHARGES = (
    r"^(?!.*\b(road|vehicle|property|council|income)\b)(.* )?(commission|brokerage|ipt|tax(es)?|vat|levy|levies)"
    r"( (amount|amt|paid))?$"
)


def is_charge(dataset: Dataset, name: str) -> bool:
    """Whether a column is an amount worked out from the premium, which would bring the old tariff into the new."""
    return says(name, CHARGES) and dataset.is_number(name)


def is_stage(dataset: Dataset, name: str) -> bool:
    """Whether a column is a status or a type of transaction. Its levels tell, as `Status` may be a marital one."""
    if not dataset.is_text(name):
        return False
    stages = [says(level, STAGES) for level in dataset.levels(name) if level != MISSING]
    return sum(stages) > len(stages) / 2


def is_cover_period(dataset: Dataset, name: str) -> bool:
    """Whether a column says when its row was on risk. A policy year of 1, 2, 3 is the policy's age."""
    if says(name, r"^pol") and dataset.is_number(name) and dataset.stored(name).max() < 1900:
        return False
    is_labelled = says(name, r"^(fin\w*|fiscal|report\w*|treaty|jahr|ann[eé]e)\b") and is_period(dataset, name)
    return says(name, COVER_PERIOD) or is_labelled


def rating_roles(dataset: Dataset, roles: Roles) -> Roles:
    """With the likely rating factors as predictors, and any year of cover as a control."""
    columns = [name for name in default_predictors(dataset, roles) if not is_stage(dataset, name)]
    columns = [name for name in columns if not is_charge(dataset, name)]
    periods = [name for name in columns if is_cover_period(dataset, name)]
    predictors = [name for name in columns if name not in periods]
    return roles.but(predictors=predictors, controls=[*roles.controls, *periods])
