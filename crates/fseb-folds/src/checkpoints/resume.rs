//! Finding out whether a training is new, unfinished or already done.

use burn::tensor::Device;
use fseb_error::{Error, Result};
use fseb_predict::{Model, SavedModel, check_free, finish_replacing};
use fseb_prepare::Log;
use fseb_train::Cluster;

use super::folder::CheckpointFolder;
use super::shared::Checkpoints;
use crate::destination::{Destination, Existing};

/// Returns the saved model, on every rank, if the training that is to be resumed has already finished.
pub fn finished_model(
    destination: Option<&Destination>,
    fingerprint: &str,
    cluster: &dyn Cluster,
    device: &Device,
) -> Result<Option<Model>> {
    let mut finished = None;
    if let Some(destination) = destination.filter(|destination| destination.existing.resume) {
        let saved = SavedModel::read(&destination.folder).ok();
        let of_this_training = saved.filter(|saved| saved.manifest.fingerprint == fingerprint);
        finished = of_this_training.and_then(|saved| saved.build(device).ok());
        // The training may have been killed while it moved the model's files, or before it deleted its checkpoints.
        finish_replacing(&destination.folder)?;
        let resume = Existing::default().with_resume(true);
        if finished.is_some()
            && let Ok(leftovers) = CheckpointFolder::open(&destination.folder, fingerprint, resume)
        {
            leftovers.remove()?;
        }
    }
    if !cluster.agree(finished.is_some()).map_err(Error::other)? {
        return Ok(None);
    }

    let bytes = finished.as_ref().map(Model::to_bytes).transpose()?;
    let files = bytes.map(|bytes| [bytes.manifest, bytes.calibration, bytes.weights]).unwrap_or_default();
    let [manifest, calibration, weights] = files.map(|file| cluster.broadcast(file));
    match finished {
        Some(model) => Ok(Some(model)),
        None => SavedModel::from_bytes(
            &manifest.map_err(Error::other)?,
            &calibration.map_err(Error::other)?,
            &weights.map_err(Error::other)?,
        )?
        .build(device)
        .map(Some),
    }
}

/// Opens the checkpoints of a training that has not finished.
pub fn open_checkpoints<'a>(
    destination: Option<&Destination>,
    fingerprint: &str,
    cluster: &'a dyn Cluster,
    log: &Log,
) -> Result<Checkpoints<'a>> {
    let Some(Destination { folder, existing }) = destination else {
        return Ok(Checkpoints { folder: None, cluster });
    };
    check_free(folder, existing.replace)?;
    let folder = CheckpointFolder::open(folder, fingerprint, *existing)?;
    if folder.is_resumed {
        log.note_without_keeping("going on from the checkpoints");
    } else if existing.resume {
        log.note_without_keeping("there are no checkpoints, so training starts anew");
    }
    Ok(Checkpoints { folder: Some(folder), cluster })
}
