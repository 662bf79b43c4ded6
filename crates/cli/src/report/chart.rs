//! The cost of a loop's candidates as an SVG chart: VF across, cycles up, and one line per UF and tail mode.

use itertools::Itertools;
use lanefold::{Candidate, LoopReport, Outcome};

use crate::explain;

const LEFT: f64 = 56.0;
const RIGHT: f64 = 520.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 240.0;
const LEGEND_ROW: f64 = 18.0;
/// The style sheet has this many colours for lines.
const COLOURS: usize = 4;

struct Axes {
    vfs: Vec<u32>,
    /// The cost between two grid lines, and their number.
    step: f64,
    steps: u32,
}

impl Axes {
    fn new(candidates: &[&Candidate], scalar: Option<f64>) -> Axes {
        let highest = candidates.iter().map(|candidate| candidate.cost).chain(scalar).fold(0.01, f64::max);
        let decade = 10f64.powf((highest / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0].iter().map(|digit| digit * decade).find(|step| step * 5.0 >= highest);
        let step = step.unwrap_or(10.0 * decade);
        let vfs = candidates.iter().map(|candidate| candidate.vf).sorted().dedup().collect();
        Axes { vfs, step, steps: (highest / step).ceil() as u32 }
    }

    fn x(&self, vf: u32) -> f64 {
        let column = self.vfs.partition_point(|&other| other < vf);
        LEFT + (RIGHT - LEFT) * (column as f64 + 0.5) / self.vfs.len() as f64
    }

    fn y(&self, cost: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * cost / (self.step * f64::from(self.steps))
    }

    fn draw(&self) -> String {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let grid = (0..=self.steps).map(|line| {
            let cost = self.step * f64::from(line);
            rule("grid", self.y(cost))
                + &label("end", LEFT - 8.0, self.y(cost) + 4.0, &format!("{cost:.decimals$}"))
        });
        let columns =
            self.vfs.iter().map(|&vf| label("middle", self.x(vf), BOTTOM + 18.0, &format!("VF {vf}")));
        grid.chain(columns).join("") + &label("start", 8.0, 14.0, "Estimated cycles per scalar iteration")
    }
}

/// The chart, unless nothing was costed.
pub(super) fn draw(report: &LoopReport) -> Option<String> {
    let candidates = report.candidates.iter().filter(|candidate| candidate.cost < f64::MAX);
    let candidates = candidates.sorted_by_key(|each| (each.folds_tail, each.uf, each.vf)).collect_vec();
    if candidates.is_empty() {
        return None;
    }
    let scalar = report.scalar_cost.filter(|cost| cost.is_finite());
    let axes = Axes::new(&candidates, scalar);
    let mut parts = vec![axes.draw()];
    if let Some(cost) = scalar {
        parts.push(rule("baseline", axes.y(cost)) + &label("end", RIGHT, axes.y(cost) - 5.0, "scalar"));
    }
    let ufs = candidates.iter().map(|candidate| candidate.uf).sorted().dedup().collect_vec();
    let mut legend_y = TOP;
    for line in candidates.chunk_by(|a, b| (a.folds_tail, a.uf) == (b.folds_tail, b.uf)) {
        let colour = ufs.partition_point(|&uf| uf < line[0].uf) % COLOURS;
        parts.push(series(line, colour, &axes, legend_y));
        legend_y += LEGEND_ROW;
    }
    if let Outcome::Vectorized(chosen) = &report.outcome
        && chosen.cost < f64::MAX
    {
        let ring = |x: f64, y: f64| format!("<circle class=\"chosen\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"8\"/>");
        parts.push(ring(axes.x(chosen.vf), axes.y(chosen.cost)));
        parts.push(ring(RIGHT + 30.0, legend_y) + &label("start", RIGHT + 50.0, legend_y + 4.0, "chosen"));
    }
    Some(format!(
        "<div class=\"picture\"><svg class=\"chart\" role=\"img\" aria-label=\"Cost by VF\" width=\"{}\" \
         height=\"{}\">\n{}</svg></div>",
        RIGHT + 180.0,
        BOTTOM.max(legend_y) + 28.0,
        parts.join("\n"),
    ))
}

/// The line through candidates that differ only in VF, and its entry in the legend.
fn series(line: &[&Candidate], colour: usize, axes: &Axes, legend_y: f64) -> String {
    let (class, tail) = if line[0].folds_tail { (" folded", ", tail folded") } else { ("", "") };
    let points = line.iter().map(|each| format!("{:.1},{:.1}", axes.x(each.vf), axes.y(each.cost))).join(" ");
    let mut dots = line.iter().map(|each| {
        let (x, y, shape) = (axes.x(each.vf), axes.y(each.cost), explain::shape(each));
        format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\"><title>{shape}: {:.2}</title></circle>",
            each.cost
        )
    });
    format!(
        "<g class=\"series series-{colour}{class}\"><polyline points=\"{points}\"/>{}\
         <polyline points=\"{},{legend_y} {},{legend_y}\"/></g>{}",
        dots.join(""),
        RIGHT + 18.0,
        RIGHT + 42.0,
        label("start", RIGHT + 50.0, legend_y + 4.0, &format!("UF {}{tail}", line[0].uf)),
    )
}

fn rule(class: &str, y: f64) -> String {
    format!("<line class=\"{class}\" x1=\"{LEFT}\" x2=\"{RIGHT}\" y1=\"{y:.1}\" y2=\"{y:.1}\"/>")
}

fn label(anchor: &str, x: f64, y: f64, text: &str) -> String {
    format!("<text text-anchor=\"{anchor}\" x=\"{x:.1}\" y=\"{y:.1}\">{text}</text>")
}
