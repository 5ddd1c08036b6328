"""Redraws the pictures in the docs from the real window: `uv run python -m tests.screenshots`."""

import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QStandardPaths, QTimer
from PySide6.QtWidgets import QApplication

from engine import SAMPLES
from engine.core.model import TYPED
from engine.core.results import Entry
from gui.app import configure
from gui.forms.close_dialog import CloseDialog
from gui.forms.review_dialog import ReviewDialog
from gui.preferences import set_preference
from gui.welcome import SAMPLE_CLOSE, SAMPLE_REVIEW
from gui.window import MainWindow
from tests.support import SHARED

IMAGES = Path(__file__).parents[1] / "docs" / "images"


class Tour:
    def __init__(self, path):
        self.window = MainWindow()
        self.window.resize(1366, 740)
        self.window.show()
        self.space = self.settle()
        if path == SAMPLE_CLOSE:
            self.space.tools.new_closes.sample()
            self.settle()
            self.window.findChild(CloseDialog).start_button.click()
        elif path == SAMPLE_REVIEW:
            self.space.tools.new_reviews.sample()
            self.settle()
            dialog = self.window.findChild(ReviewDialog)
            dialog.resize(1080, 560)
            self.settle()
            assert dialog.grab().save(str(IMAGES / "review_dialog.png"))
            dialog.start_button.click()
        elif path in SAMPLES:
            self.space.tools.importing.open_sample(path)
        else:
            self.window.open_paths([path])
        self.settle()

    def settle(self):
        while True:
            loop = QEventLoop()
            QTimer.singleShot(200, loop.quit)
            loop.exec()
            if self.window.workspace is not None and not self.window.engine.jobs:
                return self.window.workspace

    def fit(self, menu, entry):
        next(action for action in self.window.menus[menu].actions() if action.text() == entry).trigger()
        self.settle().tools.fitting.fit()
        self.settle()

    def change(self, **options):
        recipe = self.space.run.result.recipe
        self.space.tools.fitting.revise(recipe.but(options=recipe.options | options))
        self.settle()

    def as_glm(self):
        recipe = self.space.run.result.recipe
        self.space.tools.fitting.revise(recipe.but(model="glm", name=f"{recipe.name} as a GLM", options={}))
        self.settle()

    def shoot(self, name, tab, page=None):
        tabs = self.space.view.tabs
        tabs.setCurrentIndex([tabs.tabText(at) for at in range(tabs.count())].index(tab))
        if page:
            self.space.view.page_view.chooser.setCurrentText(page)
        self.settle()
        # An axis finds the width of its labels only once it has been painted.
        self.window.grab()
        self.settle()
        assert self.window.grab().save(str(IMAGES / f"{name}.png"))


def french():
    tour = Tour(SHARED / "portfolios" / "fremtpl2_freq.csv.gz")
    for entry in ("GLM", "Decision tree", "LASSO and ridge"):
        tour.fit("Models", entry)
    tour.shoot("window", "Path")


def pricing():
    tour = Tour("Sample motor portfolio")
    tour.fit("Data", "Explore")
    tour.shoot("explore", "Frequency", "DriverAge")
    tour.fit("Models", "Claim frequency")
    tour.shoot("simplicity", "Simplicity")
    tour.as_glm()
    for edges in ([25, 40, 60], [21, 25, 30, 40, 60, 70]):
        tour.change(terms={"DriverAge": {"edges": edges}})
    tour.shoot("relativities", "Relativities", "DriverAge")
    tour.fit("Assess", "Fit all and compare")
    tour.shoot("compare", "Comparison")
    tour.fit("Models", "Claim severity")
    tour.fit("Models", "Tariff")
    tour.change(expenses=0.25)
    tour.shoot("tariff", "Factor tables", "DriverAge")


def reserving():
    tour = Tour("Sample reserving book")
    tour.fit("Reserving", "Mack chain ladder")
    tour.change(segment="Motor")
    origin = tour.space.run.result.findings.table("origins")["origin"].values[3]
    tour.change(struck=[{"segment": "Motor", "origin": origin, "age": 12}])
    tour.shoot("link_ratios", "Development")
    tour.fit("Reserving", "Select and book ultimates")
    tour.shoot("booking", "Ultimates")
    tour.fit("Reserving", "Reserve range")
    tour.shoot("range", "Range")


def close():
    tour = Tour(SAMPLE_CLOSE)
    tour.shoot("close", "Summary")


def review():
    tour = Tour(SAMPLE_REVIEW)
    tour.shoot("review", "Summary")
    tour.change(restricted=["NoClaimsYears"], max_increase=0.15, max_decrease=0.1)
    tour.shoot("review_tables", "Rating tables", "DriverAge")
    tour.space.state.select(tour.space.state.project.runs[0])
    page = next(page for page in tour.space.run.result.findings.pages if page.tables[0].key == "perils")
    perils = page.tables[0]
    cap = perils["cap"].inputs[perils["peril"].values.index("Injury")]
    tour.space.tools.fitting.edit({"tool": TYPED, "page": page, "entries": (Entry(cap.address, 30_000.0),)})
    tour.settle()
    tour.shoot("review_cap", "Perils")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        QStandardPaths.writableLocation = lambda _: folder
        app = QApplication([])
        set_preference("numbers", "1,234.5")
        configure(app)
        for take in (french, pricing, reserving, close, review):
            take()
