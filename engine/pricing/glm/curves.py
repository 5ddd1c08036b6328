"""Bases for smooth effects, and the penalties on their wiggliness (Wood 2017, Generalized Additive Models, ch. 5)."""

from typing import Any

import numpy as np

from engine.core.arrays import Array


def hats(values: Array, knots: Array) -> Array:
    """Piecewise-linear, and level beyond the end knots. A coefficient is the height at its knot."""
    return np.column_stack([np.interp(values, knots, row) for row in np.eye(len(knots))])


def _cardinal(knots: Array) -> Any:
    """The natural cubic splines that are 1 at one knot and 0 at the others."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")


def natural_spline(values: Array, knots: Array) -> Array:
    """Cubic between the knots and straight beyond them. A coefficient is the height at its knot."""
    spline = _cardinal(knots)
    inside = np.clip(values, knots[0], knots[-1])
    basis = np.asarray(spline(inside))
    beyond = np.flatnonzero(values != inside)
    basis[beyond] += spline(inside[beyond], 1) * (values[beyond] - inside[beyond])[:, None]
    return basis


def wiggliness(knots: Array) -> Array:
    """The matrix S with b'Sb = the integral of f''(x)^2, where f is the natural spline of heights b on [0, 1].

    f'' is straight between knots, so a gap h with f'' = u and v at its ends adds h (u^2 + uv + v^2) / 3.
    """
    knots = (knots - knots[0]) / np.ptp(knots)
    second_derivatives = _cardinal(knots)(knots, 2)
    gaps = np.diff(knots)
    squares = np.diag(np.append(gaps, 0) + np.append(0, gaps)) / 3
    products = (np.diag(gaps, 1) + np.diag(gaps, -1)) / 6
    return np.asarray(second_derivatives.T @ (squares + products) @ second_derivatives)


def thin_plate(points: Array, knots: Array) -> Array:
    """The radial basis r^2 log r, where r is the distance from each point to each knot (Duchon 1977)."""
    squares = ((points[:, None, :] - knots) ** 2).sum(axis=2)
    return np.asarray(squares * np.log(np.maximum(squares, 1e-300)) / 2)


def bending_directions(knots: Array) -> Array:
    """The combinations of knots that hold no plane, scaled so that bending energy is their sum of squares."""
    plane = np.column_stack([np.ones(len(knots)), knots])
    free = np.linalg.svd(plane)[0][:, 3:]
    energies, directions = np.linalg.eigh(free.T @ thin_plate(knots, knots) @ free)
    return np.asarray(free @ directions / np.sqrt(energies))


def spread_out(points: Array, most: int, weights: Array | float = 1.0) -> Array:
    """Knots that cover the points: each is the one whose squared distance from those before it weighs most."""
    knots: list[Array] = []
    # The first is the furthest from the middle. Adding 1 lets a lone point be chosen.
    distances = ((points - points.mean(axis=0)) ** 2).sum(axis=1) + 1
    while len(knots) < most and distances.max() > 1e-8:
        knot = points[(distances * weights).argmax()]
        from_knot = ((points - knot) ** 2).sum(axis=1)
        distances = np.minimum(distances, from_knot) if knots else from_knot
        knots.append(knot)
    return np.array(knots)
