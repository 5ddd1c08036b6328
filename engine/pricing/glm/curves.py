"""Bases for smooth effects, and the penalties on their wiggliness."""

from typing import Any

import numpy as np

from engine.core.arrays import Array


def hats(values: Array, knots: Array) -> Array:
    """Piecewise-linear, and level beyond the end knots. A coefficient is the height at its knot."""
    return np.column_stack([np.interp(values, knots, row) for row in np.eye(len(knots))])


def _cardinal(knots: Array) -> Any:
    from scipy.interpolate import CubicSpline

    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")


def natural_spline(values: Array, knots: Array) -> Array:
    """Cubic between the knots and straight beyond them. A coefficient is the height at its knot."""
    spline, inside = _cardinal(knots), np.clip(values, knots[0], knots[-1])
    return np.asarray(spline(inside) + spline(inside, 1) * (values - inside)[:, None])


def wiggliness(knots: Array) -> Array:
    """The integral of a natural spline's squared second derivative, which is straight between knots."""
    knots = (knots - knots[0]) / np.ptp(knots)
    bends, gaps = _cardinal(knots)(knots, 2), np.diff(knots)
    mass = np.diag(np.append(gaps, 0) + np.append(0, gaps)) / 3 + (np.diag(gaps, 1) + np.diag(gaps, -1)) / 6
    return np.asarray(bends.T @ mass @ bends)


def thin_plate(points: Array, knots: Array) -> Array:
    squares = ((points[:, None, :] - knots) ** 2).sum(axis=2)
    return np.asarray(squares * np.log(np.maximum(squares, 1e-300)) / 2)


def bending_directions(knots: Array) -> Array:
    """The combinations of knots that hold no plane, scaled so that bending energy is their sum of squares."""
    plane = np.column_stack([np.ones(len(knots)), knots])
    free = np.linalg.svd(plane)[0][:, 3:]
    energies, directions = np.linalg.eigh(free.T @ thin_plate(knots, knots) @ free)
    return np.asarray(free @ directions / np.sqrt(energies))


def spread_out(points: Array, most: int) -> Array:
    """Knots that cover the points: each is the one furthest from those before it."""
    chosen, distances = list[Array](), ((points - points.mean(axis=0)) ** 2).sum(axis=1) + 1
    while len(chosen) < most and distances.max() > 1e-8:
        chosen.append(points[distances.argmax()])
        distances = np.minimum(distances if chosen[1:] else np.inf, ((points - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen)
