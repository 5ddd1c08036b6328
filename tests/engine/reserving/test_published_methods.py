"""Clark, the regressions and the loss-ratio methods against printed figures, R and peer libraries.

The triangle is that of Taylor and Ashe (1983), Journal of Econometrics 23, and the premium is Clark's (2003).
"""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.optimize import least_squares

from tests.support import fit, grid, values

TAYLOR_ASHE = [
    [357848, 1124788, 1735330, 2218270, 2745596, 3319994, 3466336, 3606286, 3833515, 3901463],
    [352118, 1236139, 2170033, 3353322, 3799067, 4120063, 4647867, 4914039, 5339085],
    [290507, 1292306, 2218525, 3235179, 3985995, 4132918, 4628910, 4909315],
    [310608, 1418858, 2195047, 3757447, 4029929, 4381982, 4588268],
    [443160, 1136350, 2128333, 2897821, 3402672, 3873311],
    [396132, 1333217, 2180715, 2985752, 3691712],
    [440832, 1288463, 2419861, 3483130],
    [359480, 1421128, 2864498],
    [376686, 1363294],
    [344014],
]
CUMULATIVE = np.array([row + [np.nan] * (10 - len(row)) for row in TAYLOR_ASHE])


def taylor_ashe():
    frame = pd.DataFrame(CUMULATIVE.copy(), columns=[str(12 * age) for age in range(1, 11)])
    frame.insert(0, "origin", range(2001, 2011))
    return frame.assign(Premium=10_000_000 + 400_000 * np.arange(10))


def cells():
    """The known increments and the future cells, each as a long table."""
    increments = np.diff(CUMULATIVE, prepend=0)
    origins, ages = np.indices(increments.shape).reshape(2, -1)
    table = pd.DataFrame({"origin": origins, "age": ages, "amount": increments.ravel()})
    return table.dropna(), table[table.amount.isna()]


def by_origin(future, amounts):
    return np.bincount(future.origin, np.asarray(amounts))


def figures(result, *keys):
    return [result.findings.value(key) for key in keys]


def fit_clarks_triangle(**options):
    """His paper has one cell that differs from Taylor and Ashe's."""
    frame = taylor_ashe()
    frame.loc[0, "48"] = 2_182_708
    return fit("clark", frame, **options)


def test_clarks_ldf_method_as_he_printed_it():
    """Clark (2003), CAS Forum, section 4, as are the next two."""
    result = fit_clarks_triangle(cut_off=240)
    printed = [1.434294, 48.6249, 65_029, 28_987_633]
    assert figures(result, "omega", "theta", "dispersion", "reserve") == approx(printed, rel=1e-5)
    assert result.findings.value("reserve_se") == approx(4_885_707, rel=1e-4)
    assert fit_clarks_triangle().findings.value("reserve") == approx(35_640_618, rel=1e-5)


def test_clarks_weibull_curve_as_he_printed_it():
    result = fit_clarks_triangle(curve="weibull")
    assert figures(result, "omega", "theta", "reserve") == approx([1.296906, 48.88453, 21_214_761], rel=1e-5)


def test_clarks_cape_cod_as_he_printed_it():
    result = fit_clarks_triangle(cape_cod=True, cut_off=240)
    printed = [1.447634, 48.0205, 61_577, 29_707_484]
    assert figures(result, "omega", "theta", "dispersion", "reserve") == approx(printed, rel=1e-5)
    assert figures(result, "loss_ratio", "reserve_se") == approx([0.5978, 3_422_547], rel=1e-4)


def test_the_over_dispersed_poisson_as_in_r():
    """R's ChainLadder 0.2.21: glmReserve(var.power = 1), iterated to convergence."""
    result = fit("reserving_glm", taylor_ashe())
    errors = [0, 110_099, 216_042, 260_871, 303_549, 375_012, 495_376, 789_957, 1_046_508, 1_980_091]
    assert values(result, "origins", "reserve_se") == approx(errors, rel=1e-5)
    in_r = [18_680_856, 2_945_646, 52_601.36, 36]
    assert figures(result, "reserve", "reserve_se", "dispersion", "df_residual") == approx(in_r, rel=1e-5)


def test_the_gamma_as_in_r():
    """R's ChainLadder 0.2.21: glmReserve(var.power = 2)."""
    result = fit("reserving_glm", taylor_ashe(), family="gamma")
    assert figures(result, "reserve", "reserve_se") == approx([18_085_773, 2_702_701], rel=1e-4)


def test_the_tweedie_as_in_statsmodels():
    known, future = cells()
    peer = smf.glm("amount ~ C(origin) + C(age)", known, family=sm.families.Tweedie(var_power=1.5)).fit(tol=1e-12)
    result = fit("reserving_glm", taylor_ashe(), family="tweedie")
    assert values(result, "origins", "reserve") == approx(by_origin(future, peer.predict(future)), rel=1e-5)
    assert result.findings.value("dispersion") == approx(peer.scale, rel=1e-5)


@pytest.mark.parametrize("correction", ["median", "plug_in", "christofides"])
def test_the_log_normal_as_in_statsmodels(correction):
    known, future = cells()
    peer = smf.ols("np.log(amount) ~ C(origin) + C(age)", known).fit()
    logs = peer.get_prediction(future)
    variance = {"median": 0, "plug_in": peer.scale, "christofides": logs.se_obs**2}[correction]
    reserves = by_origin(future, np.exp(logs.predicted_mean + variance / 2))
    result = fit("log_normal", taylor_ashe(), correction=correction)
    assert values(result, "origins", "reserve") == approx(reserves, rel=1e-9)
    assert result.findings.value("sigma_squared") == approx(peer.scale, rel=1e-9)


def test_the_log_normals_error_from_statsmodels_covariance():
    known, future = cells()

    def design(table):
        return np.column_stack([np.eye(10)[table.origin], np.eye(10)[table.age][:, 1:]])

    peer = sm.OLS(np.log(known.amount.to_numpy()), design(known)).fit()
    covariance = design(future) @ peer.cov_params() @ design(future).T + peer.scale * np.eye(len(future))
    means = np.exp(peer.predict(design(future)) + covariance.diagonal() / 2)
    error = np.sqrt(means @ np.expm1(covariance) @ means)
    assert fit("log_normal", taylor_ashe()).findings.value("reserve_se") == approx(error, rel=1e-9)


def test_de_vylder_as_scipys_least_squares():
    known, future = cells()
    millions = known.amount.to_numpy() / 1e6

    def products(parameters, table):
        shares = np.append(1, parameters[10:])
        return parameters[table.origin] * shares[table.age]

    peer = least_squares(lambda trial: products(trial, known) - millions, np.ones(19), ftol=1e-14, xtol=1e-14)
    reserves = 1e6 * by_origin(future, products(peer.x, future))
    assert values(fit("de_vylder", taylor_ashe()), "origins", "reserve") == approx(reserves, rel=1e-6)


def test_separation_as_taylor_printed_it():
    """Taylor (1977), ASTIN Bulletin 9, example 1. He worked from rounded shares, and printed one decimal."""
    result = fit("separation", grid("50.4 78.6 87.6 92.4 / 58 87.2 96.9 / 59.5 92.7 / 66.2"), inflation=0.1)
    assert values(result, "delays", "share") == approx([0.5835, 0.2878, 0.0866, 0.0421], abs=5e-5)
    assert values(result, "index", "index")[:4] == approx([86.4, 98.9, 102, 113.9], abs=0.05)
    assert values(result, "origins", "reserve") == approx([0, 5.3, 10.8 + 5.8, 36.1 + 11.9 + 6.4], abs=0.1)


# By origin, from chainladder-python 0.10.1 with volume-weighted factors and, where one is typed, a loss ratio of 50%.
BF_RESERVES = [0, 90563, 471360, 750102, 1175817, 1666302, 2385077, 3697962, 5005297, 6329300]
BENKTANDER_RESERVES = [0, 94563, 469673, 715058, 1023595, 1488012, 2257439, 3791832, 4829801, 6211384]
CAPE_COD_RESERVES = [0, 83135, 432695, 688574, 1079368, 1529620, 2189436, 3394628, 4594727, 5810126]


def test_the_loss_ratio_methods_as_in_chainladder():
    def reserves(model, **options):
        return values(fit(model, taylor_ashe(), **options), "origins", "reserve")

    assert reserves("bornhuetter_ferguson", loss_ratio=0.5) == approx(BF_RESERVES, abs=0.5)
    assert reserves("benktander", loss_ratio=0.5) == approx(BENKTANDER_RESERVES, abs=0.5)
    assert reserves("cape_cod") == approx(CAPE_COD_RESERVES, abs=0.5)


def test_booking_weights_the_same_figures():
    booked = [{"origin": "2010", "weights": {"bf": 1, "benktander": 3}, "reason": "Young"}]
    result = fit("booking", taylor_ashe(), loss_ratio=0.5, booked=booked, tail="none")
    latest = np.array([row[-1] for row in TAYLOR_ASHE])
    assert values(result, "methods", "bf") == approx(latest + BF_RESERVES, abs=0.5)
    assert values(result, "methods", "expected") == approx(0.5 * taylor_ashe().Premium.to_numpy())
    # The chain ladder's total reserve, as in Mack (1993).
    assert sum(values(result, "methods", "chain_ladder")) - latest.sum() == approx(18_680_856, abs=0.5)
    blended = 0.25 * BF_RESERVES[-1] + 0.75 * BENKTANDER_RESERVES[-1]
    assert values(result, "origins", "reserve")[-1] == approx(blended, abs=0.5)
