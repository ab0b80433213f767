//! Finding text that the English encoder cannot read.
//!
//! Its tokenizer knows most English words whole, and breaks those of other languages into pieces.

use fseb_error::Result;
use fseb_inputs::{is_blank, texts_in};
use fseb_predict::TextReader;
use fseb_table::Series;

/// About this many texts of a column are tried.
const MOST_TEXTS: usize = 500;
/// Only so many words of each are.
const MOST_WORDS: usize = 50;
/// A text is unreadable if a smaller share of its letters is in words that the tokenizer knows.
const LEAST_KNOWN: f64 = 0.4;
/// A column needs another encoder if a greater share of its texts is unreadable. English has some such, as of names or codes.
const MOST_UNREADABLE: f64 = 0.2;

/// Whether too many texts of this column are unreadable to the `english` tokenizer.
pub(super) fn needs_other_languages(column: &Series, english: &TextReader) -> Result<bool> {
    let texts: Vec<_> = texts_in(column.values(), column.rows()).filter(|text| !is_blank(text)).collect();
    let mut tried = 0;
    let mut unreadable = 0;
    let tokens_of_a_word = english.tokens("a")?.len();
    for text in texts.iter().step_by(texts.len() / MOST_TEXTS + 1) {
        let mut letters = 0;
        let mut known = 0;
        for word in
            text.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty()).take(MOST_WORDS)
        {
            let length = word.chars().count();
            letters += length;
            // A word of another script may be a single token too, which says only that it is unknown.
            if word.is_ascii() && english.tokens(word)?.len() == tokens_of_a_word {
                known += length;
            }
        }
        tried += 1;
        unreadable += usize::from((known as f64) < LEAST_KNOWN * letters as f64);
    }
    Ok(unreadable as f64 > MOST_UNREADABLE * f64::from(tried))
}
