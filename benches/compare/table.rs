//! A section's results as a Markdown table, padded so that it also reads well in a terminal.

use crate::figure::{Figure, Growth, Unit, rounded};
use crate::measure::Side;
use crate::strain::Strain;
use crate::watch::{Pause, Tail};

/// No command or slice may take longer.
const PAUSE_LIMIT_MICROS: f64 = 10_000.0;

type Column<T> = (&'static str, fn(&T) -> String);

const FIGURE_COLUMNS: &[Column<Figure>] = &[
    ("Work", |it| it.row.work.clone()),
    ("Beside", |it| it.row.beside.to_owned()),
    ("Board", |it| it.shown(Side::Board)),
    ("Sorted set", |it| it.shown(Side::Zset)),
    ("Ratio", Figure::ratio),
    ("Runs", runs),
    ("Bytes replicated", replicated),
    ("Target", Figure::goal),
    ("Result", Figure::verdict),
    ("Against the main table", growth),
];

const PAUSE_COLUMNS: &[Column<Pause>] = &[
    ("Situation", |it| it.situation.clone()),
    ("Commands: 99.9%, max", |it| tail(it.commands)),
    ("Slices: 99.9%, max", |it| it.slices.map_or_else(|| "none".into(), tail)),
    ("Within 10 ms", |it| {
        let longest = it.commands.max.max(it.slices.map_or(0.0, |tail| tail.max));
        match longest <= PAUSE_LIMIT_MICROS {
            true => "met".into(),
            false => "**missed**".into(),
        }
    }),
    ("Longest round trip", |it| Unit::Micros.show(it.round_trip)),
    ("Background work", |it| format!("{:.1} s", it.background.as_secs_f64())),
    ("Memory", |it| format!("{:+.0} MB", -it.freed_bytes / 1e6)),
];

const STRAIN_COLUMNS: &[Column<Strain>] = &[
    ("Work", |it| it.work.clone()),
    ("Usual size", |it| it.shown[0].clone()),
    ("Ten times that", |it| it.shown[1].clone()),
    ("Growth", |it| it.growth.clone()),
];

/// The columns that judge a figure. They are for whoever tunes the module, and stay out of the docs.
const VERDICTS: &[&str] = &["Target", "Result", "Against the main table", "Within 10 ms"];

/// Holds figures, pauses or strains.
pub struct Table {
    pub figures: Vec<Figure>,
    pub pauses: Vec<Pause>,
    pub strains: Vec<Strain>,
}

impl Table {
    /// Puts everything in the order of `rows`, and holds each figure against its twin in `smaller`.
    pub fn arrange(&mut self, rows: &str, smaller: &[Figure]) {
        let place = |name: &str| rows.split(' ').position(|row| row == name);
        self.figures.sort_by_key(|figure| place(&figure.row.name));
        self.pauses.sort_by_key(|pause| place(pause.name));
        for figure in &mut self.figures {
            if let Some(twin) = smaller.iter().find(|it| it.row.work == figure.row.work) {
                figure.compare_with(twin);
            }
        }
    }

    pub fn for_terminal(&self) -> String {
        self.markdown(&[])
    }

    pub fn for_docs(&self) -> String {
        self.markdown(VERDICTS)
    }

    fn markdown(&self, left_out: &[&str]) -> String {
        if !self.pauses.is_empty() {
            render(PAUSE_COLUMNS, left_out, &self.pauses)
        } else if !self.strains.is_empty() {
            render(STRAIN_COLUMNS, left_out, &self.strains)
        } else {
            render(FIGURE_COLUMNS, left_out, &self.figures)
        }
    }
}

pub fn pause_summary(pause: &Pause) -> String {
    let cells = PAUSE_COLUMNS[1..].iter().map(|(_, cell)| cell(pause));
    cells.collect::<Vec<_>>().join(" | ")
}

fn runs(figure: &Figure) -> String {
    match figure.spread() {
        Some((least, most)) => format!("{}: {}–{}×", figure.runs(), rounded(least), rounded(most)),
        None => figure.runs().to_string(),
    }
}

fn replicated(figure: &Figure) -> String {
    let sides = [figure.replicated.board, figure.replicated.zset].into_iter().flatten();
    sides.map(|bytes| format!("{bytes:.0}")).collect::<Vec<_>>().join(" against ")
}

fn growth(figure: &Figure) -> String {
    match figure.growth {
        None => String::new(),
        Some(Growth { share: 1.0.., .. }) => "no worse".into(),
        Some(Growth { share, is_noise: false }) => format!("**{:.1}% worse**", 100.0 * (1.0 - share)),
        Some(Growth { share, .. }) => format!("{:.1}% lower, within the noise", 100.0 * (1.0 - share)),
    }
}

fn tail(tail: Tail) -> String {
    [tail.p999, tail.max].map(|micros| Unit::Micros.show(micros)).join(", ")
}

/// Columns with nothing in them are left out as well.
fn render<T>(columns: &[Column<T>], left_out: &[&str], items: &[T]) -> String {
    let mut lines = vec![String::from("|"); items.len() + 2];
    for (title, cell) in columns {
        let mut cells: Vec<_> = items.iter().map(cell).collect();
        if left_out.contains(title) || cells.iter().all(String::is_empty) {
            continue;
        }
        let widths = cells.iter().map(|cell| cell.chars().count());
        let width = widths.fold(title.len(), usize::max);
        cells.splice(..0, [(*title).to_owned(), "-".repeat(width)]);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!(" {cell:width$} |");
        }
    }
    lines.join("\n") + "\n"
}
