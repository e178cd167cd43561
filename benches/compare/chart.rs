//! Tables as an SVG: two bars for each row, each pair on a scale of its own.

use crate::figure::Figure;
use crate::measure::Side;

const WIDTH: usize = 860;
const MARGIN: usize = 20;
const TOP: usize = 72;
const ROW_HEIGHT: usize = 42;
const HEADING_HEIGHT: usize = 30;
const BARS_LEFT: usize = 290;
const LONGEST_BAR: f64 = 340.0;
const INK: &str = "#1f2328";
const FAINT: &str = "#59636e";
const LOSS: &str = "#b3261e";
const SIDES: [(Side, &str, &str); 2] = [(Side::Board, "Rankboard", "#1f6feb"), (Side::Zset, "Sorted set", "#aab2bb")];

/// Each table comes with its heading.
pub fn svg(tables: &[(&str, Vec<Figure>)], caption: &str) -> String {
    let (mut rows, mut y) = (Vec::new(), TOP);
    for (heading, figures) in tables {
        rows.push(text(MARGIN, y + 14, 15, INK, heading));
        rows.push(bar(MARGIN, y + 20, WIDTH - 2 * MARGIN, 1, FAINT));
        y += HEADING_HEIGHT;
        // A lone bar on a scale of its own would say nothing.
        for figure in figures.iter().filter(|figure| figure.advantage().is_some()) {
            rows.extend(row(figure, y));
            y += ROW_HEIGHT;
        }
    }
    let height = y + 30;
    let title = "Server CPU and memory: shorter is better";
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif">"#
        ),
        bar(0, 0, WIDTH, height, "#ffffff"),
        text(MARGIN, 30, 17, INK, title),
        text(WIDTH - 145, 57, 12, FAINT, "Times as fast"),
        text(MARGIN, height - 12, 11, FAINT, caption),
    ];
    for (n, (_, name, colour)) in SIDES.into_iter().enumerate() {
        let x = BARS_LEFT + n * 110;
        parts.push(bar(x, 46, 12, 12, colour));
        parts.push(text(x + 18, 57, 12, INK, name));
    }
    parts.extend(rows);
    parts.join("\n") + "\n</svg>\n"
}

fn row(figure: &Figure, y: usize) -> Vec<String> {
    let value = |side| figure.median(side).unwrap_or_default();
    let scale = LONGEST_BAR / value(Side::Board).max(value(Side::Zset));
    let colour = match figure.advantage() {
        Some(..1.0) => LOSS,
        _ => INK,
    };
    let beside = format!("beside {}", figure.row.beside);
    let mut parts = vec![
        text(MARGIN, y + 12, 13, INK, &figure.row.work),
        text(MARGIN, y + 27, 11, FAINT, &beside),
        text(WIDTH - 145, y + 20, 14, colour, &figure.ratio()),
    ];
    for (n, (side, _, colour)) in SIDES.into_iter().enumerate() {
        let (top, length) = (y + n * 15, ((value(side) * scale) as usize).max(1));
        let end = BARS_LEFT + length;
        parts.push(bar(BARS_LEFT, top, length, 13, colour));
        parts.push(text(end + 6, top + 11, 11, INK, &figure.shown(side)));
    }
    parts
}

fn bar(x: usize, y: usize, width: usize, height: usize, colour: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}"/>"#)
}

fn text(x: usize, y: usize, size: usize, colour: &str, markdown: &str) -> String {
    let words = markdown.replace('`', "").replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x}" y="{y}" font-size="{size}" fill="{colour}">{words}</text>"#)
}
