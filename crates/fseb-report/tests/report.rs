//! Figures and pages.

use base64::Engine;
use fseb_report::{Axis, Figure, Panel, Report, Table};
use ndarray::array;

fn panel(text: &str) -> Panel {
    Panel::new(text, Axis::new(text, 0.0..1.0), Axis::new(text, 0.0..1.0))
}

#[test]
fn text_stays_text_wherever_it_goes() {
    let text = "<script>&";
    let figure = Figure::new([panel(text).line(text, 0, [(0.0, 0.0), (1.0, 1.0)])]).with_colour_bar(text);
    let table = Table { header: vec![text.into()], rows: vec![vec![text.into()]] };
    let report = Report::new(text).heading(text).paragraph(text).table(&table).details(text, text);
    let html = report.figure(&figure, text).unwrap().html();
    assert!(!html.contains("<script"));
    assert_eq!(html.matches("&lt;script&gt;&amp;").count(), 14);
}

#[test]
fn a_surface_is_embedded_with_its_first_row_at_the_bottom() {
    let html =
        Report::new("").figure(&Figure::new([panel("").surface(array![[0.0], [0.5], [1.0]])]), "").unwrap().html();
    assert_eq!(html.matches("href=").count() + html.matches("src=").count(), 1);

    let encoded = html.split("href=\"data:image/png;base64,").nth(1).unwrap().split('"').next().unwrap();
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).unwrap();
    let mut pixels = [0; 9];
    png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap().next_frame(&mut pixels).unwrap();
    let (top_is_orange, bottom_is_blue) = (pixels[0] > pixels[2], pixels[6] < pixels[8]);
    assert!(top_is_orange && bottom_is_blue && pixels[3..6] == [255; 3], "{pixels:?}");
}

#[test]
fn points_that_cannot_be_placed_are_left_out() {
    let svg = |points: &[(f64, f64)]| Figure::new([panel("").points("", 0, points.to_vec())]).svg().unwrap();
    assert_eq!(svg(&[(0.5, 0.5), (f64::NAN, 0.5), (7.0, 0.5)]), svg(&[(0.5, 0.5)]));
    assert_ne!(svg(&[(0.5, 0.5)]), svg(&[]));
}

#[test]
fn a_line_does_not_run_along_the_edge_that_it_left_by() {
    let svg = |points: &[(f64, f64)]| Figure::new([panel("").line("", 0, points.to_vec())]).svg().unwrap();
    assert_eq!(svg(&[(0.1, 0.9), (0.2, 1.1), (0.9, 5.0)]), svg(&[(0.1, 0.9), (0.2, 1.0)]));
}

#[test]
fn a_figure_that_cannot_be_drawn_is_an_error() {
    assert!(Figure::new([]).svg().is_err());
    let flat = Panel::new("", Axis::new("depth", 1.0..1.0), Axis::new("", 0.0..f64::NAN));
    assert!(Figure::new([flat]).svg().unwrap_err().to_string().contains("depth"));
}
