//! The photos to train on, decoded once.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use fseb_data::Images;
use fseb_data::photo::{ClassFolders, Listing, read};
use ndarray::Array3;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::error::{At, counted, listed};
use crate::photos::{Setup, class_named};
use crate::task::Task;
use crate::train::plan::{FEWEST, Plan, Units, distinct};
use crate::train::session::Session;
use crate::train::tables::{MAX_CLASSES, warn_of_rare_classes};
use crate::{Error, Result};

/// The most photos of `--context` that are used.
const UNRELATED: usize = 2000;

/// The files, before any is opened.
pub(super) struct Files {
    /// Each with its class: first those to train on, and then those of the validation folder.
    labelled: Vec<(PathBuf, String)>,
    training: usize,
    unrelated: Vec<PathBuf>,
}

impl Files {
    pub(super) fn list(session: &Session, root: &Path) -> Result<Self> {
        let mut found = ClassFolders::of(root)?;
        if let Some(folder) = &session.config.validation {
            let other = ClassFolders::of(folder)?;
            let named = [other.validation, other.test, other.training].into_iter().find(|photos| !photos.is_empty());
            found.unused.extend(
                std::mem::replace(&mut found.validation, named.unwrap_or_default()).into_iter().map(|photo| photo.0),
            );
        }
        if !found.test.is_empty() {
            session.note(format!(
                "the {} of the test folder are left for `fseb evaluate`",
                counted(found.test.len(), "photo")
            ));
        }
        if let Some(first) = found.strays.first() {
            session.note(format!(
                "passed over {} that are not photos, such as {}",
                counted(found.strays.len(), "file"),
                first.display()
            ));
        }
        if let Some(first) = found.unused.first() {
            let count = counted(found.unused.len(), "photo");
            session.warn(format!(
                "did not use {count} outside the folders of training and validation classes, such as {}",
                first.display()
            ));
        }
        let mut unrelated = Vec::new();
        if let Some(folder) = session.config.context.as_deref().map(Path::new) {
            let photos = Listing::of(folder)?.photos;
            unrelated = photos.iter().step_by(photos.len().div_ceil(UNRELATED).max(1)).cloned().collect();
            unrelated.first().ok_or("there are no photos in the folder of --context").at(folder)?;
        }
        Ok(Self { training: found.training.len(), labelled: [found.training, found.validation].concat(), unrelated })
    }
}

/// The readable photos. Rows are the labelled ones, and then the unrelated ones.
pub(super) struct Album {
    pub setup: Setup,
    pub paths: Vec<PathBuf>,
    pub task: Task,
    /// Of the labelled rows.
    pub targets: Vec<f32>,
    pub digest: Sha256,
    /// The first row of the validation folder.
    held_from: usize,
    /// Of each labelled row's pixels.
    hashes: Vec<[u8; 32]>,
    /// The pixels of every row, on disk so that memory does not grow with them.
    spool: Mutex<File>,
}

impl Album {
    pub(super) fn decode(session: &Session, files: Files, setup: Setup, root: &Path) -> Result<Self> {
        let scratch = session.scratch()?;
        let (mut spool, mut digest) = (tempfile::tempfile_in(&scratch).at(&scratch)?, Sha256::new());
        let all = Vec::from_iter(files.labelled.iter().map(|photo| &photo.0).chain(&files.unrelated).enumerate());
        let (mut kept, mut classes) = (Vec::new(), Vec::<String>::new());
        for batch in all.chunks(setup.batch().max(rayon::current_num_threads())) {
            session.progress("decoding photos", batch[0].0 as f64 / all.len() as f64)?;
            let decode = |&(_, path): &(usize, &PathBuf)| {
                read(path, setup.side).map(|pixels| pixels.into_raw_vec_and_offset().0)
            };
            let decoded: Vec<_> =
                batch.par_iter().map(|photo| decode(photo).map(|pixels| (Sha256::digest(&pixels), pixels))).collect();
            for (&(index, path), photo) in batch.iter().zip(decoded) {
                let class = files.labelled.get(index).map(|photo| &photo.1);
                match (photo, class) {
                    (Err(cause), _) => session.warn(format!("skipped {}: {cause}", path.display())),
                    (_, Some(class)) if index >= files.training && class_named(&classes, class).is_none() => {
                        session.warn(format!("skipped {}: training has no class {class:?}", path.display()));
                    }
                    (Ok((hash, pixels)), _) => {
                        // Files come in the order of their paths, so the classes do too.
                        classes
                            .extend(class.filter(|&class| index < files.training && !classes.contains(class)).cloned());
                        spool.write_all(&pixels).at(&scratch)?;
                        digest.update(
                            [
                                &hash[..],
                                class.map_or(&[], |class| class.as_bytes()),
                                &[u8::from(index < files.training)],
                            ]
                            .concat(),
                        );
                        kept.push((index, <[u8; 32]>::from(hash)));
                    }
                }
            }
        }

        let labelled = &kept[..kept.partition_point(|photo| photo.0 < files.labelled.len())];
        let labels =
            Vec::from_iter(labelled.iter().filter_map(|photo| class_named(&classes, &files.labelled[photo.0].1)));
        let held_from = kept.partition_point(|photo| photo.0 < files.training);
        match classes.len() {
            1 => {
                return Err(format!(
                    "there is only the class {}; a classifier needs the folders of two or more",
                    listed(&classes)
                ))
                .at(root);
            }
            count if count > MAX_CLASSES => {
                return Err(format!("there are {count} classes, and the limit is {MAX_CLASSES}")).at(root);
            }
            _ if held_from < FEWEST => {
                return Err(format!("training needs at least {FEWEST} readable photos, and there are {held_from}"))
                    .at(root);
            }
            count => session.note(format!(
                "read {} of {count} classes: {}",
                counted(labels.len(), "photo"),
                listed(&classes)
            )),
        }
        warn_of_rare_classes(session, &classes, labels[..held_from].iter().copied());
        Ok(Self {
            paths: kept.iter().map(|photo| all[photo.0].1.clone()).collect(),
            targets: labels.iter().map(|&class| class as f32).collect(),
            hashes: labelled.iter().map(|photo| photo.1).collect(),
            task: Task::Classify { classes },
            spool: Mutex::new(spool),
            setup,
            digest,
            held_from,
        })
    }

    /// `cheap` is whether five folds can be afforded.
    pub(super) fn plan(&self, session: &Session, cheap: bool) -> Result<Plan> {
        let (rows, seed, mut units) = (self.targets.len(), session.seed, Units::new(self.targets.len()));
        units.join(self.hashes.iter().map(Some));
        let units = units.of_rows();
        if distinct(&units) < 2 {
            return Err(Error::Unfit("all the photos are the same".into()));
        }
        let plan = Plan::new(&self.task, &self.targets, units.clone(), seed)?;
        if self.held_from < rows {
            let copies = (self.held_from..rows).filter(|&row| units[row] < self.held_from).count();
            if copies > 0 {
                session.warn(format!(
                    "{} of the validation folder copy a training photo, which flatters the scores",
                    counted(copies, "photo")
                ));
            }
            let held: std::collections::HashSet<_> =
                self.targets[self.held_from..].iter().map(|&class| class as usize).collect();
            if rows - self.held_from < 20 || held.len() < self.task.outputs() {
                session.warn("the validation folder is small or lacks a class, so the calibration is rough; if the data is the training folder alone, some of that is held out");
            }
            session.note(format!(
                "the {} of the validation folder stop, calibrate and score the model",
                counted(rows - self.held_from, "photo")
            ));
            plan.holding(|row| row >= self.held_from, seed)
        } else if cheap && rows <= 20_000 {
            session.note("5-fold cross-validation, with copies of a photo kept together: every photo both trains and is held out");
            Ok(plan)
        } else {
            let plan = plan.holding_one_in((rows / 2000).max(5), seed)?;
            session.note(format!(
                "{} are held out, with copies of a photo kept together",
                counted(plan.held.len(), "photo")
            ));
            Ok(plan)
        }
    }

    /// These rows, as pixels in `[0, 1]`.
    pub(super) fn pixels(&self, rows: impl IntoIterator<Item = usize>) -> Result<Images, fseb_data::Error> {
        let (side, mut spool) = (self.setup.side as usize, self.spool.lock().unwrap_or_else(PoisonError::into_inner));
        let photo = |row: usize| {
            let mut photo = Array3::zeros((side, side, 3));
            spool.seek(SeekFrom::Start(row as u64 * photo.len() as u64))?;
            spool.read_exact(photo.as_slice_mut().unwrap_or_default()).map(|()| photo)
        };
        let photos = rows.into_iter().map(photo).collect::<Result<Vec<_>, _>>();
        Ok(self.setup.stack(&photos.map_err(|error| fseb_data::Error::Other(error.into()))?))
    }

    pub(super) fn unrelated(&self) -> std::ops::Range<usize> {
        self.targets.len()..self.paths.len()
    }
}
