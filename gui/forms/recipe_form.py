"""The form for one recipe: roles, split and the model's own options."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Signal

from engine.core.errors import InputError
from engine.core.recipe import Recipe, Split
from engine.data.dataset import Dataset
from engine.registry import ANALYSES, MODELS, ON_ANY_DATA, without_defaults
from engine.run import Result, is_reserving
from gui.forms.column_list import ColumnList
from gui.forms.fields import Fields, choice, worded
from gui.forms.figure_grids import RatiosByOrigin
from gui.forms.option_fields import likely_runs, option_field
from gui.forms.pane import Pane
from gui.forms.predictor_list import PredictorList
from gui.forms.schema import settings_in
from gui.forms.segment_options import add_segment_options
from gui.forms.small_grid import commit_grids
from gui.forms.triangle_fields import COLUMN_ROLES, SETTINGS, add_role_list, add_roles, add_triangle_fields
from gui.forms.typed_fields import add_typed, written_date
from gui.widgets import button

HOLDOUTS = {0: "None", 0.1: "10%", 0.2: "20%", 0.25: "25%", 0.3: "30%", 0.5: "50%"}
ABOUT_HOLDOUT = "The share of policies kept back to judge the model. A holdout column under Advanced overrides it."
# What an option picks, if it is set in the list of predictors, by the tools on a page, or by an editor of its own.
SET_ELSEWHERE = ("terms", "kept", "segments")
MAIN_PORTFOLIO_ROLES = ("response", "exposure", "weight")
SPLITTING_ROLES = ("policy", "holdout", "fold", "time", "offset")
# A column with one of these roles cannot also be a predictor or a segment.
EXCLUSIVE_ROLES = (*MAIN_PORTFOLIO_ROLES, "policy", "holdout", "fold", "offset", *COLUMN_ROLES)


class RecipeForm(Pane):
    """What has no field here is kept from the recipe that the form was given."""

    submitted = Signal()
    edited = Signal()
    predictors_changed = Signal()
    # With the name of the predictor whose shape was chosen.
    predictor_shaped = Signal(str)
    # A predictor with fixed relativities, and its new base.
    rebase_asked = Signal(str, object)

    # Forms come and go with the selection, and Advanced should stay as the user left it.
    shows_advanced = False

    def __init__(
        self, recipe: Recipe, dataset: Dataset, runs: Sequence[Result] = (), on_any_data: Sequence[Result] = ()
    ) -> None:
        """`runs` are those of its own data that it may be built on."""
        super().__init__()
        self.dataset = dataset
        self.model = recipe.model
        self._recipe = _as_a_form_states_it(recipe)
        self._analysis = ANALYSES[recipe.model]
        self._options = settings_in(self._analysis)
        self.basic = Fields()
        self.advanced = Fields()
        self.more = button("", lambda: self._expand(self.advanced.isHidden()), "link")
        self.fit_button = button("Fit" if recipe.model in MODELS else "Run", self.submitted.emit, "primary")
        about = self._analysis.paragraphs()[0]
        # While the groups are empty, as moving a field to a new parent styles it again.
        self.arrange(self._heading(), about, [self.basic, self.more, self.advanced], [self.fit_button])
        # The list of predictors, or of segments.
        self.columns: ColumnList | None = None
        if is_reserving(recipe.model):
            self.columns = add_triangle_fields(self.basic, self.advanced, dataset, recipe.data, recipe.roles)
        else:
            self._add_portfolio_fields()
        self._add_options(runs, on_any_data)
        add_typed(self.advanced, settings_in(Recipe)["seed"], recipe.seed)
        self._expand(RecipeForm.shows_advanced)
        self._withhold()
        self.basic.edited.connect(self._note_edit)
        self.advanced.edited.connect(self._note_edit)

    def recipe(self) -> Recipe | None:
        """The recipe as it stands, or None after showing what is wrong with it."""
        commit_grids(self)
        self.basic.clear_problem()
        self.advanced.clear_problem()
        try:
            return self._read()
        except InputError as error:
            self.show_problem(error)
            return None

    def typed(self) -> Recipe | None:
        """The recipe as it stands, or None if something is half typed. Nothing is shown."""
        try:
            return self._read()
        except InputError:
            return None

    def shows(self, recipe: Recipe) -> bool:
        """Whether what is typed comes to this recipe."""
        return self.typed() == _as_a_form_states_it(recipe)

    def adopt(self, recipe: Recipe) -> bool:
        """Take on a recipe that differs only in what has no field here. False if the form needs rebuilding.

        A form in which something is half typed stays as it is.
        """
        if recipe.name != self._recipe.name:
            return False
        self._recipe = _as_a_form_states_it(recipe)
        return self.typed() in (self._recipe, None)

    def show_inferred(self, result: Result) -> None:
        """Say what a fit made of the settings that are left automatic, and list the origins that it found."""
        for name, value in result.inferred.items():
            if name in self.basic.fields:
                text = written_date(value) if name == "valuation" else worded(value)
                self.basic.show_automatic(name, f"Auto: {text}")
        for field in self.basic.fields.values():
            if isinstance(field.widget, RatiosByOrigin):
                field.widget.offer_origins(_origins_of(result))

    def show_problem(self, error: InputError) -> None:
        """Beneath the field that it names."""
        group = self._open_group_of(error.field)
        group.show_problem(error)
        self.reveal(group.problem)
        self.problem_shown.emit()

    def focus_on(self, name: str) -> None:
        """Give the keyboard to a setting's field, if it has one."""
        if field := self._open_group_of(name).fields.get(name):
            field.widget.setFocus()
            self.reveal(field.widget)

    def _open_group_of(self, name: str) -> Fields:
        if name not in self.advanced.fields:
            return self.basic
        self._expand(True)
        return self.advanced

    def _heading(self) -> str:
        title = self._analysis.title
        name = self._recipe.name
        if not name:
            return title
        return name if title in name else f"{title}: {name}"

    def _add_roles(self, group: Fields, roles: Sequence[str]) -> None:
        offered = [role for role in roles if role in self._analysis.roles]
        add_roles(group, self.dataset, self._recipe.roles, *offered)

    def _add_portfolio_fields(self) -> None:
        recipe = self._recipe
        roles = self._analysis.roles
        self._add_roles(self.basic, MAIN_PORTFOLIO_ROLES)
        if "predictors" in roles:
            predictors = PredictorList(self.dataset, recipe, has_terms="terms" in self._options)
            add_role_list(self.basic, "predictors", predictors)
            predictors.shaped.connect(self.predictor_shaped)
            predictors.rebase_asked.connect(self.rebase_asked)
            predictors.edited.connect(self.predictors_changed)
            self.columns = predictors
        if "controls" in roles:
            # It is in view while it holds any, as they change what the prices mean.
            group = self.basic if recipe.roles.controls else self.advanced
            names = sorted(self.dataset.names, key=lambda name: name not in recipe.roles.controls)
            add_role_list(group, "controls", ColumnList(names, recipe.roles.controls, "Controls", most_rows=3))
        if "holdout" in roles:
            self.basic.add("share", "Holdout", ABOUT_HOLDOUT, choice(HOLDOUTS, recipe.split.holdout))
            self._add_roles(self.advanced, SPLITTING_ROLES)
            add_typed(self.advanced, settings_in(Split)["stratified"], recipe.split.stratified)
        if "trusted" in roles:
            trusted = ColumnList(self.dataset.names, recipe.roles.trusted, "Known in advance", most_rows=3)
            add_role_list(self.advanced, "trusted", trusted)

    def _add_options(self, runs: Sequence[Result], on_any_data: Sequence[Result]) -> None:
        options = self._recipe.options
        is_new = not self._recipe.name
        if is_new:
            options = likely_runs(self._options, runs) | options
        for name, setting in self._options.items():
            if setting.picks not in SET_ELSEWHERE:
                group = self.advanced if setting.is_advanced else self.basic
                offered = on_any_data if setting.picks == ON_ANY_DATA else runs
                field = option_field(setting, options.get(name, setting.default), self.dataset, offered)
                group.add(name, setting.title, setting.about, field)
        if "segments" in self._options and self.columns is not None:
            add_segment_options(self.advanced, self._options, self._recipe, self.dataset, self.columns)

    def _expand(self, show: bool) -> None:
        RecipeForm.shows_advanced = show
        self.advanced.setVisible(show)
        self.more.setText("▾ Advanced" if show else "▸ Advanced")

    def _note_edit(self) -> None:
        self._withhold()
        self.edited.emit()

    def _withhold(self) -> None:
        """Take away what the chosen roles rule out."""
        fields = self.basic.fields | self.advanced.fields
        roles = [role for role in EXCLUSIVE_ROLES if role in self._analysis.roles and role in fields]
        if self.columns is not None:
            taken = [fields[role].value() for role in roles]
            if "controls" in fields:
                taken += fields["controls"].value()
            self.columns.withhold(taken)
        if "share" in fields:
            fields["share"].widget.setEnabled(fields["holdout"].value() is None)

    def _read(self) -> Recipe:
        recipe = self._recipe
        values = self.basic.values() | self.advanced.values()
        data: dict[str, Any] = {name: values[name] for name in SETTINGS if name in values}
        if isinstance(self.columns, PredictorList):
            data["categorical"] = self.columns.categorical
            data["base_levels"] = self.columns.base_levels
            values["terms"] = self.columns.terms
        roles = {name: values[name] for name in self._analysis.roles if name in values}
        # The option that says which segment is shown has the same name as the role, and is not the role's value.
        options = {
            name: values[name] for name, setting in self._options.items() if name in values and setting.picks != "kept"
        }
        typed = recipe.but(
            seed=values["seed"],
            data=recipe.data.but(**data),
            roles=recipe.roles.but(**roles),
            split=recipe.split.but(holdout=values.get("share", 0), stratified=values.get("stratified", False)),
            options=recipe.options | options,
        )
        return without_defaults(typed)


def _as_a_form_states_it(recipe: Recipe) -> Recipe:
    """A recipe file with a bad option is shown as it is, so that the option can be mended."""
    try:
        return without_defaults(recipe)
    except InputError:
        return recipe


def _origins_of(result: Result) -> list[str]:
    """Those of the triangle that a reserving run shows. It has none while it shows a whole book."""
    for page in result.findings.pages:
        for table in page.tables:
            if table.key == "origins":
                return [str(origin) for origin in table["origin"].values]
    return []
