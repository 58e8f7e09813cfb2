"""Spells Python's values as the lines of a database."""

import functools
import numbers
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Rows: TypeAlias = object
"""Tuples, single constants, a data frame, a series, a sparse matrix, or one of the wrappers below."""

Facts: TypeAlias = Mapping[str, Rows] | Iterable[str | tuple[object, ...]] | str | os.PathLike[str]
"""Rows by predicate; tuples that start with their predicate; or a database's lines, text or path."""


@dataclass(frozen=True)
class Probable:
    """Soft evidence: the last column, or the entry of a sparse matrix, is the atom's probability."""

    rows: Rows


@dataclass(frozen=True)
class Valued:
    """Real values: the last column, or the entry of a sparse matrix, is the atom's value."""

    rows: Rows


@dataclass(frozen=True)
class Labelled:
    """A sparse matrix with a constant for each row and each column, in place of their numbers."""

    matrix: object
    rows: Iterable[object]
    columns: Iterable[object]


_INTEGER = re.compile(r"-?[0-9]+")
_PREDICATE = re.compile(r"[!?]?[^\s(),\"/!?=]+")
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))


def constant(value: object) -> str:
    """Spell any text or number as a constant, as csv2db does. Different texts stay different."""
    if isinstance(value, str):
        return _quote(value)
    if _is_missing(value):
        raise ValueError(f"{value!r} is a missing value, not a constant: drop its row, or fill it")
    if isinstance(value, float) or _is_instance(value, "numpy", "floating"):
        # One gap turns a whole column of integers into floats, which must name the same things.
        return _quote(str(value).removesuffix(".0"))
    if isinstance(value, Iterable):
        raise TypeError(f"a constant is a text or a number, not {type(value).__name__}")
    return _quote(str(value))


def atom(predicate: str, *arguments: object) -> str:
    """Spell a ground atom over any texts or numbers. The predicate may start with ! or ?."""
    if not _PREDICATE.fullmatch(predicate):
        raise ValueError(f"{predicate!r} is not the name of a predicate")
    return f"{predicate}({','.join(map(constant, arguments))})" if arguments else predicate


@functools.lru_cache(maxsize=1 << 16)
def _quote(text: str) -> str:
    if _INTEGER.fullmatch(text) or _is_name(text):
        return str.__str__(text)
    return '"' + "".join(map(_escape, text)) + '"'


def _is_name(text: str) -> bool:
    if not text[:1].isalpha() or unicodedata.category(text[0]) == "Ll":
        return False
    return all(c.isalpha() or c.isdecimal() or c in "_-'" or unicodedata.category(c)[0] == "M" for c in text)


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return "\\" + _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    if unicodedata.category(character) == "Cs":
        raise ValueError(f"a constant holds the lone surrogate U+{code:X}, which is not text")
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _is_instance(value: object, module: str, name: str) -> bool:
    """Test for a class without importing its module, which the value would have loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_missing(value: object) -> bool:
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return not isinstance(value, Iterable) and value != value


def lines(facts: Facts) -> Iterator[str]:
    """Yield the lines of a database that says the same as some facts other than a path."""
    if isinstance(facts, str):
        yield facts
    elif isinstance(facts, Mapping):
        for predicate, rows in facts.items():
            yield from _lines_of(predicate, rows)
    elif isinstance(facts, os.PathLike) or _is_instance(facts, "pandas", "DataFrame"):
        raise TypeError('expected facts by predicate, as in {"Friends": frame}, or a list of facts')
    else:
        for fact in facts:
            yield fact if isinstance(fact, str) else atom(str(fact[0]), *fact[1:])


def _lines_of(predicate: str, rows: Rows) -> Iterator[str]:
    has_numbers = isinstance(rows, Probable | Valued)
    for place, row in enumerate(
        _tuples(rows.rows if isinstance(rows, Probable | Valued) else rows, has_numbers)
    ):
        try:
            if isinstance(rows, Probable):
                yield f"{_number(row[-1])} {atom(predicate, *row[:-1])}"
            elif isinstance(rows, Valued):
                yield f"{atom(predicate, *row[:-1])} {_number(row[-1])}"
            else:
                yield atom(predicate, *row)
        except ValueError as error:
            raise ValueError(f"row {place} of {predicate}: {error}") from None


def _number(value: object) -> str:
    if not isinstance(value, numbers.Real) or _is_missing(value):
        raise ValueError(f"expected a number in the last column, but found {value!r}")
    return repr(float(value))


def _tuples(rows: Any, has_numbers: bool) -> Iterable[tuple[object, ...]]:  # noqa: ANN401 (optional libraries)
    if isinstance(rows, Labelled):
        return _labelled(rows, has_numbers)
    if hasattr(rows, "tocoo"):
        return _entries(rows, has_numbers)
    if _is_instance(rows, "pandas", "DataFrame"):
        return (tuple(row) for row in rows.itertuples(index=False, name=None))
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise TypeError(f"expected rows, such as a list or a data frame, not {type(rows).__name__}")
    return (tuple(r) if isinstance(r, Iterable) and not isinstance(r, str | bytes) else (r,) for r in rows)


def _entries(matrix: Any, has_numbers: bool) -> Iterator[tuple[Any, ...]]:  # noqa: ANN401
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    for row, column, value in zip(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True
    ):
        if has_numbers:
            yield row, column, value
        elif _is_missing(value):
            raise ValueError(f"the matrix has a missing value at ({row}, {column})")
        elif value:
            yield row, column


def _labelled(labelled: Labelled, has_numbers: bool) -> Iterator[tuple[object, ...]]:
    rows, columns = list(labelled.rows), list(labelled.columns)
    if not hasattr(labelled.matrix, "tocoo"):
        raise TypeError(f"Labelled takes a sparse matrix, not {type(labelled.matrix).__name__}")
    shape = getattr(labelled.matrix, "shape", None)
    if shape != (len(rows), len(columns)):
        raise ValueError(f"the matrix has the shape {shape}, but labels for {(len(rows), len(columns))}")
    for row, column, *number in _entries(labelled.matrix, has_numbers):
        yield rows[row], columns[column], *number
