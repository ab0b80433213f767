use crate::selective::sorted_pairs;

/// How predictions are grouped by their confidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binning {
    /// Bins `[low, high)` of equal width; the last also holds confidence 1.
    EqualWidth,
    /// Bins with equally many predictions, for the adaptive ECE. Equal confidences stay together, in the bin of
    /// the first of them, so the order of the rows does not matter.
    EqualMass,
}

/// One bin of a reliability diagram.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Bin {
    /// The number of predictions in it.
    pub count: usize,
    /// Their mean confidence.
    pub confidence: f64,
    /// Their accuracy.
    pub accuracy: f64,
}

pub(crate) fn bins(confidence: &[f64], correct: &[bool], binning: Binning, count: usize) -> Vec<Bin> {
    let rows = sorted_pairs(confidence, correct);
    let bin_of = |confidence: f64| {
        let position = match binning {
            Binning::EqualWidth => confidence * count as f64,
            Binning::EqualMass => {
                rows.partition_point(|row| row.0 < confidence) as f64 * count as f64 / rows.len() as f64
            }
        };
        (position as usize).min(count - 1)
    };
    rows.chunk_by(|a, b| bin_of(a.0) == bin_of(b.0))
        .map(|bin| Bin {
            count: bin.len(),
            confidence: bin.iter().map(|row| row.0).sum::<f64>() / bin.len() as f64,
            accuracy: bin.iter().filter(|row| row.1).count() as f64 / bin.len() as f64,
        })
        .collect()
}

pub(crate) fn calibration_error(bins: &[Bin]) -> f64 {
    let gaps: f64 = bins.iter().map(|bin| bin.count as f64 * (bin.confidence - bin.accuracy).abs()).sum();
    gaps / bins.iter().map(|bin| bin.count).sum::<usize>() as f64
}

/// The [expected calibration error](crate::Evaluation::ece) of predictions of which only the confidence is kept.
pub fn expected_calibration_error(
    confidence: &[f64],
    correct: &[bool],
    binning: Binning,
    count: usize,
) -> Result<f64, crate::Error> {
    if confidence.len() != correct.len() {
        return Err(crate::Error::Lengths { predictions: confidence.len(), labels: correct.len() });
    }
    if count == 0 {
        return Err(crate::Error::NoBins);
    }
    Ok(calibration_error(&bins(confidence, correct, binning, count)))
}
