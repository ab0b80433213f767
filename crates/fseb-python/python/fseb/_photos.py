"""Photos that are given as paths or as bytes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ._tables import is_flat

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff")
BYTES = (bytes, bytearray, memoryview)


def listed(X: Any) -> list[Any] | None:
    """Return the items of a flat sequence, or None for anything else."""
    if not is_flat(X):
        return None
    # NumPy's own strings of bytes lose the zeros at their ends.
    if isinstance(X, np.ndarray) and X.dtype.kind == "S":
        raise TypeError("an array of the bytes of photos must have dtype=object")
    return list(X)


def are_photos(X: Any) -> bool:
    """Whether X is a sequence of bytes, of paths, or of strings that end as the names of photos do."""

    def is_photo(item: Any) -> bool:
        return isinstance(item, (*BYTES, os.PathLike)) or (isinstance(item, str) and item.lower().endswith(SUFFIXES))

    items = listed(X)
    return bool(items) and all(map(is_photo, items or []))


@contextmanager
def photo_files(X: Any) -> Iterator[list[str]]:
    """Yield the path of each photo. One that is given as bytes has a temporary file, which is named by its position."""
    items = listed(X)
    if items is None or not all(isinstance(item, (*BYTES, os.PathLike, str)) for item in items):
        raise TypeError("the model takes photos, so X must be a list of paths or of bytes")
    with tempfile.TemporaryDirectory(prefix="fseb-") as folder:
        paths = []
        for position, item in enumerate(items):
            if isinstance(item, BYTES):
                path = Path(folder, f"photo-{position}")
                path.write_bytes(item)
                paths.append(str(path))
            else:
                paths.append(os.fspath(item))
        yield paths
