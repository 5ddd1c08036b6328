"""The portfolio models that stand alone, by id. Stacking blends them, and the studies refit them."""

from engine.pricing.model import PortfolioModel
from engine.pricing.models.auto_tariff import AutoTariff
from engine.pricing.models.boosting import Boosting
from engine.pricing.models.componentwise import Componentwise
from engine.pricing.models.forest import Forest
from engine.pricing.models.glm import Glm
from engine.pricing.models.kernel_regression import KernelRegression
from engine.pricing.models.knn import NearestNeighbours
from engine.pricing.models.lasso import Lasso
from engine.pricing.models.minimum_bias import MinimumBias
from engine.pricing.models.network import Network
from engine.pricing.models.svm import Svm
from engine.pricing.models.tree import DecisionTree

SINGLE_MODELS: dict[str, type[PortfolioModel]] = {
    "glm": Glm,
    "lasso": Lasso,
    "auto_tariff": AutoTariff,
    "minimum_bias": MinimumBias,
    "tree": DecisionTree,
    "forest": Forest,
    "boosting": Boosting,
    "componentwise": Componentwise,
    "svm": Svm,
    "knn": NearestNeighbours,
    "kernel_regression": KernelRegression,
    "network": Network,
}
