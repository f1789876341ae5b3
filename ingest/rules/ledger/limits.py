"""What a ledger file may hold, and the reasons for which one is refused whole."""

from enum import StrEnum

MAX_BYTES = 100 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_ROWS = 500_000
MAX_LINES = 4 * MAX_ROWS  # Blank ones included.
MAX_CELLS = 12_000_000  # In all the sheets together.
MAX_COLUMNS = 16_384  # As in Excel.
MAX_ROW_LENGTH = 2**20


class Cause(StrEnum):
    TOO_LARGE = "too_large"
    UNPACKS_HUGE = "unpacks_huge"
    TOO_MANY_ROWS = "too_many_rows"
    TOO_MANY_CELLS = "too_many_cells"
    ROW_TOO_LONG = "row_too_long"
    CNAB = "cnab"
    CUT_SHORT = "cut_short"
    NOT_A_TABLE = "not_a_table"
    PASSWORD = "password"
    BROKEN_QUOTE = "broken_quote"
    EMPTY = "empty"
    NO_SUCH_SHEET = "no_such_sheet"
    REPEATED_SHEET = "repeated_sheet"
    NO_SUCH_COLUMN = "no_such_column"
    NO_ID_COLUMN = "no_id_column"
    NO_AMOUNT_COLUMN = "no_amount_column"
    AMBIGUOUS_COLUMN = "ambiguous_column"
    AMBIGUOUS_NUMBERS = "ambiguous_numbers"
    MIXED_NUMBERS = "mixed_numbers"
    KEEPS_FAILING = "keeps_failing"


class LedgerRefused(Exception):
    def __init__(self, cause: Cause, **details: object) -> None:
        super().__init__(cause, details)
        self.cause = cause
        self.details = details
