"""Every GLM family against statsmodels and R's published output, and the LASSO against scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from sklearn.linear_model import ElasticNet

from tests.support import coefficients, fit, values

ROWS = 400
ROLES = {"response": "y", "predictors": ["area", "age"]}
DATA = {"base_levels": {"area": "a"}}
LINKS = sm.families.links

random = np.random.default_rng(7)
POLICIES = pd.DataFrame(
    {
        "area": random.choice(list("abc"), ROWS),
        "age": random.uniform(0, 2, ROWS).round(3),
        "years": random.uniform(0.3, 1, ROWS).round(2),
    }
)
X = np.column_stack([np.ones(ROWS), POLICIES.area == "b", POLICIES.area == "c", POLICIES.age])
MEAN = np.exp(X @ [0.2, 0.4, -0.3, 0.5])
COUNTS = random.poisson(MEAN * POLICIES.years * random.gamma(2, 0.5, ROWS))
AMOUNTS = (MEAN * random.gamma(4, 0.25, ROWS)).round(4)
ANSWERS = (random.random(ROWS) < MEAN / (2 + MEAN)).astype(int)


def glm(y, exposure=None, **options):
    return fit("glm", POLICIES.assign(y=y), ROLES | {"exposure": exposure}, DATA, **options)


def assert_agrees(result, peer):
    assert values(result, "coefficients", "estimate") == approx(peer.params, rel=1e-6)
    assert values(result, "coefficients", "std_error") == approx(peer.bse, rel=1e-6)
    assert result.findings.value("deviance") == approx(peer.deviance, rel=1e-8)
    assert result.findings.value("df_residual") == peer.df_resid


@pytest.mark.parametrize(
    ("family", "link", "y", "peer_family"),
    [
        ("poisson", "log", COUNTS, sm.families.Poisson()),
        ("binomial", "logit", ANSWERS, sm.families.Binomial()),
        ("binomial", "probit", ANSWERS, sm.families.Binomial(LINKS.Probit())),
        ("binomial", "cloglog", ANSWERS, sm.families.Binomial(LINKS.CLogLog())),
    ],
    ids=["poisson", "logit", "probit", "cloglog"],
)
def test_families_of_fixed_dispersion(family, link, y, peer_family):
    result = glm(y, family=family, link=link)
    peer = sm.GLM(y, X, peer_family).fit(tol=1e-13)
    assert_agrees(result, peer)
    assert result.findings.value("aic") == approx(peer.aic, rel=1e-8)


@pytest.mark.parametrize(
    ("family", "link", "peer_family"),
    [
        ("gaussian", "identity", sm.families.Gaussian()),
        ("gaussian", "log", sm.families.Gaussian(LINKS.Log())),
        ("gamma", "log", sm.families.Gamma(LINKS.Log())),
        ("inverse_gaussian", "log", sm.families.InverseGaussian(LINKS.Log())),
    ],
    ids=["gaussian", "gaussian_log", "gamma", "inverse_gaussian"],
)
def test_families_of_estimated_dispersion(family, link, peer_family):
    result = glm(AMOUNTS, family=family, link=link)
    peer = sm.GLM(AMOUNTS, X, peer_family).fit(tol=1e-13)
    assert_agrees(result, peer)
    assert result.findings.value("dispersion") == approx(peer.scale, rel=1e-6)
    # R takes the likelihood at a dispersion of deviance / n, and counts that as a parameter.
    log_likelihood = peer_family.loglike(AMOUNTS, peer.mu, scale=peer.deviance / ROWS)
    assert result.findings.value("aic") == approx(2 * (X.shape[1] + 1) - 2 * log_likelihood, rel=1e-8)


@pytest.mark.parametrize(
    ("family", "y", "peer_family"),
    [
        ("quasipoisson", COUNTS, sm.families.Poisson()),
        ("tweedie", COUNTS * AMOUNTS, sm.families.Tweedie(var_power=1.5)),
    ],
    ids=["quasipoisson", "tweedie"],
)
def test_rates_in_families_with_no_aic(family, y, peer_family):
    years = POLICIES.years.to_numpy()
    result = glm(y, "years", family=family)
    peer = sm.GLM(y / years, X, peer_family, var_weights=years).fit(scale="X2", tol=1e-13)
    assert_agrees(result, peer)
    assert result.findings.value("dispersion") == approx(peer.scale, rel=1e-6)
    assert result.findings.value("aic") is None


def test_negative_binomial_with_exposure():
    years = POLICIES.years.to_numpy()
    result = glm(COUNTS, "years", family="negative_binomial")
    joint = sm.NegativeBinomial(COUNTS, X, exposure=years).fit(method="newton", tol=1e-12, disp=0)
    alpha = joint.params[-1]
    assert result.findings.value("theta") == approx(1 / alpha, rel=1e-6)
    assert result.findings.value("aic") == approx(joint.aic, rel=1e-8)
    # As in R's glm.nb, the standard errors take theta as known.
    assert_agrees(result, sm.GLM(COUNTS, X, sm.families.NegativeBinomial(alpha=alpha), exposure=years).fit(tol=1e-13))


def test_multinomial():
    classes = np.minimum(COUNTS, 2)
    result = glm(np.array(["A", "B", "C"])[classes], family="multinomial")
    peer = sm.MNLogit(classes, X).fit(disp=0)
    assert values(result, "coefficients", "estimate") == approx(peer.params.T.ravel(), rel=1e-5)
    assert values(result, "coefficients", "std_error") == approx(peer.bse.T.ravel(), rel=1e-5)
    assert result.findings.value("aic") == approx(peer.aic, rel=1e-8)


def test_dobsons_trial_as_r_prints_it():
    """Dobson (1990), An Introduction to Generalized Linear Models, page 93: the first example of R's `?glm`."""
    trial = pd.DataFrame(
        {"y": [18, 17, 15, 20, 10, 20, 25, 13, 12], "outcome": list("abcabcabc"), "treatment": list("aaabbbccc")}
    )
    roles = {"response": "y", "predictors": ["outcome", "treatment"]}
    result = fit("glm", trial, roles, {"base_levels": {"outcome": "a", "treatment": "a"}}, family="poisson")
    assert values(result, "coefficients", "estimate") == approx([3.0445, -0.4543, -0.2930, 0, 0], abs=5e-5)
    assert values(result, "coefficients", "std_error") == approx([0.1709, 0.2022, 0.1927, 0.2, 0.2], abs=5e-5)
    assert result.findings.value("deviance") == approx(5.1291, abs=5e-5)
    assert result.findings.value("null_deviance") == approx(10.5814, abs=5e-5)
    assert result.findings.value("aic") == approx(56.761, abs=5e-4)


def standardised_lasso(y, family, alpha, strength):
    """Our intercept and slopes, for columns of mean 0 and standard deviation 1."""
    options = {"family": family, "alpha": alpha, "lambdas": [strength], "folds": 2}
    intercept, *slopes = coefficients(fit("lasso", POLICIES.assign(y=y), ROLES, DATA, **options)).values()
    return [intercept + X[:, 1:].mean(axis=0) @ slopes, *(slopes * X[:, 1:].std(axis=0))]


@pytest.mark.parametrize(("alpha", "strength"), [(1, 0.02), (1, 0.55), (0.5, 0.3)])
def test_gaussian_elastic_net(alpha, strength):
    peer = ElasticNet(alpha=strength, l1_ratio=alpha, tol=1e-12).fit(stats.zscore(X[:, 1:]), AMOUNTS)
    ours = standardised_lasso(AMOUNTS, "gaussian", alpha, strength)
    assert ours == approx([peer.intercept_, *peer.coef_], abs=1e-6)


@pytest.mark.parametrize(
    ("family", "y", "peer_family"),
    [("poisson", COUNTS, sm.families.Poisson()), ("binomial", ANSWERS, sm.families.Binomial())],
    ids=["poisson", "binomial"],
)
def test_lasso_of_counts_and_answers(family, y, peer_family):
    model = sm.GLM(y, sm.add_constant(stats.zscore(X[:, 1:])), peer_family)
    peer = model.fit_regularized(alpha=np.array([0, 0.02, 0.02, 0.02]), L1_wt=1, cnvrg_tol=1e-12, maxiter=500)
    assert standardised_lasso(y, family, 1, 0.02) == approx(peer.params, abs=1e-5)
