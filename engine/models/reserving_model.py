"""What a reserving method is."""

from engine.models.contract import ReservingModel

__all__ = ["ReservingModel"]
