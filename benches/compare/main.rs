//! Boards beside sorted sets in a real server. `docs/performance.md` has the method, and `--help`
//! the options. As in the tests, whatever goes wrong in a measurement panics with its cause.

// What to run, and where the figures go.
mod chart;
mod figure;
mod job;
mod options;
mod page;
mod table;

// The apparatus.
mod machine;
mod measure;
mod pair;
mod players;
mod rig;
mod watch;
mod wire;

// The workloads.
mod commands;
mod fanout;
mod feed;
mod formulas;
mod memory;
mod pauses;
mod shapes;
mod strain;
mod tools;
mod whole;
mod writes;

use std::process::ExitCode;
use std::time::Instant;

use job::{PARTS, SECTIONS};
use options::Options;
use rig::Rig;
use table::Table;

fn run(options: &Options) -> Result<(), String> {
    let (start, setup) = (Instant::now(), Rig::start(options).describe());
    let sections = || SECTIONS.iter().filter(|section| options.runs_any(section));
    let region = |section: &str| format!("{section} {}", setup.family);
    let heading = |section: &str| page::CHARTED.iter().find(|it| it.0 == region(section)).map(|it| it.1);
    if options.write {
        sections().try_for_each(|section| page::check(&region(section.name)))?;
        if (1..page::CHARTED.len()).contains(&sections().filter_map(|section| heading(section.name)).count()) {
            return Err("the chart shows writes and main: with --write, name both".into());
        }
    }
    let mut charted = Vec::new();
    let (mut figures, mut pauses, mut strains, mut main_figures) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for job in machine::share(PARTS, |part| part.measure(options)) {
        figures.extend(job.figures);
        pauses.extend(job.pauses);
        strains.extend(job.strains);
    }
    for section in sections() {
        let mut table = Table {
            figures: figures.extract_if(.., |(name, _)| *name == section.name).map(|(_, figure)| figure).collect(),
            pauses: pauses.extract_if(.., |_| section.name == "pauses").collect(),
            strains: strains.extract_if(.., |_| section.name == "strain").collect(),
        };
        table.arrange(section.rows, &main_figures);
        let caption = match section.name {
            "strain" => setup.caption(&options.strain_sizes()),
            name => setup.caption(&[options.members_in(name)]),
        };
        println!("\n## {}\n\n{}\n{caption}\n", section.name, table.for_terminal());
        if options.write {
            page::replace(&region(section.name), &format!("{}\n{caption}\n", table.for_docs()))?;
            charted.extend(heading(section.name).map(|heading| (heading, table.figures.clone())));
        }
        if section.name == "main" {
            main_figures = table.figures;
        }
    }
    if !charted.is_empty() {
        page::write_chart(&chart::svg(&charted, &setup.caption(&[options.members])))?;
    }
    println!("Measured in {} s.", start.elapsed().as_secs());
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
