//! The command line.

use std::path::PathBuf;

use pico_args::Arguments;

use crate::job::{SECTIONS, Section};
use crate::measure::Side;

const HELP: &str = "\
Usage: cargo bench --bench compare -- [SECTION[/ROW,...]]... [OPTIONS]

With no section, all run. A row of growth brings that of main with it. Counts take k and m: 250k, 10m.

  --members N    members of a board (default 1m)
  --large N      members in growth and pauses (default 10m)
  --strain N     members in strain, which also runs at ten times that (default 5k)
  --boards N     boards that turn at once in pauses/boards (default 100k)
  --ops N        operations in a run; slow ones get a share of it (default 50k)
  --runs N       runs whose median is reported (default 5)
  --only SIDE    build and measure one side: board or zset
  --perf FILE    `perf record -g` the server while a row is measured (choose one row)
  --write        put the tables and the chart into docs/performance.md

RANKBOARD_SERVER names the server, RANKBOARD_MODULE the module and RANKCTL the tool.

Sections and their rows (shapes/uuid stands for all the uuid- rows):";

/// Enough members for every row to be full, in each of ten shards.
const MIN_MEMBERS: usize = 1_000;
/// Short names stay distinct up to here.
const MAX_COUNT: usize = 250_000_000;

pub struct Options {
    pub members: usize,
    pub large: usize,
    pub strain: usize,
    pub boards: usize,
    pub ops: usize,
    pub runs: usize,
    pub sides: Vec<Side>,
    pub perf: Option<PathBuf>,
    pub write: bool,
    chosen: Vec<Choice>,
}

/// A section, or the rows of it that one name stands for.
struct Choice {
    section: &'static str,
    row: Option<String>,
}

impl Options {
    /// Gives `None` when there is nothing to measure.
    pub fn from_args() -> Result<Option<Options>, String> {
        let mut args = Arguments::from_env();
        // Only `cargo bench` passes --bench: `cargo test --all-targets` must not start measuring.
        if args.contains(["-h", "--help"]) || !args.contains("--bench") {
            println!("{HELP}");
            for section in SECTIONS {
                println!("  {:<12}{}", section.name, section.rows);
            }
            return Ok(None);
        }
        let mut options = Options::flags(&mut args).map_err(|error| error.to_string())?;
        for word in args.finish() {
            options.chosen.extend(choices(&word.to_string_lossy())?);
        }
        options.check()?;
        Ok(Some(options))
    }

    fn flags(args: &mut Arguments) -> Result<Options, pico_args::Error> {
        let mut count = |name, default| {
            let given = args.opt_value_from_fn(name, parse_count);
            given.map(|given| given.unwrap_or(default))
        };
        Ok(Options {
            members: count("--members", 1_000_000)?,
            large: count("--large", 10_000_000)?,
            strain: count("--strain", 5_000)?,
            boards: count("--boards", 100_000)?,
            ops: count("--ops", 50_000)?,
            runs: count("--runs", 5)?,
            sides: match args.opt_value_from_fn("--only", parse_side)? {
                Some(side) => vec![side],
                None => vec![Side::Board, Side::Zset],
            },
            perf: args.opt_value_from_str("--perf")?,
            write: args.contains("--write"),
            chosen: Vec::new(),
        })
    }

    fn check(&self) -> Result<(), String> {
        if self.members.min(self.large).min(self.strain).min(self.ops) < MIN_MEMBERS {
            return Err(format!("--members, --large, --strain and --ops must be at least {MIN_MEMBERS}"));
        }
        if !self.write {
            return Ok(());
        }
        let partial = self.chosen.iter().any(|choice| choice.row.is_some());
        if partial || self.sides.len() < 2 || self.runs < 5 || self.perf.is_some() {
            return Err("--write needs whole sections, both sides, 5 runs and no --perf".into());
        }
        let named = |name| self.chosen.iter().any(|choice| choice.section == name);
        if named("growth") && !named("main") {
            return Err("growth is measured together with main: with --write, name both".into());
        }
        Ok(())
    }

    pub fn has(&self, side: Side) -> bool {
        self.sides.contains(&side)
    }

    pub fn members_in(&self, section: &str) -> usize {
        if matches!(section, "growth" | "pauses") { self.large } else { self.members }
    }

    pub fn strain_sizes(&self) -> [usize; 2] {
        [self.strain, 10 * self.strain]
    }

    pub fn wants(&self, section: &str, row: &str) -> bool {
        let is_known = SECTIONS.iter().any(|it| it.name == section && it.rows.split(' ').any(|known| known == row));
        let has_its_side = match (section, row) {
            ("pauses" | "import" | "strain", _) | (_, "amend" | "amend-bytes") => self.has(Side::Board),
            ("writes", "floor") => self.has(Side::Zset),
            _ => true,
        };
        let mut choices = self.chosen.iter().filter(|choice| choice.section == section);
        let chosen = self.chosen.is_empty()
            || choices.any(|choice| choice.row.as_ref().is_none_or(|name| stands_for(name, row)))
            || (section == "main" && self.wants("growth", row));
        chosen && is_known && has_its_side
    }

    pub fn runs_any(&self, section: &Section) -> bool {
        section.rows.split(' ').any(|row| self.wants(section.name, row))
    }
}

fn stands_for(name: &str, row: &str) -> bool {
    row == name || row.split_once('-').is_some_and(|(shape, _)| shape == name)
}

fn choices(word: &str) -> Result<Vec<Choice>, String> {
    let (name, rows) = word.split_once('/').map_or((word, None), |(name, rows)| (name, Some(rows)));
    let section = SECTIONS
        .iter()
        .find(|section| section.name == name)
        .ok_or(format!("no section or option `{name}`: see --help"))?;
    let choice = |row| Choice { section: section.name, row };
    let Some(rows) = rows else {
        return Ok(vec![choice(None)]);
    };
    let known = |row: &str| match section.rows.split(' ').any(|it| stands_for(row, it)) {
        true => Ok(choice(Some(row.to_owned()))),
        false => Err(format!("{name} has no `{row}`, only: {}", section.rows)),
    };
    rows.split(',').map(known).collect()
}

fn parse_count(text: &str) -> Result<usize, &'static str> {
    let (digits, scale) = match text.as_bytes().last() {
        Some(b'k' | b'K') => (&text[..text.len() - 1], 1_000),
        Some(b'm' | b'M') => (&text[..text.len() - 1], 1_000_000),
        _ => (text, 1),
    };
    let count = digits.parse::<usize>().ok();
    count
        .and_then(|count| count.checked_mul(scale))
        .filter(|count| (1..=MAX_COUNT).contains(count))
        .ok_or("expected a count from 1 to 250m")
}

fn parse_side(text: &str) -> Result<Side, &'static str> {
    match text {
        "board" => Ok(Side::Board),
        "zset" => Ok(Side::Zset),
        _ => Err("expected board or zset"),
    }
}
