//! Splitting a vector of texts into a fixed number of vectors.

use crate::graph::Value;
use crate::proto::Attribute;

/// The first `count` parts of each text. Those that it lacks are empty. Without a `delimiter`, any run of spaces is one.
pub(crate) fn split<'g>(texts: Value<'g>, delimiter: Option<&str>, count: usize) -> Vec<Value<'g>> {
    let graph = texts.graph;
    // The result is as wide as the text with the most parts, so a last text is added that has them all.
    let widest = graph.texts(&[vec!["0"; count].join(delimiter.unwrap_or(" "))]);
    let texts = graph.apply("Concat", &[texts, widest], vec![Attribute::integer("axis", 0)]);
    let attributes = Vec::from_iter(delimiter.map(|delimiter| Attribute::text("delimiter", delimiter)));
    let [parts, _counts] = graph.apply_with_outputs("StringSplit", &[texts], attributes);
    let parts = graph.apply("Slice", &[parts, graph.integers(&[0]), graph.integers(&[-1])], Vec::new());
    (0..count).map(|part| parts.column(part).binary("Squeeze", graph.integers(&[1]))).collect()
}
