"""`CsvParserSettings`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._engine import _Dialect


class CsvParserSettings:
    """How a CSV file is punctuated. Each mark is one ASCII character.

    Args:
        delimiter: Separates fields.
        quote: Encloses a field that holds delimiters or line breaks.
        escape: Inside quotes, makes the next character literal.
        enable_double_quote_escapes: Whether two quotes inside quotes stand for one.
        enable_quoting: Whether quotes mean anything at all.
        comment_character: Lines that start with it are skipped.
        decimal_mark: "." or ",". The other then sets thousands apart. By default, 1,234 is refused as ambiguous.
    """

    def __init__(
        self,
        delimiter: str = ",",
        quote: str = '"',
        escape: str | None = None,
        enable_double_quote_escapes: bool = True,
        enable_quoting: bool = True,
        comment_character: str | None = None,
        *,
        decimal_mark: str | None = None,
    ) -> None:
        if decimal_mark not in (None, ".", ","):
            raise ValueError(f"decimal_mark must be '.' or ',', not {decimal_mark!r}")
        self._dialect: _Dialect = (
            _as_byte("delimiter", delimiter),
            _as_byte("quote", quote),
            _as_byte("escape", escape),
            _as_byte("comment_character", comment_character),
            not enable_quoting,
            not enable_double_quote_escapes,
            _as_byte("decimal_mark", decimal_mark),
        )


DETECTED_DIALECT: _Dialect = (b"\0", b"\0", b"\0", b"\0", False, False, b"\0")


def _as_byte(parameter: str, mark: str | None) -> bytes:
    if mark is None:
        return b"\0"
    if len(mark) != 1 or not mark.isascii():
        raise ValueError(f"{parameter} must be one ASCII character, not {mark!r}")
    return mark.encode()
