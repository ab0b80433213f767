//! The tails of the binomial and the hypergeometric distribution.

/// The probability of at most this many `events` in so many `trials`. It is given as 1 above their expected number,
/// where no test could pass.
pub(crate) fn binomial_at_most(events: usize, trials: usize, chance: f64) -> f64 {
    if events as f64 > chance * trials as f64 {
        return 1.0;
    }
    let probability = |count: usize| {
        (ln_choose(trials, count) + count as f64 * chance.ln() + (trials - count) as f64 * (-chance).ln_1p()).exp()
    };
    sum_of_tail((0..=events).rev().map(probability))
}

/// The two-sided p-value of Fisher's exact test, for two samples that are each given as `[events, trials]`.
pub(crate) fn fisher_p_value(first: [usize; 2], second: [usize; 2]) -> f64 {
    let share = |[events, trials]: [usize; 2]| events as f64 / trials as f64;
    let (lower, higher) = if share(first) < share(second) { (first, second) } else { (second, first) };
    let events = lower[0] + higher[0];
    let ln_ways = ln_choose(lower[1] + higher[1], events);
    let probability = |count| (ln_choose(lower[1], count) + ln_choose(higher[1], events - count) - ln_ways).exp();
    let fewest = events.saturating_sub(higher[1]);
    (2.0 * sum_of_tail((fewest..=lower[0]).rev().map(probability))).min(1.0)
}

/// Sums falling probabilities, until the rest no longer matter.
fn sum_of_tail(probabilities: impl Iterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    for probability in probabilities {
        sum += probability;
        if probability <= 1e-12 * sum {
            break;
        }
    }
    sum
}

/// The logarithm of the number of ways to choose `some` of `all` things.
fn ln_choose(all: usize, some: usize) -> f64 {
    let ln_factorial = |count: usize| libm::lgamma(count as f64 + 1.0);
    ln_factorial(all) - ln_factorial(some) - ln_factorial(all - some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tails_are_those_that_counting_gives() {
        // Of the 1,024 outcomes of ten coins, 1 + 10 + 45 have at most two heads.
        assert!((binomial_at_most(2, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
        // Of the 70 ways to put four events among eight trials, 1 + 16 have at most one in the first four.
        assert!((fisher_p_value([1, 4], [3, 4]) - 2.0 * 17.0 / 70.0).abs() < 1e-12);
        assert!((fisher_p_value([4, 4], [0, 4]) - 2.0 / 70.0).abs() < 1e-12);
    }
}
