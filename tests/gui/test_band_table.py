"""A banded number's table of bands, and what the report says was typed."""

from pytest import approx

from engine.export.report_parts import typed_changes
from tests.gui.pricing_sheet import Sheet
from tests.support import values, write


def test_a_band_is_typed_once_and_only_that_is_listed_as_typed(analyst, motor):
    book = motor[["Exposure", "ClaimCount", "Area"]].assign(Value=motor.DriverAge + motor.index % 10 / 10)
    analyst.open(write(book))
    analyst.fit("Models", "GLM")
    analyst.settings()
    banded = analyst.shape("Value", "Bands")
    edges = list(filter(None, values(banded, "edges:Value", "edge")))
    assert banded.findings.table("bands:Value").rows == len(edges) + 1

    row = next(iter(banded.findings.table("bands:Value")["relativity"].inputs))
    fixed = Sheet(analyst, "Relativities", "Value").enter(row, "relativity", "1.25\n")
    assert values(fixed, "bands:Value", "relativity")[row] == approx(1.25)
    page = next(page for page in fixed.findings.pages if page.name == "Value")
    assert sum(len(typed_changes(table)) for table in page.tables) == 1

    Sheet(analyst, "Relativities", "Value").delete(row, "relativity")
    fewer = Sheet(analyst, "Relativities", "Value", grid=-1).delete(0, "edge")
    assert list(filter(None, values(fewer, "edges:Value", "edge"))) == edges[1:]
