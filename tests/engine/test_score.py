import numpy as np
import pandas as pd
from pytest import approx

from engine.cli import main
from tests.support import TABLE_T, write

RECIPE = (
    'model = "{}"\n[data]\npath = "data.csv"\n[roles]\nresponse = "claims"\nexposure = "exposure"\n'
    'predictors = ["zone"]\n'
)
STEPPED = """model = "glm"
steps = [
  { kind = "earn", start = "start", end = "end", by_year = true },
  { kind = "join", path = "claims.csv" },
  { kind = "filter", keep = "ClaimAmount < 1e6" },
  { kind = "filter", keep = "age >= 18" },
  { kind = "band", column = "age", bands = 2 },
]
[data]
path = "data.csv"
[roles]
response = "ClaimCount"
exposure = "Exposure"
predictors = ["age"]
"""


def scored(content, *options):
    assert main(["score", "p.lossworks", str(write(content, "new.csv")), "--predictions", "out.csv", *options]) == 0
    return pd.read_csv("out.csv").prediction.tolist()


def test_an_unseen_level_is_named_then_mapped_or_left(capsys):
    write(TABLE_T).with_name("glm.toml").write_text(RECIPE.format("glm"))
    main(["run", "glm.toml", "--project", "p.lossworks"])
    new = "Exposure;Zone\n2;B\n4;B\n1;C\n"
    assert scored(new) == approx([0.6, 1.2, np.nan], nan_ok=True)
    assert "zone C, which leaves 1 row unpriced: row 4" in capsys.readouterr().err
    assert scored(new, "--map", "zone", "C", "B")[2] == approx(0.3)
    assert scored(new, "--fall-back")[2] == approx(0.1)


def test_several_models_need_a_name(capsys):
    write(TABLE_T)
    main(
        [
            "run",
            *(str(write(RECIPE.format(name), f"{name}.toml")) for name in ("glm", "tree")),
            "--project",
            "p.lossworks",
        ]
    )
    assert main(["score", "p.lossworks", "data.csv", "--predictions", "out.csv"]) == 2
    assert "glm, tree" in capsys.readouterr().err
    assert scored(TABLE_T, "--model", "glm") == approx([1, 3, 1.5, 1.5])


def test_steps_are_replayed_as_learned_and_without_the_claims():
    write("policy,start,end,age\n" + "".join(f"{age},2025-01-01,2025-12-31,{age}\n" for age in (20, 30, 40, 50)))
    claims = write("policy,amount\n20,5\n20,5\n30,5\n50,5\n", "claims.csv")
    assert main(["run", str(write(STEPPED, "glm.toml")), "--project", "p.lossworks"]) == 0
    claims.unlink()
    new = "start,end,age\n2026-07-01,2027-06-30,39\n2026-01-01,2026-12-31,16\n2026-01-01,2026-12-31,90\n"
    assert scored(new) == approx([1.5, np.nan, 0.5], nan_ok=True)
