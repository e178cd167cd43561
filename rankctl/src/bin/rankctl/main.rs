//! The command-line tool. Each subcommand is a module with its `Args` and a `run`.

mod get;
mod jobs;
mod near;
mod options;
mod output;
mod secrets;
mod top;

use clap::{CommandFactory, Parser, Subcommand};
use options::Options;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

/// Any error ends the tool with its message and status 1, or 3 for drift.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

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
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(rankctl completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn run(Cli { command, options }: Cli) -> Result<()> {
    match command {
        Command::Top(args) => top::run(&args, &options),
        Command::Near(args) => near::run(&args, &options),
        Command::Get(args) => get::run(&args, &options),
        Command::Job(job) => jobs::run(&job, &options),
        Command::Completions { shell } => {
            // Not straight to standard output, where `generate` panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rankctl", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(usage) => {
            report(usage.to_string().trim_end());
            return ExitCode::from(2);
        }
    };
    match run(cli) {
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

/// Writes to standard error, without passwords or control characters.
fn report(message: &str) {
    for line in secrets::hide(message).lines() {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "{}", output::printable(line.as_bytes()));
    }
}
