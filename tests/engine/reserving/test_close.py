"""The company's totals, its booked closes, and the movement from one to the next."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.cli import main
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import read_recipe, write_recipe
from engine.opening import read_data
from engine.project.archive import open_project, save_project
from engine.project.closes import with_all_booked
from engine.project.contents import Project
from engine.reserving.close.record import BookedLine
from engine.reserving.close.since_booked import emergence, remaining_share
from engine.reserving.methods.ulae import claims_basis, unpaid_ulae
from engine.reserving.models.booking import Booking
from engine.run import run
from tests.engine.reserving.company_support import LINES, ROLES, company_at, developed
from tests.support import SHARED, fit, needs_shared, notes, read, recipe_for, values, write

DECEMBER, MARCH, JUNE = "2025-12-31", "2026-03-31", "2026-06-30"
STEPS = ("opening", "paid", "experience", "assumptions", "new", "closing")


def close_at(valuation, frame=None, data=None, **options):
    frame = company_at(valuation, noise=0.05) if frame is None else frame
    return fit("booking", write(frame, f"{valuation}.csv"), ROLES, data, **options)


def book(result, name):
    dataset = read(Path(result.recipe.data.path))
    save_project(with_all_booked(Project().with_run(dataset, result)), Path(name), Progress())
    return str(Path(name).absolute())


def movement(result):
    steps = {step: np.array(values(result, "movement", step)) for step in STEPS}
    moved = steps["opening"] - steps["paid"] + steps["experience"] + steps["assumptions"] + steps["new"]
    assert moved == approx(steps["closing"], abs=1e-6)
    return steps


@pytest.mark.parametrize("basis", ["paid", "reported"])
def test_the_company_is_the_sum_of_its_lines_and_is_all_paid_out(basis):
    result = close_at(JUNE, data={"basis": basis}, discount=0.04)
    figure = result.findings.value
    for key in ("ultimate", "reserve", "paid", "case", "ibnr", "unpaid"):
        assert sum(values(result, "segments", key)) == approx(figure(key))
    assert figure("case") + figure("ibnr") == approx(figure("unpaid")) == approx(figure("ultimate") - figure("paid"))
    assert sum(values(result, "by_origin", "unpaid")) == approx(figure("unpaid"))
    flows = np.array(values(result, "company_flows", "flow"))
    assert flows.sum() == approx(figure("unpaid"))
    assert figure("discounted_reserve") == approx(flows @ 1.04 ** -(np.arange(len(flows)) + 0.5))


@pytest.mark.parametrize("valuation", [MARCH, JUNE, "2026-10-31"])
def test_a_part_year_is_paid_when_its_own_losses_fall_due(valuation):
    """With exponential delays, the share of any unpaid amount that falls in the next year is known."""
    result = close_at(valuation, company_at(valuation, ["Motor"]))
    flows = values(result, "cash_flows", "flow")
    assert flows[0] / sum(flows) == approx(1 - np.exp(-12 / LINES["Motor"][1]), rel=0.02)


def test_each_close_opens_with_what_was_booked_whatever_has_changed_since():
    december = close_at(DECEMBER, segments={"Motor": {"tail_factor": 1.05}})
    march = close_at(MARCH, prior=book(december, "december.lossworks"))
    june = close_at(JUNE, prior=book(march, "march.lossworks"), average="simple")
    for earlier, later in [(december, march), (march, june)]:
        steps = movement(later)
        assert steps["opening"] == approx(values(earlier, "segments", "unpaid"), rel=1e-12)
        assert steps["closing"] == approx(values(later, "segments", "unpaid"))
        assert steps["paid"] == approx(
            np.subtract(values(later, "segments", "paid"), values(earlier, "segments", "paid"))
        )
    motor = values(march, "movement", "Line").index("Motor")
    assumptions = movement(march)["assumptions"]
    assert assumptions[motor] < -1000
    assert np.delete(assumptions, motor).tolist() == [0, 0]
    history = june.findings.table("history")
    assert [history[key].total for key in (DECEMBER, MARCH, "now")] == approx(
        [result.findings.value("ultimate") for result in (december, march, june)]
    )


@pytest.mark.parametrize(("then", "now"), [(DECEMBER, MARCH), (MARCH, JUNE), (JUNE, "2027-06-30")])
def test_claims_that_follow_the_pattern_bring_no_surprise(then, now):
    prior = book(close_at(then, company_at(then, ["Motor"])), "then.lossworks")
    result = close_at(now, company_at(now, ["Motor"]), prior=prior)
    steps = movement(result)
    months = (pd.Period(now, "M") - pd.Period(then, "M")).n
    assert steps["new"] == approx(months * LINES["Motor"][0], rel=0.01)
    assert abs(steps["experience"]) < 0.01 * steps["opening"]
    assert result.findings.table("actual_expected")["ratio_paid"].total == approx(1, abs=0.05)


def test_lines_and_origins_that_come_and_go_are_named_and_the_movement_still_adds_up():
    prior = book(close_at(DECEMBER, company_at(DECEMBER, ["Motor", "Liability"])), "december.lossworks")
    result = close_at(JUNE, company_at(JUNE, ["Liability", "Property"]).query("Year > 2017"), prior=prior)
    assert values(result, "movement", "Line") == ["Liability", "Property", "Motor"]
    steps = movement(result)
    assert (steps["opening"][1], steps["closing"][2]) == (0, 0)
    assert "not in this close: Liability 2017, Motor" in notes(result, "warning")
    assert "is new: Property" in notes(result, "warning")


def test_the_command_line_books_a_close_and_the_next_run_needs_that_project_only_once(capsys):
    Path("closes").mkdir()
    write_recipe(recipe_for("booking", write(company_at(DECEMBER), "a.csv"), ROLES), Path("closes/a.toml"))
    prior = str(Path("closes/a.lossworks").absolute())
    write_recipe(recipe_for("booking", write(company_at(JUNE), "b.csv"), ROLES, prior=prior), Path("closes/b.toml"))
    assert 'prior = "a.lossworks"' in Path("closes/b.toml").read_text()
    assert main(["run", "closes/a.toml", "--json", "--project", prior]) == 0
    assert main(["run", "closes/b.toml", "--json", "--project", "b.lossworks"]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert sum(row["opening"] for row in second["tables"]["movement"]) == approx(first["metrics"]["unpaid"])
    assert main(["run", "closes/b.toml", "--project", prior]) == 2

    december = open_project(Path(prior), Progress()).closes
    Path(prior).unlink()
    project = open_project(Path("b.lossworks"), Progress())
    assert project.closes[:1] == december
    assert [str(close.valuation) for close in project.closes] == [DECEMBER, JUNE]
    write_recipe(project.runs[0].recipe, Path("alone.toml"))
    alone = read_recipe(Path("alone.toml"))
    again = run(alone, read_data(alone, Progress()), Progress())
    for step in STEPS:
        assert values(again, "movement", step) == approx([row[step] for row in second["tables"]["movement"]])


def test_a_prior_that_cannot_serve_says_why():
    june = book(close_at(JUNE), "june.lossworks")
    save_project(Project(), Path("empty.lossworks"), Progress())
    with zipfile.ZipFile(june) as saved, zipfile.ZipFile("edited.lossworks", "w") as edited:
        for name in saved.namelist():
            edited.writestr(name, saved.read(name).replace(b'"ultimates":[', b'"ultimates":[1'))
    reasons = {
        june: "at 30 June 2026, after this one",
        "empty.lossworks": "holds no booked close",
        "edited.lossworks": "is damaged",
        "absent.lossworks": "Could not read",
        str(write("a,b\n1,2\n")): "not a Lossworks project",
    }
    for prior, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            close_at(MARCH, prior=prior)
    with pytest.raises(InputError, match="none of these segments"):
        close_at(JUNE, company_at(JUNE).assign(Line=lambda frame: frame.Line + " UK"), prior=june)


def test_an_edit_refits_its_own_line_alone_and_gives_what_a_fresh_fit_gives(monkeypatch):
    recipe = recipe_for("booking", company_at(JUNE, noise=0.05), ROLES)
    dataset = read_data(recipe, Progress())
    memory = {}
    run(recipe, dataset, Progress(), memory)
    fitted = []
    project = Booking.project
    monkeypatch.setattr(
        Booking,
        "project",
        lambda model, triangle, *rest: fitted.append(triangle.segment) or project(model, triangle, *rest),
    )
    edits = [
        ({"picks": [{"segment": "Motor", "age": 18, "factor": 1.5, "reason": "Typed"}]}, ["Motor"]),
        ({"segments": {"Liability": {"tail_factor": 1.1}}}, ["Liability"]),
        ({"ulae_ratio": 0.05, "discount": 0.03, "correlation": 0.5, "segment": "Motor"}, []),
        ({"average": "simple"}, sorted(LINES)),
    ]
    for options, lines in edits:
        recipe = recipe.but(options=recipe.options | options)
        fitted.clear()
        result = run(recipe, dataset, Progress(), memory)
        assert sorted(fitted) == lines
        assert result.findings.table("segments") == run(recipe, dataset, Progress()).findings.table("segments")


def test_ulae_is_a_ratio_to_each_calendar_years_claims():
    paid_in_2025 = sum(
        developed(line, year, 12 * 2026, to_pay) - developed(line, year, 12 * 2025, to_pay)
        for line, (_, to_pay, _) in LINES.items()
        for year in range(2017, 2026)
    )
    options = {"paid_ulae": {"2025": 0.06 * paid_in_2025}, "segments": {"Property": {"ulae_ratio": 0.02}}}
    result = close_at(DECEMBER, company_at(DECEMBER), **options)
    assert values(result, "ulae", "ratio") == approx([0.06, 0.06, 0.02])
    case, ibnr = (np.array(values(result, "segments", key)) for key in ("case", "ibnr"))
    assert result.findings.value("ulae") == approx((ibnr + case / 2) @ [0.06, 0.06, 0.02])
    # Between June's diagonals, the year is found by interpolation.
    assert values(close_at(JUNE, company_at(JUNE), **options), "ulae", "ratio")[0] == approx(0.06, rel=0.01)


def textbook(name):
    case = json.loads((SHARED / "textbook/expected.json").read_text())["cases"][name]
    printed = {key: approx(figure["value"], abs=figure["abs"]) for key, figure in case["expected"].items()}
    return pd.read_csv(SHARED / "textbook" / case["file"]), case, printed


@needs_shared
def test_classical_and_kittel_ulae_match_the_exam_answers():
    years, case, printed = textbook("ulae_classical_and_kittel")
    given = case["assumptions"]
    columns = {"paid_ulae": "paid_ulae", "ulae_paid_claims": "paid_claims", "ulae_incurred_claims": "incurred_claims"}
    typed = {
        option: dict(zip(years.calendar_year.astype(str), years[name], strict=True)) for option, name in columns.items()
    }
    assert values(close_at(DECEMBER, **typed), "ulae_years", "ratio")[:4] == printed["classical_ratios"]
    kittel = close_at(DECEMBER, ulae_method="kittel", **typed)
    assert values(kittel, "ulae_years", "ratio")[1:4] == printed["kittel_ratios_2015_2017"]
    for method in ("classical", "kittel"):
        unpaid = unpaid_ulae(
            given[f"selected_{method}"], given["case"], given["ibnr"], given["share_of_ibnr_on_known_claims"]
        )
        assert unpaid == printed[f"{method}_unpaid"]


@needs_shared
def test_kittel_ulae_on_claims_made_policies_matches_the_exam_answer():
    years, case, printed = textbook("ulae_kittel_claims_made")
    given = case["assumptions"]
    ratios = years.paid_ulae / claims_basis("kittel", years.paid_claims.values, years.incurred_claims.values)
    assert ratios.tolist() == printed["kittel_ratios"]
    origins = pd.read_csv(SHARED / "textbook" / case["other_file"])
    ibnr = (origins.earned_premium * given["loss_ratio"] * origins.share_unreported).sum()
    case_reserves = (origins.reported - origins.paid).sum()
    assert unpaid_ulae(given["selected_kittel"], case_reserves, ibnr, known_share=1) == printed["kittel_unpaid"]


@needs_shared
def test_actual_against_expected_matches_friedland():
    cells, case, printed = textbook("dc_actual_against_expected")
    months = np.array(case["assumptions"]["cdf_ages"], float)
    cdf = np.array(case["assumptions"]["cdf"])
    origins = np.array(case["origins"])

    def line_at(year):
        reported = cells[(cells.calendar_year == year) & cells.accident_year.isin(origins)].reported.to_numpy()
        ages = 12 * (year + 1 - origins)
        return BookedLine(
            labels=(),
            segment="",
            origins=origins.tolist(),
            starts=(12 * origins).tolist(),
            ages=ages.tolist(),
            origin_months=12,
            cover=[1] * len(origins),
            latest={"reported": reported.tolist()},
            measure="reported",
            ultimates=(reported * np.interp(ages, months, cdf)).tolist(),
            months=months.tolist(),
            developed={"reported": (1 / cdf).tolist()},
        )

    emerged = emergence(line_at(2007), line_at(2008), "reported", "straight")
    assert emerged.expected.tolist() == printed["expected_in_2008"]
    assert emerged.expected.sum() == printed["expected_total"]
    assert emerged.actual.sum() == printed["actual_total"]
    remaining = remaining_share(line_at(2007), "reported", np.array([13, 14]) - 6, "straight")
    assert (1 - remaining).tolist() == printed["share_reported_13_14_months"]
