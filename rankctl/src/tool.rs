//! The command-line tool. Each subcommand is a module with its `Args` and a `run`.

use crate::cli::options::Options;
use crate::cli::{Result, report, secrets};
use crate::jobs::{self, get, near, top};
use crate::web::{console, serve};
use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  rankctl top lb --count 20 --view day:-1
  rankctl near lb ann --in city=Oslo
  rankctl import lb scores.csv
  rankctl archive lb --db postgres://app@db/game
  rankctl --url redis://127.0.0.1:7001 --shards 16 get lb ann --format json";

/// Reads and maintains Rankboard leaderboards, on one server, Sentinel or Cluster
#[derive(Parser)]
#[command(name = "rankctl", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    Top(top::Args),
    Near(near::Args),
    Get(get::Args),
    #[command(flatten)]
    Job(jobs::Job),
    Serve(Box<serve::Args>),
    Console(Box<console::Args>),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(rankctl completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn dispatch(Cli { command, options }: Cli) -> Result<()> {
    match command {
        Command::Top(args) => top::run(&args, &options),
        Command::Near(args) => near::run(&args, &options),
        Command::Get(args) => get::run(&args, &options),
        Command::Job(job) => jobs::run(&job, &options),
        Command::Serve(args) => serve::run(&args, &options),
        Command::Console(args) => console::run(&args, &options),
        Command::Completions { shell } => {
            // Not straight to standard output, where `generate` panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rankctl", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

/// Runs the tool on a command line, which begins with the program's name, and returns its exit status.
/// It prints to the process's standard output and error.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    secrets::remember(&args);
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => {
            help.print().ok();
            return ExitCode::SUCCESS;
        }
        Err(usage) => {
            report(usage.to_string().trim_end());
            return ExitCode::from(2);
        }
    };
    match dispatch(cli) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as in `rankctl top lb | head -1`.
        Err(error) if error.downcast_ref().is_some_and(is_broken_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            report(&format!("rankctl: {error}"));
            ExitCode::from(if error.is::<jobs::Drift>() { 3 } else { 1 })
        }
    }
}

fn is_broken_pipe(error: &std::io::Error) -> bool {
    error.kind() == ErrorKind::BrokenPipe
}
