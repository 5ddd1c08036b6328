import openpyxl
import pytest

from engine.pricing.models import boosting
from engine.registry import ANALYSES, without_defaults
from gui.views.result_view import ResultView
from tests.support import values, write


@pytest.fixture
def fraud(analyst, motor):
    frame = motor[:700].drop(columns=["ClaimCount", "ClaimAmount", "Exposure"])
    analyst.open(write(frame.assign(Fraud=frame.DriverAge + 2 * frame.VehicleAge + frame.index % 25 < 60)))


def test_every_study_runs_from_its_menu_then_shows_exports_and_saves(analyst, fraud):
    analyst.fit("Models", "Support vector", kernel="Linear", cost="1")
    analyst.plain_glm("Yes or no")
    for study in ANALYSES.values():
        if study.menu == "Assess" or study.title in ("Clusters", "Principal components"):
            result = analyst.fit(
                study.menu, study.title, **({"run": "Support vector machine"} if "boundary" in study.title else {})
            )
            assert result.name == study.title
            assert all(analyst.tab(tab).isVisible() for tab in result.findings.tabs())
    assert result.findings.value("support_vectors") > 0
    analyst.menu("File", "Export all", "out.xlsx")
    assert sum(name.endswith("Summary") for name in openpyxl.load_workbook("out.xlsx").sheetnames) == 11
    analyst.menu("File", "Save project", "work.lossworks")
    analyst.open("work.lossworks")
    assert analyst.space.run.result.findings == result.findings


def test_fit_all_opens_the_comparison(analyst, fraud):
    analyst.menu("Assess", "Fit all")
    assert analyst.space.view.tab == "Summary"
    assert values(analyst.space.run.result, "comparison", "model")[6] == "Flat model"


def test_a_tuned_setting_starts_a_run(analyst, fraud):
    analyst.fit("Models", "Decision tree")
    analyst.fit("Assess", "Tune")
    analyst.space.view.tabs.setCurrentIndex(1)
    analyst.pick(analyst.space.view.page_view, 1)
    assert without_defaults(analyst.use("apply").recipe).options == {"max_depth": 2}


@pytest.mark.parametrize(("study", "added"), [("Clusters", "Cluster"), ("Principal components", "PC2")])
def test_clusters_and_components_become_predictors(analyst, fraud, study, added):
    analyst.fit("Data", study)
    analyst.space.view.tabs.setCurrentIndex(1)
    analyst.use("add")
    assert added in analyst.fit("Models", "Decision tree").recipe.roles.predictors


def test_boosting_draws_its_curves_while_it_runs(analyst, fraud, monkeypatch):
    drawn, show = [], ResultView.show_result
    monkeypatch.setattr(boosting, "REDRAW_SECONDS", 0.02)
    monkeypatch.setattr(
        ResultView,
        "show_result",
        lambda view, result, stay: (drawn.append(result.findings.table("rounds").rows), show(view, result, stay)),
    )
    analyst.fit("Models", "Gradient boosting")
    assert drawn[0] < drawn[-1]


def test_several_classes_are_fitted_and_exported(analyst, fraud):
    analyst.fit("Models", "Random forest", response="Fuel")
    analyst.menu("File", "Export run with scored", "out.xlsx")
    header, first, *_ = openpyxl.load_workbook("out.xlsx")["Scored rows"].values
    assert header[-2:] == ("probability of Petrol", "prediction") and first[-1] in ("Diesel", "Electric", "Petrol")
