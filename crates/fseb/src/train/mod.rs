//! From data to a [`Model`].
//!
//! Tables and photos go the same way: a [`plan`] splits the examples, each [`member`] is trained on one split and
//! stopped on what it holds out, a [`team`] of members predicts every held-out example, and [`settle`] calibrates
//! those predictions and scores them.

mod config;
mod detector;
mod member;
mod photos;
mod plan;
mod report;
mod session;
mod settle;
mod stopping;
mod store;
mod tables;
mod team;

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use fseb_train::{Alone, Backend, Cluster};
use ndarray::ArrayView2;

pub use config::{Config, TaskKind};
pub use photos::Pretrained;
use session::Session;

use crate::{Model, Result};

/// What an observer is told.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// What was made of the data, or what was chosen and why.
    Note(&'a str),
    /// What may make the model or its scores misleading.
    Warning(&'a str),
    /// How far a stage has come.
    #[non_exhaustive]
    Progress {
        /// What is being done.
        stage: &'a str,
        /// The share of it that is done.
        done: f64,
    },
}

/// What to do about a model, or an unfinished training, that is already in the place to save to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Existing {
    /// Whether a model may be replaced, and checkpoints thrown away.
    pub replace: bool,
    /// Whether to go on from the checkpoints.
    pub resume: bool,
}

impl Existing {
    /// Sets [`replace`](Self::replace).
    #[must_use]
    pub fn with_replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Sets [`resume`](Self::resume).
    #[must_use]
    pub fn with_resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }
}

/// The targets of an array.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Targets<'a> {
    /// Classes, numbered from 0. Each keeps its number, even if a lower one has no rows.
    Classes(&'a [usize]),
    /// Numbers.
    Values(&'a [f64]),
}

type Observer<'a> = Box<dyn Fn(Event) -> ControlFlow<()> + Send + Sync + 'a>;

/// Trains and calibrates a [`Model`].
///
/// ```
/// use fseb::{Answer, Config, Policy, Reason, Targets, Training};
/// use ndarray::{Array2, array};
///
/// let inputs = Array2::from_shape_fn((100, 1), |(row, _)| row as f32 / 10.0);
/// let labels: Vec<_> = inputs.iter().map(|&x| usize::from(x > 5.0)).collect();
/// let mut config = Config::default();
/// config.epochs = Some(100);
/// let model = Training::new(config).arrays(inputs.view(), Targets::Classes(&labels))?;
///
/// let predictions = model.predict_array(array![[8.0], [8000.0]].view(), &Policy::default())?;
/// assert!(matches!(predictions[0].answer, Answer::Class { class: 1, .. }));
/// assert!(matches!(predictions[1].abstain, Some(Reason::OutOfRange { .. })));
/// # Ok::<(), fseb::Error>(())
/// ```
#[must_use]
pub struct Training<'a> {
    config: Config,
    backend: Backend,
    cluster: &'a dyn Cluster,
    observer: Observer<'a>,
    out: Option<(PathBuf, Existing)>,
}

impl<'a> Training<'a> {
    /// On the default [`Backend`], silently, and without saving anything.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            backend: Backend::default(),
            cluster: &Alone,
            observer: Box::new(|_| ControlFlow::Continue(())),
            out: None,
        }
    }

    /// Trains on this backend.
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Trains together with the other processes of `cluster`, each of which must be given the same data and settings.
    /// All get the model, but only rank 0 calls its observer, saves and keeps checkpoints. After an error in one
    /// process, a stop by the observer included, the others wait for it: end the job, as `fseb_mpi::Job::fail` does.
    pub fn with_cluster(self, cluster: &'a dyn Cluster) -> Self {
        Self { cluster, ..self }
    }

    /// Calls `observer`, from any thread. If it breaks, training soon ends with [`Error::Stopped`](crate::Error::Stopped).
    pub fn with_observer(self, observer: impl Fn(Event) -> ControlFlow<()> + Send + Sync + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Saves the model to `folder`, and until then keeps checkpoints in `folder.checkpoints`. A training that is resumed
    /// from them ends with the same weights as an unbroken one.
    pub fn saving_to(self, folder: impl Into<PathBuf>, existing: Existing) -> Self {
        Self { out: Some((folder.into(), existing)), ..self }
    }

    /// Trains on a CSV, TSV or xlsx file, to predict its column `target`.
    pub fn table(self, path: impl AsRef<Path>, target: &str) -> Result<Model> {
        let mut session = Session::open(self, false)?;
        let data = tables::read(&session, path.as_ref(), target)?;
        tables::train(&mut session, data)
    }

    /// Trains on `[rows, columns]` of numbers, in which NaN is a missing value. The columns are named `column1` and so on.
    pub fn arrays<T: Copy + Into<f64>>(self, inputs: ArrayView2<T>, targets: Targets) -> Result<Model> {
        let mut session = Session::open(self, false)?;
        let data = tables::from_arrays(&session, crate::tables::columns_of(inputs), inputs.nrows(), targets)?;
        tables::train(&mut session, data)
    }

    /// Trains on a folder with one folder of photos for each class, or with `train/` and `val/` that are so.
    pub fn photos(self, folder: impl AsRef<Path>) -> Result<Model> {
        photos::train(&mut Session::open(self, true)?, folder.as_ref())
    }
}

impl fmt::Debug for Training<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Training").field("config", &self.config).field("backend", &self.backend).finish_non_exhaustive()
    }
}
