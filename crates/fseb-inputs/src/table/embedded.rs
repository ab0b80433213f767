//! The inputs of a network that gives each cell a learned vector: a position in its column's table, and a value.

use std::f64::consts::TAU;

use super::schema::{CEILING, Coding, Feature, Scale};

/// The mean length of a year of the calendar.
pub const DAYS_IN_YEAR: f64 = 365.2425;
/// The period of each cycle that a date may have, in days, and the number of steps into which it is cut.
const CYCLES: [(f64, usize); 3] = [(DAYS_IN_YEAR, 24), (7.0, 7), (1.0, 24)];

/// The learned vectors of one embedded column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EmbeddedShape {
    /// The number of vectors between which a position is interpolated.
    pub knots: usize,
    /// The number of vectors that follow those, and stand alone.
    pub categories: usize,
}

impl Feature {
    /// A feature is one embedded column, and a date has one more for each of its cycles.
    pub fn embedded_columns(&self) -> Vec<EmbeddedShape> {
        let own = match &self.coding {
            // After the knots comes the vector of a missing number.
            Coding::Number(scale) | Coding::Date { scale, .. } => EmbeddedShape { knots: scale.knots(), categories: 1 },
            // After the common categories come the vectors of any other, and of a missing one.
            Coding::Category(categories) => EmbeddedShape { knots: 0, categories: categories.list.common + 2 },
        };
        let of_cycles = self.cycles().map(|(_, steps)| EmbeddedShape { knots: steps + 1, categories: 1 });
        [own].into_iter().chain(of_cycles).collect()
    }

    pub(crate) fn embedded_width(&self) -> usize {
        2 * (1 + self.cycles().count())
    }

    /// The period in days, and the number of steps, of each cycle that is embedded.
    pub fn cycles(&self) -> impl Iterator<Item = (f64, usize)> {
        let periods = if let Coding::Date { cycles, .. } = &self.coding { &cycles[..] } else { &[] };
        CYCLES.into_iter().filter(|(period, _)| periods.contains(period))
    }

    /// Fills the position and the value of each of the feature's embedded columns, from its compact cell.
    pub(crate) fn write_embedded(&self, cell: f32, inputs: &mut [[f32; 2]]) {
        inputs[0] = match &self.coding {
            Coding::Category(categories) if cell.is_nan() => [categories.list.common as f32 + 1.0, 0.0],
            Coding::Category(categories) => [cell.min(categories.list.common as f32), 0.0],
            Coding::Number(scale) | Coding::Date { scale, .. } if cell.is_nan() => {
                // The vector of a missing number was never trained if training had none, so it counts as the mean.
                if self.has_missing { [scale.knots() as f32, 0.0] } else { scale.embedded(0.0) }
            }
            Coding::Number(scale) => scale.embedded(cell),
            Coding::Date { scale, .. } => {
                let [first, last] = scale.range.map(|end| scale.standardise(end));
                scale.embedded(cell.max(first).min(last))
            }
        };
        let Coding::Date { scale, .. } = &self.coding else { return };
        for ((period, steps), input) in self.cycles().zip(&mut inputs[1..]) {
            let phase = (scale.in_units(cell.clamp(-1e9, 1e9)) / period).rem_euclid(1.0);
            let position = (phase * steps as f64) as f32;
            *input = if cell.is_nan() { [steps as f32 + 1.0, 0.0] } else { [position, (TAU * phase).cos() as f32] };
        }
    }
}

impl Scale {
    fn knots(&self) -> usize {
        self.edges.len().max(1)
    }

    /// The value is the squashed number. In a column with a long tail, where most values are crowded together, up to half of
    /// it is the standardised position instead.
    fn embedded(&self, standardised: f32) -> [f32; 2] {
        let position = self.position(standardised);
        let [mean, std] = self.positions;
        let bounded = standardised.clamp(-1e9, 1e9);
        let squashed = bounded / (1.0 + (bounded / CEILING).powi(2)).sqrt();
        let by_position = if std > 0.0 { ((position - mean) / std).clamp(-CEILING, CEILING) } else { 0.0 };
        [position, squashed + self.share_of_position() * (by_position - squashed)]
    }

    /// How much of an embedded value is the standardised position.
    pub fn share_of_position(&self) -> f32 {
        let furthest = self.edges.first().zip(self.edges.last()).map_or(0.0, |(first, last)| last.max(-first));
        ((furthest - 3.5) / 8.0).clamp(0.0, 0.5)
    }
}
