//! A graph that is being built: its nodes, constants, inputs and outputs.

use std::cell::RefCell;
use std::collections::HashMap;

use ndarray::{ArrayView, Dimension};

use crate::proto::{self, Attribute, Element, Node, Tensor, ValueInfo};

/// The domain of the standard operators of classical machine learning.
pub(crate) const ML_DOMAIN: &str = "ai.onnx.ml";

#[derive(Default)]
pub(crate) struct Graph {
    proto: RefCell<proto::Graph>,
    /// The name of each value.
    names: RefCell<Vec<String>>,
    /// Equal constants are stored once.
    constants: RefCell<HashMap<Tensor, usize>>,
}

/// A tensor that the graph computes. Unless it is said otherwise, it has one row for each input, and holds doubles or booleans.
#[derive(Clone, Copy)]
pub(crate) struct Value<'g> {
    pub graph: &'g Graph,
    index: usize,
}

impl Graph {
    fn named(&self, name: String) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        names.push(name);
        Value { graph: self, index: names.len() - 1 }
    }

    fn unnamed(&self) -> Value<'_> {
        let name = format!("fseb/{}", self.names.borrow().len());
        self.named(name)
    }

    fn name_of(&self, value: Value) -> String {
        self.names.borrow()[value.index].clone()
    }

    /// Adds an input, which is a vector.
    pub(crate) fn input(&self, name: &str, element: Element, meaning: &str) -> Value<'_> {
        self.proto.borrow_mut().input.push(ValueInfo::new(name, element, None, meaning));
        self.named(name.into())
    }

    /// Makes a value an output. Without a number of `columns` it has one, and the output is a vector.
    pub(crate) fn output(&self, name: &str, value: Value, element: Element, columns: Option<usize>, meaning: &str) {
        let output = self.named(name.into());
        match columns {
            Some(_) => self.add_node("Identity", &[value], &[output], Vec::new()),
            None => self.add_node("Squeeze", &[value, self.integers(&[1])], &[output], Vec::new()),
        }
        self.proto.borrow_mut().output.push(ValueInfo::new(name, element, columns, meaning));
    }

    fn add_node(&self, operator: &str, inputs: &[Value], outputs: &[Value], attribute: Vec<Attribute>) {
        let [input, output] = [inputs, outputs].map(|values| values.iter().map(|&value| self.name_of(value)).collect());
        let domain = if operator == "LabelEncoder" { ML_DOMAIN } else { "" }.into();
        self.proto.borrow_mut().node.push(Node { input, output, op_type: operator.into(), attribute, domain });
    }

    /// Applies an operator that has one output.
    pub(crate) fn apply(&self, operator: &str, inputs: &[Value], attributes: Vec<Attribute>) -> Value<'_> {
        let [output] = self.apply_with_outputs(operator, inputs, attributes);
        output
    }

    pub(crate) fn apply_with_outputs<const OUTPUTS: usize>(
        &self,
        operator: &str,
        inputs: &[Value],
        attributes: Vec<Attribute>,
    ) -> [Value<'_>; OUTPUTS] {
        let outputs = std::array::from_fn(|_| self.unnamed());
        self.add_node(operator, inputs, &outputs, attributes);
        outputs
    }

    fn constant(&self, tensor: Tensor) -> Value<'_> {
        let mut constants = self.constants.borrow_mut();
        let index = constants.entry(tensor).or_insert_with_key(|tensor| {
            let value = self.unnamed();
            self.proto.borrow_mut().initializer.push(Tensor { name: self.name_of(value), ..tensor.clone() });
            value.index
        });
        Value { graph: self, index: *index }
    }

    fn of_bytes(&self, element: Element, shape: &[usize], raw_data: Vec<u8>) -> Value<'_> {
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.constant(Tensor { dims, data_type: element as i32, raw_data, ..Tensor::default() })
    }

    pub(crate) fn doubles(&self, values: ArrayView<f64, impl Dimension>) -> Value<'_> {
        self.of_bytes(Element::Double, values.shape(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub(crate) fn floats(&self, values: ArrayView<f32, impl Dimension>) -> Value<'_> {
        self.of_bytes(Element::Float, values.shape(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub(crate) fn integers(&self, values: &[i64]) -> Value<'_> {
        self.of_bytes(Element::Integer, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub(crate) fn unsigned(&self, value: u64) -> Value<'_> {
        self.of_bytes(Element::Unsigned, &[], value.to_le_bytes().into())
    }

    pub(crate) fn texts(&self, values: &[impl AsRef<str>]) -> Value<'_> {
        let string_data = values.iter().map(|text| text.as_ref().into()).collect();
        let dims = vec![values.len() as i64];
        self.constant(Tensor { dims, data_type: Element::Text as i32, string_data, ..Tensor::default() })
    }

    pub(crate) fn scalar(&self, value: f64) -> Value<'_> {
        self.doubles(ndarray::aview0(&value))
    }

    /// A vector, which arithmetic applies to every row.
    pub(crate) fn vector(&self, values: impl IntoIterator<Item = f64>) -> Value<'_> {
        self.doubles(ndarray::Array1::from_iter(values).view())
    }

    /// The vector of the first `count` whole numbers.
    pub(crate) fn indices(&self, count: usize) -> Value<'_> {
        self.vector((0..count).map(|index| index as f64))
    }

    /// Puts values side by side.
    pub(crate) fn join(&self, values: &[Value]) -> Value<'_> {
        self.apply("Concat", values, vec![Attribute::integer("axis", 1)])
    }

    pub(crate) fn finish(self) -> proto::Graph {
        proto::Graph { name: "fseb".into(), ..self.proto.into_inner() }
    }
}
