"""The Net tab of a close: gross, ceded and net, by line and by origin."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Column, Findings, Input, Note, Page, Table, column, metric, ref, warning
from engine.reserving.close.net_options import NetOptions, Term
from engine.reserving.close.reinsurance import NetLine, net_of
from engine.reserving.projection import Projection

TAB = "Net"
BY_LINE = "net_lines"
BY_ORIGIN = "net_origins"
# The workbook's formula for a line's booked ultimate in one row, if it has one.
UltimateFormula = Callable[[Projection, int], str | None]


def net_findings(options: NetOptions, projections: list[Projection], ultimate_formula: UltimateFormula) -> Findings:
    """Nothing, if no line has reinsurance."""
    lines = [net_of(options, projection) for projection in projections]
    notes = _stray_notes(options, lines)
    if not any(line.is_reinsured for line in lines):
        return Findings(notes=notes)
    by_line = _by_line(lines)
    metrics = []
    for amounts in by_line.columns:
        if amounts.key.startswith(("net_", "ceded_")):
            formula = ref(BY_LINE, amounts.key, len(lines))
            metrics.append(metric(amounts.key, amounts.title, "money", amounts.total, formula))
    pages = [
        Page(tab=TAB, name="By line", tables=[by_line]),
        Page(tab=TAB, name="By origin", tables=[_by_origin(lines, ultimate_formula)]),
    ]
    return Findings(metrics=metrics, pages=pages, notes=notes)


def _reserve_name(lines: list[NetLine]) -> tuple[str, str]:
    """The key and title of ultimate less paid, which is IBNR where only reported amounts are known."""
    knows_paid = lines[0].projection.triangle.cells_of("paid") is not None
    knows_reported = lines[0].projection.triangle.cells_of("reported") is not None
    return ("ibnr", "IBNR") if knows_reported and not knows_paid else ("unpaid", "unpaid")


def _is_split(lines: list[NetLine]) -> bool:
    return all(line.projection.split for line in lines)


def _by_line(lines: list[NetLine]) -> Table:
    ends = np.cumsum([len(line.gross.ultimate) for line in lines]).tolist()
    spans = list(zip([0, *ends[:-1]], ends, strict=True))

    def added(key: str, title: str, figure: Callable[[NetLine], Array], plus: str, less: str = "") -> Column:
        """`plus` and `less` are the columns by origin that the workbook adds it up from."""
        amounts = np.array([figure(line).sum() for line in lines])
        formulas = []
        for first, end in spans:
            sums = [f"SUM({ref(BY_ORIGIN, part, first, end - 1)})" for part in (plus, less) if part]
            formulas.append("-".join(sums))
        return column(key, title, "money", amounts, amounts.sum()).live([*formulas, f"SUM({ref(BY_LINE, key)})"])

    key, name = _reserve_name(lines)
    columns = [
        column("segment", "Line", "text", [line.projection.triangle.segment or "All" for line in lines]),
        added("gross", f"Gross {name}", lambda line: line.gross.unpaid, "gross"),
        added(f"ceded_{key}", f"Ceded {name}", lambda line: line.gross.unpaid - line.net.unpaid, "gross", "net"),
        added(f"net_{key}", f"Net {name}", lambda line: line.net.unpaid, "net"),
    ]
    if _is_split(lines):
        columns += [
            added("net_paid", "Net paid", lambda line: line.net.paid, "net_ultimate", "net"),
            added("net_case", "Net case reserves", lambda line: line.net.case, "net", "net_ibnr"),
            added("net_ibnr", "Net IBNR", lambda line: line.net.ibnr, "net_ibnr"),
        ]
    columns.append(added("net_ultimate", "Net ultimate", lambda line: line.net.ultimate, "net_ultimate"))
    return Table(key=BY_LINE, title="Gross, ceded and net", columns=columns)


def _by_origin(lines: list[NetLine], ultimate_formula: UltimateFormula) -> Table:
    places = [(line, row) for line in lines for row in range(len(line.gross.ultimate))]

    def amounts(key: str, title: str, figure: Callable[[NetLine], Array], formula: str = "") -> Column:
        """`formula` names other columns of the same row in braces."""
        values = np.concatenate([figure(line) for line in lines])
        shown = column(key, title, "money", values, values.sum())
        if not formula:
            return shown
        by_row = [formula.format_map(_Row(row)) for row in range(len(places))]
        return shown.live([*by_row, f"SUM({ref(BY_ORIGIN, key)})"])

    def shares(term: Term, title: str) -> Column:
        values = np.concatenate([line.shares[term].in_use for line in lines])
        return column(term, title, "percent", values).typed(_input(term, line, row) for line, row in places)

    name = _reserve_name(lines)[1]
    ultimates = [ultimate_formula(line.projection, row) for line, row in places]
    net_ibnr = "(1-{quota_share})*{kept_share}*({ultimate}-{reported})"
    columns = [
        column("segment", "Line", "text", [line.projection.triangle.segment or "All" for line, _ in places]),
        column("origin", "Origin", "text", [line.projection.triangle.origins[row] for line, row in places]),
        amounts("ultimate", "Gross ultimate", lambda line: line.gross.ultimate).live(
            [*ultimates, f"SUM({ref(BY_ORIGIN, 'ultimate')})"]
        ),
        amounts("gross", f"Gross {name}", lambda line: line.gross.unpaid, "{ultimate}-{paid}"),
        shares("kept_share", "IBNR kept"),
        shares("quota_share", "Quota share"),
        amounts("net", f"Net {name}", lambda line: line.net.unpaid, "{net_ultimate}-(1-{quota_share})*{cover_paid}"),
        amounts(
            "net_ultimate",
            "Net ultimate",
            lambda line: line.net.ultimate,
            "(1-{quota_share})*{cover_reported}+{net_ibnr}",
        ),
        amounts("net_ibnr", "Net IBNR", lambda line: line.net.ibnr, net_ibnr).hidden(),
        amounts("paid", "Gross paid", lambda line: line.gross.paid).hidden(),
        amounts("reported", "Gross reported", lambda line: line.gross.reported).hidden(),
        amounts("cover_paid", "Paid, before the quota share", lambda line: line.cover.paid).hidden(),
        amounts("cover_reported", "Reported, before the quota share", lambda line: line.cover.reported).hidden(),
    ]
    return Table(key=BY_ORIGIN, title="From gross to net", columns=columns)


class _Row(dict[str, str]):
    """The references to the cells of one row of the table by origin, by column."""

    def __init__(self, row: int) -> None:
        self._row = row

    def __missing__(self, key: str) -> str:
        return ref(BY_ORIGIN, key, self._row)


def _input(term: Term, line: NetLine, row: int) -> Input:
    triangle = line.projection.triangle
    typed = line.shares[term].typed[row]
    return Input(
        address={"sets": term, "segment": triangle.segment, "origin": triangle.origins[row]},
        changed=typed is not None,
        old=float(line.shares[term].automatic[row]),
        reason=typed.reason if typed else "",
        at_least=0,
        at_most=1,
    )


def _stray_notes(options: NetOptions, lines: list[NetLine]) -> list[Note]:
    origins = {line.projection.triangle.segment: line.projection.triangle.origins for line in lines}
    strays = [str(entry) for entry in options.cessions if entry.origin not in origins.get(entry.segment, ())]
    if not strays:
        return []
    return [warning(f"These cessions name no origin that is booked, and are not applied: {listing(strays)}.")]
