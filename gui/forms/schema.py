"""What a form needs to know of a setting, read from the JSON schema of the class that declares it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

# The settings that are held as fractions, and are shown and typed as percentages.
SHARES = {
    "discount",
    "expenses",
    "inflation",
    "large_losses",
    "loss_ratio",
    "max_decrease",
    "max_increase",
    "paired_weight",
    "predictor_share",
    "quota_share",
    "risk_level",
    "subsample",
    "systemic",
    "target_change",
    "trend",
}


@dataclass(frozen=True)
class Setting:
    """One field of a model, a step or a recipe."""

    name: str
    schema: dict[str, Any]
    is_required: bool = False

    @property
    def title(self) -> str:
        """Its label."""
        return str(self.schema["title"])

    @property
    def about(self) -> str:
        """Its tooltip."""
        return str(self.schema.get("description", ""))

    @property
    def default(self) -> Any:
        """None if it has none."""
        return self.schema.get("default")

    @property
    def picks(self) -> str:
        """What it names, such as a column or other runs. Empty for a plain value."""
        return str(self.schema.get("picks", ""))

    @property
    def guess(self) -> str:
        """The pattern of the name that it is likely to pick."""
        return str(self.schema.get("guess", ""))

    @property
    def is_advanced(self) -> bool:
        """Whether it is folded away at first."""
        return bool(self.schema.get("advanced"))

    @property
    def is_share(self) -> bool:
        """Whether it is shown as a percentage."""
        return self.name in SHARES

    @property
    def variants(self) -> list[dict[str, Any]]:
        """The schema of each type that it may take."""
        return list(self.schema.get("anyOf", [self.schema]))

    @property
    def choices(self) -> list[Any]:
        """Its values, if they are a closed list."""
        choices = []
        for variant in self.variants:
            choices += variant.get("enum", [])
            if "const" in variant:
                choices.append(variant["const"])
        return choices

    def variant(self, json_type: str) -> dict[str, Any] | None:
        """The schema that it follows when it is of this type, or None if it never is."""
        return next((variant for variant in self.variants if variant.get("type") == json_type), None)

    def takes(self, json_type: str) -> bool:
        """Whether it may be of this type: null, boolean, integer, number, string, array or object."""
        return self.variant(json_type) is not None


@cache
def settings_in(declaring: type[BaseModel]) -> dict[str, Setting]:
    """By name, in the order in which they are declared."""
    schema = declaring.model_json_schema()
    required = schema.get("required", ())
    return {name: Setting(name, field, name in required) for name, field in schema["properties"].items()}
