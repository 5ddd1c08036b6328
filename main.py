"""Start the command line when given a command, and the window otherwise."""

import sys
from typing import Any

COMMANDS = {"run", "models", "score", "-h", "--help", "--version"}


def write_pdf(*arguments: Any) -> None:
    """Qt is loaded only for a command that asks for a PDF."""
    from gui.printing.pdf import write_pdf_without_window

    write_pdf_without_window(*arguments)


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in COMMANDS:
        import engine.cli

        sys.exit(engine.cli.main(arguments, write_pdf))
    import gui.app

    sys.exit(gui.app.main(arguments))


if __name__ == "__main__":
    main()
