"""The reserving methods, by id."""

from engine.core.catalogue import Catalogue
from engine.core.model import Model

RESERVING_MODELS: Catalogue[Model] = Catalogue.within(
    "engine.reserving.models",
    {
        "reserve_range": "reserve_range:ReserveRange",
        "chain_ladder": "chain_ladder:ChainLadder",
        "mack": "mack:Mack",
        "expected_loss_ratio": "expected_loss_ratio:ExpectedLossRatio",
        "bornhuetter_ferguson": "bornhuetter_ferguson:BornhuetterFerguson",
        "benktander": "benktander:Benktander",
        "cape_cod": "cape_cod:CapeCod",
        "munich": "munich:Munich",
        "berquist_sherman": "berquist_sherman:BerquistSherman",
        "frequency_severity": "frequency_severity:FrequencySeverity",
        "case_outstanding": "case_outstanding:CaseOutstanding",
        "clark": "clark:Clark",
        "reserving_glm": "reserving_glm:ReservingGlm",
        "log_normal": "log_normal:LogNormal",
        "de_vylder": "de_vylder:DeVylder",
        "separation": "separation:Separation",
        "odp_bootstrap": "odp_bootstrap:OdpBootstrap",
        "booking": "booking:Booking",
    },
)
