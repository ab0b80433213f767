#![doc = include_str!("../README.md")]

mod encoding;
mod examples;
mod photo;
mod table;

pub use encoding::Encoding;
pub use examples::{SeenExamples, hash_of_bytes, hash_of_name, row_hashes};
pub use photo::listing::{PhotoColumns, columns_of_photos, find_paths, read_column, read_paths, read_tags};
pub use photo::preprocessing::{Preprocessing, SIDES};
pub use table::checks::GROSS_WIDTHS;
pub use table::embedded::{DAYS_IN_YEAR, EmbeddedShape};
pub use table::given::{Given, Misprediction};
pub use table::histograms::CATEGORY_BINS;
pub use table::keys::{KEY_HASHES, KnownKeys, MIXING_STEPS, mixed};
pub use table::schema::{CEILING, Categories, CategoryList, Coding, Feature, NeededColumn, Scale, Schema, with_text};
pub use table::text::{TextColumn, is_blank, text_in, texts_in};
pub use table::truths::{class_of_label, tag_sets_of, truths_of, with_known_spellings};
