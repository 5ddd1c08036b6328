"""The settings of a join, and the columns that it takes for those left unset."""

from typing import Literal, Self

from engine.core.errors import InputError
from engine.core.recipe import ColumnType, Names, Source, checked, setting
from engine.data.dataset import Dataset
from engine.data.roles import policy_column
from engine.prepare.cover import END, END_COVERED, START, date_column, year_column
from engine.prepare.listing import LOSS_YEAR, amount_columns, claim_column, loss_date_column, report_date_column
from engine.prepare.splitting import peril_column
from engine.prepare.step import Step
from engine.reading.names import says, squashed

THEIRS = "claims_column"
UNDERWRITING = r"uw|underwriting|inception|^uy$"


class JoinSettings(Step):
    path: str = setting("Claims file", "One row for each claim, or for each payment.", picks="file")
    sheet: str | None = setting("Sheet", "Its worksheet, if it has several.", None)
    policy: str | None = setting("Policy id", "The id in the policy file.", None, picks="column")
    claim_policy: str | None = setting("Its policy id", "The same id in the claims file.", None, picks=THEIRS)
    claim: str | None = setting("Its claim id", "Rows with one id are one claim.", None, picks=THEIRS)
    amount: Names | None = setting(
        "Its amount",
        "The columns that add up to a claim's cost. Automatic is incurred, or else paid plus outstanding.",
        None,
        picks="claims_columns",
    )
    loss_date: str | None = setting(
        "Its loss date", "A date or a year, which chooses between the rows of one policy.", None, picks=THEIRS
    )
    by_peril: bool = setting("Split by peril", "Adds each peril's count and amount, beside the totals.", False)
    peril: str | None = setting("Its peril", "The column to split by. Choosing one splits.", None, picks=THEIRS)
    report_date: str | None = setting(
        "Its report date", "When each claim was notified, to develop for late reports.", None, picks=THEIRS
    )
    covers: dict[str, str] = setting(
        "Cover by peril", "For each peril, the column that is zero on rows without that cover.", {}, picks="kept"
    )
    reasons: dict[str, str] = setting("Reasons", "Why each cover was typed.", {}, picks="kept")
    load_unmatched: bool | None = setting(
        "Load for unmatched",
        "Whether a rate review loads each peril for its claims of the period that are on no policy row. Automatic is "
        "only for those whose policy is not in the file at all.",
        None,
    )
    premiums: Names | None = setting(
        "Premiums under review",
        "Where premium is by cover, those that these claims are set against. The others pass through unchanged. With "
        "none ticked, those whose claims are in the file.",
        None,
        picks="cover_premiums",
    )
    start: str | None = setting("Start date", "The first day of a row's cover.", None, picks="column")
    end: str | None = setting("End date", "The last day of a row's cover.", None, picks="column")
    year: str | None = setting("Or year", "The year that a row covers, if it has no dates.", None, picks="column")
    end_covered: bool | None = setting("End date covered", END_COVERED, None)
    cap: float | None = setting("Cap each claim at", "The excess is kept as a loading.", None, gt=0)
    count_nil: bool = setting(
        "Count nil claims", "Whether a claim of zero counts, in frequency and severity alike.", True
    )
    count_name: str = setting("New count column", "The name of the claim count.", "ClaimCount", min_length=1)
    amount_name: str = setting("New amount column", "The name of the claim amount.", "ClaimAmount", min_length=1)
    decimal: Literal[".", ","] | None = setting("Its decimal mark", "If the claims file leaves it in doubt.", None)
    date_order: Literal["dmy", "mdy"] | None = setting("Its date order", "If the claims file leaves it in doubt.", None)
    unknown: dict[str, tuple[float, ...]] = setting(
        "Its unknown values", "For each column, the values such as -999 that mean unknown.", {}, picks="kept"
    )
    # The rest of its import settings, for a file that was opened with them.
    block: str | None = setting("Its cells", "The cells to read, such as C5:M15.", None, picks="kept")
    header_row: int | None = setting("Its header row", "The row that names its columns.", None, picks="kept", ge=0)
    separator: str | None = setting("Its separator", "What stands between its columns.", None, picks="kept")
    encoding: str | None = setting("Its encoding", "Its character set.", None, picks="kept")
    types: dict[str, ColumnType] = setting("Its column types", "For each column, how it is read.", {}, picks="kept")
    keep_apart: Names = setting("Its distinct spellings", "Columns whose spellings stay apart.", (), picks="kept")

    def describe(self) -> str:
        split = ", by peril" if self.splits else ""
        return f"Join {self.source().file_name}{split}"

    @property
    def splits(self) -> bool:
        """Whether it is to split the claims by peril."""
        return self.by_peril or self.peril is not None

    def reads(self) -> list[str]:
        return [name for name in (self.policy, self.start, self.end, self.year) if name]

    def writes(self) -> list[str]:
        return [self.count_name, self.amount_name]

    def source(self) -> Source:
        return checked(Source, self.model_dump(include=set(Source.model_fields)))

    def settled(self, policies: Dataset, claims: Dataset) -> Self:
        """With every column chosen. It has a start date or a year to match by, or neither, and never both."""
        policy = self.policy or policy_column(policies)
        if not policy:
            raise InputError("Choose the policy id in both files.", "policy")
        claim_policy = self.claim_policy or _namesake(claims, policy) or policy_column(claims)
        if not claim_policy:
            raise InputError("Choose the policy id in both files.", "claim_policy")
        start = self.start or date_column(policies, START)
        end = self.end or date_column(policies, END)
        year = self.year or year_column(policies)
        loss = self.loss_date or loss_date_column(claims)
        by_date = start and loss and not claims.is_number(loss) and not self.year and (end or not year)
        if by_date:
            year = None
        else:
            start = end = None
            namesake = _namesake(claims, year) if year else None
            if namesake and (not loss or says(namesake, UNDERWRITING)):
                loss = self.loss_date or namesake
            loss = loss or year_column(claims, LOSS_YEAR)
            if self.loss_date and not year:
                raise InputError("A loss date needs the policies' dates, or their year. Choose them.", "start")
            if self.year and not loss:
                raise InputError("Choose the date or year of loss, to match to the policies' year.", "loss_date")
        return self.but(
            policy=policy,
            claim_policy=claim_policy,
            claim=self.claim or claim_column(claims, claim_policy),
            amount=self.amount or amount_columns(claims),
            loss_date=loss,
            peril=self.peril or (peril_column(claims) if self.by_peril else None),
            report_date=self.report_date or self._report_date(claims),
            start=start,
            end=end,
            year=year if loss else None,
        )

    def _report_date(self, claims: Dataset) -> str | None:
        """A doubt about the column stops only a join that is likely to need it."""
        name = report_date_column(claims)
        return name if self.splits or name not in claims.doubts else None


def _namesake(dataset: Dataset, name: str) -> str | None:
    return next((other for other in dataset.names if squashed(other) == squashed(name)), None)
