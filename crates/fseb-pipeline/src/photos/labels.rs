//! The task of a training on photos, and the target of each photo.

use fseb_decide::{AnyTask, Classes, Target};
use fseb_error::Result;
use fseb_message::{counted, listed};
use fseb_prepare::{Labels, Log, TagLabels, warn_of_rare_classes};
use fseb_table::Series;

use super::store::PhotoStore;

pub(super) fn class_labels(store: &PhotoStore, log: &Log) -> Labels {
    let classes = &store.classes;
    let targets: Vec<_> = store.photos.iter().filter_map(|photo| photo.class).map(Target::Class).collect();
    log.note(format!("read {} of {} classes: {}", counted(targets.len(), "photo"), classes.len(), listed(classes)));
    let training = &targets[..store.validation_start];
    warn_of_rare_classes(classes, training, log);
    Labels { task: AnyTask::Classify(Classes::with_base_rates(classes.clone(), training)), targets }
}

/// Reads the tags in the name of each photo's class, and then names each class as a prediction would join them.
pub(super) fn tag_labels(store: &mut PhotoStore, log: &Log) -> Result<Labels> {
    let classes: Vec<_> = store.photos.iter().filter_map(|photo| photo.class).collect();
    log.note(format!("read {}", counted(classes.len(), "photo")));
    let cells = Series::categories("tags", classes.iter().map(|&class| Some(&store.classes[class])));
    let tags = TagLabels::read(&cells, store.validation_start, false, log)?;
    for (&class, set) in classes.iter().zip(&tags.sets) {
        store.classes[class] = if set.is_empty() { "no tag".into() } else { set.joined(&tags.names) };
    }
    let training = Vec::from_iter(0..store.validation_start);
    Ok(tags.labels(&training, &training, log))
}
