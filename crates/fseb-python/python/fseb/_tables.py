"""Tables of any library, as the columns that the native module reads and returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import issparse
from sklearn.utils import check_array

# A name, a kind, and either the bytes of float64 numbers or a list.
Column: TypeAlias = tuple[str, str, bytes | list[Any]]

TICKS_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
# A float holds every whole number up to this.
MOST_EXACT = 2**53
# The column that a plain list of strings becomes.
TEXT = "text"


def read_table(X: Any) -> tuple[list[str] | None, list[Any]]:
    """Return the names of a table's columns, if it has any, and a source of each column for `to_column`."""
    if isinstance(X, str | bytes):
        raise TypeError("X must hold several inputs, so put a single text or photo in a list")
    if isinstance(X, Mapping) and not issparse(X):
        is_one_row = all(map(pd.api.types.is_scalar, X.values()))
        X = pd.DataFrame([X] if is_one_row else X)
    if type(X).__name__ == "LazyFrame":
        X = X.collect()
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    if len(getattr(X, "columns", [None])) == 0:
        raise ValueError("X has no columns")
    if isinstance(X, pd.DataFrame):
        names = None if pd.api.types.is_integer_dtype(X.columns) else [str(name) for name in X.columns]
        return names, [column for _, column in X.items()]
    if hasattr(X, "__arrow_c_stream__") and not is_flat(X):
        table = pa.RecordBatchReader.from_stream(X).read_all()
        return table.column_names, table.columns
    if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        return read_table(pd.DataFrame(X))
    if is_texts(X):
        return None, [pd.Series(list(X), dtype=object)]
    # NumPy would turn the numbers of a list into strings if it had any strings.
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.asarray(X, dtype=object)
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    return None, [pd.Series(column) for column in array.T]


def is_flat(X: Any) -> bool:
    """Whether X is a list, a tuple, or an array or series of one dimension."""
    return isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1


def is_texts(X: Any) -> bool:
    """Whether X is a flat sequence of strings, of which any may be missing."""
    return is_flat(X) and all(isinstance(item, str) or is_missing(item) for item in X)


def is_missing(item: Any) -> bool:
    return pd.isna(item) is True


def rows_of(columns: Sequence[Column]) -> int:
    values = columns[0][2]
    return len(np.frombuffer(values) if isinstance(values, bytes) else values)


def positional_names(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def to_column(name: str, source: Any, is_category: bool) -> Column:
    """Convert a pandas series or an Arrow array. Its type decides the kind, unless it is known to hold categories."""
    values = to_arrow(source) if isinstance(source, pd.Series) else source
    kind = values.type
    if values.null_count == len(values):
        return name, "category", [None] * len(values)
    # As floats, large codes would lose their last digits.
    is_codes = is_category and pa.types.is_integer(kind)
    if is_codes or pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
        return name, "category", [None if value is None else name_of(value) for value in values.to_pylist()]
    if pa.types.is_integer(kind) and np.nanmax(np.abs(floats(values))) >= MOST_EXACT:
        return name, "strings", values.cast(pa.string()).to_pylist()
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return name, "strings", values.to_pylist()
    if pa.types.is_date(kind):
        return name, "date", days(values.cast(pa.timestamp("ms")))
    if pa.types.is_timestamp(kind) and kind.tz:
        # With its offset written out, it is read as the same time in a file is.
        return name, "strings", pc.strftime(values, "%Y-%m-%dT%H:%M:%S%z").to_pylist()
    if pa.types.is_timestamp(kind):
        return name, "date", days(values)
    if pa.types.is_time(kind):
        return name, "time", days(values.cast(pa.time64("ns")))
    if pa.types.is_duration(kind):
        return name, "duration", (floats(values.cast(pa.int64())) / (TICKS_A_DAY[kind.unit] / 86_400)).tobytes()
    is_numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    if not any(is_kind(kind) for is_kind in is_numeric):
        raise TypeError(f"the column {name!r} holds {kind}, which is no number, date, time, category or text")
    numbers = floats(values)
    if np.isinf(numbers).any():
        raise ValueError(f"the column {name!r} has an infinite value; make it NaN if it is missing")
    return name, "number", numbers.tobytes()


def to_arrow(series: Any) -> Any:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, np.dtype) and not series.dtype.isnative:
        series = pd.Series(series.to_numpy().astype(series.dtype.newbyteorder("=")))
    if isinstance(series.dtype, pd.PeriodDtype):
        return pa.array([None if period is pd.NaT else str(period) for period in series], type=pa.string())
    if series.dtype == np.longdouble:
        series = series.astype(float)
    if isinstance(series.dtype, pd.CategoricalDtype):
        names = pa.array([name_of(category) for category in series.cat.categories], type=pa.string())
        return pa.DictionaryArray.from_arrays(series.cat.codes.to_numpy(), names, mask=series.isna().to_numpy())
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError):
        # Arrow has no type for a column that mixes numbers and strings.
        return pa.array(series.map(name_of, na_action="ignore").astype(object), type=pa.string(), from_pandas=True)


def floats(values: Any) -> Any:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def days(values: Any) -> bytes:
    return bytes((floats(values.cast(pa.int64())) / TICKS_A_DAY[values.type.unit]).tobytes())


def name_of(value: Any) -> str:
    """Write a class or a category as a file would, in which the number 1.0 is 1."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole else str(value)


def values_of(column: Column, label_of: Callable[[str], Any]) -> Any:
    """Return a column of results as an array or a list, with the user's labels in place of the names of classes."""
    name, kind, values = column
    if isinstance(values, bytes):
        return np.frombuffer(values).copy()
    if kind == "names":
        return [None if names is None else [label_of(one) for one in names] for names in values]
    if name == "prediction":
        return [None if one is None else label_of(one) for one in values]
    return values


def frame_like(X: Any, columns: Mapping[str, Sequence[Any]]) -> Any:
    """Make a Polars or an Arrow table if X is one, and otherwise a pandas frame, with the index of X if it has one."""
    library = type(X).__module__.partition(".")[0]
    if library not in ("polars", "pyarrow"):
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame | pd.Series) else None)
    arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    table = pa.table(
        {name: array.cast(pa.string()) if array.type == pa.null() else array for name, array in arrays.items()}
    )
    if library == "pyarrow":
        return table
    import polars

    return polars.from_arrow(table)
