"""Settling the figures that are booked, and following them from one valuation to the next."""
