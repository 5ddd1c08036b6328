"""Judging a model of several classes. The response holds each row's class, numbered from 0."""

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio

LEAST_CHANCE = 1e-15


def class_deviances(portfolio: Portfolio, chances: Array) -> Array:
    """Each row's -2 w log(p), where p is the chance given to its own class."""
    of_true_class = chances[np.arange(len(portfolio)), portfolio.response.astype(int)]
    return np.asarray(-2 * portfolio.prior * np.log(np.maximum(of_true_class, LEAST_CHANCE)))


def class_shares(portfolio: Portfolio) -> Array:
    """The flat model: each class's share of the weight."""
    return np.asarray(np.bincount(portfolio.response.astype(int), portfolio.prior) / portfolio.prior.sum())


def confusion_matrix(portfolio: Portfolio, chances: Array) -> Array:
    """The weight of each actual class, down, that is called each class, across."""
    classes = chances.shape[1]
    cells = portfolio.response.astype(int) * classes + chances.argmax(axis=1)
    return np.bincount(cells, portfolio.prior, classes * classes).reshape(classes, classes)


def class_margins(portfolio: Portfolio, chances: Array) -> Array:
    """The chance of each row's own class, less that of the likeliest other."""
    is_true = portfolio.response.astype(int)[:, None] == np.arange(chances.shape[1])
    return np.asarray(chances[is_true] - np.where(is_true, 0, chances).max(axis=1))
