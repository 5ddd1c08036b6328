"""A book with known effects of place and vehicle. Young drivers crowd into the west, which is no effect of place."""

import numpy as np
import pandas as pd

SIDE = 14
MODELS = 200


def zoned_book(rows=20_000, seed=1):
    random = np.random.default_rng(seed)
    postcode = random.integers(SIDE**2, size=rows)
    across, up = np.divmod(postcode, SIDE)
    model = random.integers(MODELS, size=rows)
    power = random.integers(50, 200, MODELS)
    is_young = random.random(rows) < 0.8 - 0.7 * across / SIDE
    place = 0.4 * np.sin(across / 3) * np.cos(up / 4)
    vehicle = (0.005 * (power - 125) + random.normal(0, 0.05, MODELS))[model]
    columns = {
        "PolicyNo": np.arange(rows),
        "Postcode": [f"P{at:03d}" for at in postcode],
        "Lon": 3 + across / 5,
        "Lat": 50 + up / 7,
        "Model": [f"M{at:03d}" for at in model],
        "Power": power[model],
        "Driver": np.where(is_young, "Young", "Old"),
        "Exposure": 1.0,
        "Claims": random.poisson(0.15 * np.exp(place + vehicle + 0.8 * is_young)),
    }
    return pd.DataFrame(columns | {"place": place, "vehicle": vehicle})
