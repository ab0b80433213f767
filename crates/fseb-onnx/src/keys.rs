//! Whether training had the key of a row, as `KnownKeys::has` finds it in a Bloom filter.
//!
//! Hashes are held as signed integers, whose sums and products have the same bits as those of unsigned ones.

use fseb_inputs::{KEY_HASHES, KnownKeys, MIXING_STEPS};

use crate::cells::Cells;
use crate::graph::Value;
use crate::proto::{Attribute, Element};

pub(crate) fn has_new_key<'g>(key: &KnownKeys, columns: &[Cells<'g>]) -> Value<'g> {
    let graph = columns[0].value.graph;
    let one = graph.integers(&[1]);
    let mut hash = columns[0].value.zeros().cast(Element::Integer) + one;
    for cells in key.features.iter().map(|&feature| &columns[feature]) {
        let bits = cells.is_missing.select(f64::from(u32::MAX), bits_of_float(cells.compact));
        hash = mixed(hash.binary("BitwiseXor", bits.cast(Element::Integer))) + one;
    }

    let hashes = mixed(hash + graph.integers(&Vec::from_iter(0..KEY_HASHES as i64)));
    let places = hashes.cast(Element::Unsigned).binary("Mod", graph.unsigned(8 * key.filter.len() as u64)).as_double();
    let bytes = (places / 8.0).floor();
    let filter = graph.vector(key.filter.iter().map(|&byte| byte.into()));
    let masks = graph.vector((0..8).map(|bit| f64::from(1 << bit)));
    let [found, wanted] =
        [filter.look_up(bytes), masks.look_up(places - bytes * 8.0)].map(|bits| bits.cast(Element::Integer));
    found.binary("BitwiseAnd", wanted).as_double().equals(0.0).count().above(0.0)
}

fn mixed(bits: Value) -> Value {
    let graph = bits.graph;
    MIXING_STEPS.into_iter().fold(bits, |bits, (shift, factor)| {
        let operands = [bits.cast(Element::Unsigned), graph.unsigned(shift.into())];
        let shifted = graph.apply("BitShift", &operands, vec![Attribute::text("direction", "RIGHT")]);
        bits.binary("BitwiseXor", shifted.cast(Element::Integer)) * graph.integers(&[factor.cast_signed()])
    })
}

/// The bits of a finite `f32`, as a whole number. ONNX has no operator that reinterprets them, so they are computed.
fn bits_of_float(value: Value) -> Value {
    const FRACTION: f64 = (1 << 23) as f64;
    const SIGN: f64 = (1_u32 << 31) as f64;
    let powers: Vec<_> = (-126..=127).map(|exponent| 2_f64.powi(exponent)).collect();
    let size = value.unary("Abs");
    // A power of two may count as the end of the range below it, since its fraction then carries into the exponent.
    let exponent = (size.rank_among(&powers) - 1.0).max(0.0);
    let significand = size / value.graph.vector(powers).look_up(exponent);
    (exponent + significand) * FRACTION + value.below(0.0).as_double() * SIGN
}
