"""A tariff of the presets, as its reviewer reads it in the window."""

import numpy as np
import pandas as pd

from tests.support import write


def test_a_flat_severity_is_named_on_the_summary_and_its_predictors_are_not_asked_for(analyst):
    rng = np.random.default_rng(1)
    use = rng.choice(["Social", "Business"], 3000)
    counts = rng.poisson(np.where(use == "Social", 0.2, 0.6))
    frame = pd.DataFrame({"Use": use, "Area": rng.choice(list("ABC"), 3000), "Exposure": 1.0, "ClaimCount": counts})
    analyst.open(
        write(
            frame.assign(
                ClaimAmount=counts * (1000 + frame.groupby(["Use", "Area", "ClaimCount"]).cumcount() % 2 * 500)
            )
        )
    )
    analyst.fit("Models", "Claim frequency")
    analyst.fit("Models", "Claim severity")
    analyst.fit("Models", "Tariff")
    assert "severity:no_better_than_flat" in analyst.space.view.answer_view.links
    analyst.click(analyst.space.view.answer_view.links["severity:no_better_than_flat"])
    analyst.menu("Data", "Score", write("Use,Exposure\nSocial,1\n", "new.csv"))
    assert analyst.space.dataset.frame.prediction[0] > 0
