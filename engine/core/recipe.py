"""The recipe: an immutable statement of one analysis, and its TOML form."""

import os
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from engine import SAMPLES
from engine.core.errors import BadValue, InputError
from engine.core.files import replacing

Basis = Literal["paid", "reported", "case", "count"]
Grain = Literal["year", "half", "quarter", "month"]
ColumnType = Literal["number", "text", "date"]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]
FILE_ENDINGS = "csv|tsv|txt|dat|gz|zip|xls[xmb]?|ods|parquet|toml|lossworks"
REINSURANCE_ROLES = ("ceded", "ceded_case", "ceded_reported", "net", "net_case", "net_reported")
# The options in which a rate review names its files.
REVIEW_FILES = ("claims", "renewals", "rate_changes", "current")
PLACE = {"path", "sheet", "block"}


class Value(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    def but(self, **changes: Any) -> Self:
        return checked(type(self), dict(self) | changes)


Checked = TypeVar("Checked", bound=BaseModel)


def checked(kind: type[Checked], values: dict[str, Any], section: str = "") -> Checked:
    """Validate `values`, and word the first fault for the user."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        keys = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part]
        name = ".".join(filter(None, [section, *keys]))
        field = keys[0] if keys else ""
        if fault["type"] == "extra_forbidden":
            known = f" Known settings: {', '.join(kind.model_fields)}." if len(keys) == 1 else ""
            message = f"'{name}' is not a known setting. Check its spelling and its section.{known}"
            raise InputError(message, field) from None
        if fault["type"] == "missing":
            raise InputError(f"'{name}' is missing. Please give it.", field) from None
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "It should") + "."
        message = f"'{name}' cannot be {fault['input']!r}. {reason}" if keys else reason
        raise BadValue(message, field, reason) from None


def setting(
    title: str,
    about: str,
    default: Any = ...,
    *,
    advanced: bool = False,
    picks: str = "",
    guess: str = "",
    **limits: Any,
) -> Any:
    """A field of a form. `picks` says that it names columns or a file, and `guess` matches the likely column."""
    extra: dict[str, Any] = {"advanced": advanced, "picks": picks, "guess": guess}
    return Field(default, title=title, description=about, json_schema_extra=extra, **limits)


class Source(Value):
    """A file and how to read it. Whatever is left unset is worked out from the file."""

    path: str = Field(title="File")
    sheet: str | None = Field(None, title="Sheet", description="The worksheet to read.")
    block: str | None = Field(None, title="Cells", description="The cells to read, such as C5:M15.")
    header_row: int | None = Field(
        None, ge=0, title="Header row", description="The row that names the columns; 0 if there is none."
    )
    separator: Literal[",", ";", "\t", "|"] | None = Field(
        None, title="Separator", description="What stands between the columns of a text file."
    )
    encoding: str | None = Field(
        None, title="Encoding", description="The character set of a text file, such as utf-8 or cp1250."
    )
    decimal: Literal[".", ","] | None = Field(
        None, title="Decimal mark", description="The mark in 0.5 or 0,5. The other one groups thousands."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, title="Date order", description="Whether 01/02/2026 is in February (dmy) or January (mdy)."
    )
    types: dict[str, ColumnType] = Field({}, title="Column types")
    keep_apart: Names = Field((), title="Columns whose spellings stay apart")
    unknown: dict[str, tuple[float, ...]] = Field({}, title="Values that mean unknown")
    holds: Literal["tariff"] | None = Field(
        None, title="It holds", description="A tariff's tables are gathered from all its sheets into one list."
    )

    @property
    def file_name(self) -> str:
        """Whichever system wrote the path."""
        return PureWindowsPath(self.path).name

    @property
    def place(self) -> dict[str, Any]:
        """Where it lies, as a step names it."""
        return self.model_dump(include=PLACE, exclude_none=True)

    @property
    def is_sample(self) -> bool:
        return self.path in SAMPLES


class Data(Source):
    """The source, and what its values stand for."""

    categorical: Names = ()
    base_levels: dict[str, str] = {}
    cumulative: bool | None = Field(
        None, title="Cumulative", description="Whether each figure includes the earlier ones."
    )
    basis: Basis | None = Field(
        None, title="Basis", description="Paid leaves an unpaid reserve, and reported leaves IBNR."
    )

    valuation: date | None = Field(
        None,
        title="Valuation date",
        description="As 2026-12-31. Automatic is the latest diagonal, or the end of the last transaction's month.",
    )
    grain: Grain | None = Field(
        None, title="Origin grain", description="Automatic is the file's own, and a year for loss dates."
    )
    age_grain: Grain | None = Field(
        None, title="Age grain", description="Automatic is the file's own, and the origins' for transactions."
    )
    age_unit: Grain | None = Field(None, title="Ages count", description="What ages such as 1, 2, 3 are counted in.")
    first_age: int | None = Field(
        None, ge=1, le=1200, title="First age", description="In months: 6 if ages 1, 2, 3 stand for 6, 18, 30."
    )
    year_end: int | None = Field(
        None, ge=1, le=12, title="Year ends in month", description="For fiscal years: 6 if they end in June."
    )
    upper_triangle: bool | None = Field(
        None, title="Upper triangle only", description="Of a complete square, use what was known at the time."
    )
    run_off: bool | None = Field(
        None, title="In run-off", description="Whether nothing has moved in a segment whose figures stop early."
    )
    ragged: bool | None = Field(
        None, title="Ragged diagonal", description="Project an origin that ends early from its own last figure."
    )
    nothing_missing: bool | None = Field(
        None,
        title="Nothing is missing",
        description="Whether movements that start late or skip a period are the whole history.",
    )
    large_claim: float | None = Field(
        None, gt=0, title="Large claim threshold", description="Splits each segment into attritional and large claims."
    )
    retention: float | None = Field(
        None, gt=0, title="Retention per claim", description="Reinsurers pay what each claim costs above this."
    )
    limit: float | None = Field(
        None, gt=0, title="Limit per claim", description="The most that they pay on one claim. Blank is unlimited."
    )

    def source(self) -> Source:
        return Source(**{name: getattr(self, name) for name in Source.model_fields})


class Roles(Value):
    response: str | None = Field(None, title="Response", description="What the model predicts.")
    exposure: str | None = Field(None, title="Exposure", description="The response is a total over this much exposure.")
    weight: str | None = Field(None, title="Weight", description="The response is an average of this many.")
    offset: str | None = Field(
        None,
        title="Offset",
        description="A known effect on the scale of the link: for a log link, the log of a factor.",
    )
    predictors: Names | None = Field(None, title="Predictors", description="The rating factors.")
    controls: Names = Field(
        (), title="Controls", description="Fitted, then held at one level and left out of the tariff, as a year is."
    )
    policy: str | None = Field(
        None, title="Policy id", description="Rows of one policy stay together in every split and fold."
    )
    holdout: str | None = Field(None, title="Holdout column", description="Rows where this is 1 are only scored.")
    fold: str | None = Field(None, title="Fold column", description="The cross-validation fold of each row.")
    time: str | None = Field(
        None, title="Time", description="Hold out the latest rows, and cut the folds in time order."
    )
    trusted: Names = Field(
        (), title="Trusted", description="Predictors to fit even though they seem to give the answer away."
    )
    origin: str | None = Field(None, title="Origin", description="The accident or underwriting period.")
    age: str | None = Field(None, title="Age", description="The development age or valuation date.")
    value: str | None = Field(None, title="Value", description="The amount or count that develops.")
    reported: str | None = Field(None, title="Reported", description="Reported amounts, beside a paid value.")
    case: str | None = Field(None, title="Case reserves", description="Reported is the paid value plus these.")
    claim: str | None = Field(None, title="Claim id", description="Gives claim counts, and follows each claim.")
    count: str | None = Field(None, title="Claim count", description="The number of claims reported.")
    closed: str | None = Field(None, title="Closed count", description="The number of claims closed.")
    open: str | None = Field(None, title="Open count", description="The number of claims still open.")
    recoveries: str | None = Field(
        None, title="Recoveries", description="Salvage and subrogation received, beside claims that are gross of them."
    )
    ceded: str | None = Field(None, title="Ceded value", description="The reinsurers' part of the value.")
    ceded_case: str | None = Field(None, title="Ceded case", description="Their part of the case reserves.")
    ceded_reported: str | None = Field(None, title="Ceded reported", description="Their part of the reported amounts.")
    net: str | None = Field(None, title="Net value", description="The value net of reinsurance, in place of ceded.")
    net_case: str | None = Field(None, title="Net case", description="The case reserves net of reinsurance.")
    net_reported: str | None = Field(None, title="Net reported", description="The reported amounts net of reinsurance.")
    premium: str | None = Field(None, title="Premium", description="The premium of each origin.")
    segment: Names = Field((), title="Segments", description="Each combination is a triangle of its own.")


class Split(Value):
    holdout: float = Field(0, ge=0, le=0.9, description="The share of policies drawn by the seed to hold out.")
    stratified: bool = Field(
        False, title="Stratified", description="Give the holdout and each fold their share of the claims."
    )
    threshold: float | None = Field(None, ge=0, le=1, description="The probability from which a row is a yes.")


class Recipe(Value):
    model: str
    name: str = ""
    seed: int = Field(1, ge=0, lt=2**31, title="Seed", description="The same seed gives the same splits and figures.")
    data: Data
    steps: tuple[dict[str, Any], ...] = ()
    roles: Roles = Roles()
    split: Split = Split()
    options: dict[str, Any] = {}


def _with_plain_paths(text: str) -> str:
    r"""A path pasted from Windows, such as "C:\new\table.csv", means its backslashes. TOML would see escapes."""

    def plain(found: re.Match[str]) -> str:
        quoted = found[0]
        is_path = re.fullmatch(rf'"(?:[a-z]:\\.*|.*\.(?:{FILE_ENDINGS}))"', quoted, re.IGNORECASE)
        unescaped = re.sub(r'\\(?:[\\"]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})', "", quoted)
        return quoted.replace("\\", "/") if is_path and "\\" in unescaped else quoted

    # Comments and the other kinds of string are matched only to be passed over.
    return re.sub(r"""#.*|(?s:"{3}.*?"{3}|'{3}.*?'{3})|'[^'\n]*'|"(?:[^"\\\n]|\\.)*\"""", plain, text)


def read_recipe(path: Path, within: tuple[Path, ...] = ()) -> Recipe:
    try:
        values = tomllib.loads(_with_plain_paths(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Could not read the recipe {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        message = f"{path.name} is not a recipe in TOML, saved as UTF-8: {error}."
        if isinstance(error, tomllib.TOMLDecodeError) and "\\" in path.read_text(encoding="utf-8-sig"):
            message += " Text that holds a backslash goes in single quotes."
        raise InputError(message) from None
    recipe = checked(Recipe, values)

    def embed(value: Any) -> Any:
        """A study may name another recipe's file in place of spelling it out."""
        if isinstance(value, str) and value.endswith(".toml"):
            if (other := (path.parent / value).resolve()) in (*within, path.resolve()):
                raise InputError(f"{path.name} refers back to itself through {value}. Remove that line.")
            return read_recipe(other, (*within, path.resolve())).model_dump(mode="json", exclude_defaults=True)
        return [embed(part) for part in value] if isinstance(value, list) else value

    recipe = recipe.but(options={name: embed(value) for name, value in recipe.options.items()})
    return _with_paths(recipe, lambda named: os.path.abspath(path.parent / named)).but(name=recipe.name or path.stem)


def _with_paths(recipe: Recipe, move: Callable[[str], str]) -> Recipe:
    steps = [
        step | {"path": move(step["path"])}
        if isinstance(step.get("path"), str) and step["path"] not in SAMPLES
        else step
        for step in recipe.steps
    ]
    options = dict(recipe.options)
    # A close names the project that holds the last one.
    if isinstance(options.get("prior"), str) and options["prior"]:
        options["prior"] = move(options["prior"])
        if isinstance(copy := options.get("prior_copy"), dict) and isinstance(copy.get("path"), str):
            options["prior_copy"] = copy | {"path": move(copy["path"])}
    if isinstance(options.get("neighbours"), str):
        options["neighbours"] = move(options["neighbours"])
    if recipe.model == "rate_review":
        options |= {name: _file_moved(options[name], move) for name in REVIEW_FILES if name in options}
        if isinstance(lapse := options.get("lapse"), dict) and "data" in lapse:
            options["lapse"] = lapse | {"data": _file_moved(lapse["data"], move)}
    data = recipe.data if recipe.data.is_sample else recipe.data.but(path=move(recipe.data.path))
    return recipe.but(steps=steps, data=data, options=options)


def _file_moved(file: Any, move: Callable[[str], str]) -> Any:
    """A file is named by its path, or by a table of its path and how to read it."""
    if isinstance(file, dict) and "path" in file:
        return file | {"path": _file_moved(file["path"], move)}
    return move(file) if isinstance(file, str) and file not in SAMPLES else file


def files_of(recipe: Recipe) -> list[str]:
    """The path of every file that a recipe names."""
    paths: list[str] = []

    def note(path: str) -> str:
        paths.append(path)
        return path

    _with_paths(recipe, note)
    return paths


def write_recipe(recipe: Recipe, path: Path) -> None:
    def relative(named: str) -> str:
        with suppress(ValueError):  # Windows has no relative path to another drive.
            return Path(os.path.relpath(named, path.parent)).as_posix()
        return named

    with replacing(path) as stream:
        stream.write(as_toml(recipe, relative).encode())


def as_toml(recipe: Recipe, move: Callable[[str], str]) -> str:
    """`move` rewrites the path of each file."""
    values = _with_paths(recipe, move).model_dump(mode="json", exclude_defaults=True)
    return tomli_w.dumps(_without_nulls(values) | {"seed": recipe.seed})


def _without_nulls(value: Any) -> Any:
    """TOML has no null. A setting that is automatic is left out."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value
