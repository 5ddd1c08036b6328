"""The small language of derived columns and filters. It is parsed and walked, never executed."""

import ast
import operator
import re
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.data.dataset import Dataset

LONGEST = 2_000
DAY = np.timedelta64(1, "D")
_TOKEN = re.compile(
    r"""\[([^\]]+)\]|"([^"]*)"|'([^']*)'|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(\s*%)?"""
    r"""|([^\W\d][\w.]*)(\s*\()?|<>|[<>=!]?=|[\^#]"""
)
_SYMBOLS = {"=": "==", "<>": "!=", "^": "**"}
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _kind(values: Array) -> str:
    return {"f": "number", "M": "date"}.get(values.dtype.kind, "text")


def _unknown_where(values: Any, *sources: Array) -> Array:
    """True is 1 and false is 0. What rests on a missing value is missing."""
    return np.where(reduce(operator.or_, map(pd.isna, sources)), np.nan, values)


def _choose(test: Array, yes: Array, no: Array) -> Array:
    if _kind(yes) != _kind(no) or _kind(test) != "number":
        raise TypeError
    blank: Any = {"number": np.nan, "date": np.datetime64("NaT", "s")}.get(_kind(yes))
    return np.where(np.isnan(test), blank, np.where(test != 0, yes, no))


def _part(dates: Array, unit: str) -> Array:
    if _kind(dates) != "date":
        raise TypeError
    return _unknown_where(dates.astype(f"datetime64[{unit}]").astype(float), dates)


def _rounded(values: Array, places: Any = 0) -> Array:
    """Halves go away from zero, as in Excel."""
    return np.asarray(np.sign(values) * np.floor(np.abs(values) * 10.0**places + 0.5 + 1e-9) / 10.0**places)


def _of_one(function: Any) -> Callable[[Array], Any]:
    """numpy would take a second argument as the place to write its answer."""
    return lambda values: function(values)


def _extreme(function: Any, *values: Array) -> Any:
    return reduce(function, values)


def _missing(values: Array) -> Any:
    return pd.isna(values).astype(float)


def _year(dates: Array) -> Any:
    return _part(dates, "Y") + 1970


def _month(dates: Array) -> Any:
    return _part(dates, "M") % 12 + 1


def _date(text: Array) -> Array:
    if _kind(text) == "number":
        raise TypeError
    return text.astype("datetime64[s]")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_one(getattr(np, name)) for name in ("log", "exp", "sqrt", "abs", "floor")},
    "round": _rounded,
    "min": partial(_extreme, np.minimum),
    "max": partial(_extreme, np.maximum),
    "if": _choose,
    "missing": _missing,
    "year": _year,
    "month": _month,
    "date": _date,
}


def _without_quoted_text(token: re.Match[str]) -> str:
    return " " * len(token[0]) if token[0][0] in "[\"'" else token[0]


class Formula:
    """A formula as it was typed. `field` is the setting that its errors point to."""

    def __init__(self, text: str, field: str) -> None:
        self.text = text
        self.field = field
        self.columns: list[str] = []
        if len(text) > LONGEST:
            raise InputError(f"The formula is over {LONGEST:,} characters. Split it into several steps.", field)
        try:
            # Encoding refuses half a character, which no table could hold.
            line = " ".join(text.encode().decode().splitlines())
            self._tree = ast.parse(_TOKEN.sub(self._respell, line).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._fault(
                "cannot be read. Check its brackets, and write names with spaces as [Claim amount]"
            ) from None

    def _respell(self, token: re.Match[str]) -> str:
        """As Python's grammar, with every name replaced by one of ours."""
        bracketed, double, single, number, percent, word, call = token.groups()
        if double is not None or single is not None:
            return repr(double if double is not None else single)
        if number:
            value = min(float(number), 1e308)
            return f" {value / 100 if percent else value!r} "
        if word and word.lower() in ("and", "or", "not", "in"):
            return f" {word.lower()} {call or ''}"
        if call:
            if word.lower() not in FUNCTIONS:
                raise unknown("function", word, FUNCTIONS, self.field)
            return f"f_{word.lower()}("
        if word or bracketed:
            self.columns.append(word or bracketed)
            return f" c{len(self.columns) - 1} "
        if token[0] == "#":
            # Python would drop the rest as a comment.
            raise SyntaxError
        return _SYMBOLS.get(token[0], token[0])

    def conditions(self) -> list[str]:
        """The parts that `and` joins, or the whole formula if it is not such a list."""
        if not (isinstance(self._tree, ast.BoolOp) and isinstance(self._tree.op, ast.And)):
            return [self.text]
        masked = _TOKEN.sub(_without_quoted_text, self.text)
        cuts = [
            word.span()
            for word in re.finditer(r"(?<![\w.])and(?![\w.])", masked, re.IGNORECASE)
            if masked.count("(", 0, word.start()) == masked.count(")", 0, word.start())
        ]
        starts = [0, *(after for _, after in cuts)]
        ends = [*(before for before, _ in cuts), len(self.text)]
        return [self.text[start:end].strip() for start, end in zip(starts, ends, strict=True)]

    def _fault(self, problem: str) -> InputError:
        return InputError(f"The formula {self.text} {problem}.", self.field)

    def evaluate(self, dataset: Dataset) -> Array:
        """Numbers, dates, or text as objects. A result that is not finite is missing."""
        try:
            with np.errstate(all="ignore"):
                values = self._walk(self._tree, dataset)
        except (TypeError, ValueError, AttributeError, RecursionError):
            raise self._fault(
                "mixes numbers, dates and text, or gives a function the wrong values. Put text in quotation marks, "
                'and write dates as date("2026-12-31")'
            ) from None
        if _kind(values) == "number":
            values = np.where(np.isfinite(values), values, np.nan)
        return np.broadcast_to(values, len(dataset.frame)).copy()

    def _walk(self, node: ast.expr, dataset: Dataset) -> Array:
        def walk(child: ast.expr) -> Array:
            return self._walk(child, dataset)

        match node:
            case ast.Constant(value=float() | str() as value):
                return np.array([value], object if isinstance(value, str) else float)
            case ast.Name(id=name):
                column = dataset.trusted(self.columns[int(name[1:])], self.field)
                if isinstance(column.dtype, pd.CategoricalDtype):
                    return np.asarray(np.array([*column.cat.categories, None], object)[column.cat.codes])
                return column.to_numpy()
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return _arithmetic(ast.Sub if isinstance(sign, ast.USub) else ast.Add, np.zeros(1), walk(operand))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _compare(ast.Eq, walk(operand), np.zeros(1))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _ARITHMETIC:
                return _arithmetic(type(sign), walk(left), walk(right))
            case ast.BoolOp(op=ast.And(), values=parts):
                return _both([walk(part) for part in parts])
            case ast.BoolOp(op=ast.Or(), values=parts):
                return _either([walk(part) for part in parts])
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn() as word], comparators=[options]):
                members = options.elts if isinstance(options, ast.Tuple) else [options]
                values = walk(left)
                if isinstance(word, ast.In):
                    return _either([_compare(ast.Eq, values, walk(member)) for member in members])
                return _both([_compare(ast.NotEq, values, walk(member)) for member in members])
            case ast.Compare(left=left, ops=signs, comparators=rest) if set(map(type, signs)) <= _COMPARISONS.keys():
                sides = pairwise(walk(side) for side in (left, *rest))
                return _both([_compare(type(link), *pair) for link, pair in zip(signs, sides, strict=True)])
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name.startswith("f_"):
                return np.asarray(FUNCTIONS[name[2:]](*map(walk, arguments)))
        raise self._fault("uses something other than + - * / ^, comparisons, and, or, not, in and functions")


def _arithmetic(sign: Any, left: Array, right: Array) -> Array:
    """Dates differ by days, and move by days."""
    kinds = _kind(left), _kind(right)
    if kinds == ("date", "date") and sign is ast.Sub:
        return np.asarray((left - right) / DAY)
    if kinds == ("date", "number") and sign in (ast.Add, ast.Sub):
        right = right.astype("timedelta64[D]")
    elif kinds != ("number", "number"):
        raise TypeError
    return np.asarray(_ARITHMETIC[sign](left, right))


def _compare(sign: Any, left: Array, right: Array) -> Array:
    """Text is compared regardless of case, as in Excel."""
    if _kind(left) != _kind(right):
        raise TypeError
    sides = [left, right]
    if _kind(left) == "text":
        coded = [pd.factorize(side) for side in sides]
        sides = [np.array([*(word.casefold() for word in words), ""], object)[codes] for codes, words in coded]
    return _unknown_where(_COMPARISONS[sign](*sides), left, right)


def _both(parts: list[Array]) -> Array:
    """One false decides an `and`, whatever else is missing."""
    _need_conditions(parts)
    any_false = reduce(operator.or_, (part == 0 for part in parts))
    return np.where(any_false, 0.0, _unknown_where(1.0, *parts))


def _either(parts: list[Array]) -> Array:
    """One true decides an `or`, whatever else is missing."""
    _need_conditions(parts)
    any_true = reduce(operator.or_, (np.abs(part) > 0 for part in parts))
    return np.where(any_true, 1.0, _unknown_where(0.0, *parts))


def _need_conditions(parts: list[Array]) -> None:
    if any(_kind(part) != "number" for part in parts):
        raise TypeError
