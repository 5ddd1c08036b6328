"""Start the command line when given a command, and the window otherwise."""

import sys

COMMANDS = {"run", "models", "score", "-h", "--help", "--version"}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in COMMANDS:
        from engine.cli import main as start
    else:
        from gui.app import main as start
    sys.exit(start(arguments))


if __name__ == "__main__":
    main()
