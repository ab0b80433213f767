//! Arithmetic on the values of a graph. Each operation adds a node, and broadcasts as NumPy does.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Range, Sub};

use crate::graph::{Graph, Value};
use crate::proto::{Attribute, Element};

/// A value, or a number that becomes a constant.
pub(crate) trait Operand<'g>: Copy {
    fn in_graph(self, graph: &'g Graph) -> Value<'g>;
}

impl<'g> Operand<'g> for Value<'g> {
    fn in_graph(self, _: &'g Graph) -> Self {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn in_graph(self, graph: &'g Graph) -> Value<'g> {
        graph.scalar(self)
    }
}

impl<'g> Value<'g> {
    pub(crate) fn unary(self, operator: &str) -> Self {
        self.graph.apply(operator, &[self], Vec::new())
    }

    pub(crate) fn binary(self, operator: &str, other: impl Operand<'g>) -> Self {
        self.graph.apply(operator, &[self, other.in_graph(self.graph)], Vec::new())
    }

    pub(crate) fn cast(self, to: Element) -> Self {
        self.graph.apply("Cast", &[self], vec![Attribute::integer("to", to as i64)])
    }

    /// True becomes 1, and false 0.
    pub(crate) fn as_double(self) -> Self {
        self.cast(Element::Double)
    }

    /// Rounds to the nearest `f32`.
    pub(crate) fn rounded(self) -> Self {
        self.cast(Element::Float).as_double()
    }

    /// Turns a vector into a column, or each cell of a matrix into a vector of one.
    pub(crate) fn with_last_axis(self) -> Self {
        self.binary("Unsqueeze", self.graph.integers(&[-1]))
    }

    /// As many zeros as it has values, which may be of any size or NaN.
    pub(crate) fn zeros(self) -> Self {
        self.above(f64::INFINITY).as_double()
    }

    pub(crate) fn exp(self) -> Self {
        self.unary("Exp")
    }

    pub(crate) fn ln(self) -> Self {
        self.unary("Log")
    }

    pub(crate) fn log10(self) -> Self {
        self.ln() / std::f64::consts::LN_10
    }

    pub(crate) fn sqrt(self) -> Self {
        self.unary("Sqrt")
    }

    pub(crate) fn floor(self) -> Self {
        self.unary("Floor")
    }

    pub(crate) fn squared(self) -> Self {
        self * self
    }

    /// Not every runtime has the cosine of a double.
    pub(crate) fn cos(self) -> Self {
        (self + std::f64::consts::FRAC_PI_2).unary("Sin")
    }

    pub(crate) fn max(self, other: impl Operand<'g>) -> Self {
        self.binary("Max", other)
    }

    pub(crate) fn min(self, other: impl Operand<'g>) -> Self {
        self.binary("Min", other)
    }

    pub(crate) fn clamp(self, lowest: f64, highest: f64) -> Self {
        self.max(lowest).min(highest)
    }

    pub(crate) fn above(self, other: impl Operand<'g>) -> Self {
        self.binary("Greater", other)
    }

    pub(crate) fn below(self, other: impl Operand<'g>) -> Self {
        self.binary("Less", other)
    }

    pub(crate) fn equals(self, other: impl Operand<'g>) -> Self {
        self.binary("Equal", other)
    }

    /// Takes `then` where this is true, and `otherwise` elsewhere.
    pub(crate) fn select(self, then: impl Operand<'g>, otherwise: impl Operand<'g>) -> Self {
        self.graph.apply("Where", &[self, then.in_graph(self.graph), otherwise.in_graph(self.graph)], Vec::new())
    }

    /// Does as [`select`](Self::select) for booleans, which not every runtime's `Where` takes.
    pub(crate) fn select_boolean(self, then: Self, otherwise: Self) -> Self {
        (self & then) | (!self & otherwise)
    }

    /// The sum of each row.
    pub(crate) fn sum(self) -> Self {
        self.binary("ReduceSum", self.graph.integers(&[1]))
    }

    /// The number of true values in each row.
    pub(crate) fn count(self) -> Self {
        self.as_double().sum()
    }

    /// The index of the first of the highest values in each row.
    pub(crate) fn argmax(self) -> Self {
        self.graph.apply("ArgMax", &[self], vec![Attribute::integer("axis", 1)]).as_double()
    }

    pub(crate) fn softmax(self) -> Self {
        self.unary("Softmax")
    }

    pub(crate) fn columns(self, range: Range<usize>) -> Self {
        let [start, end, axis] = [range.start, range.end, 1].map(|number| self.graph.integers(&[number as i64]));
        self.graph.apply("Slice", &[self, start, end, axis], Vec::new())
    }

    pub(crate) fn column(self, index: usize) -> Self {
        self.columns(index..index + 1)
    }

    /// The entries of this constant at these `indices`, in their shape.
    pub(crate) fn look_up(self, indices: Self) -> Self {
        self.binary("Gather", indices.cast(Element::Integer))
    }

    /// From each row, the values at that row's `indices`.
    pub(crate) fn pick(self, indices: Self) -> Self {
        let inputs = [self, indices.cast(Element::Integer)];
        self.graph.apply("GatherElements", &inputs, vec![Attribute::integer("axis", 1)])
    }

    /// For each interval between these rising `edges`, the share of it that lies below the value.
    pub(crate) fn shares_passed(self, edges: &[f64]) -> Self {
        let starts = self.graph.vector(edges.array_windows().map(|[start, _]| *start));
        let widths = self.graph.vector(edges.array_windows().map(|[start, end]| end - start));
        ((self - starts) / widths).clamp(0.0, 1.0)
    }

    /// How many of these rising numbers are below the value. It is a binary search, so the memory does not grow with them.
    pub(crate) fn rank_among(self, sorted: &[f64]) -> Self {
        let table = self.graph.vector(sorted.iter().copied().chain([f64::INFINITY]));
        let mut rank = self.zeros();
        for power in (0..=sorted.len().max(1).ilog2()).rev() {
            let step = f64::from(power).exp2();
            let probed = table.look_up((rank + (step - 1.0)).min(sorted.len() as f64));
            rank = probed.below(self).select(rank + step, rank);
        }
        rank
    }
}

/// Takes this `share` of the second value, and the rest of the first.
pub(crate) fn mix<'g>(first: Value<'g>, second: Value<'g>, share: impl Operand<'g>) -> Value<'g> {
    first + (second - first) * share
}

/// The mean of at least one value.
pub(crate) fn mean<'g>(values: &[Value<'g>]) -> Value<'g> {
    values[1..].iter().fold(values[0], |sum, &value| sum + value) / values.len() as f64
}

macro_rules! operators {
    ($($name:ident :: $method:ident => $operator:literal),+) => {$(
        impl<'g, Other: Operand<'g>> $name<Other> for Value<'g> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.binary($operator, other)
            }
        }

        impl<'g> $name<Value<'g>> for f64 {
            type Output = Value<'g>;

            fn $method(self, other: Value<'g>) -> Value<'g> {
                other.graph.scalar(self).binary($operator, other)
            }
        }
    )+};
}

operators!(Add::add => "Add", Sub::sub => "Sub", Mul::mul => "Mul", Div::div => "Div", BitAnd::bitand => "And", BitOr::bitor => "Or");

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary("Not")
    }
}
