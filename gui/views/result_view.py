"""A result as tabs. Each is built when it is first opened."""

from PySide6.QtCore import QEvent, QLoggingCategory, QSignalBlocker, QtMsgType, Signal, qCDebug
from PySide6.QtWidgets import QTabBar, QWidget

from engine.core.errors import listing
from engine.core.results import Findings, Page
from engine.pricing.validation.ranking import at_threshold
from engine.run import Result
from gui.views.page_view import PageView
from gui.views.summary_view import headline, summary_view
from gui.widgets import Slot, across, button, down, label, say

SUMMARY = "Summary"
# Off unless a logging rule turns it on, as the installers' smoke test does.
LOG = QLoggingCategory("lossworks", QtMsgType.QtWarningMsg)  # type: ignore[arg-type]


class ResultView(QWidget):
    # A recipe to refit with, and a result that needed no refit.
    revised = Signal(object)
    replaced = Signal(object)
    # All of an Edit but its data set.
    edited = Signal(object)
    refresh_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self.stale = label(look="banner", wrap=True)
        self.refresh_button = button("Refresh", self.refresh_asked.emit)
        self.banner = label(look="banner", wrap=True)
        self.sources = label(look="quiet")
        self.sources.setMinimumWidth(1)
        self.tabs = QTabBar()
        self.tabs.setAccessibleName("Views of the result")
        self.tabs.setExpanding(False)
        self.tabs.setDrawBase(False)
        self.tabs.currentChanged.connect(self._show_tab)
        self.tabs.currentChanged.connect(self._note_browsing)
        self._browsed = False
        self._body = Slot()
        self._page_names: dict[str, str] = {}
        self.change = label(look="quiet")
        self.change.setMinimumWidth(1)
        warning = across(self.stale, self.refresh_button)
        warning.setStretch(0, 1)
        layout = down(warning, self.tabs, self.banner, self._body, self.change, self.sources, margin=6)
        layout.setStretch(3, 1)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.show_sources([])

    @property
    def tab(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    @property
    def page_view(self) -> PageView | None:
        return self._body.content if isinstance(self._body.content, PageView) else None

    def _note_browsing(self) -> None:
        self._browsed = True

    def show_result(self, result: Result, stay: bool = False) -> None:
        """A refit stays on the tab and page that were open. A new run opens on its first chart.

        With `stay`, this follows the run's own early pages, and keeps any tab that the user has turned to.
        """
        self.result, names, wanted = result, [SUMMARY, *result.findings.tabs()], self.tab
        had = [self.tabs.tabText(at) for at in range(self.tabs.count())]
        # A tab that the refit added is what the user asked to see.
        wanted = next((name for name in names if had and not stay and name not in had), wanted)
        wanted *= self._browsed or not stay
        say(self.change, result.change)
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for name in names:
                self.tabs.addTab(name)
            self.tabs.setCurrentIndex(names.index(wanted) if wanted in names else min(1, len(names) - 1))
        self.mark_stale()
        self._show_tab()
        qCDebug(LOG, "Showing a result")  # type: ignore[arg-type]

    def show_preview(self, result: Result) -> None:
        """The first pages of a refit, while its diagnostics are still being worked out."""
        if self.result is not None and self.tab in result.findings.tabs():
            rest = [page for page in self.result.findings.pages if page.tab not in result.findings.tabs()]
            self.result = result.model_copy(update={"findings": result.findings + Findings(pages=rest)})
            say(self.change, result.change)
            self.mark_stale()
            self._show_tab()

    def mark_stale(self, reason: str = "", form_differs: bool = False) -> None:
        """`reason` says why the run is out of date, if it is."""
        self.refresh_button.setVisible(bool(reason))
        if reason:
            say(self.stale, f"Out of date, as {reason}.")
        elif form_differs:
            say(self.stale, "The form has changed since this result. Press Fit to bring it up to date.")
        else:
            say(self.stale, "")

    def show_sources(self, names: list[str]) -> None:
        """The runs that this one follows."""
        say(self.sources, f"Built on {listing(names)}" if names else "")

    def _show_tab(self) -> None:
        assert self.result is not None
        findings = self.result.findings
        if self.page_view:
            self._page_names[self.page_view.page.tab] = self.page_view.page.name
        say(self.banner, "" if self.tab == SUMMARY else headline(findings.notes, "the Summary"))
        if self.tab == SUMMARY:
            self._body.put(summary_view(findings))
            return
        if self.page_view and self.page_view.page.tab == self.tab and self.page_view.refresh(findings.tabs()[self.tab]):
            return
        view = PageView(findings.tabs()[self.tab], self._page_names.get(self.tab, ""))
        view.dragged.connect(self._preview)
        view.dropped.connect(self._pick)
        view.used.connect(
            lambda page, tool, cells, answers: self.edited.emit(
                {"tool": tool, "page": page, "cells": cells, "answers": answers}
            )
        )
        view.edges_changed.connect(
            lambda page, edges: self.edited.emit({"tool": "edges", "page": page, "edges": tuple(edges)})
        )
        self._body.put(view)

    def _preview(self, page: Page, row: int) -> None:
        if self.page_view and page.chart and page.chart.handle and page.chart.handle.section == "split":
            self.page_view.update_tables(at_threshold(page, row))

    def _pick(self, page: Page, row: int) -> None:
        assert self.result is not None and page.chart is not None and page.chart.handle is not None
        handle, recipe = page.chart.handle, self.result.recipe
        if handle.section == "split":
            self.replaced.emit(self.result.with_threshold(page, row))
        else:
            self.revised.emit(
                recipe.but(options=recipe.options | {handle.setting: page.tables[0][handle.column].values[row]})
            )

    def redraw(self) -> None:
        if self.result is not None and self.isVisible():
            self._show_tab()

    def changeEvent(self, event: QEvent) -> None:
        """Charts take their colours when drawn, so a switch to dark redraws them."""
        if event.type() == QEvent.Type.PaletteChange:
            self.redraw()
