//! Boards beside sorted sets in a real server. `docs/performance.md` has the method, and `--help`
//! the options. As in the tests, whatever goes wrong in a measurement panics with its cause.

// What to run, and where the figures go.
mod chart;
mod figure;
mod options;
mod page;
mod table;

// The apparatus.
mod measure;
mod pair;
mod players;
mod rig;
mod watch;
mod wire;

// The workloads.
mod commands;
mod fanout;
mod memory;
mod pauses;
mod shapes;
mod tools;
mod whole;

use std::process::ExitCode;
use std::time::Instant;

use figure::Figure;
use options::Options;
use pair::Pair;
use players::Shape;
use rig::Rig;
use table::Table;

/// A table of the report, and the names by which its rows are chosen.
pub struct Section {
    pub name: &'static str,
    pub rows: &'static str,
    run: fn(&mut Job),
}

pub const SECTIONS: &[Section] = &[
    Section {
        name: "main",
        rows: "incr get near page top json shards periods snapshot load bytes small",
        run: main_table,
    },
    Section { name: "groups", rows: "incr", run: fanout::groups },
    Section {
        name: "shapes",
        rows: "uuid-incr uuid-get uuid-bytes fields-incr fields-get fields-bytes \
               ties-incr ties-get ties-bytes rising-incr rising-get rising-bytes \
               hot-incr hot-get replica-incr",
        run: shapes::all,
    },
    Section { name: "throughput", rows: "incr json", run: tools::throughput },
    Section { name: "import", rows: "csv", run: tools::import },
    Section {
        name: "growth",
        rows: "incr get near page top json shards periods snapshot load bytes shrink",
        run: growth,
    },
    Section {
        name: "pauses",
        rows: "grow snapshot after drop unlink trim expiry rollover retire boards",
        run: pauses::all,
    },
];

/// One section in progress.
pub struct Job<'a> {
    pub options: &'a Options,
    pub section: &'static Section,
    pub members: usize,
    /// Runs of the rows that pass over a whole sorted set.
    pub slow_runs: usize,
    pub table: Table,
}

impl Job<'_> {
    pub fn wants(&self, row: &str) -> bool {
        self.options.wants(self.section, row)
    }

    pub fn wants_any(&self, rows: &str) -> bool {
        rows.split_whitespace().any(|row| self.wants(row))
    }

    pub fn add(&mut self, figure: Figure) {
        eprintln!("  {}/{}", self.section.name, figure.summary());
        self.table.figures.push(figure);
    }
}

fn main_table(job: &mut Job) {
    if job.wants_any("incr get near page top json snapshot load bytes shrink") {
        let mut pair = Pair::build(job, Shape::USUAL);
        memory::per_member(job, &pair);
        commands::all(job, &mut pair);
        whole::snapshot(job, &mut pair);
        whole::load(job, &mut pair);
        memory::shrink(job, pair);
    }
    fanout::shards(job);
    fanout::periods(job);
    memory::small_boards(job);
}

fn growth(job: &mut Job) {
    job.members = job.options.large;
    if !job.options.full {
        job.slow_runs = 1;
    }
    main_table(job);
}

fn run(options: &Options) -> Result<(), String> {
    let setup = Rig::start(options).describe();
    let mut main_figures = Vec::new();
    for section in SECTIONS.iter().filter(|section| options.runs_any(section)) {
        let region = format!("{} {}", section.name, setup.family);
        if options.write {
            page::check(&region)?;
        }
        let start = Instant::now();
        let mut job =
            Job { options, section, members: options.members, slow_runs: options.runs, table: Table::default() };
        (section.run)(&mut job);
        job.table.arrange(section.rows, &main_figures);
        let caption = setup.caption(job.members);
        let text = format!("{}\n{caption}\n", job.table.markdown());
        let seconds = start.elapsed().as_secs();
        println!("\n## {} ({seconds} s)\n\n{text}", section.name);
        if options.write {
            page::replace(&region, &text)?;
            if region == page::CHARTED {
                page::write_chart(&chart::svg(&job.table.figures, &caption))?;
            }
        }
        if section.name == "main" {
            main_figures = job.table.figures;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = Options::from_args().and_then(|options| options.as_ref().map_or(Ok(()), run));
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}
