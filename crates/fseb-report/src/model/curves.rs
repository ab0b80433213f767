//! The learning curves of a report.

use crate::error::Result;
use crate::figure::{Axis, Panel};
use crate::page::Report;

/// How one member of an ensemble learned.
#[derive(Debug, Clone, PartialEq)]
pub struct LearningCurve {
    /// The step and the training loss at each evaluation.
    pub training: Vec<(f64, f64)>,
    /// The step and the held-out loss at each evaluation.
    pub held_out: Vec<(f64, f64)>,
    /// The step whose weights were kept.
    pub kept_step: f64,
}

pub(super) fn add_learning_curves(page: Report, curves: &[LearningCurve]) -> Result<Report> {
    let kept_point = |curve: &LearningCurve| curve.held_out.iter().copied().find(|&(step, _)| step == curve.kept_step);
    let training = curve_panel("Training loss", curves.iter().map(|curve| &curve.training[..]).collect());
    let held_out = curve_panel("Held-out loss", curves.iter().map(|curve| &curve.held_out[..]).collect());
    let panels = [training, held_out.points("best step", 6, curves.iter().filter_map(kept_point))];
    let caption = "One line for each network. These curves chose the weights, so their lowest points are a little better \
                   than the scores above.";
    page.panels(panels, caption)
}

fn curve_panel(title: &str, lines: Vec<&[(f64, f64)]>) -> Panel {
    let points = || lines.iter().copied().flatten();
    let steps = Axis::around("step", points().map(|&(step, _)| step));
    let panel = Panel::new(title, steps, Axis::around("loss", points().map(|&(_, loss)| loss)));
    lines.iter().fold(panel, |panel, line| panel.line("", 0, line.iter().copied()))
}
