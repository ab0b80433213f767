//! From the cells of a row to the inputs of a network, as `Schema::expand` makes them.

use std::f64::consts::TAU;

use fseb_inputs::{CEILING, Coding, Encoding, Scale};

use crate::cells::Cells;
use crate::graph::Value;
use crate::value::mix;

/// The two inputs of one embedded column.
pub(crate) struct Embedded<'g> {
    pub position: Value<'g>,
    pub value: Value<'g>,
}

impl<'g> Cells<'g> {
    /// The inputs in an encoding that is not the embedded one.
    pub(crate) fn plain(&self, encoding: Encoding) -> Vec<Value<'g>> {
        let width = self.feature.width(encoding);
        if width == 0 {
            return Vec::new();
        }
        let mut inputs = Vec::from_iter(self.feature.has_missing.then(|| self.is_missing.as_double()));
        match &self.feature.coding {
            Coding::Number(scale) => inputs.extend(plain_number(scale, self.compact, encoding)),
            Coding::Date { scale, cycles } => {
                inputs.extend(plain_number(scale, self.within_range(scale), encoding));
                for &period in cycles {
                    let angle = self.days(scale) * TAU / period;
                    inputs.extend([angle.unary("Sin"), angle.cos()].map(|wave| self.is_missing.select(0.0, wave)));
                }
            }
            Coding::Category(categories) => {
                let places = self.compact.graph.indices(width - inputs.len());
                inputs.push(self.compact.min(categories.list.common as f64).equals(places).as_double());
            }
        }
        inputs
    }

    /// The inputs of each of the feature's embedded columns.
    pub(crate) fn embedded(&self) -> Vec<Embedded<'g>> {
        let shapes = self.feature.embedded_columns();
        // The last vector of each column is that of a missing value.
        let or_missing = |Embedded { position, value }, column: usize| Embedded {
            position: self.is_missing.select((shapes[column].knots + shapes[column].categories - 1) as f64, position),
            value: self.is_missing.select(0.0, value),
        };
        let (scale, number) = match &self.feature.coding {
            Coding::Number(scale) => (scale, self.compact),
            Coding::Date { scale, .. } => (scale, self.within_range(scale)),
            Coding::Category(categories) => {
                let position = self.compact.min(categories.list.common as f64);
                return vec![or_missing(Embedded { position, value: position.zeros() }, 0)];
            }
        };
        let own = embedded_number(scale, number);
        let mut columns = vec![if self.feature.has_missing { or_missing(own, 0) } else { own }];
        for (period, steps) in self.feature.cycles() {
            let turns = self.days(scale) / period;
            let phase = turns - turns.floor();
            let of_cycle = Embedded { position: phase * steps as f64, value: (phase * TAU).cos() };
            columns.push(or_missing(of_cycle, columns.len()));
        }
        columns
    }

    /// The standardised date, held within those of training.
    fn within_range(&self, scale: &Scale) -> Value<'g> {
        let [first, last] = scale.range.map(|end| scale.standardise(end).into());
        self.is_missing.select(0.0, self.compact.clamp(first, last))
    }

    /// The date, as the networks recover it from its compact form.
    fn days(&self, scale: &Scale) -> Value<'g> {
        self.compact * scale.std + scale.mean
    }
}

fn edges_of(scale: &Scale) -> Vec<f64> {
    scale.edges.iter().map(|&edge| edge.into()).collect()
}

fn plain_number<'g>(scale: &Scale, standardised: Value<'g>, encoding: Encoding) -> Vec<Value<'g>> {
    let ceiling = f64::from(CEILING);
    let mut inputs = vec![(standardised / ceiling).unary("Tanh") * ceiling];
    if scale.width(encoding) > 1 {
        inputs.push(standardised.shares_passed(&edges_of(scale)) - 0.5);
    }
    inputs
}

fn embedded_number<'g>(scale: &Scale, standardised: Value<'g>) -> Embedded<'g> {
    let ceiling = f64::from(CEILING);
    let has_intervals = scale.edges.len() > 1;
    let position =
        if has_intervals { standardised.shares_passed(&edges_of(scale)).sum() } else { standardised.zeros() };
    let squashed = standardised / (1.0 + (standardised / ceiling).squared()).sqrt();
    let [mean, std] = scale.positions.map(f64::from);
    let by_position = if std > 0.0 { ((position - mean) / std).clamp(-ceiling, ceiling) } else { position.zeros() };
    Embedded { position, value: mix(squashed, by_position, f64::from(scale.share_of_position())) }
}
