//! One training from start to end: its settings, what it has said, and where it saves.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_train::Cluster;
use sha2::{Digest, Sha256};

use super::store::Store;
use super::{Config, Event, Existing, Observer, Training};
use crate::model::folder;
use crate::{Error, Model, Result, Summary};

pub(super) struct Session<'a> {
    pub config: Config,
    /// With autodiff.
    pub device: Device,
    pub cluster: &'a dyn Cluster,
    pub seed: Seed,
    /// Only rank 0 keeps anything.
    pub store: Store,
    pub fingerprint: String,
    observer: Observer<'a>,
    out: Option<(PathBuf, Existing)>,
    said: Mutex<Summary>,
    stopped: AtomicBool,
}

impl<'a> Session<'a> {
    /// Refuses all that can be refused before the data is read.
    pub(super) fn open(training: Training<'a>, photos: bool) -> Result<Self> {
        let Training { config, backend, cluster, observer, out } = training;
        let out = out.filter(|_| cluster.rank() == 0);
        config.check()?;
        config.check_for(photos)?;
        if let Some((folder, existing)) = &out {
            folder::check_free(folder, existing.replace || existing.resume)?;
        }
        let (device, seed) = (backend.device_in(cluster)?.autodiff(), Seed::new(config.seed));
        let (store, fingerprint, said, stopped) = <_>::default();
        Ok(Self { config, device, cluster, seed, store, fingerprint, observer, out, said, stopped })
    }

    /// Opens the checkpoints, for the data with this digest. If the training to resume has ended, that is its model.
    pub(super) fn begin(&mut self, mut data: Sha256) -> Result<Option<Model>> {
        // The digest covers the held-out data, wherever that is now.
        data.update(serde_json::to_vec(&Config { validation: None, ..self.config.clone() })?);
        self.fingerprint = hex(data);
        if self.cluster.broadcast(self.fingerprint.clone().into())? != self.fingerprint.as_bytes() {
            return Err(Error::Unfit("this process has other data or settings than rank 0".into()));
        }
        let finished = self.open_store()?;
        if !self.cluster.agree(finished.is_some())? {
            return Ok(None);
        }
        let file = |index: usize| {
            let read =
                || finished.as_ref().map(|model| Ok::<_, Error>(model.files()?.swap_remove(index).1)).transpose();
            self.cluster.from_first(read).map(Option::unwrap_or_default)
        };
        let [manifest, calibration, weights] = [file(0)?, file(1)?, file(2)?];
        finished.map_or_else(|| Model::from_bytes_on(&manifest, &calibration, &weights, &self.device), Ok).map(Some)
    }

    fn open_store(&mut self) -> Result<Option<Model>> {
        let Some((folder, existing)) = &self.out else { return Ok(None) };
        let done = existing.resume.then(|| Model::load_on(folder, &self.device).ok()).flatten();
        if let Some(model) = done.filter(|model| model.manifest.fingerprint == self.fingerprint) {
            self.tell(Event::Note("this training has already finished"));
            // It may have been killed between saving and tidying up.
            Store::open(folder, &self.fingerprint, Existing::default().with_resume(true))
                .map_or(Ok(()), |(store, _)| store.remove())?;
            return Ok(Some(model));
        }
        folder::check_free(folder, existing.replace)?;
        let resumed;
        (self.store, resumed) = Store::open(folder, &self.fingerprint, *existing)?;
        if existing.resume {
            self.tell(Event::Note(if resumed {
                "going on from the checkpoints"
            } else {
                "there are no checkpoints, so training starts anew"
            }));
        }
        Ok(None)
    }

    /// What `parse` makes of the checkpoint of this name, if rank 0 has one.
    pub(super) fn load<T>(&self, name: &str, parse: impl Fn(&[u8]) -> Result<T>) -> Result<Option<T>> {
        let mut parsed = None;
        let read =
            || self.store.load(name, |bytes| parse(bytes).map(|found| parsed = Some(found)).map(|()| bytes.to_vec()));
        let bytes = self.cluster.from_first(read)?;
        parsed.map(Ok).or_else(|| bytes.map(|bytes| parse(&bytes))).transpose()
    }

    /// Saves the model, if that was asked for.
    pub(super) fn end(&mut self, model: Model) -> Result<Model> {
        match &self.out {
            Some((folder, existing)) if existing.replace => model.save_over(folder)?,
            Some((folder, _)) => model.save(folder)?,
            None => {}
        }
        std::mem::take(&mut self.store).remove()?;
        Ok(model)
    }

    /// Where large temporary files go: beside the model, since the system's folder for them may be in memory.
    pub(super) fn scratch(&self) -> Result<PathBuf> {
        self.out.as_ref().map_or_else(|| Ok(std::env::temp_dir()), |(folder, _)| Ok(folder::resolve(folder)?.1))
    }

    pub(super) fn note(&self, note: impl Into<String>) {
        let note = note.into();
        self.tell(Event::Note(&note));
        self.said().notes.push(note);
    }

    pub(super) fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        self.tell(Event::Warning(&warning));
        self.said().warnings.push(warning);
    }

    /// Fails if training is to stop.
    pub(super) fn progress(&self, stage: &str, done: f64) -> Result<()> {
        self.tell(Event::Progress { stage, done });
        if self.stopped.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// The notes and warnings so far.
    pub(super) fn said(&self) -> MutexGuard<'_, Summary> {
        self.said.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, event: Event) {
        if self.cluster.rank() == 0 && (self.observer)(event).is_break() {
            self.stop();
        }
    }
}

pub(super) fn hex(digest: Sha256) -> String {
    digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
