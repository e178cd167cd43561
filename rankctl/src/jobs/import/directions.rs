//! The flags that say which way a field ranks.

use anyhow::{Result, ensure};

use crate::cli::cell::quoted;
use crate::files::columns::loose;
use crate::files::definition::Definition;

#[derive(clap::Args)]
#[command(next_help_heading = "Ranking a new board [default: as the file's rank column does]")]
pub struct Directions {
    /// The lowest value wins, in the first field or in this one; may be repeated
    #[arg(long, value_name = "COLUMN", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    lower_is_better: Vec<String>,
    /// The highest value wins, even if it is a length of time; may be repeated
    #[arg(long, value_name = "COLUMN", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    higher_is_better: Vec<String>,
}

fn is_named(flag: &str, name: &str) -> bool {
    flag == name || !loose(flag).is_empty() && loose(flag) == loose(name)
}

impl Directions {
    /// Whether lower is better in the field with these names, if a flag says. The first field is also called "".
    pub fn of(&self, names: &[&str]) -> Option<bool> {
        let has = |flags: &[String]| flags.iter().any(|flag| names.iter().any(|name| is_named(flag, name)));
        has(&self.lower_is_better).then_some(true).or(has(&self.higher_is_better).then_some(false))
    }

    /// Fails if a flag names none of these fields, or goes against another.
    pub fn require_among(&self, names: &[String]) -> Result<()> {
        for flag in self.lower_is_better.iter().chain(&self.higher_is_better) {
            let known = flag.is_empty() || names.iter().any(|name| is_named(flag, name));
            ensure!(known, "{} is no field; make it one with --field", quoted(flag));
        }
        let both =
            self.lower_is_better.iter().any(|flag| self.higher_is_better.iter().any(|other| is_named(flag, other)));
        ensure!(!both, "--lower-is-better and --higher-is-better name the same field");
        Ok(())
    }

    /// Fails if the flags go against a board whose directions are settled. `headers` has each field's other name.
    pub fn require_of(&self, board: &Definition, headers: &[(&str, &str)]) -> Result<()> {
        let mut all = Vec::new();
        for (index, field) in board.fields.iter().enumerate() {
            let mut names = vec![field.name.as_str()];
            names.extend(headers.iter().filter(|(name, _)| *name == field.name).map(|(_, header)| header));
            names.extend((index == 0).then_some(""));
            let better = if field.ascending { "lower" } else { "higher" };
            ensure!(
                self.of(&names).is_none_or(|ascending| ascending == field.ascending),
                "{better} is better in the board's field {}, and that cannot change",
                quoted(&field.name)
            );
            all.extend(names.into_iter().map(str::to_owned));
        }
        self.require_among(&all)
    }
}
