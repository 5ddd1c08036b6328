"""What kind of file it is, by its first bytes. Systems export text as .xls, and people rename workbooks to .csv."""

import re
from pathlib import Path
from typing import Literal

from engine.reading.shared_files import open_shared

Kind = Literal["workbook", "parquet", "gzip", "markup", "text"]
_SIGNATURES: dict[bytes, Kind] = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb"PAR1[\x00-\x08\x15]": "parquet",
    rb"\x1f\x8b": "gzip",
    rb"(?i)(\xef\xbb\xbf)?\s*(<(\?xml|!doctype|html|table|head|meta)\b|mime-version:)": "markup",
}


def kind_of(path: Path) -> Kind:
    """Text, unless its first bytes say otherwise."""
    with open_shared(path) as stream:
        head = stream.read(256)
    return next((kind for signature, kind in _SIGNATURES.items() if re.match(signature, head)), "text")
