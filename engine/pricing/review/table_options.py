"""The options of a rate review that turn its risk premium into rating tables, and the edits that change them."""

from typing import Any, Literal

from engine.core.errors import InputError
from engine.core.model import Edit, Model, option
from engine.core.recipe import Names, Recipe, Value
from engine.core.results import ANSWER, Entry
from engine.pricing.pages.review import lapsed, tariff_pages, versions
from engine.pricing.pages.review import rating_tables as factor_pages
from engine.pricing.review.versions import ATTACHED, LIMITS, PROPOSED, Version, next_name
from engine.pricing.tariff.selecting import Selection, is_within
from engine.reading.names import squashed

Changes = dict[str, Any]


class TableOptions(Model):
    """The form of the tariff, and the judgement laid over it."""

    tariff_form: Literal["one_set", "by_peril"] | None = option(
        None, "Rating tables", "One set, or a set for each peril. Automatic is one set if that loses little accuracy."
    )
    restricted: Names = option(
        (),
        "Restricted factors",
        "These keep the current relativities, and the rest refit around them.",
        picks="factors",
        advanced=False,
    )
    banned: Names = option(
        (), "Banned factors", "These leave the tariff, and the rest refit around them.", picks="factors", advanced=False
    )
    restriction_reasons: dict[str, str] = option(
        {}, "Reasons for restrictions", "Why each factor is restricted or banned.", picks="kept"
    )
    selections: tuple[Selection, ...] = option(
        (), "Selected relativities", "Those typed, or moved part of the way, with reasons.", picks="kept"
    )
    versions: tuple[Version, ...] = option((), "Versions", "Tariffs that were kept as they stood.", picks="kept")
    current_version: str | None = option(
        None, "Version in force", "A kept version that serves as the current tariff.", picks="kept"
    )
    compare: tuple[str, str] | None = option(None, "Versions compared", "The old one, and the new.", picks="kept")

    def restrictions(self) -> list[tuple[str, str]]:
        """Each restriction and ban that has a reason, with it."""
        reasons = {squashed(name): reason for name, reason in self.restriction_reasons.items()}
        return [
            (f"Why {name} is {status}", reasons[squashed(name)])
            for status, names in (("restricted", self.restricted), ("banned", self.banned))
            for name in names
            if squashed(name) in reasons
        ]

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Store a selection, restrict or ban a factor, or keep a version. Any other edit is passed on."""
        tool, _, subject = edit.tool.partition(":")
        if edit.entries and edit.entries[0].address.get("sets") in factor_pages.TYPED:
            changes = self._typed(edit.entries)
        elif tool in factor_pages.TOOLS:
            changes = self._with_status(tool, subject, edit)
        elif tool == lapsed.REMOVE.key:
            changes = {"selections": lapsed.without_lapsed(self.selections, edit.page)}
        elif tool in versions.TOOLS:
            changes = self._with_versions(tool, edit, recipe)
        elif tool == tariff_pages.FORM:
            changes = {"tariff_form": subject}
        else:
            return super().revise(recipe, edit)
        options = recipe.options | {name: _written(value) for name, value in changes.items()}
        return recipe.but(options={name: value for name, value in options.items() if value is not None})

    def _typed(self, entries: tuple[Entry, ...]) -> Changes:
        """Selections belong to one form of tariff, so the first of them settles the form."""
        selections = {(selection.part, selection.table): selection for selection in self.selections}
        for entry in entries:
            address = entry.address
            key = (address["part"], address["table"])
            selection = selections.get(key, Selection(part=address["part"], table=address["table"]))
            if address["sets"] == factor_pages.SHARE:
                reason = "" if entry.value is None else entry.reason
                selections[key] = selection.but(share=entry.value, share_reason=reason)
            else:
                selections[key] = _with_relativity(selection, entry)
        kept = [selection for selection in selections.values() if selection.relativities or selection.share is not None]
        return {"selections": kept, "tariff_form": entries[0].address["form"]}

    def _with_status(self, tool: str, table: str, edit: Edit) -> Changes:
        """A factor that is restricted or freed starts again, with nothing typed."""
        if tool == factor_pages.CLEAR:
            part = factor_pages.part_shown(edit.page)
            return {"selections": [kept for kept in self.selections if (kept.part, kept.table) != (part, table)]}
        restricted = [name for name in self.restricted if squashed(name) != squashed(table)]
        banned = [name for name in self.banned if squashed(name) != squashed(table)]
        selections = list(self.selections)
        if tool == factor_pages.BAN:
            banned.append(table)
        if tool == factor_pages.RESTRICT or len(restricted) < len(self.restricted):
            selections = [selection for selection in selections if selection.table != table]
        if tool == factor_pages.RESTRICT:
            restricted.append(table)
            selections += factor_pages.scale_to_hold(edit.page)
        reasons = {name: why for name, why in self.restriction_reasons.items() if squashed(name) != squashed(table)}
        if edit.answers and edit.answers[0]:
            reasons[table] = edit.answers[0]
        return {"restricted": restricted, "banned": banned, "selections": selections, "restriction_reasons": reasons}

    def _with_versions(self, tool: str, edit: Edit, recipe: Recipe) -> Changes:
        if tool == versions.KEEP.key:
            name = edit.answers[0].strip() or next_name(self.versions)
            taken = [PROPOSED, ATTACHED, *(version.name for version in self.versions)]
            if name.casefold() in map(str.casefold, taken):
                raise InputError(f"{name} is taken. Give the version a name that no other has.", ANSWER)
            lines = tariff_pages.listed_lines(edit.page.tables[0])
            limits = {limit: recipe.options.get(limit) for limit in LIMITS}
            return {"versions": [*self.versions, Version.of(name, lines, edit.dataset).but(**limits)]}
        names = versions.names_chosen(edit.page, edit.rows)
        if tool == versions.COMPARE.key:
            if len(names) != 2:
                raise InputError("Select the rows of two tariffs to compare.", ANSWER)
            return {"compare": names}
        if tool == versions.USE_AS_CURRENT.key:
            if len(names) != 1 or names[0] == PROPOSED:
                raise InputError("Select the row of one kept version, or that of the attached file.", ANSWER)
            return {"current_version": None if names[0] == ATTACHED else names[0]}
        if self.current_version in names or {PROPOSED, ATTACHED} & set(names):
            raise InputError("Only a kept version that is not the current tariff can be deleted.", ANSWER)
        compare = None if set(self.compare or ()) & set(names) else self.compare
        return {"versions": [version for version in self.versions if version.name not in names], "compare": compare}


def _with_relativity(selection: Selection, entry: Entry) -> Selection:
    """The last to be typed wins. Delete also takes out a wider band that was typed over the cell."""
    cell = entry.address["cell"]
    gone = [cell]
    if entry.value is None:
        gone += [name for name in selection.relativities if is_within(cell, name)]
    relativities = {name: value for name, value in selection.relativities.items() if name not in gone}
    reasons = {name: reason for name, reason in selection.reasons.items() if name not in gone}
    if entry.value is not None:
        relativities[cell] = float(entry.value)
        if entry.reason:
            reasons[cell] = entry.reason
    base = selection.base if selection.relativities else entry.address["base"]
    if selection.base and not entry.address["has_base"]:
        raise InputError("Some relativities here were typed against a level that has gone. Remove the lapsed first.")
    return selection.model_copy(
        update={"relativities": relativities, "reasons": reasons, "base": base if relativities else None}
    )


def _written(value: Any) -> Any:
    """As a recipe holds it."""
    if isinstance(value, Value):
        return value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, list | tuple):
        return [_written(item) for item in value]
    return value
