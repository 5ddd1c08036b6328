"""The menu entry for the frequency-severity method."""

from dataclasses import replace
from typing import Literal

from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Page
from engine.data.triangle import Triangle
from engine.reserving.methods.frequency_severity import FrequencySeverityFit, amounts_of, severity_and_counts
from engine.reserving.pages.frequency_severity import frequency_severity_findings, frequency_severity_formulas
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection


class FrequencySeverity(PatternedModel):
    """Develops the number of claims and their average cost apart, and multiplies the two.

    Use it when claim counts are steadier than amounts, or to see which of the two is driving a change. It needs
    reported claim counts, and uses closed counts too if there are any. The tail is the severity's.

    Counts and severity shows each origin's ultimate claims and average cost. Each triangle has its own factors.
    """

    title = "Frequency-severity"

    severity_average: Literal["volume", "simple"] = option(
        "simple", "Severity's average", "The average above is that of the counts.", advanced=False
    )

    def patterns(self, triangle: Triangle) -> list[Triangle]:
        return severity_and_counts(triangle)

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return []

    def fit(self, triangle: Triangle) -> FrequencySeverityFit:
        """Closed claims may lack a factor, as the reported ones then serve alone."""
        severity, reported_counts, *closed_counts = self.patterns(triangle)
        for_severity = self.model_copy(update={"average": self.severity_average})
        for_counts = self.model_copy(update={"tail": "none", "tail_factor": None})
        counts = [for_counts.develop(reported_counts)]
        counts += [for_counts.develop(closed, strict=False) for closed in closed_counts]
        return FrequencySeverityFit(
            amounts=amounts_of(triangle), severity=for_severity.develop(severity), counts=counts
        )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        fit = self.fit(triangle)
        # The amounts become the main triangle, even if they were paired with it.
        fit = replace(fit, amounts=replace(fit.amounts, paired=""))
        return Projection(
            triangle=fit.amounts,
            completed=fit.completed,
            ultimates=fit.ultimates,
            describe=lambda: frequency_severity_findings(fit),
            follows_latest=True,
            live=frequency_severity_formulas(fit),
        )
