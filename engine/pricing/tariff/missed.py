"""The page of what a GLM missed, under the name that the GLM imports it by."""

from engine.pricing.pages.missed import what_was_missed

__all__ = ["what_was_missed"]
