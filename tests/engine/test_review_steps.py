"""A review's steps on next year's files."""

from datetime import date

from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.prepare.perils import basis_of, perils_of
from engine.prepare.replay import with_steps
from engine.review_files import tables_at
from engine.review_steps import Answers, first_plan, next_plan
from tests.motor_book import motor_files


def tables(folder, year):
    files = motor_files(folder, 600, year=year)
    return {use: tables_at(Source(path=str(getattr(files, use))), Progress())[0] for use in ("policies", "claims")}


def test_the_dates_move_on_and_typed_development_lapses(tmp_path):
    answers = Answers(effective=date(2027, 7, 1), valuation=date(2026, 12, 31))
    first = first_plan(tables(tmp_path, 2026), answers, Progress()).dataset
    typed = {"peril_development": {"factors": {"Injury": {"2026": 2.0}}}, "peril_caps": {"caps": {"Injury": 9000}}}
    first = with_steps(first, [step | typed.get(step["kind"], {}) for step in first.steps], Progress())

    def injury(dataset):
        return next(peril for peril in perils_of(dataset) if peril.name == "Injury")

    corrected = next_plan(first, tables(tmp_path, 2026), Answers(), Progress()).dataset
    assert basis_of(corrected) == basis_of(first)
    assert injury(corrected).record.development.typed == {2026: 2.0}

    later = next_plan(first, tables(tmp_path, 2027), Answers(), Progress()).dataset
    assert later.key == first.key
    assert (basis_of(later).valuation, basis_of(later).effective) == (date(2027, 12, 31), date(2028, 7, 1))
    assert injury(later).cap == 9000
    assert not injury(later).record.development.typed
    assert any("are dropped" in note.text for note in later.remarks)
