"""The models of the Models and Reserving menus. A new model is one file and one line here."""

from importlib import import_module

from engine.models.contract import Model

_ENTRIES = (
    "glm.Glm",
    "lasso.Lasso",
    "auto_tariff.AutoTariff",
    "minimum_bias.MinimumBias",
    "tree.DecisionTree",
    "forest.Forest",
    "boosting.Boosting",
    "componentwise.Componentwise",
    "svm.Svm",
    "knn.NearestNeighbours",
    "kernel_regression.KernelRegression",
    "network.Network",
    "stacking.Stacking",
    "reserve_range.ReserveRange",
    "chain_ladder.ChainLadder",
    "mack.Mack",
    "expected_loss_ratio.ExpectedLossRatio",
    "bornhuetter_ferguson.BornhuetterFerguson",
    "benktander.Benktander",
    "cape_cod.CapeCod",
    "munich.Munich",
    "berquist_sherman.BerquistSherman",
    "clark.Clark",
    "reserving_glm.ReservingGlm",
    "log_normal.LogNormal",
    "de_vylder.DeVylder",
    "separation.Separation",
    "odp_bootstrap.OdpBootstrap",
    "booking.Booking",
)  # fmt: skip


def listed(package: str, entries: tuple[str, ...]) -> dict[str, type[Model]]:
    """A model's id in recipes is the name of its file."""
    pairs = (entry.split(".") for entry in entries)
    return {file: getattr(import_module(f"{package}.{file}"), name) for file, name in pairs}


MODELS = listed(__name__, _ENTRIES)
