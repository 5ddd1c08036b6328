"""All that a recipe can name, in the order of the menus. An id is stored in recipes and projects, so never changes."""

from functools import cache
from typing import Any

from engine.core.errors import unknown
from engine.core.model import Embedded, Model
from engine.core.recipe import Recipe, checked
from engine.pricing.catalogue import SINGLE_MODELS
from engine.pricing.models.distil import Distil
from engine.pricing.models.stacking import Stacking
from engine.pricing.studies.boundary import Boundary
from engine.pricing.studies.clusters import Clusters
from engine.pricing.studies.compare import Compare
from engine.pricing.studies.components import Components
from engine.pricing.studies.explain import Explain
from engine.pricing.studies.explore import Explore
from engine.pricing.studies.indication import Indication
from engine.pricing.studies.large_losses import LargeLosses
from engine.pricing.studies.learning_curve import LearningCurve
from engine.pricing.studies.perils import Perils
from engine.pricing.studies.rate_review import RateReview
from engine.pricing.studies.resampling import Resampling
from engine.pricing.studies.risk_premium import RiskPremium
from engine.pricing.studies.tariff import Tariff
from engine.pricing.studies.tune import Tune
from engine.pricing.studies.variance import Variance
from engine.pricing.studies.zones import Territory, VehicleGroups
from engine.reserving.models.benktander import Benktander
from engine.reserving.models.berquist_sherman import BerquistSherman
from engine.reserving.models.booking import Booking
from engine.reserving.models.bornhuetter_ferguson import BornhuetterFerguson
from engine.reserving.models.cape_cod import CapeCod
from engine.reserving.models.case_outstanding import CaseOutstanding
from engine.reserving.models.chain_ladder import ChainLadder
from engine.reserving.models.clark import Clark
from engine.reserving.models.de_vylder import DeVylder
from engine.reserving.models.expected_loss_ratio import ExpectedLossRatio
from engine.reserving.models.frequency_severity import FrequencySeverity
from engine.reserving.models.log_normal import LogNormal
from engine.reserving.models.mack import Mack
from engine.reserving.models.munich import Munich
from engine.reserving.models.odp_bootstrap import OdpBootstrap
from engine.reserving.models.reserve_range import ReserveRange
from engine.reserving.models.reserving_glm import ReservingGlm
from engine.reserving.models.separation import Separation

MODELS: dict[str, type[Model]] = {
    **SINGLE_MODELS,
    "stacking": Stacking,
    "distil": Distil,
    "reserve_range": ReserveRange,
    "chain_ladder": ChainLadder,
    "mack": Mack,
    "expected_loss_ratio": ExpectedLossRatio,
    "bornhuetter_ferguson": BornhuetterFerguson,
    "benktander": Benktander,
    "cape_cod": CapeCod,
    "munich": Munich,
    "berquist_sherman": BerquistSherman,
    "frequency_severity": FrequencySeverity,
    "case_outstanding": CaseOutstanding,
    "clark": Clark,
    "reserving_glm": ReservingGlm,
    "log_normal": LogNormal,
    "de_vylder": DeVylder,
    "separation": Separation,
    "odp_bootstrap": OdpBootstrap,
    "booking": Booking,
}
STUDIES: dict[str, type[Model]] = {
    "explore": Explore,
    "large_losses": LargeLosses,
    "perils": Perils,
    "clusters": Clusters,
    "components": Components,
    "territory": Territory,
    "vehicle_groups": VehicleGroups,
    "tariff": Tariff,
    "risk_premium": RiskPremium,
    "indication": Indication,
    "rate_review": RateReview,
    "compare": Compare,
    "tune": Tune,
    "learning_curve": LearningCurve,
    "resampling": Resampling,
    "variance": Variance,
    "explain": Explain,
    "boundary": Boundary,
}
ANALYSES = MODELS | STUDIES
# These start from the likely rating factors, with a year as a control. Any other starts from every usable column.
RATING_MODELS = ("auto_tariff", "territory", "vehicle_groups")


def model_of(recipe: Recipe) -> Model:
    """The recipe's model, with its options checked."""
    return _model(recipe.model, recipe.options)


def _model(model: str, options: dict[str, Any]) -> Model:
    if model not in ANALYSES:
        raise unknown("model", model, ANALYSES)
    return checked(ANALYSES[model], options, "options")


def written_out(recipe: Recipe) -> Recipe:
    """With every option stated, in the runs that it holds too, so that no later change of default can move it."""
    return recipe.but(options=_all_options(recipe.model, recipe.options))


def without_defaults(recipe: Recipe) -> Recipe:
    """With only the options that differ from today's defaults, as a form states them."""
    return recipe.but(options=model_of(recipe).model_dump(mode="json", exclude_defaults=True))


def _all_options(model: str, stated: dict[str, Any]) -> dict[str, Any]:
    options = _model(model, stated).model_dump(mode="json")
    for name in options_holding_runs(model):
        held = options[name]
        if isinstance(held, list):
            options[name] = [_with_all_options(inner) for inner in held]
        elif held is not None:
            options[name] = _with_all_options(held)
    return options


def _with_all_options(inner: Embedded) -> Embedded:
    return inner | {"options": _all_options(str(inner.get("model")), inner.get("options", {}))}


# What an option picks if it takes a model of yes and no, from any data set.
ON_ANY_DATA = "yes_no_run"


@cache
def options_holding_runs(model: str, picks: tuple[str, ...] = ("run", "runs", ON_ANY_DATA)) -> tuple[str, ...]:
    """The options of a model whose values are other runs' recipes."""
    return tuple(
        name
        for name, field in ANALYSES[model].model_fields.items()
        if isinstance(field.json_schema_extra, dict) and field.json_schema_extra.get("picks") in picks
    )
