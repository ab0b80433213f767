use fseb_data::Seed;
use rand::seq::SliceRandom;

/// Which rows each step trains on. That depends on the seed and the step alone.
pub(crate) struct Batches {
    examples: usize,
    size: usize,
    seed: Seed,
    /// An epoch and its order of the rows.
    shuffled: Option<(usize, Vec<usize>)>,
}

impl Batches {
    pub(crate) fn new(examples: usize, size: usize, seed: Seed) -> Result<Self, fseb_data::Error> {
        if examples == 0 {
            return Err(fseb_data::Error::Empty);
        }
        Ok(Self { examples, size: size.min(examples), seed, shuffled: None })
    }

    fn per_epoch(&self) -> usize {
        self.examples / self.size
    }

    pub(crate) fn rows(&mut self, step: usize) -> &[usize] {
        let (epoch, start) = (step / self.per_epoch(), step % self.per_epoch() * self.size);
        self.shuffled.take_if(|(known, _)| *known != epoch);
        let (_, order) = self.shuffled.get_or_insert_with(|| {
            let mut order: Vec<_> = (0..self.examples).collect();
            order.shuffle(&mut self.seed.at(epoch).stream("shuffle"));
            (epoch, order)
        });
        &order[start..start + self.size]
    }
}
