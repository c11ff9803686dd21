"""Keeping users' names as text in CSV files."""

import re


def as_cell(text: str) -> str:
    """A spreadsheet would run what starts like a formula, unless an apostrophe comes first. Numbers stay numbers."""
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) and not re.fullmatch(r"[+-]?[\d.]+", text) else text
