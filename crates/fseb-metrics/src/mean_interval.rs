use std::f64::consts::FRAC_PI_2;

/// The mean of independent values, with Student's 95% interval. For a paired comparison, the values are the differences.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct MeanInterval {
    /// The mean.
    pub mean: f64,
    /// Its standard error. A single value has none.
    pub standard_error: Option<f64>,
    /// The interval reaches this far to each side of the mean.
    pub margin: Option<f64>,
}

impl MeanInterval {
    /// There is none if there are no values.
    pub fn of(values: &[f64]) -> Option<Self> {
        let freedom = values.len().checked_sub(1)?;
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let standard_error = (freedom > 0).then(|| (squares / freedom as f64 / count).sqrt());
        let margin = standard_error.map(|error| error * critical_value(freedom));
        Some(Self { mean, standard_error, margin })
    }
}

/// The `t` within which Student's distribution has 95% of its mass. It is found by bisection of `atan(t / √freedom)`.
fn critical_value(freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        if central_mass(middle, freedom) < 0.95 { low = middle } else { high = middle }
    }
    (freedom as f64).sqrt() * low.tan()
}

/// The finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
fn central_mass(angle: f64, freedom: usize) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let mut term = if is_odd { cosine } else { 1.0 };
    let mut sum = 0.0;
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { (angle + sine * sum) / FRAC_PI_2 } else { sine * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_printed_tables() {
        for (freedom, expected) in [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (19, 2.093), (100_000, 1.960)] {
            assert!((critical_value(freedom) - expected).abs() < 1e-3, "{freedom}");
        }
    }

    #[test]
    fn one_value_has_no_interval_and_none_has_no_mean() {
        assert_eq!(MeanInterval::of(&[]), None);
        assert_eq!(MeanInterval::of(&[2.0]).map(|found| (found.mean, found.margin)), Some((2.0, None)));
        let margin = MeanInterval::of(&[1.0, 2.0, 3.0]).unwrap().margin.unwrap();
        assert!((margin - 4.303 / 3.0_f64.sqrt()).abs() < 1e-3);
    }
}
