"""The portfolio models, by id. Stacking blends those that stand alone, and the studies refit them all."""

from engine.core.catalogue import Catalogue
from engine.pricing.model import PortfolioModel

SINGLE_MODELS: Catalogue[PortfolioModel] = Catalogue.within(
    "engine.pricing.models",
    {
        "glm": "glm:Glm",
        "lasso": "lasso:Lasso",
        "auto_tariff": "auto_tariff:AutoTariff",
        "minimum_bias": "minimum_bias:MinimumBias",
        "tree": "tree:DecisionTree",
        "forest": "forest:Forest",
        "boosting": "boosting:Boosting",
        "componentwise": "componentwise:Componentwise",
        "svm": "svm:Svm",
        "knn": "knn:NearestNeighbours",
        "kernel_regression": "kernel_regression:KernelRegression",
        "network": "network:Network",
    },
)
PORTFOLIO_MODELS: Catalogue[PortfolioModel] = SINGLE_MODELS | Catalogue.within(
    "engine.pricing.models", {"stacking": "stacking:Stacking", "distil": "distil:Distil"}
)
