//! How photos are split: by a validation folder, by cross-validation, or once at random.

use std::collections::HashSet;

use fseb_data::Seed;
use fseb_error::{Error, Result};
use fseb_message::counted;
use fseb_prepare::{Labels, Log, RowGroups, SplitPlan, count_groups, strata_of_tags};

use super::store::PhotoStore;

/// A set with more photos than this can spare some, and is not cross-validated.
const MOST_CROSS_VALIDATED: usize = 20_000;

/// `is_cheap` says whether the networks train fast enough for cross-validation.
pub(super) fn split_photos(
    store: &PhotoStore,
    labels: &Labels,
    is_cheap: bool,
    seed: Seed,
    log: &Log,
) -> Result<SplitPlan> {
    let rows = store.unrelated_start;
    let mut copies = RowGroups::new(rows);
    copies.join(store.photos[..rows].iter().map(|photo| Some(photo.hash)));
    copies.join(store.photos[..rows].iter().map(|photo| photo.group.as_ref()));
    let groups = copies.of_rows();
    if count_groups(&groups) < 2 {
        return Err(Error::Unfit("all the photos are the same, or are in one group".into()));
    }
    let strata = if store.has_tags {
        strata_of_tags(&Vec::from_iter(labels.targets.iter().map(|target| target.truth().tags())))
    } else {
        labels.targets.iter().filter_map(|target| target.class()).collect()
    };
    let plan = SplitPlan::cross_validation(strata, groups, seed)?;

    if store.validation_start < rows {
        describe_validation_folder(store, &plan.groups, log);
        plan.holding_out(|row| row >= store.validation_start, seed)
    } else if is_cheap && rows <= MOST_CROSS_VALIDATED {
        log.note(
            "5-fold cross-validation, with copies of a photo kept together: every photo both trains and is held out",
        );
        Ok(plan)
    } else {
        // That is a fifth of the photos, up to about 2,000.
        let plan = plan.holding_out_one_in((rows / 2000).max(5), seed)?;
        let photos = counted(plan.held_out.len(), "photo");
        log.note(format!("{photos} are held out, with copies of a photo kept together"));
        Ok(plan)
    }
}

fn describe_validation_folder(store: &PhotoStore, groups: &[usize], log: &Log) {
    let rows = store.validation_start..store.unrelated_start;
    let copies = rows.clone().filter(|&row| groups[row] < store.validation_start).count();
    if copies > 0 {
        let photos = counted(copies, "photo");
        log.warn(format!("{photos} of the validation set copy a training photo, which flatters the scores"));
    }
    let classes: HashSet<_> = rows.clone().map(|row| store.photos[row].class).collect();
    if rows.len() < 20 || !store.has_tags && classes.len() < store.classes.len() {
        log.warn(
            "the validation set is small or lacks a class, so the calibration is rough; without one, some of the \
             training photos are held out",
        );
    }
    log.note(format!("the {} of the validation set stop, calibrate and score the model", counted(rows.len(), "photo")));
}
