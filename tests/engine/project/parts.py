"""Taking a project file apart and putting it together again, as someone with a zip tool might."""

import io
import json
import zipfile
import zlib

import numpy as np

from engine.project.archive import CHECKSUMS


def parts_of(path):
    with zipfile.ZipFile(path) as package:
        return {name: package.read(name) for name in package.namelist()}


def write_parts(parts, path, renew_checksums=True):
    if renew_checksums and CHECKSUMS in parts:
        checksums = {name: zlib.crc32(content) for name, content in parts.items() if name != CHECKSUMS}
        parts = parts | {CHECKSUMS: json.dumps(checksums).encode()}
    with zipfile.ZipFile(path, "w") as package:
        for name, content in parts.items():
            package.writestr(name, content)


def array_in(content):
    return np.load(io.BytesIO(content))


def as_part(value):
    if not isinstance(value, np.ndarray):
        return json.dumps(value).encode()
    stream = io.BytesIO()
    np.save(stream, value)
    return stream.getvalue()
