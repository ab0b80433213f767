//! Telling the observer of each step, without making the device wait for that.

use burn::tensor::Tensor;
use fseb_objectives::ReadBack;

use crate::trainer::Observer;
use crate::{Error, Progress};

/// One number, wherever it is.
pub(crate) enum Scalar {
    OnDevice(Box<Tensor<1>>),
    UnderWay(ReadBack),
    Known(f64),
}

impl Scalar {
    /// Asks for the number without waiting. It then comes to the host along with any other read.
    pub(crate) fn requested(self) -> Self {
        match self {
            Self::OnDevice(value) => Self::UnderWay(ReadBack::of(value.unsqueeze())),
            other => other,
        }
    }

    pub(crate) fn read(self) -> Result<f64, Error> {
        match self {
            Self::OnDevice(_) => self.requested().read(),
            Self::UnderWay(value) => Ok(value.wait()?.sum().into()),
            Self::Known(value) => Ok(value),
        }
    }
}

/// A step that has been taken.
pub(crate) struct Record {
    /// Its number, counted from 1.
    pub step: usize,
    pub loss: Scalar,
    pub learning_rate: f64,
}

/// Reads each step's loss, checks that it is finite, and hands it to the observer.
pub(crate) struct Reporter<'a, 'observer> {
    observer: &'a mut Observer<'observer>,
    /// The steps that are planned.
    steps: usize,
    /// Whether a step is reported only after the next one, whose own reads will have fetched its loss by then.
    lag: bool,
    waiting: Option<Record>,
    wants_stop: bool,
}

impl<'a, 'observer> Reporter<'a, 'observer> {
    pub(crate) fn new(observer: &'a mut Observer<'observer>, steps: usize, lag: bool) -> Self {
        Self { observer, steps, lag, waiting: None, wants_stop: false }
    }

    /// Whether the observer has asked to stop.
    pub(crate) fn wants_stop(&self) -> bool {
        self.wants_stop
    }

    /// Reports this step; or, with a lag, the one before it.
    pub(crate) fn push(&mut self, record: Record) -> Result<(), Error> {
        self.flush()?;
        if !self.lag {
            return self.report(record);
        }
        self.waiting = Some(Record { loss: record.loss.requested(), ..record });
        Ok(())
    }

    /// Reports the step that the lag has held back, if there is one.
    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        self.waiting.take().map_or(Ok(()), |record| self.report(record))
    }

    fn report(&mut self, record: Record) -> Result<(), Error> {
        let Record { step, loss, learning_rate } = record;
        let steps = self.steps;
        let loss = loss.read()?;
        if !loss.is_finite() {
            return Err(Error::Diverged { step, steps, what: format!("the loss is {loss}") });
        }
        self.wants_stop |= (self.observer)(Progress { step, steps, loss, learning_rate }).is_break();
        Ok(())
    }
}
