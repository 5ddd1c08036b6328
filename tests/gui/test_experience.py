from PySide6.QtCore import Qt
from pytest import approx

from tests.engine.prepare.test_experience import live_book
from tests.support import write


def shown(analyst, name):
    return analyst.space.pane.basic.fields[name].widget


def test_the_forms_show_what_they_choose_and_renewals_get_a_years_price(analyst):
    policies, claims, exposure = live_book("2025-09-30", "2025-11-20")
    analyst.open(write(policies))
    analyst.menu("Data", "Earn exposure")
    assert shown(analyst, "until").placeholderText() == "Auto: 30 Nov 2025"
    assert analyst.space.pane.notes["premiums"].text().endswith(": Premium")
    analyst.click(analyst.space.pane.apply_button)
    analyst.menu("Data", "Join", write(claims.rename(columns={"Amount": "Paid"}).assign(Reserve=50), "claims.csv"))
    assert analyst.space.pane.notes["amount"].text().endswith(": Paid + Reserve")
    assert shown(analyst, "loss_date").currentText() == "Auto: LossDate"
    analyst.click(analyst.space.pane.apply_button)
    frame = analyst.space.dataset.frame
    assert (frame.Exposure.sum(), frame.ClaimAmount.sum()) == approx((exposure, 150 * len(claims)), rel=1e-3)
    analyst.space.pane.list.setCurrentRow(0)
    analyst.click(analyst.space.pane.buttons["Edit"])
    assert shown(analyst, "until").placeholderText() == "Auto: 30 Sep 2025"
    analyst.click(analyst.space.pane.apply_button)
    rate = analyst.fit("Models", "Claim frequency").findings.value("rate")
    analyst.menu("Data", "Score", write("Start,End\n2027-03-01,2028-02-29\n", "renewals.csv"))
    assert analyst.space.dataset.frame.prediction.tolist() == approx([rate])


def test_the_join_form_follows_a_choice_and_takes_the_ticked_amounts(analyst):
    analyst.open(write("PolicyNo,Start,End,Year\n1,2025-01-01,2025-12-31,2025\n2,2025-01-01,2025-12-31,2025\n"))
    analyst.menu("Data", "Join", write("PolicyNo,LossDate,Paid,Incurred\n1,2025-03-04,30,100\n", "claims.csv"))
    assert shown(analyst, "start").currentText() == "Auto: Start"
    analyst.enter(analyst.space.pane.basic, year="Year")
    analyst.wait()
    assert shown(analyst, "start").currentText() == "Auto: none"
    shown(analyst, "amount").entries["Paid"].setCheckState(0, Qt.CheckState.Checked)
    analyst.wait()
    assert not analyst.space.pane.notes["amount"].isVisible()
    analyst.click(analyst.space.pane.apply_button)
    assert analyst.space.dataset.frame.ClaimAmount.tolist() == [30, 0]
