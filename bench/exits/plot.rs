//! Throughput against the side-exit rate, as SVG. The vertical scale is logarithmic.

use crate::Figures;
use crate::cases::{RATES, rate_name};

const LEFT: f64 = 64.0;
const TOP: f64 = 48.0;
const WIDTH: f64 = 500.0;
const HEIGHT: f64 = 300.0;

/// Millions of trips a second, from the bottom of the plot to its top.
const GRID: [f64; 6] = [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0];

fn x(percent: u64) -> f64 {
    LEFT + WIDTH * percent as f64 / 50.0
}

fn y(millions: f64) -> f64 {
    TOP + HEIGHT * (1.0 - (millions / GRID[0]).ln() / (GRID[5] / GRID[0]).ln())
}

fn text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}'>{text}</text>\n")
}

/// Gives nothing unless some line was measured in full.
pub fn draw(figures: &Figures) -> Option<String> {
    let series = [("offramp", "#0b6bcb"), ("LuaJIT", "#c2570c")].into_iter().flat_map(|s| [(s, true), (s, false)]);
    let mut lines = String::new();
    for (index, ((engine, colour), links)) in series.enumerate() {
        let point = |percent| {
            Some(format!("{:.1},{:.1} ", x(percent), y(1e3 / figures.get(&(rate_name(percent, links), engine))?)))
        };
        let Some(points) = RATES.into_iter().map(point).collect::<Option<String>>() else { continue };
        let (dashes, name) = if links { ("none", "linked") } else { ("6 4", "to the interpreter") };
        let (left, top) = (LEFT + WIDTH + 20.0, TOP + 24.0 * index as f64);
        lines += &format!("<g fill='none' stroke='{colour}' stroke-width='2.5' stroke-dasharray='{dashes}'>");
        lines += &format!("<polyline points='{points}'/><path d='M{left} {top}h26'/></g>\n");
        lines += &text(left + 34.0, top + 4.0, "start", &format!("{engine}, {name}"));
    }
    let mut axes = text(16.0, 24.0, "start", "Millions of loop trips a second");
    for millions in GRID {
        axes += &format!("<path d='M{LEFT} {:.0}h{WIDTH}' stroke='#ddd'/>", y(millions));
        axes += &text(LEFT - 10.0, y(millions) + 4.0, "end", &millions.to_string());
    }
    axes.extend((0..=50).step_by(10).map(|at| text(x(at), TOP + HEIGHT + 22.0, "middle", &format!("{at}%"))));
    axes += &text(x(25), TOP + HEIGHT + 44.0, "middle", "Side-exit rate");
    let head =
        "<svg xmlns='http://www.w3.org/2000/svg' width='810' height='410' font-family='sans-serif' font-size='13'>";
    (!lines.is_empty())
        .then(|| format!("{head}\n<rect width='100%' height='100%' fill='#fff'/>\n{axes}{lines}</svg>\n"))
}
