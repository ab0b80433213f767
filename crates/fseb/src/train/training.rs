//! [`Training`], the public way to train a model. It checks the settings, reads the data and starts the pipeline.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use fseb_data::table::{Frame, TableFile, Wording};
use fseb_train::{Alone, Backend, Cluster};
use ndarray::ArrayView2;

use super::config::Config;
use super::destination::{Destination, Existing};
use super::log::{Event, Log, Observer};
use super::photos::data::PhotoData;
use super::photos::files::LabelledPhoto;
use super::photos::labels_table::photo_columns;
use super::photos::settings::PhotoSettings;
use super::pipeline::Pipeline;
use super::recipe::RecipeSettings;
use super::tables::data::TableData;
use super::tables::from_arrays::{Targets, columns_from_arrays};
use super::tables::from_file::columns_from_file;
use super::tables::from_frame::columns_from_frame;
use super::tables::settings::TableSettings;
use crate::error::Result;
use crate::model::Model;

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
    observer: Option<Observer<'a>>,
    /// The folder to save the model to, and what to do about one that is there.
    saving_to: Option<(PathBuf, Existing)>,
    wording: Wording,
}

impl<'a> Training<'a> {
    /// Prepares a training on the default [`Backend`], which reports nothing and saves nothing.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            backend: Backend::default(),
            cluster: &Alone,
            observer: None,
            saving_to: None,
            wording: Wording::default(),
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
        Self { observer: Some(Box::new(observer)), ..self }
    }

    /// Makes errors, warnings and notes name settings in this way. Their names are those of the fields of [`Config`] and
    /// of its `format`, and `target`, `out`, `force` and `resume`.
    pub fn with_wording(self, wording: Wording) -> Self {
        Self { wording, ..self }
    }

    /// Saves the model to `folder`, and until then keeps checkpoints in `folder.checkpoints`. A training that is resumed
    /// from them ends with the same weights as an unbroken one.
    pub fn saving_to(self, folder: impl Into<PathBuf>, existing: Existing) -> Self {
        Self { saving_to: Some((folder.into(), existing)), ..self }
    }

    /// Trains on a [table's file](TableFile), to predict its column `target`. If the table lists photos by their paths, the
    /// result is a model of photos.
    pub fn table(self, path: impl AsRef<Path>, target: &str) -> Result<Model> {
        let wording = self.wording;
        self.train_on_table(path.as_ref(), target).map_err(|error| error.with_wording(wording))
    }

    fn train_on_table(self, path: &Path, target: &str) -> Result<Model> {
        // These settings are checked before the file is read. The others depend on what it holds.
        RecipeSettings::new(&self.config, self.wording)?;
        let pipeline = self.into_pipeline()?;
        let Pipeline { config, log, .. } = &pipeline;
        let file = TableFile::open(path, &config.format, &[target])?;
        if let Some(columns) = photo_columns(&file, target, config, log)? {
            let settings = PhotoSettings::for_table(config, log.wording)?;
            return pipeline.run(PhotoData::from_table(&file, columns, settings, &pipeline.scratch_folder()?, log)?);
        }
        let settings = TableSettings::new(config, log.wording)?;
        let columns = columns_from_file(file, target, &settings, log)?;
        pipeline.run(TableData::new(columns, settings, log)?)
    }

    /// Trains on a table in memory, to predict its column `target`.
    ///
    /// Each column is used as the kind that it is, unless the config ignores it or declares another kind.
    ///
    /// ```
    /// use fseb::{Answer, Config, Frame, Policy, Series, Training};
    ///
    /// let colours = ["red", "green", "yellow"].repeat(20);
    /// let frame = Frame::new([
    ///     Series::categories("colour", colours.iter().map(Some)),
    ///     Series::numbers("weight", (0..60).map(f64::from)),
    ///     Series::categories("ripe", colours.iter().map(|&colour| Some(if colour == "green" { "no" } else { "yes" }))),
    /// ])?;
    /// let mut config = Config::default();
    /// config.epochs = Some(100);
    /// let model = Training::new(config).frame(&frame, "ripe")?;
    ///
    /// let new = Frame::new([Series::numbers("weight", [30.0]), Series::categories("colour", [Some("green")])])?;
    /// let predictions = model.predict_frame(&new, &Policy::default())?;
    /// assert_eq!(model.classes().unwrap(), ["no", "yes"]);
    /// assert!(matches!(predictions[0].answer, Answer::Class { class: 0, .. }));
    /// # Ok::<(), fseb::Error>(())
    /// ```
    pub fn frame(self, frame: &Frame, target: &str) -> Result<Model> {
        let settings = TableSettings::new(&self.config, self.wording)?;
        let pipeline = self.into_pipeline()?;
        let columns = columns_from_frame(frame, target, &settings, &pipeline.log)?;
        pipeline.run(TableData::new(columns, settings, &pipeline.log)?)
    }

    /// Trains on `[rows, columns]` of numbers, in which NaN is a missing value. The columns are named `column1` and so on.
    pub fn arrays<T: Copy + Into<f64>>(self, inputs: ArrayView2<T>, targets: Targets) -> Result<Model> {
        let settings = TableSettings::new(&self.config, self.wording)?;
        let pipeline = self.into_pipeline()?;
        let columns = columns_from_arrays(inputs, targets, &settings)?;
        pipeline.run(TableData::new(columns, settings, &pipeline.log)?)
    }

    /// Trains on a folder with one folder of photos for each class, or with `train/` and `val/` that are so.
    pub fn photos(self, folder: impl AsRef<Path>) -> Result<Model> {
        let settings = PhotoSettings::for_folders(&self.config, self.wording)?;
        let pipeline = self.into_pipeline()?;
        pipeline.run(PhotoData::from_folders(folder.as_ref(), settings, &pipeline.scratch_folder()?, &pipeline.log)?)
    }

    /// Trains on a list of photos.
    pub fn photo_files(self, photos: &[LabelledPhoto]) -> Result<Model> {
        let settings = PhotoSettings::for_folders(&self.config, self.wording)?;
        let pipeline = self.into_pipeline()?;
        pipeline.run(PhotoData::from_files(photos, settings, &pipeline.scratch_folder()?, &pipeline.log)?)
    }

    /// Checks the destination and opens the device, so that neither fails after the data has been read.
    fn into_pipeline(self) -> Result<Pipeline<'a>> {
        let Self { config, backend, cluster, observer, saving_to, wording } = self;
        let is_first_rank = cluster.rank() == 0;
        let destination =
            saving_to.filter(|_| is_first_rank).map(|(folder, existing)| Destination { folder, existing, wording });
        if let Some(destination) = &destination {
            destination.check()?;
        }
        let device = backend.device_in(cluster)?.autodiff();
        let log = Log::new(observer.filter(|_| is_first_rank), wording);
        Ok(Pipeline { config, device, cluster, log, destination })
    }
}

impl fmt::Debug for Training<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Training").field("config", &self.config).field("backend", &self.backend).finish_non_exhaustive()
    }
}
