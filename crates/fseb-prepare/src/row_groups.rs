//! Groups of rows that must stay on one side of every split, such as copies of each other or the visits of one patient.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// A union-find structure, in which each group is named by its first row.
pub struct RowGroups {
    parents: Vec<usize>,
    /// The first row of a group has its number of rows here.
    sizes: Vec<usize>,
}

impl RowGroups {
    /// Starts with each row in a group of its own.
    pub fn new(rows: usize) -> Self {
        Self { parents: (0..rows).collect(), sizes: vec![1; rows] }
    }

    /// Joins the groups of the rows that have the same key. A row without a key is joined to none.
    pub fn join<K: Hash + Eq>(&mut self, keys: impl IntoIterator<Item = Option<K>>) {
        let mut first_row_with = HashMap::new();
        for (row, key) in keys.into_iter().enumerate() {
            let Some(key) = key else { continue };
            let first_row = *first_row_with.entry(key).or_insert(row);
            self.join_up_to(row, first_row, usize::MAX);
        }
    }

    /// Joins the groups of two rows, unless they are one already or would have over `most_rows`. It returns whether it did.
    pub fn join_up_to(&mut self, row: usize, other_row: usize, most_rows: usize) -> bool {
        let ours = self.group_of(row);
        let theirs = self.group_of(other_row);
        let size = self.sizes[ours] + self.sizes[theirs];
        let joins = ours != theirs && size <= most_rows;
        if joins {
            self.parents[ours.max(theirs)] = ours.min(theirs);
            self.sizes[ours.min(theirs)] = size;
        }
        joins
    }

    /// The group of each row.
    pub fn of_rows(&mut self) -> Vec<usize> {
        (0..self.parents.len()).map(|row| self.group_of(row)).collect()
    }

    fn group_of(&mut self, mut row: usize) -> usize {
        while self.parents[row] != row {
            // Pointing past the parent keeps the paths short.
            self.parents[row] = self.parents[self.parents[row]];
            row = self.parents[row];
        }
        row
    }
}

/// Counts the distinct groups.
pub fn count_groups(groups: &[usize]) -> usize {
    groups.iter().collect::<HashSet<_>>().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_joined_through_any_chain_of_keys_but_never_through_a_missing_one() {
        let mut groups = RowGroups::new(6);
        groups.join([None, Some('a'), Some('b'), Some('a'), Some('b'), None]);
        assert_eq!(groups.of_rows(), [0, 1, 2, 1, 2, 5]);
        groups.join([None, None, None, Some(7), Some(7), None]);
        assert_eq!(groups.of_rows(), [0, 1, 1, 1, 1, 5]);
    }
}
