use std::ops::Range;

use ndarray::Array2;

/// An axis of a [`Panel`].
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    pub(crate) label: String,
    pub(crate) range: Range<f64>,
}

impl Axis {
    /// An axis over a finite, rising range.
    pub fn new(label: impl Into<String>, range: Range<f64>) -> Self {
        Self { label: label.into(), range }
    }

    /// An axis that holds the finite ones of these values, with a margin.
    pub fn around(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) =
            finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let margin = if high - low > 1e-9 * high.abs() { (high - low) / 20.0 } else { high.abs().max(1.0) / 20.0 };
        Self::new(label, low - margin..high + margin)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Mark {
    Line,
    Guide,
    Points,
    /// The points are its outline.
    Band,
    /// Of this width.
    Bars(f64),
    /// One for each point.
    Texts(Vec<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Series {
    pub mark: Mark,
    pub label: String,
    pub colour: usize,
    pub points: Vec<(f64, f64)>,
}

/// One plot of a [`Figure`]. Series are drawn in order, and those with a label share the figure's legend.
///
/// A `colour` is an index into a palette that stays distinct with colour blindness. Points that are not finite are
/// left out.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Panel {
    pub(crate) title: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) surface: Option<Array2<f64>>,
    pub(crate) series: Vec<Series>,
}

impl Panel {
    /// An empty panel.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, surface: None, series: Vec::new() }
    }

    /// Adds a line.
    pub fn line(self, label: &str, colour: usize, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(Mark::Line, label, colour, points)
    }

    /// Adds a dashed grey line, for reference.
    pub fn guide(self, label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(Mark::Guide, label, 0, points)
    }

    /// Adds dots.
    pub fn points(self, label: &str, colour: usize, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(Mark::Points, label, colour, points)
    }

    /// Shades between a lower and an upper curve, given as `(x, low, high)`.
    pub fn band(self, label: &str, colour: usize, points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        let (low, high) = (points.iter().map(|&(x, low, _)| (x, low)), points.iter().map(|&(x, _, high)| (x, high)));
        self.with(Mark::Band, label, colour, low.chain(high.rev()))
    }

    /// Adds bars of one width, from 0 up to each point.
    pub fn bars(self, label: &str, colour: usize, width: f64, tops: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(Mark::Bars(width), label, colour, tops)
    }

    /// Writes a few characters just above each point.
    pub fn texts(self, texts: impl IntoIterator<Item = ((f64, f64), String)>) -> Self {
        let (points, texts): (Vec<_>, _) =
            texts.into_iter().filter(|((x, y), _)| x.is_finite() && y.is_finite()).unzip();
        self.with(Mark::Texts(texts), "", 0, points)
    }

    /// Fills the panel with probabilities: colour 0 at 0, white at ½ and colour 1 at 1. The first row is the lowest.
    pub fn surface(self, probabilities: Array2<f64>) -> Self {
        Self { surface: Some(probabilities), ..self }
    }

    fn with(mut self, mark: Mark, label: &str, colour: usize, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        self.series.push(Series { mark, label: label.into(), colour, points });
        self
    }
}

/// Panels side by side, up to three to a row.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Figure {
    pub(crate) panels: Vec<Panel>,
    pub(crate) colour_bar: Option<String>,
}

impl Figure {
    /// A figure of these panels.
    pub fn new(panels: impl IntoIterator<Item = Panel>) -> Self {
        Self { panels: panels.into_iter().collect(), colour_bar: None }
    }

    /// Adds the scale of the panels' [surfaces](Panel::surface).
    pub fn with_colour_bar(self, label: impl Into<String>) -> Self {
        Self { colour_bar: Some(label.into()), ..self }
    }
}
