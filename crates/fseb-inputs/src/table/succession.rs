//! The schema of a model that goes on from an older one, and where the older networks' inputs lie in it.
//!
//! The old networks must mean the same by each input as before. So numbers keep their scales and knots, and only their ranges
//! are new. Categories may be added and reordered, since each has weights of its own that can move with it.

use super::schema::{Coding, Feature, Scale, Schema};
use crate::encoding::Encoding;

impl Schema {
    /// This schema, with the scales of an `old` one that has the same columns.
    #[must_use]
    pub fn succeeding(mut self, old: &Self) -> Self {
        for (feature, old) in self.features.iter_mut().zip(&old.features) {
            feature.has_missing |= old.has_missing;
            match (&mut feature.coding, &old.coding) {
                (Coding::Number(scale), Coding::Number(old)) => *scale = Scale { range: scale.range, ..old.clone() },
                (Coding::Date { scale, cycles }, Coding::Date { scale: old, cycles: of_old }) => {
                    *scale = scale.continuing(old);
                    cycles.clone_from(of_old);
                }
                (Coding::Date { scale, cycles }, Coding::Number(old)) => {
                    *scale = scale.continuing(old);
                    cycles.clear();
                }
                _ => {}
            }
        }
        self
    }

    /// For each input of this encoding, which is not the embedded one, the input that meant the same under the `old` schema.
    pub fn inputs_in(&self, old: &Self, encoding: Encoding) -> Vec<Option<usize>> {
        let mut inputs = Vec::new();
        let mut start = 0;
        for (feature, old) in self.features.iter().zip(&old.features) {
            if feature.has_missing {
                inputs.push(old.has_missing.then_some(start));
            }
            let of_values = start + usize::from(old.has_missing)..start + old.width(encoding);
            let count = feature.width(encoding) - usize::from(feature.has_missing);
            let places = feature.places_in(old, encoding, count).into_iter();
            inputs.extend(places.map(|place| of_values.clone().nth(place?)));
            start = of_values.end;
        }
        inputs.extend((start..old.width(encoding)).map(Some));
        inputs
    }

    /// For each learned vector of the embedded encoding, the one that meant the same under the `old` schema.
    pub fn vectors_in(&self, old: &Self) -> Vec<Option<usize>> {
        let mut vectors = Vec::new();
        let mut start = 0;
        for (feature, old) in self.features.iter().zip(&old.features) {
            for (shape, of_old) in feature.embedded_columns().into_iter().zip(old.embedded_columns()) {
                vectors.extend((0..shape.knots).map(|knot| (knot < of_old.knots).then_some(start + knot)));
                // The last vector is that of a missing value.
                let categories = feature.places_in(old, Encoding::Embedded, shape.categories - 1);
                vectors.extend(categories.into_iter().map(|place| Some(start + place?)));
                start += of_old.knots + of_old.categories;
                vectors.push(Some(start - 1));
            }
        }
        vectors
    }
}

impl Scale {
    /// The `old` scale, with this one's range, and with its knots where they lie past the old ones.
    fn continuing(&self, old: &Self) -> Self {
        let mut edges = old.edges.clone();
        for edge in self.edges.iter().map(|&edge| old.standardise(self.in_units(edge))) {
            if edges.last().is_none_or(|&last| edge > last + 1e-3) {
                edges.push(edge);
            }
        }
        Self { range: self.range, edges, ..old.clone() }
    }
}

impl Feature {
    /// For each of the first `count` inputs or vectors of its value, the place of that among those of the `old` feature.
    fn places_in(&self, old: &Self, encoding: Encoding, count: usize) -> Vec<Option<usize>> {
        match (&self.coding, &old.coding) {
            // A category that was new or rare shared the place after the common ones.
            (Coding::Category(categories), Coding::Category(old)) => {
                let known = categories.list.keys[..categories.list.common].iter().map(|key| old.find(key));
                let places = known.chain([None]).map(|place| place.unwrap_or(usize::MAX).min(old.list.common));
                places.take(count).map(Some).collect()
            }
            // The bins of later dates are new, and the cycles follow them.
            (Coding::Date { scale, .. }, Coding::Date { scale: old, .. }) => {
                let [now, before] = [scale, old].map(|scale| scale.width(encoding));
                (0..count)
                    .map(
                        |place| {
                            if place < now { (place < before).then_some(place) } else { Some(place - now + before) }
                        },
                    )
                    .collect()
            }
            _ => (0..count).map(Some).collect(),
        }
    }
}
