"""The form for one recipe: roles, split and the model's own options."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Signal

from engine.core.errors import InputError
from engine.core.recipe import Recipe, Roles, Split
from engine.data.dataset import Dataset
from engine.registry import ANALYSES, MODELS, without_defaults
from engine.run import Result, is_reserving
from gui.forms.column_list import ColumnList, PredictorList
from gui.forms.fields import Field, Fields, choice, schemas_of
from gui.forms.option_fields import add_option, likely_runs
from gui.forms.pane import Pane
from gui.forms.segment_options import add_segment_options
from gui.forms.triangle_fields import SETTINGS, add_roles, add_triangle_fields
from gui.widgets import button

HOLDOUTS = {0: "None", 0.1: "10%", 0.2: "20%", 0.25: "25%", 0.3: "30%", 0.5: "50%"}
# Options that are set in the list of predictors, or by the tools on a page.
EDITED_ELSEWHERE = ("terms", "kept")
SINGLE_ROLES = (
    "response",
    "exposure",
    "weight",
    "policy",
    "holdout",
    "fold",
    "offset",
    "origin",
    "age",
    "value",
    "premium",
    "reported",
    "case",
    "claim",
)


class RecipeForm(Pane):
    submitted = Signal()
    edited = Signal()
    predictors_changed = Signal()

    # Forms come and go with every refit, and Advanced should stay as the user left it.
    shows_advanced = False

    def __init__(self, recipe: Recipe, dataset: Dataset, runs: Sequence[Result] = ()) -> None:
        super().__init__()
        self._recipe, self._dataset, model = recipe, dataset, ANALYSES[recipe.model]
        self.title, self._options = model.title, schemas_of(model)
        self.basic, self.advanced = Fields(self._changed), Fields(self._changed)
        self.columns: ColumnList | None = None
        if is_reserving(recipe.model):
            self.columns = add_triangle_fields(self.basic, self.advanced, dataset, recipe.data, recipe.roles)
        else:
            self._add_portfolio_fields(model.roles)
        options = likely_runs(self._options, runs) | recipe.options if not recipe.name else recipe.options
        for name, schema in self._options.items():
            if schema["picks"] not in (*EDITED_ELSEWHERE, "segments"):
                group = self.advanced if schema["advanced"] else self.basic
                add_option(group, name, schema, options.get(name, schema.get("default")), dataset, runs)
        if "segments" in self._options:
            add_segment_options(self.advanced, self._options, recipe, dataset, self.columns)
        self.advanced.add_typed("seed", schemas_of(Recipe)["seed"], recipe.seed)
        self.more = button("▸ Advanced", lambda: self._expand(self.advanced.isHidden()), "link")
        self.fit_button = button("Fit" if recipe.model in MODELS else "Run", self.submitted.emit, "primary")
        self.arrange(
            recipe.name if model.title in recipe.name else ": ".join(filter(None, [model.title, recipe.name])),
            model.paragraphs()[0],
            [self.basic, self.more, self.advanced],
            [self.fit_button],
        )
        self._expand(RecipeForm.shows_advanced)
        self._withhold()

    def _add_roles(self, group: Fields, *roles: str) -> None:
        add_roles(group, self._dataset, self._recipe.roles, *roles)

    def _add_columns(self, role: str, columns: ColumnList) -> None:
        self.columns = columns
        self.basic.add(
            role, "", Roles.model_fields[role].description or "", Field(columns, columns.ticked, columns.edited)
        )

    def _add_portfolio_fields(self, roles: tuple[str, ...]) -> None:
        self._add_roles(self.basic, *(role for role in ("response", "exposure", "weight") if role in roles))
        if "predictors" in roles:
            predictors = PredictorList(self._dataset, self._recipe, "terms" in self._options)
            self._add_columns("predictors", predictors)
            predictors.edited.connect(self.predictors_changed)
        if "holdout" in roles:
            about = "The share of policies kept back to judge the model. A holdout column under Advanced overrides it."
            self.basic.add("share", "Holdout", about, choice(HOLDOUTS, self._recipe.split.holdout))
            self._add_roles(
                self.advanced, *(role for role in ("policy", "holdout", "fold", "time", "offset") if role in roles)
            )
            self.advanced.add_typed("stratified", schemas_of(Split)["stratified"], self._recipe.split.stratified)
        if "trusted" in roles:
            trusted = ColumnList(
                filter(self._dataset.is_number, self._dataset.names),
                self._recipe.roles.trusted,
                "Known in advance",
                most_rows=3,
            )
            self.advanced.add(
                "trusted",
                "",
                Roles.model_fields["trusted"].description or "",
                Field(trusted, trusted.ticked, trusted.edited),
            )

    def _expand(self, show: bool) -> None:
        RecipeForm.shows_advanced = show
        self.advanced.setVisible(show)
        self.more.setText("▾ Advanced" if show else "▸ Advanced")

    def _values(self) -> dict[str, Any]:
        return self.basic.values() | self.advanced.values()

    def _withhold(self) -> None:
        values = self._values()
        if self.columns is not None:
            self.columns.withhold(
                values.get(role) for role in SINGLE_ROLES if role in ANALYSES[self._recipe.model].roles
            )
        if "share" in values:
            self.basic.fields["share"].widget.setEnabled(values["holdout"] is None)

    def _changed(self) -> None:
        self._withhold()
        self.edited.emit()

    def _read(self) -> Recipe:
        values, recipe = self._values(), self._recipe
        data: dict[str, Any] = {name: values[name] for name in SETTINGS if name in values}
        if isinstance(self.columns, PredictorList):
            data |= {"categorical": self.columns.categorical, "base_levels": self.columns.base_levels}
            values["terms"] = self.columns.terms
        recipe = recipe.but(
            seed=values["seed"],
            data=recipe.data.but(**data),
            roles=recipe.roles.but(**{name: values[name] for name in ANALYSES[recipe.model].roles if name in values}),
            split=recipe.split.but(holdout=values.get("share", 0), stratified=values.get("stratified", False)),
            options=recipe.options
            | {name: values[name] for name, own in self._options.items() if name in values and own["picks"] != "kept"},
        )
        return without_defaults(recipe)

    def recipe(self) -> Recipe | None:
        """The recipe as it stands, or None after showing what is wrong with it."""
        for group in (self.basic, self.advanced):
            group.show_problem("", "")
        try:
            return self._read()
        except InputError as error:
            self.show_problem(error)
            return None

    def shows(self, recipe: Recipe) -> bool:
        try:
            return self._read() == without_defaults(recipe)
        except InputError:
            return False

    def adopt(self, recipe: Recipe) -> bool:
        """Take on a recipe that differs only in what has no field here. False if the form needs rebuilding."""
        self._recipe = recipe
        return self.shows(recipe)

    def show_inferred(self, assumptions: list[tuple[str, str]]) -> None:
        """Say what the last fit made of the settings that are left automatic."""
        found = dict(assumptions)
        found["Cumulative"] = {"cumulative": "yes", "incremental": "no"}.get(found.get("Figures as read", ""), "")
        found["Valuation"] = found.get("Valuation date", "")
        for name in {"cumulative", "basis", "valuation", "family", "link"} & set(self.basic.fields):
            if self.basic.fields[name].value() is None and (value := found.get(name.capitalize())):
                self.basic.show_automatic(name, f"Auto: {value.replace('_', ' ')}")

    def show_problem(self, error: InputError) -> None:
        group = self.advanced if error.field in self.advanced.fields else self.basic
        if group is self.advanced:
            self._expand(True)
        group.show_problem(error.field, str(error))
        self.reveal(group.problem)
