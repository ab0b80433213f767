//! Finding out whether a training is new, unfinished or already done.

use burn::tensor::Device;
use fseb_train::Cluster;

use super::checkpoint_folder::CheckpointFolder;
use super::checkpoints::Checkpoints;
use super::destination::{Destination, Existing};
use super::log::Log;
use crate::error::Result;
use crate::format::folder::{check_free, finish_replacing};
use crate::model::Model;

/// Returns the saved model, on every rank, if the training that is to be resumed has already finished.
pub(super) fn finished_model(
    destination: Option<&Destination>,
    fingerprint: &str,
    cluster: &dyn Cluster,
    device: &Device,
) -> Result<Option<Model>> {
    let mut finished = None;
    if let Some(destination) = destination.filter(|destination| destination.existing.resume) {
        let saved = Model::load_on(&destination.folder, device).ok();
        finished = saved.filter(|model| model.manifest.fingerprint == fingerprint);
        // The training may have been killed while it moved the model's files, or before it deleted its checkpoints.
        finish_replacing(&destination.folder)?;
        let resume = Existing::default().with_resume(true);
        if finished.is_some()
            && let Ok(leftovers) = CheckpointFolder::open(&destination.folder, fingerprint, resume, destination.wording)
        {
            leftovers.remove()?;
        }
    }
    if !cluster.agree(finished.is_some())? {
        return Ok(None);
    }

    let bytes = finished.as_ref().map(Model::to_bytes).transpose()?;
    let files = bytes.map(|bytes| [bytes.manifest, bytes.calibration, bytes.weights]).unwrap_or_default();
    let [manifest, calibration, weights] = files.map(|file| cluster.broadcast(file));
    match finished {
        Some(model) => Ok(Some(model)),
        None => Model::from_bytes_on(&manifest?, &calibration?, &weights?, device).map(Some),
    }
}

/// Opens the checkpoints of a training that has not finished.
pub(super) fn open_checkpoints<'a>(
    destination: Option<&Destination>,
    fingerprint: &str,
    cluster: &'a dyn Cluster,
    log: &Log,
) -> Result<Checkpoints<'a>> {
    let Some(Destination { folder, existing, wording }) = destination else {
        return Ok(Checkpoints { folder: None, cluster });
    };
    check_free(folder, existing.replace, *wording)?;
    let folder = CheckpointFolder::open(folder, fingerprint, *existing, *wording)?;
    if folder.is_resumed {
        log.note_without_keeping("going on from the checkpoints");
    } else if existing.resume {
        log.note_without_keeping("there are no checkpoints, so training starts anew");
    }
    Ok(Checkpoints { folder: Some(folder), cluster })
}
