//! The methods on a user's folder of images.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fseb_data::{Dataset, Images, Seed};
use fseb_photo::{ClassFolders, Listing};
use ndarray::Array3;
use rayon::prelude::*;

use super::{About, Experiment};
use crate::classification::{self, SCALED_ECE, SCALED_NLL};
use crate::images::{self, ImageSetup, Sets};
use crate::results::Scores;
use crate::run::Run;
use crate::settings::ScoreOn;

const SCORED_SHARE: f64 = 0.2;

pub(crate) struct OwnImages;

impl Experiment for OwnImages {
    const ABOUT: &About = &About {
        name: "own",
        text: "A folder of images of your own. The test images are those of test/, or else of val/, or else a fifth of all. \
            They are the same for every seed. A validation run is scored on val/ if there is a test/ too, and otherwise on a \
            fifth of the training images. Copies of an image are left out.",
        recipe: include_str!("../../recipes/own-images.toml"),
        columns: &[classification::COLUMNS, &[SCALED_NLL, SCALED_ECE]],
        figures: classification::figures,
        ..About::NONE
    };
    const CONTEXTS: &[&str] = &["scramble", "shuffle", "corrupt", "train"];
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        let setup = &run.settings.setup;
        let data = setup.data.as_ref().context("give your images with --data")?;
        let folders = ClassFolders::of(&data.path)?;
        let classes = Vec::from_iter(BTreeSet::from_iter(folders.training.iter().map(|(_, class)| class.as_str())));
        ensure!(classes.len() > 1, "{} has only one class", data.path.display());
        let side = setup.side.context("images of your own need a setup.side")?;
        let mut reader = Reader { side: side.into(), classes: &classes, seen: HashSet::new() };

        // The test images are read first, so that it is their copies which are left out.
        let mut given = [&folders.test, &folders.validation].into_iter().filter(|files| !files.is_empty());
        let test = given.next().map(|files| reader.labelled(files)).transpose()?;
        let validation = given.next().map(|files| reader.labelled(files)).transpose()?;
        let held_out = |train: Dataset<Images>, given| match given {
            Some(given) => Ok((train, given)),
            None => train.split_stratified(SCORED_SHARE, Seed::new(0)),
        };
        let (mut train, mut held) = held_out(reader.labelled(&folders.training)?, test)?;
        if setup.score_on == ScoreOn::Validation {
            (train, held) = held_out(train, validation)?;
        }

        let outside = data.outside.as_deref().filter(|_| setup.score_on == ScoreOn::Test);
        let outside = outside.map(|folder| reader.unlabelled(folder)).transpose()?;
        let pool = &|| bail!("images of your own have no second data set to draw context points from");
        let sets = Sets { classes: &classes, train, held, outside, others: Vec::new(), pool };
        Ok((vec![images::train(run, sets, Self::CONTEXTS)?.1], ()))
    }
}

struct Reader<'a> {
    side: u32,
    classes: &'a [&'a str],
    /// The pixels of the images so far.
    seen: HashSet<Array3<u8>>,
}

impl Reader<'_> {
    fn labelled(&mut self, files: &[(PathBuf, String)]) -> Result<Dataset<Images>> {
        let (images, kept) = self.decode(&Vec::from_iter(files.iter().map(|(path, _)| path.clone())))?;
        let label = |&index: &usize| {
            let (path, class) = &files[index];
            let label = self.classes.binary_search(&class.as_str()).ok();
            label.with_context(|| format!("{}: no training image has the class {class:?}", path.display()))
        };
        Ok(Dataset::new(images, kept.iter().map(label).collect::<Result<_>>()?)?)
    }

    fn unlabelled(&mut self, folder: &Path) -> Result<Images> {
        let files = Listing::of(folder)?.photos;
        ensure!(!files.is_empty(), "{} has no images", folder.display());
        Ok(self.decode(&files)?.0)
    }

    /// The images that are readable and new, and their indices among `files`, of which there must be some.
    fn decode(&mut self, files: &[PathBuf]) -> Result<(Images, Vec<usize>)> {
        let decoded: Vec<_> = files.par_iter().map(|file| fseb_photo::read(file, self.side)).collect();
        let (mut pixels, mut kept) = (Vec::new(), Vec::new());
        for (index, image) in decoded.into_iter().enumerate() {
            match image {
                Err(cause) => fseb_terminal::say("warning: ", &format!("left out {}: {cause}", files[index].display())),
                Ok(image) if self.seen.insert(image.clone()) => {
                    pixels.extend(image.iter().map(|&value| f32::from(value) / 255.0));
                    kept.push(index);
                }
                Ok(_) => {}
            }
        }
        ensure!(!kept.is_empty(), "{} and the images beside it are all unreadable, or copies", files[0].display());
        let side = self.side as usize;
        Ok((Images::from_shape_vec((kept.len(), side, side, 3), pixels)?, kept))
    }
}
