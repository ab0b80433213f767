//! Matching the names of folders to classes.

use fseb_table::category_key;

/// Finds the class of a folder: the one of exactly its name, or else of that name in another letter case.
pub(crate) fn class_named(classes: &[String], name: &str) -> Option<usize> {
    let exactly = classes.iter().position(|class| class == name);
    exactly.or_else(|| classes.iter().position(|class| category_key(class) == category_key(name)))
}
