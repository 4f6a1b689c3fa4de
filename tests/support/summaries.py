"""Reads the tables of --summary-by."""

import re

TABLE = re.compile(r"^(.+), (\w+):\n((?: > .*\n)*)(.+)\n([- ]+)\n((?:.+\n)+)", re.MULTILINE)


def summary_groups(text: str, abi: str | None = None) -> dict[str, dict[str, dict[str, str]]]:
    """Cells by the group's title (and frames), then syscall, then column heading."""
    groups: dict[str, dict[str, dict[str, str]]] = {}
    for title, table_abi, frames, headings, rule, lines in TABLE.findall(text):
        if abi not in (None, table_abi):
            continue
        columns = [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
        rows = [{headings[column].strip(): line[column].strip() for column in columns}
                for line in lines.splitlines() if line != rule]
        groups.setdefault(title + frames, {}).update({row["syscall"]: row for row in rows})
    return groups


def call_counts(text: str, syscall: str) -> dict[str, int]:
    """How often each group made this call."""
    return {title: int(rows[syscall]["calls"])
            for title, rows in summary_groups(text).items() if syscall in rows}
