"""The notes, warnings and progress of a training."""

import sys
import warnings
from pathlib import Path

# A stage prints a line each time that it has done this much more.
PROGRESS_STEP = 0.25


class ModelWarning(UserWarning):
    """Something may make a model or its scores misleading, or it cannot keep a promise that was asked of it."""


def warn(message: str) -> None:
    """Warn at the line of the caller's own code."""
    package = Path(__file__).parent
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).parent == package:
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), ModelWarning, stacklevel=level)


def printable(text: str) -> str:
    """Replace the control characters of a user's text, which a terminal would obey."""
    return "".join(character if character.isprintable() or character.isspace() else "\ufffd" for character in text)


class Observer:
    """Turns warnings into Python's, and prints notes and progress if it is verbose."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.stage = ""
        self.shown = 0.0

    def __call__(self, kind: str, text: str, done: float) -> None:
        if kind == "warning":
            warn(text)
        elif self.verbose and kind == "note":
            print(printable(text), file=sys.stderr)
        elif self.verbose and (text != self.stage or done >= self.shown + PROGRESS_STEP):
            self.stage, self.shown = text, done
            print(f"{text}: {done:.0%}", file=sys.stderr)
