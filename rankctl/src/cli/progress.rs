//! A progress bar on standard error, drawn only where that is a terminal.

use std::cell::Cell;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Rows between updates, so that the bar costs nothing.
const STEP: u64 = 256;

pub struct Progress {
    bar: ProgressBar,
    pending: Cell<u64>,
}

impl Progress {
    pub fn new(doing: &'static str, rows: Option<u64>) -> Self {
        let (bar, template) = match rows {
            Some(rows) => (ProgressBar::new(rows), "{msg} {wide_bar} {human_pos}/{human_len} rows, {eta} left"),
            None => (ProgressBar::no_length(), "{msg} {human_pos} rows"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear);
        Self { bar, pending: Cell::new(0) }
    }

    pub fn add(&self, rows: usize) {
        self.pending.set(self.pending.get() + rows as u64);
        if self.pending.get() >= STEP {
            self.bar.inc(self.pending.take());
        }
    }
}
