"""Runs the binaries, and turns what they say into exceptions, warnings and progress."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import TypeAlias

from athanor._facts import Facts, lines

Model: TypeAlias = str | os.PathLike[str]
"""The text of a model, or the path of its file."""

Flag: TypeAlias = bool | int | float | str | Sequence[str | float] | None


class AthanorError(Exception):
    """A binary refused its input or failed. The text is the binary's own."""


class AthanorWarning(UserWarning):
    """A binary found something that you should look at."""


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, AthanorWarning, stacklevel=level)


def spell_flags(flags: Mapping[str, Flag], own: Mapping[str, Flag]) -> list[str]:
    """Turn a user's keyword arguments, and the package's own, into flags of the same names."""
    if taken := flags.keys() & own.keys():
        raise TypeError(f"the flag -{min(taken)} is set by the call itself, so it cannot be a keyword")
    words = []
    for name, value in {**flags, **own}.items():
        if isinstance(value, bool):
            words.append(f"-{name}={str(value).lower()}")
        elif isinstance(value, Iterable) and not isinstance(value, str):
            words.append(f"-{name}={','.join(map(str, value))}")
        elif value is not None:
            words.append(f"-{name}={value}")
    return words


class Folder(tempfile.TemporaryDirectory[str]):
    """A private folder for the files of one call."""

    def __init__(self) -> None:
        super().__init__(prefix="athanor-")

    def write(self, name: str, texts: Iterable[str]) -> str:
        """Write some lines, and return the path."""
        path = Path(self.name, name)
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(text + "\n" for text in texts)
        return str(path)

    def model(self, model: Model) -> str:
        """Return the path of a file that holds a model."""
        return _path_of(model, ".mln") or self.write("model.mln", [os.fspath(model)])

    def database(self, name: str, facts: Facts) -> str:
        """Return the path of a file that holds some facts."""
        return _path_of(facts, ".db") or self.write(name + ".db", lines(facts))


def _path_of(source: object, extension: str) -> str | None:
    if isinstance(source, os.PathLike):
        path = os.fsdecode(source)
    elif isinstance(source, str) and "\n" not in source and source.endswith((extension, extension + ".gz")):
        path = source
    else:
        return None
    if "," in path:
        raise ValueError(f"the binaries read a comma as the end of a path, so they cannot open {path}")
    return path


# How long a binary has to remove its temporary files, before it is killed.
_SECONDS_TO_STOP = 1


class Child:
    """A running binary. Its messages and its replies share one pipe, so they come in order."""

    def __init__(self, binary: str, words: list[str], folder: Folder, *, is_resident: bool = False) -> None:
        path = shutil.which(binary)
        if path is None:
            raise AthanorError(f"{binary} is not on the PATH: install Athanor's binaries with `make install`")
        self._binary, self._hidden = binary, folder.name + os.sep
        self._process = subprocess.Popen(
            [path, *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # A Ctrl-C that is meant for other work must not reach an idle session.
            start_new_session=is_resident,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self.warnings: list[str] = []

    @property
    def is_stopped(self) -> bool:
        return self._output.closed

    def send(self, line: bytes) -> None:
        """Write a request. If the binary has ended, the next read says why."""
        with contextlib.suppress(BrokenPipeError):
            self._input.write(line + b"\n")
            self._input.flush()

    def read(self) -> str | None:
        """Return the next reply, or None after a good end. Progress shows, and warnings are kept."""
        failure: list[str] = []
        for raw in self._output:
            if raw.startswith(b"{") and raw.endswith(b"\n") and not failure:
                return raw.decode()
            line = self.shorten(raw.decode(errors="replace").rstrip("\r\n"))
            if failure or line.startswith("ERROR: "):
                failure.append(line.removeprefix("ERROR: "))
            elif line.startswith("WARNING: "):
                self.warnings.append(line.removeprefix("WARNING: "))
            else:
                print(line, file=sys.stderr, flush=True)
        status = self._process.wait()
        if status != 0:
            raise AthanorError("\n".join(failure) or f"{self._binary} ended with the status {status}")
        return None

    def shorten(self, message: str) -> str:
        """Leave the private folder out of a message's paths."""
        return message.replace(self._hidden, "")

    def raise_warnings(self) -> None:
        """Warn only now, since a warning that is set to be an error must not cut a reply short."""
        pending, self.warnings = self.warnings, []
        for message in pending:
            warn(message)

    def stop(self) -> None:
        """End the binary, if it still runs, and wait for it."""
        self._process.terminate()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_STOP)
        finally:
            self._process.kill()
            self._process.wait()
            self._output.close()
            with contextlib.suppress(OSError):
                self._input.close()


def run(binary: str, words: list[str], folder: Folder) -> None:
    """Run a binary to its end."""
    child = Child(binary, words, folder)
    try:
        while (line := child.read()) is not None:
            print(line, end="", file=sys.stderr)
    finally:
        child.stop()
    child.raise_warnings()
