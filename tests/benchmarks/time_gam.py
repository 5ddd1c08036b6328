"""A Poisson GAM of eight smooths, with strengths by REML, beside mgcv's bam where Rscript is on the path."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.progress import THREADS
from tests.benchmarks.common import report
from tests.benchmarks.linear_fits import saved, timed_glm
from tests.benchmarks.portfolios import RAW, ROLES, factors, french


def compare(title, predictors, factors_shrunk, times):
    """Every number is a cubic regression spline of up to ten knots, and the `factors_shrunk` are random effects."""
    frame = predictors.join(french()[["ClaimNb", "Exposure"]])
    terms = {}
    formula = []
    for name in predictors:
        if name in factors_shrunk:
            terms[name] = {"shape": "credibility"}
            formula.append(f"s({name}, bs = 're')")
        elif pd.api.types.is_numeric_dtype(frame[name]):
            terms[name] = {"shape": "smooth"}
            formula.append(f"s({name}, bs = 'cr', k = {min(10, frame[name].nunique())})")
        else:
            formula.append(name)
    roles = ROLES["poisson"] | {"predictors": list(predictors)}
    seconds, fit, rates = timed_glm(times, saved(frame), roles, family="poisson", terms=terms)
    if not shutil.which("Rscript"):
        print(f"| GAM, {title} | {seconds:.3g} s | R is not installed | | |")
        return
    frame.to_csv("gam.csv", index=False)
    subprocess.run(["Rscript", Path(__file__).with_name("bam.R"), " + ".join(formula), str(THREADS)], check=True)
    theirs, their_df, *counts = np.loadtxt("bam.txt")
    their_rates = np.array(counts) / frame.Exposure.to_numpy()
    observed = (frame.ClaimNb / frame.Exposure).to_numpy()
    their_deviance = frame.Exposure @ fit.problem.family.unit_deviance(observed, their_rates)
    remarks = (
        f"deviance {fit.deviance:,.1f} and {their_deviance:,.1f}, degrees of freedom {fit.rank:.1f} and "
        f"{their_df:.1f}, predictions {np.abs(rates / their_rates - 1).mean():.2%} apart on average"
    )
    report(f"GAM, {title}", seconds, f"bam on {THREADS} cores", theirs, remarks)


def main():
    raw = french()[RAW]
    policies = raw.assign(Density=np.log(raw.Density), Area=pd.factorize(raw.Area, sort=True)[0])
    compare("the French policies: six splines and two random effects", policies, ["VehBrand", "Region"], 3)
    compare("eight splines of continuous predictors", factors("continuous predictors"), [], 1)
