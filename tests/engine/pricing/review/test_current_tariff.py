from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.cli import main
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source, write_recipe
from engine.export.tariff import write_tariff
from engine.export.workbook import write_workbook
from engine.prepare.attaching import attach_step
from engine.prepare.replay import with_steps
from engine.pricing.review.current import current_tariff
from engine.pricing.review.rerating import rerated
from tests.motor_book import motor_files, review_recipe
from tests.support import FREQUENCY, fit, read, write, write_sheets

BOOK = pd.DataFrame(
    [(age, ncd, use) for age in range(18, 70) for ncd in range(3) for use in ("Social", "Business")],
    columns=["DriverAge", "NCD", "Use"],
)
AGES = np.array([1.6, 1.2, 1, 0.9])[np.digitize(BOOK.DriverAge, [25, 30, 60])]
PRICES = 900 * AGES * np.array([1, 0.8, 0.75])[BOOK.NCD] * np.where(BOOK.Use == "Business", 1.2, 1)
LONG = """Factor,Level,Relativity
Base rate,,900
DriverAge,< 25,1.6
DriverAge,25 to < 30,1.2
DriverAge,30 to < 60,1.0
DriverAge,60+,0.9
NCD,0,1.0
NCD,1,0.8
NCD,2,0.75
Use,Social,1.0
Use,Business,1.2
"""
LABELS = ["< 25", "25 to < 30", "30 to < 60", "60+"]
AGE = [["17-24", 1.6], ["25-29", 1.2], ["30-59", 1], ["60+", 0.9]]
NCD = [[0, 1], [1, 0.8], [2, 0.75]]
USE = [["Social", 1], ["Business", 1.2]]


def prices(tariff, book=BOOK):
    path = write(tariff, "tariff.csv") if isinstance(tariff, str) else tariff
    dataset = with_steps(read(book, "book.csv"), [attach_step("current", Source(path=str(path)))], Progress())
    return rerated(current_tariff(dataset), dataset)


def with_bands(labels):
    text = LONG
    for old, new in zip(LABELS, labels, strict=True):
        text = text.replace(f",{old},", f',"{new}",')
    return text


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        ["17-24", "25-29", "30-59", "60-99"],
        ["Under 25", "25 to 29", "30 \N{EN DASH} 59", "60 and over"],
        ["<=24", "25 - 29 years", "30..59", ">59"],
        ["up to 25", "25-30", "30-60", "60+"],
        ["≤ 24", "24-29", "29-59", "over 59"],
        ["(-Inf,24]", "(24,29]", "(29,59]", "(59, Inf]"],
        ["[18, 25)", "[25, 30)", "[30, 60)", ">= 60"],
        ["24 or younger", "25 <= age < 30", "30-<60", "60 or more"],
    ],
)
def test_bands_are_read_as_people_write_them(labels):
    assert prices(with_bands(labels)) == approx(PRICES)


@pytest.mark.parametrize(
    "text",
    [
        LONG.replace(",", ";").replace(".", ","),
        LONG.replace(",", "\t"),
        LONG.replace("Factor,Level,Relativity\n", ""),
        LONG.replace("Factor,Level,Relativity", "Merkmal,Stufe,Faktor"),
        LONG.replace("\n", ",As filed\n")
        .replace("Relativity,As filed", "Relativity,Notes")
        .replace("Base rate,", "base_rate,All"),
        "\n".join("{1},{0},{2}".format(*line.split(",")) for line in LONG.splitlines()),
        LONG.upper().replace("DRIVERAGE", "driver age"),
        "Motor tariff 2026,,\n,,\n"
        + LONG.replace("\nNCD,0", "\n,,\nNCD,0").replace("NCD,1", ",1").replace("NCD,2", ",2"),
        "Base premium,£900.00,\n" + LONG.replace("Base rate,,900\n", "").replace("1.2\n", "120%\n"),
        "\n".join([LONG.splitlines()[0], *reversed(LONG.splitlines()[1:])]),
        LONG.replace("Factor,Level,Relativity", "Variable,Band,Factor").replace("Use,Social", "Use,Other"),
        "Factor,Level,Fire,Theft\nBase rate,,600,300\n"
        + "\n".join(f"{line},{line.split(',')[-1]}" for line in LONG.splitlines()[2:]),
    ],
)
def test_a_list_may_be_saved_in_other_ways(text):
    assert prices(text) == approx(PRICES)


def beside(*blocks):
    height = max(map(len, blocks))
    return [
        [cell for block in blocks for cell in [*(block[row] if row < len(block) else [None] * 2), None]]
        for row in range(height)
    ]


BLOCKS = [[["DriverAge", "Relativity"], *AGE], [["NCD", "Relativity"], *NCD], [["Use", "Relativity"], *USE]]
GRID = [[band, value, value * 1.2] for band, value in AGE]


@pytest.mark.parametrize(
    "sheets",
    [
        {"Notes": [["Filed", "May"], ["By", "Pricing"], ["Version", 3]], "Base": [["Base rate", 900]],
         "Driver age": [["Level", "Factor"], *AGE, ["Note: age last birthday"]],
         "NCD": NCD, "Sheet3": [["Table 3: Use"], [],
                                ["Level", "Exposure", "Relativity"],
                                ["Social", 5, 1], ["Business", 6, 1.2], ["Total", 11]]},
        {"Tariff": [["Our tariff"], [], ["Base rate"], [900], [], *BLOCKS[0], [], *BLOCKS[1], *BLOCKS[2]]},
        {"Tariff": [["Base rate", 900], [], *beside(*BLOCKS)]},
        {"Tariff": [["Base rate", 900], [],
                    *beside(*([[block[0][0], None], ["Level", "Factor"], *block[1:]] for block in BLOCKS))]},
        {"Tariff": [["Base rate", 900], [],
                    *beside(*([[block[0][0], None], ["Level", "Value"], *block[1:]] for block in BLOCKS))]},
        {"Tariff": [["Our motor tariff, as filed"], ["Base rate", 900], *beside(*BLOCKS)]},
        {"Tariff": [["Base rate", 900], [], ["DriverAge \\ Use", "Social", "Business"], *GRID, [], *BLOCKS[1]]},
        {"Tariff": [["Base rate", 900], [], [None, "Use"], ["DriverAge", "Social", "Business"], *GRID, [], *BLOCKS[1]]},
        {"Base": [["Base rate", 900]], "DriverAge by Use": [[None, "Social", "Business"], *GRID], "NCD": BLOCKS[1]},
        {"Tariff": [["Base rate", 900], [], ["DriverAge", "Social", "Business"], *GRID, [],
                    ["NCD", 0, 1, 2], ["Relativity", 1, 0.8, 0.75]]},
        {"Base": [["Base rate", 900]], "NCD": BLOCKS[1], "Use": BLOCKS[2],
         "DriverAge": [["From", "To", "Relativity"], [None, 24, 1.6], [25, 29, 1.2], [30, 59, 1], [60, None, 0.9]]},
        {"Tariff": [["Base rate", 900], [], *BLOCKS[1], [], ["DriverAge", "Use", "Relativity"],
                    *([band, use, value * factor] for band, value in AGE for use, factor in USE)]},
    ],
)  # fmt: skip
def test_a_workbook_may_have_a_sheet_or_a_block_for_each_table(sheets):
    assert prices(write_sheets(sheets)) == approx(PRICES)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("25 to < 30", "26 to < 30", r"gap between '< 25' \(cell B3\) and '26 to < 30' \(cell B4\).* 25\."),
        ("30 to < 60", "30-61", r"'30-61' \(cell B5\) and '60\+' \(cell B6\) of DriverAge overlap"),
        ("25 to < 30", "20 to < 30", "overlap"),
        ("25 to < 30", "young", r"'young' \(cell B4\) is no value or band"),
        ("NCD,1,0.8\n", "", r"gap between '0' \(cell B7\) and '2' \(cell B8\)"),
        ("NCD,2,0.75\n", "", r"NCD \(from cell B7\) has no row for 2,"),
        ("< 25", "24", r"DriverAge \(from cell B3\) has no row for 18, 19, 20"),
        ("Use,", "Usage,", r"cell B10 names no column.*'Use'"),
        ("Business", "Busyness", r"'Busyness' \(cell B11\).* Business"),
        ("NCD,1,0.8", "NCD,1,", "cell C8, for NCD 1, is blank"),
        ("NCD,1,0.8", "NCD,1,-20%", "cell C8.*above zero"),
        ("NCD,1,0.8", "NCD,1,0.8\nNCD,1,0.9", "listed twice, in cell B8 and cell B9"),
        ("Base rate,,900\n", "", "no base rate"),
    ],
)
def test_a_fault_is_named_by_its_cell(old, new, message):
    with pytest.raises(InputError, match=message):
        prices(LONG.replace(old, new))


def test_a_level_that_the_tariff_lacks_is_not_priced_as_another():
    rates = prices(LONG.replace("Use,Social,1.0\n", ""))
    assert (np.isnan(rates) == (BOOK.Use == "Social")).all()


def test_bands_that_hold_their_upper_ends_cut_fractions_there():
    book = pd.DataFrame({"Value": [999.5, 1000, 1000.01, 2500.5]})
    text = 'Factor,Level,Relativity\nBase rate,,1\nValue,"<= £1,000",1\nValue,"> £1,000",2\n'
    assert list(prices(text, book)) == [1, 1, 2, 2]


def test_a_tariff_run_is_read_back_exactly_from_its_workbook_and_its_list(motor, tmp_path):
    awkward = motor.Colour.cat.rename_categories(["a", "A", "B*", "<5", "=1+1"])
    book = motor.assign(Colour=awkward, DriverAge=motor.DriverAge.mask(motor.index % 11 == 0))
    options = {"terms": {"DriverAge": {"edges": [25, 40.5, 70]}}, "interactions": [{"between": ["DriverAge", "Area"]}]}
    result = fit("tariff", book, frequency={"model": "glm", "roles": FREQUENCY, "options": options})
    write_workbook([(read(book), result)], tmp_path / "out.xlsx", Progress())
    write_tariff(result, tmp_path / "out.csv")
    for name in ("out.xlsx", "out.csv"):
        assert prices(tmp_path / name, book) * book.Exposure.to_numpy() == approx(result.predictions, rel=1e-12)


def test_a_factor_may_be_categories_in_one_model_and_a_number_in_the_other(motor):
    roles = {"response": "ClaimAmount", "exposure": "ClaimCount", "predictors": ["VehicleAge"]}
    counts = FREQUENCY | {"predictors": ["VehicleAge", "Area"]}
    book = motor.assign(VehicleAge=motor.VehicleAge.clip(upper=6).round())
    as_categories = {"categorical": ["VehicleAge"]}
    frequency = fit("glm", book, counts, data=as_categories).predictions
    once = pd.concat([book.assign(test=0), book.assign(test=1, ClaimCount=1, ClaimAmount=1)])
    severity = fit("glm", once, roles | {"holdout": "test"}).predictions[len(book) :]
    parts = {
        "frequency": {"model": "glm", "roles": counts, "data": as_categories},
        "severity": {"model": "glm", "roles": roles},
    }
    assert fit("tariff", book, balance=False, **parts).predictions == approx(frequency * severity, rel=1e-9)


def test_a_review_is_read_back_exactly_from_its_workbook_and_its_list(tmp_path):
    files = motor_files(tmp_path)
    options = {"restricted": ["NoClaimsYears"], "tariff_form": "by_peril", "fixed_expense": 20, "minimum_premium": 600}
    write_recipe(review_recipe(files, **options), tmp_path / "review.toml")
    outputs = ["--excel", "out.xlsx", "--tariff", "out.csv", "--predictions", "prices.csv"]
    assert main(["run", str(tmp_path / "review.toml"), *outputs]) == 0
    priced = pd.read_csv("prices.csv")
    for name in ("out.xlsx", "out.csv"):
        rates = prices(Path(name).absolute(), pd.read_csv(files.renewals))
        assert rates == approx(np.maximum(priced.tariff_premium, 600), rel=1e-12)
