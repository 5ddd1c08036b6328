"""Reading a file that another program has open."""

import os
import sys
from io import BufferedReader
from pathlib import Path

# Windows' own names and values.
GENERIC_READ = 0x80000000
FILE_SHARE_READ_WRITE_DELETE = 7
OPEN_EXISTING = 3
INVALID_HANDLE_VALUE = -1


def open_shared(path: Path) -> BufferedReader:
    """Open a file to read.

    Excel keeps the right to delete a workbook that it has open from OneDrive or SharePoint. Windows then admits only
    readers who allow that, which Python's own `open` does not.
    """
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create_file.restype = ctypes.c_ssize_t
        access = ctypes.c_uint32(GENERIC_READ)
        handle = create_file(str(path), access, FILE_SHARE_READ_WRITE_DELETE, None, OPEN_EXISTING, 0, None)
        if handle == INVALID_HANDLE_VALUE:
            raise ctypes.WinError(ctypes.get_last_error())
        return open(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT), "rb")
    return path.open("rb")
