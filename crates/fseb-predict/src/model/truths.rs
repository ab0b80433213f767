//! The true answers of labelled inputs, as one model understands them.

use fseb_decide::Truth;
use fseb_inputs::{class_of_label, tag_sets_of, truths_of};
use fseb_table::{CategoryIndex, Values};

use super::loaded::Model;

impl Model {
    /// The truth of each label, unless it is missing. A class that the model lacks gets the index after its last, and the name
    /// of such a class or tag is added to `unknown`.
    pub(super) fn truths_of(&self, labels: &Values, unknown: &mut Vec<String>) -> Vec<Option<Truth>> {
        if let Some(tags) = self.tags() {
            return tag_sets_of(labels, tags, unknown).into_iter().map(|tags| Some(tags.into())).collect();
        }
        let classes = self.classes().unwrap_or_default();
        let mut labels = labels.clone();
        // A file of predictions may give a class by its place.
        if let (Some(_), Values::Names { names, .. }) = (self.manifest.given, &mut labels) {
            let index = CategoryIndex::new(classes);
            for name in names {
                if let Some(class) = class_of_label(name, classes, &index) {
                    name.clone_from(&classes[class]);
                }
            }
        }
        let marks = self.manifest.inputs.schema().map_or(&[][..], |schema| &schema.target_marks);
        let truths = truths_of(&labels, classes, unknown).into_iter();
        truths.map(|truth| (truth.is_finite() && !marks.contains(&truth)).then_some(truth.into())).collect()
    }
}
