//! Monitoring new inputs that are in memory or are photos. [`OpenTable`](super::table_file::OpenTable) does so for a file.

use std::path::PathBuf;

use fseb_data::table::Frame;

use super::Model;
use super::photo_files::readable;
use crate::error::Result;
use crate::monitor::findings::Monitored;
use crate::monitor::tally::{Reference, Tally};
use crate::prediction::Policy;

impl Model {
    /// Compares the rows of a frame with those of training. They need no labels.
    pub fn monitor_frame(&self, frame: &Frame, policy: &Policy) -> Result<Monitored> {
        let mut tally = self.tally()?;
        let columns = self.columns_of(frame)?;
        let values: Vec<_> = columns.iter().map(|column| column.values()).collect();
        tally.add(&values, &self.predict_columns(&values, frame.rows(), policy)?);
        tally.finish(policy, Vec::new())
    }

    /// Compares the photos in these files with those of training. One that cannot be read is left out with a warning.
    pub fn monitor_photo_files(&self, paths: &[PathBuf], policy: &Policy) -> Result<Monitored> {
        let mut tally = self.tally()?;
        let mut warnings = Vec::new();
        for photo in self.predict_photo_files(paths, policy)? {
            tally.add(&[], readable(photo?, &mut warnings).as_slice());
        }
        tally.finish(policy, warnings)
    }

    pub(super) fn tally(&self) -> Result<Tally<'_>> {
        Ok(Tally::new(Reference {
            task: &self.manifest.task,
            schema: self.table_networks().ok().map(|networks| &networks.schema),
            record: self.record("monitoring")?,
            calibration: &self.calibration,
            rule: &self.rule,
        }))
    }
}
