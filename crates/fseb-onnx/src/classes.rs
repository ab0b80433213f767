//! From the mean probabilities of the networks to calibrated ones, and to the class that a decision chooses.

use fseb_decide::resolved::{ResolvedLater, ResolvedRule};
use fseb_decide::{AnyTask, UncertaintyRule};
use ndarray::Array2;

use crate::graph::Value;
use crate::value::Operand;

/// What a decision makes of calibrated probabilities.
pub(crate) struct Choice<'g> {
    pub class: Value<'g>,
    pub expected_cost: Value<'g>,
    /// The chance that the class is wrong.
    pub risk: Value<'g>,
}

/// The logits of the base rates.
fn centre<'g>(beside: Value<'g>, task: &AnyTask) -> Value<'g> {
    beside.graph.vector(task.prior_mean().unwrap_or_else(|| vec![0.0]))
}

/// A temperature divides the distance of the logits from those of the base rates.
pub(crate) fn tempered<'g>(logits: Value<'g>, task: &AnyTask, temperature: impl Operand<'g>) -> Value<'g> {
    let centre = centre(logits, task);
    (logits - centre) / temperature + centre
}

/// The probabilities at a temperature, where each class has become more common by its factor.
pub(crate) fn calibrated<'g>(
    distributions: Value<'g>,
    task: &AnyTask,
    temperature: impl Operand<'g>,
    factors: &[f64],
) -> Value<'g> {
    let logits = tempered(distributions.ln(), task, temperature);
    if factors.is_empty() {
        return logits.softmax();
    }
    (logits + logits.graph.vector(factors.iter().map(|factor| factor.ln()))).softmax()
}

/// The temperature of each row. Past the last date, it is that of the row's band of horizons.
pub(crate) fn temperatures<'g>(usual: f64, later: &ResolvedLater, horizon: Value<'g>) -> Value<'g> {
    let mut temperatures = horizon.zeros() + usual;
    let mut start = 0.0;
    for band in &later.bands {
        temperatures = horizon.above(start).select(band.temperature.unwrap_or(usual), temperatures);
        start = band.end;
    }
    temperatures
}

pub(crate) fn ambiguity<'g>(probabilities: Value<'g>, task: &AnyTask, rule: UncertaintyRule) -> Value<'g> {
    if rule == UncertaintyRule::ConfidenceAndOdds {
        return of_others(probabilities, task, probabilities.argmax());
    }
    let logarithms = |shares: Value<'g>| shares.max(1e-300).ln();
    let entropy = |shares: Value<'g>| 0.0 - (shares * logarithms(shares)).sum();
    let without_base_rates = (logarithms(probabilities) - centre(probabilities, task)).softmax();
    entropy(probabilities).max(entropy(without_base_rates))
}

/// The sum of the probabilities of all classes but this one.
fn of_others<'g>(probabilities: Value<'g>, task: &AnyTask, class: Value<'g>) -> Value<'g> {
    class.equals(class.graph.indices(task.outputs())).select(0.0, probabilities).sum()
}

pub(crate) fn choose<'g>(probabilities: Value<'g>, task: &AnyTask, rule: &ResolvedRule) -> Choice<'g> {
    let (graph, classes) = (probabilities.graph, task.outputs());
    let expected_costs = rule.costs.map(|costs| {
        let matrix = Array2::from_shape_fn((classes, classes), |(truth, answer)| costs.of(truth, answer));
        probabilities.binary("MatMul", graph.doubles(matrix.view()))
    });
    let merits = expected_costs.map_or(probabilities, |costs| 0.0 - costs);
    let class = match rule.flagging {
        None => merits.argmax(),
        Some((flagged, least)) => {
            let of_others = graph.indices(classes).equals(flagged as f64).select(f64::MIN, merits).argmax();
            probabilities.column(flagged).rounded().below(f64::from(least)).select(of_others, flagged as f64)
        }
    };
    let expected_cost = expected_costs.map_or_else(|| class.zeros(), |costs| costs.pick(class));
    Choice { class, expected_cost, risk: of_others(probabilities, task, class) }
}
