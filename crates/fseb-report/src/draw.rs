//! Lays a figure out, and draws it with plotters.

use std::ops::Range;

use ndarray::Array2;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::figure::{Mark, Series};
use crate::{Error, Figure, Panel, colour};

const PANEL: (u32, u32) = (380, 380);
const PER_ROW: usize = 3;
const COLOUR_BAR: u32 = 90;
const LEGEND_LINE: u32 = 24;
const TITLE: u32 = 34;
const X_LABELS: u32 = 44;
const GAP: u32 = 10;
const FONT: &str = "sans-serif";
const GREY: RGBColor = RGBColor(120, 120, 120);

type BackendCoord = (i32, i32);
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn<T> = Result<T, Box<dyn std::error::Error>>;

pub(crate) fn svg(figure: &Figure) -> Result<String, Error> {
    if figure.panels.is_empty() {
        return Err(Error::Figure("it has no panels".into()));
    }
    for axis in figure.panels.iter().flat_map(|panel| [&panel.x, &panel.y]) {
        let length = axis.range.end - axis.range.start;
        if !(length.is_finite() && length > 0.0) {
            return Err(Error::Figure(format!("the axis {:?} has the range {:?}", axis.label, axis.range)));
        }
    }
    let rows = figure.panels.len().div_ceil(PER_ROW);
    let columns = figure.panels.len().div_ceil(rows);
    let (width, height) = (columns as u32 * PANEL.0, rows as u32 * PANEL.1);
    let (legend, legend_height) = legend_layout(figure, width);
    let size = (width + figure.colour_bar.as_ref().map_or(0, |_| COLOUR_BAR), height + legend_height);

    // Plotters would draw a surface as thousands of rectangles, so surfaces go in as images beneath its output.
    let (mut document, mut beneath) =
        (String::new(), String::from(r#"<rect width="100%" height="100%" fill="white"/>"#));
    let mut draw = || -> Drawn<()> {
        let root = SVGBackend::with_string(&mut document, size).into_drawing_area();
        let (panels, below) = root.split_vertically(height);
        let (panels, beside) = panels.split_horizontally(width);
        for (panel, area) in figure.panels.iter().zip(panels.split_evenly((rows, columns))) {
            let pixels = draw_panel(panel, &area)?;
            if let Some(surface) = &panel.surface {
                beneath += &image(surface, pixels)?;
            }
        }
        if let Some(label) = &figure.colour_bar {
            let scale = Array2::from_shape_fn((101, 1), |(row, _)| row as f64 / 100.0);
            beneath += &image(&scale, draw_colour_bar(label, &beside.split_vertically(PANEL.1).0)?)?;
        }
        for &(series, corner) in &legend {
            draw_legend_entry(series, corner, &below)?;
        }
        Ok(root.present()?)
    };
    draw().map_err(Error::from_cause)?;
    document.insert_str(document.find('>').map_or(0, |end| end + 1), &beneath);
    Ok(document)
}

fn image(probabilities: &Array2<f64>, (x, y): (Range<i32>, Range<i32>)) -> Result<String, Error> {
    let (left, top, width, height, source) = (x.start, y.start, x.len(), y.len(), colour::inline_png(probabilities)?);
    Ok(format!(
        r#"<image x="{left}" y="{top}" width="{width}" height="{height}" preserveAspectRatio="none" href="{source}"/>"#
    ))
}

/// Draws a panel, and returns the pixels of its plotting area.
fn draw_panel(panel: &Panel, area: &Area) -> Drawn<(Range<i32>, Range<i32>)> {
    let (title, area) = area.split_vertically(TITLE);
    let centred = TextStyle::from((FONT, 20)).pos(Pos::new(HPos::Center, VPos::Center));
    title.draw_text(&panel.title, &centred, (PANEL.0 as i32 / 2 + 22, TITLE as i32 / 2 + 2))?;
    let (x, y) = (&panel.x.range, &panel.y.range);
    let mut chart = ChartBuilder::on(&area)
        .margin_right(18)
        .margin_bottom(GAP)
        .x_label_area_size(X_LABELS)
        .y_label_area_size(64)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(&panel.x.label).y_desc(&panel.y.label).x_labels(7).y_labels(7).label_style((FONT, 15));
    mesh.axis_desc_style((FONT, 16)).max_light_lines(0).bold_line_style(BLACK.mix(0.08));
    if needs_short_labels(x) {
        mesh.x_label_formatter(&short_label);
    }
    if needs_short_labels(y) {
        mesh.y_label_formatter(&short_label);
    }
    if panel.surface.is_some() {
        mesh.disable_mesh();
    }
    mesh.draw()?;

    for Series { mark, colour, points, .. } in &panel.series {
        let colour = colour::series(*colour);
        let inside = |(a, b): &(f64, f64)| (x.start..=x.end).contains(a) && (y.start..=y.end).contains(b);
        let clamped = |points: &[(f64, f64)]| {
            points.iter().map(|&(a, b)| (a.clamp(x.start, x.end), b.clamp(y.start, y.end))).collect::<Vec<_>>()
        };
        // A line ends where it leaves the panel. Along the edge it would look like data.
        let visible = points.chunk_by(|from, to| inside(from) || inside(to)).filter(|run| run.len() > 1).map(clamped);
        match mark {
            Mark::Line => drop(chart.draw_series(visible.map(|run| PathElement::new(run, colour.stroke_width(2))))?),
            Mark::Guide => drop(chart.draw_series(visible.map(|run| DashedPathElement::new(run, 5, 4, GREY)))?),
            Mark::Band => drop(chart.draw_series([Polygon::new(clamped(points), colour.mix(0.25))])?),
            Mark::Bars(width) => {
                let bar = |&(a, b): &(f64, f64)| clamped(&[(a - width / 2.0, 0.0), (a + width / 2.0, b)]);
                let bars =
                    points.iter().map(bar).map(|ends| Rectangle::new([ends[0], ends[1]], colour.mix(0.45).filled()));
                chart.draw_series(bars)?;
            }
            Mark::Texts(texts) => {
                let style = TextStyle::from((FONT, 14)).pos(Pos::new(HPos::Center, VPos::Bottom));
                let text =
                    |(at, text): (_, &String)| EmptyElement::at(at) + Text::new(text.clone(), (0, -3), style.clone());
                chart.draw_series(clamped(points).into_iter().zip(texts).map(text))?;
            }
            Mark::Points => {
                let dot = |at| {
                    EmptyElement::at(at)
                        + Circle::new((0, 0), 3, colour.filled())
                        + Circle::new((0, 0), 3, WHITE.mix(0.7))
                };
                chart.draw_series(points.iter().copied().filter(inside).map(dot))?;
            }
        }
    }
    Ok(chart.plotting_area().get_pixel_range())
}

/// Whether the usual labels of an axis would end in `.0` for nothing, or be so long as to run into its title.
fn needs_short_labels(range: &Range<f64>) -> bool {
    range.end - range.start >= 10.0 || range.start.abs().max(range.end.abs()) < 0.01
}

/// Writes 20000 as `20k`, and 0.0002 as `2e-4`.
fn short_label(value: &f64) -> String {
    match value.abs() {
        size if size >= 1e12 || size > 1e-30 && size < 0.01 => format!("{:e}", *value as f32),
        1e9.. => format!("{}G", (value / 1e9) as f32),
        1e6.. => format!("{}M", (value / 1e6) as f32),
        1e4.. => format!("{}k", (value / 1e3) as f32),
        _ => format!("{}", *value as f32 + 0.0),
    }
}

fn draw_colour_bar(label: &str, area: &Area) -> Drawn<(Range<i32>, Range<i32>)> {
    let mut chart = ChartBuilder::on(area)
        .margin_top(TITLE)
        .margin_bottom(X_LABELS + GAP)
        .margin_right(6)
        .right_y_label_area_size(66)
        .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .y_labels(3)
        .y_desc(label)
        .label_style((FONT, 15))
        .axis_desc_style((FONT, 16))
        .draw()?;
    Ok(chart.plotting_area().get_pixel_range())
}

/// The first series of each label with its place, and the height that they take.
fn legend_layout(figure: &Figure, width: u32) -> (Vec<(&Series, BackendCoord)>, u32) {
    const LEFT: u32 = 64;
    let mut entries: Vec<(&Series, (i32, i32))> = Vec::new();
    let (mut x, mut line) = (LEFT, 0);
    for series in figure.panels.iter().flat_map(|panel| &panel.series) {
        if series.label.is_empty() || entries.iter().any(|(known, _)| known.label == series.label) {
            continue;
        }
        let length = 48 + 7 * series.label.chars().count() as u32;
        if x > LEFT && x + length > width {
            (x, line) = (LEFT, line + 1);
        }
        entries.push((series, (x as i32, (line * LEGEND_LINE + LEGEND_LINE / 2 + 4) as i32)));
        x += length;
    }
    let lines = if entries.is_empty() { 0 } else { line + 1 };
    (entries, lines * LEGEND_LINE + 10)
}

fn draw_legend_entry(series: &Series, (x, y): (i32, i32), area: &Area) -> Drawn<()> {
    let (colour, ends) = (colour::series(series.colour), vec![(x, y), (x + 22, y)]);
    match series.mark {
        Mark::Line => area.draw(&PathElement::new(ends, colour.stroke_width(2))),
        Mark::Guide => area.draw(&DashedPathElement::new(ends, 5, 4, GREY)),
        Mark::Band => area.draw(&Rectangle::new([(x, y - 6), (x + 22, y + 6)], colour.mix(0.25).filled())),
        Mark::Bars(_) => area.draw(&Rectangle::new([(x, y - 6), (x + 22, y + 6)], colour.mix(0.45).filled())),
        Mark::Texts(_) => Ok(()),
        Mark::Points => area.draw(&Circle::new((x + 14, y), 4, colour.filled())),
    }?;
    let style = TextStyle::from((FONT, 16)).pos(Pos::new(HPos::Left, VPos::Center));
    Ok(area.draw_text(&series.label, &style, (x + 28, y))?)
}

impl Figure {
    /// The figure as an SVG document.
    pub fn svg(&self) -> Result<String, Error> {
        crate::draw::svg(self)
    }
}
