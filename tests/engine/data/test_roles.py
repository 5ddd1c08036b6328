from engine.data.roles import guess_roles
from engine.data.triangle_roles import guess_triangle_roles
from tests.support import read


def test_ids_and_other_outcomes_are_never_predictors(motor):
    frame = motor.assign(
        Serial=motor.index + 1, Schade=motor.ClaimAmount, HadClaim=motor.ClaimCount > 0, PriorClaims=motor.index % 3
    )
    roles = guess_roles(read(frame))
    assert (roles.response, roles.exposure, roles.policy) == ("ClaimCount", "Exposure", "PolicyId")
    assert roles.predictors == (
        "DriverAge",
        "NoClaimsYears",
        "VehicleAge",
        "VehicleGroup",
        "Fuel",
        "Area",
        "Colour",
        "PriorClaims",
    )


def test_a_long_triangle():
    rows = "".join(f"{line},{year},{age},5\n" for line in "AB" for year in (2020, 2021) for age in (1, 2))
    roles = guess_triangle_roles(read("LOB,AccidentYear,DevelopmentLag,CumPaid\n" + rows))
    assert (roles.origin, roles.age, roles.value, roles.segment) == (
        "AccidentYear",
        "DevelopmentLag",
        "CumPaid",
        ("LOB",),
    )
