"""Start the command line when given a command, and the window otherwise."""

import gc
import sys
from typing import Any

COMMANDS = {"run", "models", "score", "-h", "--help", "--version"}


def write_pdf(*arguments: Any) -> None:
    """Qt is loaded only for a command that asks for a PDF."""
    from gui.printing.pdf import write_pdf_without_window

    write_pdf_without_window(*arguments)


def command_line(arguments: list[str]) -> int:
    """Modules never die, so the collector is kept from visiting them as they load, and again on the way out."""
    gc.disable()
    import engine.cli

    if arguments[0] in ("run", "score"):
        import engine.run
    gc.freeze()
    gc.enable()
    status = engine.cli.main(arguments, write_pdf)
    gc.freeze()
    return status


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in COMMANDS:
        sys.exit(command_line(arguments))
    import gui.app

    sys.exit(gui.app.main(arguments))


if __name__ == "__main__":
    main()
