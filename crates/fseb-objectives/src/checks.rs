//! Checks of the ranges of settings.

use fseb_network::Error;

pub(crate) fn check_not_negative(name: &'static str, value: f64) -> Result<f64, Error> {
    match value.is_finite() && value >= 0.0 {
        true => Ok(value),
        false => Err(Error::Setting { name, value, expected: "finite and not negative" }),
    }
}

pub(crate) fn check_count(name: &'static str, count: usize) -> Result<usize, Error> {
    if count > 0 { Ok(count) } else { Err(Error::Setting { name, value: 0.0, expected: "at least 1" }) }
}

/// The kernel is not known to [`Error`], so that a program which only runs networks builds no solver.
pub(crate) fn of_kernel(error: fseb_kernel::Error) -> Error {
    Error::Kernel(error.into())
}
