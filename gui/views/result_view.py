"""A result as tabs: its answer, its pages, and its details. Each is built when it is opened."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QLoggingCategory, QtMsgType, Signal, qCDebug
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from engine.core.errors import listing
from engine.core.model import CURE, TYPED
from engine.core.results import Check, Entry, Findings, Page, warning
from engine.export.series import in_run_colours
from engine.pricing.pages.roc import at_threshold
from engine.run import Result
from gui.views.answer_view import AnswerView
from gui.views.page_view import PageView, Places, page_to_keep
from gui.views.summary_view import details_view, headline
from gui.views.tab_strip import TabStrip
from gui.widgets import Line, Slot, across, button, down, footer, holding, label, say

SUMMARY = "Summary"
DETAILS = "Details"
# Off unless a logging rule turns it on, as the installers' smoke test does.
LOG = QLoggingCategory("lossworks", QtMsgType.QtWarningMsg)  # type: ignore[arg-type]


class ResultView(QWidget):
    """Shows one run, through all its refits."""

    # A recipe to refit with, and a result that needed no refit.
    revised = Signal(object)
    replaced = Signal(object)
    # All of an Edit but its data set.
    edited = Signal(object)
    refresh_asked = Signal()
    # The name of a field of the form.
    setting_asked = Signal(str)
    # A table.
    export_asked = Signal(object)
    # What was Pointed at, to see the rows behind it.
    rows_asked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        # Each run's place in the palette, by its name.
        self.run_colours: Callable[[], dict[str, int]] = dict
        self._findings = Findings()
        # The tabs of the result's own pages, which stand between the summary and the details.
        self._pages: dict[str, list[Page]] = {}
        self._page_names: dict[str, str] = {}
        self._places: Places = {}
        self.name = label(look="heading")
        self.context = label(look="quiet")
        self.change = Line("quiet")
        self.sources = label(look="quiet")
        for line in (self.name, self.context, self.sources):
            line.setMinimumWidth(1)
        self.settings_button = QPushButton("Settings")
        self.settings_button.setCheckable(True)
        self.stale = Line("banner")
        self.refresh_button = button("Refresh", self.refresh_asked.emit)
        self.refresh_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.banner = Line("banner")
        self.tabs = TabStrip()
        self.tabs.setAccessibleName("Views of the result")
        self.tabs.currentChanged.connect(self._turn_tab)
        self._body = Slot()
        heading = across(self.name, self.context, None, self.settings_button)
        heading.setSpacing(12)
        self._remarks = holding(across(self.banner, self.change))
        notices = footer(self.stale, self.refresh_button, self._remarks)
        layout = down(heading, self.tabs, self._body, notices, self.sources, margin=6)
        layout.setStretchFactor(self._body, 1)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.show_sources([])

    @property
    def tab(self) -> str:
        """The name of the tab that is open."""
        return self.tabs.tabText(self.tabs.currentIndex())

    @property
    def page_view(self) -> PageView | None:
        return self._body.content if isinstance(self._body.content, PageView) else None

    @property
    def answer_view(self) -> AnswerView | None:
        return self._body.content if isinstance(self._body.content, AnswerView) else None

    def show_result(self, result: Result, stay: bool = False) -> None:
        """A new run opens on its answer. A refit stays on the tab and page that were open.

        A tab that a refit adds is what the user asked to see, so it opens, unless they are typing. Nor does it with
        `stay`, which is for a result that completes the run's own early pages, or that Undo or Redo brings back.
        """
        pages = result.findings.tabs()
        added = [tab for tab in pages if tab not in self._pages]
        is_typing = self.page_view is not None and self.page_view.is_busy
        positions = {tab: position for position, tab in enumerate(pages, 1)}
        if self.result is not None and added and not stay and not is_typing:
            current = positions[added[0]]
        elif self.page_view:
            current = positions.get(self.page_view.page.tab, 0)
        elif self.tabs.currentIndex() > 0:
            current = len(pages) + 1
        else:
            current = 0
        self.tabs.show_tabs([SUMMARY, *pages, DETAILS], current)
        self._take(result)
        qCDebug(LOG, "Showing a result")  # type: ignore[arg-type]

    def show_preview(self, result: Result) -> None:
        """The first pages of a refit, while its diagnostics are still being worked out."""
        early = result.findings.tabs()
        if self.result is None or self.page_view is None or self.page_view.page.tab not in early:
            return
        # Every tab keeps its place until the refit is done.
        pages = [page for tab, earlier in self._pages.items() for page in early.get(tab, earlier)]
        self._take(result.model_copy(update={"findings": result.findings.model_copy(update={"pages": pages})}))

    def open_page(self, tab: str, name: str = "") -> None:
        """Turn to a tab, and to one of its pages if that is named."""
        if tab not in self._pages:
            return
        self.tabs.setCurrentIndex(list(self._pages).index(tab) + 1)
        if self.page_view and name:
            self.page_view.chooser.setCurrentText(name)

    def turn_to_page(self, name: str) -> None:
        """To the page of that name in the open tab, or else in the first tab that has one."""
        for tab in (self.tab, *self._pages):
            if any(page.name == name for page in self._pages.get(tab, [])):
                self.open_page(tab, name)
                return

    def refuse(self, parts: dict[str, Any], message: str) -> bool:
        """Say why an edit was not taken, beside the cells that it was typed in. False if those are not in view."""
        return self.page_view is not None and self.page_view.refuse(parts.get("entries", ()), message)

    def mark_stale(self, reason: str = "", form_differs: bool = False) -> None:
        """`reason` says why the run is out of date, if it is."""
        self.refresh_button.setVisible(bool(reason))
        if reason:
            say(self.stale, f"Out of date, as {reason}.")
        elif form_differs:
            say(self.stale, "The settings have changed since this result, and are not applied yet.")
        else:
            say(self.stale, "")
        self._remarks.setVisible(self.stale.isHidden())

    def show_sources(self, names: list[str]) -> None:
        """The runs that this one follows."""
        say(self.sources, f"Built on {listing(names)}" if names else "")

    def redraw(self) -> None:
        """After a change of theme or of number format."""
        if self.result is None or not self.isVisible():
            return
        if self.page_view:
            self.page_view.redraw()
        else:
            self._show_tab()

    def changeEvent(self, event: QEvent) -> None:
        """Charts take their colours when drawn, so a switch to dark redraws them."""
        if event.type() == QEvent.Type.PaletteChange:
            self.redraw()

    def _take(self, result: Result) -> None:
        self.result = result
        self._findings = in_run_colours(result.findings, self.run_colours())
        self._remember_page()
        earlier = self._pages
        self._pages = self._findings.tabs()
        for tab, name in list(self._page_names.items()):
            if tab in earlier and tab in self._pages:
                self._page_names[tab] = page_to_keep(name, earlier[tab], self._pages[tab])
        self.name.setText(result.name)
        say(self.change, result.change)
        self.mark_stale()
        self._show_tab()

    def _turn_tab(self) -> None:
        if self.page_view:
            self.page_view.commit()
        self._remember_page()
        self._show_tab()

    def _remember_page(self) -> None:
        if self.page_view:
            self._page_names[self.page_view.page.tab] = self.page_view.page.name

    def _show_tab(self) -> None:
        findings = self._findings
        position = self.tabs.currentIndex()
        if position == 0:
            self._body.put(self._new_answer_view())
        elif position > len(self._pages):
            self._body.put(details_view(findings))
        elif self.page_view and self.page_view.page.tab == self.tab:
            self.page_view.refresh(self._pages[self.tab])
        else:
            self._body.put(self._new_page_view())
        self._show_context()

    def _show_context(self) -> None:
        """What the page is of, and what needs attention. One line's page leaves out the other lines' checks."""
        findings = self._findings
        page = self.page_view.page if self.page_view else None
        self.context.setText(findings.context_of(page))
        scope = page.scope if page else ""
        checks = [check for check in findings.checks if not scope or check.segment in ("", scope)]
        attention = [warning(f"{check.heading}.") for check in checks] + findings.notes
        say(self.banner, headline(attention, f"the {SUMMARY}") if page else "")

    def _new_answer_view(self) -> AnswerView:
        view = AnswerView(self._findings)
        view.page_asked.connect(self.open_page)
        view.check_followed.connect(self._follow)
        view.cure_asked.connect(self._cure)
        view.export_asked.connect(self.export_asked)
        view.rows_asked.connect(self.rows_asked)
        return view

    def _new_page_view(self) -> PageView:
        view = PageView(self._pages[self.tab], self._page_names.get(self.tab, ""), self._places)
        view.page_shown.connect(self._show_context)
        view.dragged.connect(self._preview_handle)
        view.dropped.connect(self._drop_handle)
        view.used.connect(self._use_tool)
        view.entered.connect(self._enter)
        view.edges_changed.connect(self._move_edges)
        view.export_asked.connect(self.export_asked)
        view.rows_asked.connect(self.rows_asked)
        return view

    def _follow(self, check: Check) -> None:
        self.open_page(check.tab, check.page)
        if check.setting:
            self.setting_asked.emit(check.setting)

    def _cure(self, check: Check) -> None:
        self.edited.emit({"tool": CURE, "page": self._findings.answer_page(), "cure": check.cure})

    def _use_tool(self, page: Page, tool: str, cells: tuple[tuple[int, int], ...], answers: tuple[str, ...]) -> None:
        self.edited.emit({"tool": tool, "page": page, "cells": cells, "answers": answers})

    def _enter(self, page: Page, entries: tuple[Entry, ...]) -> None:
        self.edited.emit({"tool": TYPED, "page": page, "entries": entries})

    def _move_edges(self, page: Page, edges: list[float]) -> None:
        self.edited.emit({"tool": "edges", "page": page, "edges": tuple(edges)})

    def _preview_handle(self, page: Page, row: int) -> None:
        if self.page_view and page.chart and page.chart.handle and page.chart.handle.section == "split":
            self.page_view.update_tables(at_threshold(page, row))

    def _drop_handle(self, page: Page, row: int) -> None:
        assert self.result is not None and page.chart is not None and page.chart.handle is not None
        handle = page.chart.handle
        recipe = self.result.recipe
        if handle.section == "split":
            self.replaced.emit(self.result.with_threshold(page, row))
        else:
            value = page.tables[0][handle.column].values[row]
            self.revised.emit(recipe.but(options=recipe.options | {handle.setting: value}))
