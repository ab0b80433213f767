//! Leaving the rare categories out of a schema that is handed to others. Such a category may be one person's name.

use fseb_table::CategoryIndex;

use super::schema::{CategoryList, Coding, Schema};

/// A concealed category begins with this, which no cell does.
const CONCEALED: char = '\0';

impl Schema {
    /// Conceals each rare category that no prediction depends on, and returns the columns that keep others or name a key.
    ///
    /// Rare and new categories have the same input. They differ only where a new one is a reason to abstain, or a new key.
    /// The key's features are counted from the end of the `given_columns`, which hold another model's predictions.
    pub fn conceal_rare_categories(&mut self, given_columns: usize) -> Vec<String> {
        let of_key = self.key.as_ref().map_or(&[][..], |key| &key.features);
        let mut with_rare = Vec::new();
        for (index, feature) in self.features.iter_mut().skip(given_columns).enumerate() {
            let Coding::Category(categories) = &mut feature.coding else { continue };
            let is_of_key = of_key.contains(&index);
            if !categories.list.closed && !is_of_key {
                *categories = categories.list.concealed().into();
            }
            if is_of_key || categories.list.named().count() > categories.list.common {
                with_rare.push(feature.name.clone());
            }
        }
        with_rare
    }
}

impl CategoryList {
    /// The categories that are not concealed.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(String::as_str).filter(|key| !key.starts_with(CONCEALED))
    }

    /// A rare category stays if it would otherwise be taken for another spelling of a common one.
    fn concealed(&self) -> Self {
        let common = CategoryIndex::new(&self.keys[..self.common]);
        let mut list = self.clone();
        for (index, key) in list.keys.iter_mut().enumerate().skip(self.common) {
            if common.find(key).is_none() {
                *key = format!("{CONCEALED}{index}");
            }
        }
        list
    }
}
