//! [`Training`], the public way to train a model. It checks the settings, reads the data and starts the pipeline.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fseb_error::{At, Error, Result};
use fseb_folds::{Destination, Existing, Predecessor};
use fseb_message::{Message, Wording, message};
use fseb_predict::{Input, Model, SavedModel};
use fseb_prepare::{Event, GivenPredictions, LabelledTable, Log, Observer, TaskKind};
use fseb_table::{Frame, Series, TableFile};
use fseb_train::{Alone, Backend, Cluster};

use crate::config::Config;
use crate::photos::data::PhotoData;
use crate::photos::files::LabelledPhoto;
use crate::photos::labels_table::photo_columns;
use crate::photos::settings::PhotoSettings;
use crate::pipeline::Pipeline;
use crate::tables::around::{Around, Estimator};
use crate::tables::data::TableData;
use crate::tables::settings::TableSettings;

/// The settings that calibrating reads, beside those of the decision and of files.
const OF_CALIBRATING: [&str; 3] = ["seed", "group", "weight"];

/// Trains and calibrates a [`Model`].
#[must_use]
pub struct Training<'a> {
    config: Config,
    backend: Backend,
    cluster: &'a dyn Cluster,
    observer: Option<Observer<'a>>,
    /// The folder to save the model to, and what to do about one that is there.
    saving_to: Option<(PathBuf, Existing)>,
    wording: Wording,
    old: Option<Model>,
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
            old: None,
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

    /// Calls `observer`, from any thread. If it breaks, training soon ends with [`Error::Stopped`](fseb_error::Error::Stopped).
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

    /// Goes on from a model in memory, as [`Config::from`] does from a folder.
    pub fn starting_from(self, old: &Model) -> Self {
        Self { old: Some(old.clone()), ..self }
    }

    /// Trains on a [table's file](TableFile), to predict its column `target`. If the table lists photos by their paths, the
    /// result is a model of photos.
    pub fn table(self, path: impl AsRef<Path>, target: &str) -> Result<Model> {
        self.run(|mut pipeline| {
            let file = TableFile::open_with_lists(path, &pipeline.config.format, &[target], Some(target))?;
            pipeline.inherit_roles(&file.names(), target)?;
            let Pipeline { config, log, old, .. } = &pipeline;
            if let Some(columns) = photo_columns(&file, target, config, log)? {
                let settings = PhotoSettings::for_table(config, old.clone())?;
                return pipeline.run(PhotoData::from_table(
                    &file,
                    columns,
                    settings,
                    &pipeline.scratch_folder()?,
                    log,
                )?);
            }
            let settings = TableSettings::new(config, old.clone())?;
            let table = LabelledTable::from_file(file, target, &settings.columns, log)?;
            pipeline.run(TableData::new(table, settings, log)?)
        })
    }

    /// Trains on a table in memory, to predict its column `target`.
    ///
    /// Each column is used as the kind that it is, unless the config ignores it or declares another kind.
    pub fn frame(self, frame: &Frame, target: &str) -> Result<Model> {
        self.run(|mut pipeline| {
            pipeline.inherit_roles(&Vec::from_iter(frame.columns().iter().map(Series::name)), target)?;
            pipeline.run(read_frame(&pipeline, frame, target)?)
        })
    }

    /// Trains on a folder with one folder of photos for each class, or with `train/` and `val/` that are so.
    pub fn photos(self, folder: impl AsRef<Path>) -> Result<Model> {
        self.run(|pipeline| {
            let settings = PhotoSettings::for_folders(&pipeline.config, pipeline.old.clone())?;
            pipeline.run(PhotoData::from_folders(
                folder.as_ref(),
                settings,
                &pipeline.scratch_folder()?,
                &pipeline.log,
            )?)
        })
    }

    /// Trains on a list of photos.
    pub fn photo_files(self, photos: &[LabelledPhoto]) -> Result<Model> {
        self.run(|pipeline| {
            let settings = PhotoSettings::for_folders(&pipeline.config, pipeline.old.clone())?;
            pipeline.run(PhotoData::from_files(photos, settings, &pipeline.scratch_folder()?, &pipeline.log)?)
        })
    }

    /// Makes a model from a file of another model's predictions, on examples that it did not train on.
    ///
    /// The file has the labels in the column `target`, and a column `p_<class>` or `logit_<class>` for each class, or for a
    /// number the column `prediction`. The inputs of the result are such columns.
    pub fn calibrate(self, path: impl AsRef<Path>, target: &str) -> Result<Model> {
        let path = path.as_ref();
        self.calibrating(|pipeline| {
            let file = TableFile::open(path, &pipeline.config.format, &[target])?;
            let columns = TableSettings::new(&pipeline.config, None)?.columns;
            pipeline.run(match GivenPredictions::from_file(&file, target, &columns, &pipeline.log) {
                Err(Error::Unfit(cause)) => Err(cause).at(path),
                read => read,
            }?)
        })
    }

    /// Does as [`calibrate`](Self::calibrate), with predictions in memory.
    pub fn calibrate_frame(self, frame: &Frame, target: &str) -> Result<Model> {
        self.calibrating(|pipeline| {
            let columns = TableSettings::new(&pipeline.config, None)?.columns;
            pipeline.run(GivenPredictions::from_frame(frame, target, &columns, &pipeline.log)?)
        })
    }

    /// Calibrates an estimator of your own by cross-validation on a table, and trains detectors on its inputs.
    ///
    /// Then fit the estimator on all rows. The result takes the table's columns, and the estimator's predictions in its
    /// [`given_columns`](Model::given_columns).
    pub fn around(self, frame: &Frame, target: &str, estimator: &Estimator) -> Result<Model> {
        self.run(|pipeline| {
            pipeline.config.refuse_any(
                &["from", "ensemble", "strength", "learning_rate", "fine_tune"],
                "is only for fseb's own networks",
            )?;
            if pipeline.config.task == Some(TaskKind::Tags) {
                let tags = Message::setting_with_value("task", "tags");
                return Err(Error::Setting(message![tags, " is only for fseb's own networks"]));
            }
            pipeline.run(Around { table: read_frame(&pipeline, frame, target)?, estimator })
        })
    }

    /// Returns a model with the same networks, and a calibration that is fitted on these labelled inputs. Its bound on errors
    /// is then exact, if they are drawn like the inputs to come.
    pub fn recalibrate(self, model: &Model, input: Input) -> Result<Model> {
        self.calibrating(|pipeline| pipeline.recalibrate(model, input))
    }

    fn calibrating(self, work: impl FnOnce(Pipeline) -> Result<Model>) -> Result<Model> {
        let checked = self.config.refuse_all_but(&OF_CALIBRATING, "is for training, and not for calibrating");
        checked.map_err(|error| error.with_wording(self.wording))?;
        self.run(work)
    }

    /// Any error of the `work` gets the wording.
    fn run(self, work: impl FnOnce(Pipeline) -> Result<Model>) -> Result<Model> {
        let wording = self.wording;
        self.into_pipeline().and_then(work).map_err(|error| error.with_wording(wording))
    }

    /// Checks what it can and opens the device, so that little can fail after the data has been read.
    fn into_pipeline(self) -> Result<Pipeline<'a>> {
        let Self { mut config, backend, cluster, observer, saving_to, wording, old } = self;
        config.recipe_settings()?;
        let old = old.map(|model| model.to_saved()).or_else(|| config.from.as_ref().map(SavedModel::read));
        let old = old.map(|saved| Predecessor::new(saved?).map(Arc::new)).transpose()?;
        if let Some(old) = &old {
            config = config.completed_by(old)?;
        }
        if let Some((from, (out, _))) = config.from.as_ref().zip(saving_to.as_ref())
            && from.canonicalize().ok() == out.canonicalize().ok()
        {
            let (out, from) = (Message::setting("out"), Message::setting("from"));
            return Err(Error::Setting(message![
                out,
                " must be another folder than ",
                from,
                ", which is left as it is"
            ]));
        }

        let is_first_rank = cluster.rank() == 0;
        let destination =
            saving_to.filter(|_| is_first_rank).map(|(folder, existing)| Destination { folder, existing });
        if let Some(destination) = &destination {
            destination.check()?;
        }
        let device = backend.device_in(cluster).map_err(Error::other)?.autodiff();
        let log = Log::new(observer.filter(|_| is_first_rank), wording);
        Ok(Pipeline { config, device, cluster, log, destination, old })
    }
}

impl Pipeline<'_> {
    /// Gives the columns of these names the roles that they had in any old model.
    fn inherit_roles(&mut self, names: &[&str], target: &str) -> Result<()> {
        let Some(old) = &self.old else { return Ok(()) };
        self.config = std::mem::take(&mut self.config).with_roles_of(old, names);
        old.check_target(target)
    }
}

fn read_frame(Pipeline { config, log, old, .. }: &Pipeline, frame: &Frame, target: &str) -> Result<TableData> {
    let settings = TableSettings::new(config, old.clone())?;
    TableData::new(LabelledTable::from_frame(frame, target, &settings.columns, log)?, settings, log)
}

impl fmt::Debug for Training<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Training").field("config", &self.config).field("backend", &self.backend).finish_non_exhaustive()
    }
}
