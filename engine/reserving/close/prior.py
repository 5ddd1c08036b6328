"""Finding the booked closes that a run is to be compared with."""

import json
import zipfile
import zlib
from pathlib import Path

from pydantic import TypeAdapter

from engine.core.errors import InputError
from engine.data.book import Book
from engine.reserving.close.company_options import CompanyOptions, PriorCopy
from engine.reserving.close.record import BookedClose, measures_of

# The parts of a project file. The closes have their own, so that the rest need not be unpacked.
CLOSES = "closes.json"
CHECKSUMS = "checksums.json"
MOST_BYTES = 256 << 20


def closes_as_json(closes: tuple[BookedClose, ...]) -> bytes:
    """As a project file holds them."""
    return TypeAdapter(tuple[BookedClose, ...]).dump_json(closes)


def closes_in(package: zipfile.ZipFile) -> tuple[BookedClose, ...]:
    """Those of a project file. Raises a ValueError if they are not as they were saved."""
    if CLOSES not in package.namelist():
        return ()
    part = package.getinfo(CLOSES)
    if part.file_size > MOST_BYTES or json.loads(package.read(CHECKSUMS))[CLOSES] != part.CRC:
        raise ValueError("The closes were changed outside Lossworks")
    return TypeAdapter(tuple[BookedClose, ...]).validate_json(package.read(CLOSES))


def read_closes(path: Path) -> tuple[BookedClose, ...]:
    """The closes that were booked in a project, of which there must be one."""
    try:
        with zipfile.ZipFile(path) as package:
            closes = closes_in(package)
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}. Check the path.", "prior") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError):
        message = f"{path.name} is damaged, or is not a Lossworks project. Name a backup or an earlier copy."
        raise InputError(message, "prior") from None
    if not closes:
        message = f"{path.name} holds no booked close. Open it, choose Reserving > Book this close, and save it."
        raise InputError(message, "prior")
    return closes


def with_earlier_closes(model: CompanyOptions, book: Book, name: str) -> CompanyOptions:
    """Holding just the closes that come before this one, of the same book. `name` is the run's."""
    month = valuation_month(book)
    earlier = [close for close in model.closes if close.valuation_month < month and not _mismatch(close, book)]
    return model.model_copy(update={"closes": _of_run(earlier, name), "prior_copy": _prior_copy(model, book, name)})


def valuation_month(book: Book) -> int:
    """That of its latest diagonal, in the calendar's months."""
    return max(triangle.valuation_month for triangle in book.triangles.values())


def _prior_copy(model: CompanyOptions, book: Book, name: str) -> PriorCopy | None:
    if not model.prior:
        return None
    path = Path(model.prior)
    if model.prior_copy and model.prior_copy.path == model.prior:
        closes = model.prior_copy.closes
    else:
        closes = read_closes(path)
    month = valuation_month(book)
    alike = [close for close in closes if not _mismatch(close, book)]
    if not alike:
        reason = _mismatch(closes[-1], book)
        raise InputError(f"The close in {path.name} {reason}. Name the project of this book's last close.", "prior")
    earlier = [close for close in alike if close.valuation_month <= month]
    if not earlier:
        message = f"The close in {path.name} is at {alike[0].when}, after this one. Name an earlier close's project."
        raise InputError(message, "prior")
    return PriorCopy(path=model.prior, closes=_of_run(earlier, name))


def _of_run(closes: list[BookedClose], name: str) -> tuple[BookedClose, ...]:
    """Where several runs were booked at one date, that of the same name, or else the last."""
    by_month: dict[int, BookedClose] = {}
    for close in closes:
        rival = by_month.get(close.valuation_month)
        if rival is None or close.name == name or rival.name != name:
            by_month[close.valuation_month] = close
    return tuple(by_month.values())


def _mismatch(close: BookedClose, book: Book) -> str:
    """Why a close is not one of this book, or nothing if it is."""
    booked = {line.segment: line for line in close.lines}
    triangle = next((triangle for triangle in book.triangles.values() if triangle.segment in booked), None)
    if triangle is None:
        return "has none of these segments"
    line = booked[triangle.segment]
    if line.origin_months != triangle.origin_months:
        return f"has origins of {line.origin_months} months, and this one of {triangle.origin_months}"
    measure = next(iter(measures_of(triangle)))
    if line.measure != measure:
        return f"starts from {line.measure or 'unnamed'} amounts, and this one from {measure or 'unnamed'} amounts"
    return ""
