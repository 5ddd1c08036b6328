"""How a check says that a project file cannot be trusted."""


class Unsound(Exception):
    """The message says which part is wrong."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Unsound(fault)
