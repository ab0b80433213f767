"""Photos that are given as paths or as bytes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ._tables import is_flat, is_missing

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".jxl"),
)
BYTES = (bytes, bytearray, memoryview)


def listed(X: Any) -> list[Any] | None:
    """Return the items of a flat sequence or of a frame with one column, or None for anything else."""
    if isinstance(X, pd.DataFrame) and X.shape[1] == 1:
        X = X.iloc[:, 0]
    if not is_flat(X):
        return None
    # NumPy's own strings of bytes lose the zeros at their ends.
    if isinstance(X, np.ndarray) and X.dtype.kind == "S":
        raise TypeError("an array of the bytes of photos must have dtype=object")
    return list(X)


def are_photos(X: Any) -> bool:
    """Whether most of a sequence is bytes, paths, or strings that name photos. The others are then bad photos."""

    def is_photo(item: Any) -> bool:
        if isinstance(item, str):
            return item.lower().endswith(SUFFIXES) or (os.sep in item and os.path.isfile(item))
        return isinstance(item, (*BYTES, os.PathLike))

    items = [item for item in listed(X) or [] if not is_missing(item)]
    return 2 * sum(map(is_photo, items)) > len(items)


def given_paths(X: Any) -> list[str | None]:
    """Return the path of each photo that was given by one."""
    return [os.fspath(item) if isinstance(item, str | os.PathLike) else None for item in listed(X) or []]


def recorded_names(X: Any) -> list[str]:
    """Return what a model calls each photo: its path from the folder that they all are in, or else its position."""
    paths = [os.path.abspath(path) if path else None for path in given_paths(X)]
    try:
        shared = os.path.commonpath([os.path.dirname(path) for path in paths if path])
    except ValueError:
        # There are no paths, or they are on several drives.
        return [os.path.basename(path) if path else f"photo-{position}" for position, path in enumerate(paths)]
    return [
        Path(path).relative_to(shared).as_posix() if path else f"photo-{position}"
        for position, path in enumerate(paths)
    ]


@contextmanager
def photo_files(X: Any) -> Iterator[list[str]]:
    """Yield the path of each photo. Bytes get a temporary file, and a missing photo gets an empty one."""
    items = listed(X)
    if items is None or not all(isinstance(item, (*BYTES, os.PathLike, str)) or is_missing(item) for item in items):
        raise TypeError("the model takes photos, so X must be a list of paths or of bytes")
    with tempfile.TemporaryDirectory(prefix="fseb-") as folder:
        paths = []
        for position, item in enumerate(items):
            if isinstance(item, str | os.PathLike):
                paths.append(os.fspath(item))
            else:
                path = Path(folder, f"photo-{position}")
                path.write_bytes(item if isinstance(item, BYTES) else b"")
                paths.append(str(path))
        yield paths
