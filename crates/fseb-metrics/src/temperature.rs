use ndarray::Array1;

use crate::{Error, Evaluation, Predictions};

impl Evaluation<'_> {
    /// The temperature that gives these rows their lowest NLL, between 10⁻⁹ and 10⁹. Fit it on rows that the model did
    /// not train on, and apply it with [`Predictions::with_temperature`].
    ///
    /// One more mistake is assumed than was seen, spread over all rows, each toward its likeliest wrong class. Without
    /// it, rows with no mistake would drive the temperature to 0.
    pub fn temperature(&self) -> f64 {
        self.temperature_around(&Array1::zeros(self.predictions.probabilities().ncols()))
    }

    /// The same for a temperature that divides only the logits' distance from `centre`, which has one for each class. With
    /// the logarithms of the base rates as the centre, predictions that say nothing become the base rates.
    ///
    /// # Panics
    ///
    /// If `centre` is not of the length of the classes.
    pub fn temperature_around(&self, centre: &Array1<f64>) -> f64 {
        let (logits, doubt) = (self.predictions.logits() - centre, 1.0 / (self.labels.len() + 2) as f64);
        if logits.outer_iter().all(|row| row.iter().all(|&logit| logit == row[0])) {
            return 1.0;
        }
        let rows = logits.outer_iter().zip(self.labels);
        let wanted = rows.map(|(row, &label)| {
            let rival = row.indexed_iter().filter(|&(class, _)| class != label).fold(f64::MIN, |a, (_, &b)| a.max(b));
            (1.0 - doubt) * row[label] + doubt * rival
        });
        let wanted: f64 = wanted.sum();
        // The NLL is convex in 1/T, and least where the logit that the model expects is the one that was seen.
        let expected = |sharpness: f64| -> f64 {
            let of_row = logits.outer_iter().map(|row| {
                let largest = row.fold(f64::MIN, |a, &b| a.max(b));
                let weight = |logit: f64, centre: f64| ((logit - largest) * sharpness + centre).exp();
                let weights = row.iter().zip(centre).map(|(&logit, &centre)| (logit, weight(logit, centre)));
                let (sum, total) = weights.fold((0.0, 0.0), |(sum, total), (z, w)| (sum + z * w, total + w));
                sum / total
            });
            of_row.sum()
        };
        let (mut low, mut high) = (-9.0, 9.0);
        for _ in 0..24 {
            let middle = (low + high) / 2.0;
            *if expected(10_f64.powf(middle)) < wanted { &mut low } else { &mut high } = middle;
        }
        10_f64.powf(-(low + high) / 2.0)
    }
}

impl Predictions {
    /// These predictions with their logits divided by `temperature`. The mean of several draws is treated as one.
    pub fn with_temperature(&self, temperature: f64) -> Result<Self, Error> {
        self.with_temperature_around(temperature, &Array1::zeros(self.probabilities().ncols()))
    }

    /// Applies the temperature of [`Evaluation::temperature_around`].
    ///
    /// # Panics
    ///
    /// If `centre` is not of the length of the classes.
    pub fn with_temperature_around(&self, temperature: f64, centre: &Array1<f64>) -> Result<Self, Error> {
        match temperature.is_finite() && temperature > 0.0 {
            true => Self::from_logits(((self.logits() - centre) / temperature + centre).view()),
            false => Err(Error::Temperature(temperature)),
        }
    }
}
