"""The options of a rate review that turn its risk premium into rating tables."""

from engine.core.model import Model, option
from engine.core.recipe import Names


class TableOptions(Model):
    """The form of the tariff, and the judgement laid over it."""

    restricted: Names = option(
        (), "Restricted factors", "These keep the current relativities, and the rest refit around them.", picks="kept"
    )
    banned: Names = option(
        (), "Banned factors", "These leave the tariff, and the rest refit around them.", picks="kept"
    )
