use fseb_cpu::MaxPool;
use fseb_network::Error;

/// The pool that halves each side of an image of `[height, width]`, but leaves a side of 1 as it is.
pub(crate) fn halving(sides: [usize; 2]) -> MaxPool {
    let size = sides.map(|side| side.min(2));
    MaxPool::new(size, size, [0, 0])
}

/// The sides of an image after `times` of [`halving`].
pub(crate) fn halved([height, width, _]: [usize; 3], times: u32) -> [usize; 2] {
    [height, width].map(|side| (side >> times).max(1))
}

/// Checks that a batch of shape `found` has rows of shape `row`.
pub(crate) fn check_rows(found: &[usize], row: &[usize]) -> Result<(), Error> {
    match found[1..] == *row {
        true => Ok(()),
        false => {
            Err(Error::Shape { what: "inputs", found: found.to_vec(), expected: format!("rows of shape {row:?}") })
        }
    }
}
