//! The messages of an ONNX file, with only the fields that are written. The tags are those of `onnx.proto`.

use prost::Message;

#[derive(Message)]
pub(crate) struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    #[prost(string, tag = "6")]
    pub doc_string: String,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Entry>,
}

/// The one field of a [`Model`] that is ever read.
#[derive(Message)]
pub(crate) struct Producer {
    #[prost(string, tag = "2")]
    pub producer_name: String,
}

#[derive(Message)]
pub(crate) struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub(crate) struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub(crate) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub(crate) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    one_integer: Option<i64>,
    #[prost(string, optional, tag = "4")]
    one_text: Option<String>,
    #[prost(int64, repeated, tag = "8")]
    integers: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    texts: Vec<String>,
    /// This says which of the four fields holds the value.
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub(crate) fn integer(name: &str, value: i64) -> Self {
        Self { name: name.into(), one_integer: Some(value), kind: 2, ..Self::default() }
    }

    pub(crate) fn text(name: &str, value: &str) -> Self {
        Self { name: name.into(), one_text: Some(value.into()), kind: 3, ..Self::default() }
    }

    pub(crate) fn integers(name: &str, integers: Vec<i64>) -> Self {
        Self { name: name.into(), integers, kind: 7, ..Self::default() }
    }

    pub(crate) fn texts(name: &str, texts: Vec<String>) -> Self {
        Self { name: name.into(), texts, kind: 8, ..Self::default() }
    }
}

/// The type of the elements of a tensor.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Element {
    Float = 1,
    Integer = 7,
    Text = 8,
    Boolean = 9,
    Double = 11,
    Unsigned = 13,
}

#[derive(Message, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, repeated, tag = "6")]
    pub string_data: Vec<String>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
}

#[derive(Message)]
pub(crate) struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    value_type: Type,
    #[prost(string, tag = "3")]
    doc_string: String,
}

impl ValueInfo {
    /// Describes a tensor with any number of rows, each of which is one value or has so many `columns`.
    pub(crate) fn new(name: &str, element: Element, columns: Option<usize>, meaning: &str) -> Self {
        let mut dim = vec![Dimension { size: None, name: Some("rows".into()) }];
        dim.extend(columns.map(|columns| Dimension { size: Some(columns as i64), name: None }));
        let tensor_type = TensorType { elem_type: element as i32, shape: Shape { dim } };
        Self { name: name.into(), value_type: Type { tensor_type }, doc_string: meaning.into() }
    }
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    size: Option<i64>,
    #[prost(string, optional, tag = "2")]
    name: Option<String>,
}
