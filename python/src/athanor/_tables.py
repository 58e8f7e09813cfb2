"""Presents records as data frames, if pandas is installed."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

Table: TypeAlias = Any
"""A pandas data frame or, without pandas, a list with a dictionary for each row."""


def table(records: list[Json], columns: Sequence[str]) -> Table:
    """Return records that have the given keys."""
    try:
        pandas = importlib.import_module("pandas")
    except ImportError:
        return [{column: record.get(column) for column in columns} for record in records]
    return pandas.DataFrame.from_records(records, columns=list(columns))


def records(rows: Table) -> Iterable[Mapping[str, Any]]:
    """Undo table."""
    found: Iterable[Mapping[str, Any]] = rows.to_dict("records") if hasattr(rows, "to_dict") else rows
    return found


def answer_table(answers: list[Json]) -> Table:
    """Give each argument of some answers a column."""
    arity = max((len(answer.get("arguments", ())) for answer in answers), default=0)
    arguments = [f"arg{i + 1}" for i in range(arity)]
    rows = [answer | dict(zip(arguments, answer.get("arguments", ()), strict=False)) for answer in answers]
    return table(rows, ["query", "predicate", *arguments, "probability", "standard_error", "exact"])
