"""What a close adds to its lines' projections: the company's pages, the movement, and the record to be booked."""

from dataclasses import dataclass

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.formats import shown
from engine.core.progress import Progress
from engine.core.results import Column, Findings, Page, column, ref, warning
from engine.reserving.close.company import Change, Company, Line
from engine.reserving.close.company_options import CompanyOptions
from engine.reserving.close.record import BookedClose
from engine.reserving.pages.company import company_findings, net_unpaid
from engine.reserving.pages.company_flows import line_cash_flow_page
from engine.reserving.pages.company_range import LINES as RANGE_LINES
from engine.reserving.pages.company_range import company_range_findings
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.ledger import ledger_findings
from engine.reserving.pages.links import Links
from engine.reserving.pages.reinsurance import net_findings
from engine.reserving.pages.since_booked import MOVEMENT, line_movement_pages, movement_findings
from engine.reserving.pages.totals import error_column
from engine.reserving.pages.ulae import ulae_findings
from engine.reserving.projecting import Outcome, Projector
from engine.reserving.projection import Projection


@dataclass(frozen=True)
class Closing:
    """A company's close, beside the last one that was booked."""

    company: Company
    record: BookedClose
    # Empty where there is no earlier close.
    changes: list[Change]
    # The lines to which the last close's selections could not be applied.
    uncarried: list[str]

    @classmethod
    def of(
        cls, model: CompanyOptions, projector: Projector, outcomes: list[Outcome], name: str, progress: Progress
    ) -> "Closing":
        """`name` is the run's."""
        company = Company(model, projector.book, outcomes, projector.lines(outcomes))
        record = company.record(name)
        last = model.last_close()
        if last is None:
            return cls(company, record, changes=[], uncarried=[])
        carried = _carried_ultimates(model.as_last_booked(last), projector, company.lines, progress)
        uncarried = [line.segment or "this line" for line in company.lines if carried[line] is None]
        return cls(company, record, company.changes(last, carried.__getitem__), uncarried)

    def findings(self, links: Links) -> Findings:
        """The company's figures and pages."""
        company = self.company
        ulae = ulae_findings(company, links)
        net = self._net_findings(links)
        ranged = self._range_findings(links) if company.has_range else Findings()
        further = [*ulae.columns, _error_column(company, ranged, links)]
        findings = company_findings(company, links, further, net_unpaid(net)) + ulae.findings + net + ranged
        if self.changes:
            findings += movement_findings(self.changes, company.model.earlier_closes(), self.record, links)
        if self.uncarried:
            text = f"The last close's selections do not apply to today's data of {listing(self.uncarried)}"
            findings += Findings(notes=[warning(f"{text}, so all of its change is shown as experience.")])
        return findings + ledger_findings(company.book)

    def _net_findings(self, links: Links) -> Findings:
        def ultimate_formula(projection: Projection, row: int) -> str | None:
            return links.into(projection, ref("origins", "ultimate", row)) if links.is_live else None

        return net_findings(self.company.model, [line.projection for line in self.company.lines], ultimate_formula)

    def _range_findings(self, links: Links) -> Findings:
        projections = [line.projection for line in self.company.lines]
        reserves = [links.into(projection, total_of("reserve")) for projection in projections]
        return company_range_findings(self.company.model, projections, reserves if links.is_live else None)

    def with_totals_in_sight(self, findings: Findings) -> Findings:
        """Each page of the open line states its reserve and the company's."""
        record = self.record
        title = self.company.lines[0].payments.triangle.reserve_title
        in_all = shown("money", record.reserve)
        pages = []
        for page in findings.pages:
            line = record.line(page.scope)
            if line and page.context:
                figures = f"{title} {shown('money', line.reserve)}  ·  Company {in_all}"
                page = page.model_copy(update={"context": page.context.model_copy(update={"figures": figures})})
            pages.append(page)
        return findings.model_copy(update={"pages": pages})

    def with_open_line_first(self, findings: Findings) -> Findings:
        """Movement opens on the line that is being looked at. The tabs keep their order."""
        tabs = findings.tabs()
        if MOVEMENT not in tabs:
            return findings
        tabs[MOVEMENT].sort(key=lambda page: not page.scope)
        return findings.model_copy(update={"pages": [page for pages in tabs.values() for page in pages]})

    def cash_flow_page(self, projection: Projection) -> Page:
        """That of one line."""
        line = next(line for line in self.company.lines if line.projection is projection)
        return line_cash_flow_page(line, self.company.model.for_segment(line.segment).discount)

    def movement_pages(self, projection: Projection) -> list[Page]:
        """Those of one line of several. A single line's are the company's."""
        if len(self.changes) < 2:
            return []
        change = next(change for change in self.changes if change.line and change.line.projection is projection)
        return line_movement_pages(change, self.company.model.earlier_closes(), self.record)


def _error_column(company: Company, ranged: Findings, links: Links) -> Column:
    """Each line's standard error, as the range has it. The window shows it there."""
    if not company.has_range:
        return error_column([line.projection for line in company.lines]).hidden()
    errors = column("reserve_se", "Standard error", "money", ranged.table(RANGE_LINES)["reserve_se"].values)
    return links.live(errors, [ref(RANGE_LINES, "reserve_se", row) for row in range(len(company.lines))]).hidden()


def _carried_ultimates(
    as_booked: CompanyOptions, projector: Projector, lines: list[Line], progress: Progress
) -> dict[Line, Array | None]:
    """Today's ultimates under the last close's selections. A line whose selections are the same is not refitted."""
    triangles = [projector.book.triangles[line.labels] for line in lines]
    outcomes: list[Outcome | None]
    try:
        outcomes = [*projector.project_some(as_booked.pinned(triangles), triangles, progress)]
    except InputError:
        if len(lines) == 1:
            return {lines[0]: None}
        # One line's fault must not cost the others their split.
        return {line: _carried_ultimates(as_booked, projector, [line], progress)[line] for line in lines}
    return {
        line: outcome.ultimates if isinstance(outcome, Projection) else None
        for line, outcome in zip(lines, outcomes, strict=True)
    }
