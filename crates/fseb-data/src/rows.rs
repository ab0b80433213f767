use ndarray::{Array, ArrayView, Axis, RemoveAxis};

use crate::Error;

/// Examples on the host, one to a row: an array by its first axis, a vector, or a pair of such.
pub trait Rows: Sized + Send + Sync + 'static {
    /// The number of rows.
    fn row_count(&self) -> usize;

    /// A copy of the given rows, in the given order.
    fn take_rows(&self, rows: &[usize]) -> Result<Self, Error>;

    /// These rows, and then those of `other`.
    fn chain_rows(self, other: Self) -> Result<Self, Error>;
}

fn check_in_range(wanted: &[usize], rows: usize) -> Result<(), Error> {
    wanted.iter().find(|&&row| row >= rows).map_or(Ok(()), |&row| Err(Error::Row { row, rows }))
}

impl<T: Clone + Send + Sync + 'static, D: RemoveAxis + 'static> Rows for Array<T, D> {
    fn row_count(&self) -> usize {
        self.len_of(Axis(0))
    }

    fn take_rows(&self, rows: &[usize]) -> Result<Self, Error> {
        check_in_range(rows, self.row_count())?;
        let mut shape = self.raw_dim();
        shape[0] = rows.len();
        let mut values = Vec::with_capacity(shape.size());
        for &row in rows {
            let row = self.index_axis(Axis(0), row);
            match row.as_slice() {
                Some(row) => values.extend_from_slice(row),
                None => values.extend(row.iter().cloned()),
            }
        }
        Ok(Array::from_shape_vec(shape, values).expect("every row has the array's shape"))
    }

    fn chain_rows(mut self, other: Self) -> Result<Self, Error> {
        match self.append(Axis(0), other.view()) {
            Ok(()) => Ok(self),
            Err(_) => Err(Error::Shape { expected: self.shape()[1..].to_vec(), found: other.shape()[1..].to_vec() }),
        }
    }
}

impl<T: Clone + Send + Sync + 'static> Rows for Vec<T> {
    fn row_count(&self) -> usize {
        self.len()
    }

    fn take_rows(&self, rows: &[usize]) -> Result<Self, Error> {
        check_in_range(rows, self.len())?;
        Ok(rows.iter().map(|&row| self[row].clone()).collect())
    }

    fn chain_rows(mut self, other: Self) -> Result<Self, Error> {
        self.extend(other);
        Ok(self)
    }
}

/// For a network with two inputs, such as tokens and their mask.
impl<A: Rows, B: Rows> Rows for (A, B) {
    fn row_count(&self) -> usize {
        self.0.row_count()
    }

    fn take_rows(&self, rows: &[usize]) -> Result<Self, Error> {
        Ok((self.0.take_rows(rows)?, self.1.take_rows(rows)?))
    }

    fn chain_rows(self, other: Self) -> Result<Self, Error> {
        Ok((self.0.chain_rows(other.0)?, self.1.chain_rows(other.1)?))
    }
}

/// Checks that an array has values, and that all are finite.
pub fn check_finite<D: RemoveAxis>(inputs: ArrayView<f32, D>) -> Result<(), Error> {
    if inputs.is_empty() {
        return Err(Error::Empty);
    }
    match inputs.outer_iter().position(|row| row.iter().any(|value| !value.is_finite())) {
        Some(row) => Err(Error::NotFinite { row }),
        None => Ok(()),
    }
}
