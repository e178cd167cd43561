//! Members that the board tells apart and a database may not, such as Ann and ann.
//!
//! `GROUP BY` under MySQL's default collation gives one row for both, with their sum. The sign of that is a member
//! that the query lacks, beside a lookalike that it has.

use anyhow::{Result, bail};
use icu_collator::options::{CollatorOptions, Strength};
use icu_collator::{Collator, CollatorBorrowed};

use crate::cli::cell::quoted;
use crate::files::sorter::Sorter;

pub struct Lookalikes {
    collator: CollatorBorrowed<'static>,
    /// By what they look like. The value is 1 for a member of the query or else 0, and then the member.
    members: Sorter,
    any_lacking: bool,
}

impl Lookalikes {
    pub fn new() -> Result<Self> {
        let mut options = CollatorOptions::default();
        options.strength = Some(Strength::Primary);
        Ok(Self {
            collator: Collator::try_new(Default::default(), options)?,
            members: Sorter::new(),
            any_lacking: false,
        })
    }

    pub fn add(&mut self, member: &[u8], queried: bool) -> Result<()> {
        let Ok(text) = str::from_utf8(member) else { return Ok(()) };
        // The older collations also ignore spaces at the end, and find all emoji equal.
        let text = text.trim_end_matches(' ').replace(|c| c >= '\u{1f000}', "\u{fffd}");
        let mut look = Vec::new();
        let Ok(()) = self.collator.write_sort_key_to(&text, &mut look);
        self.any_lacking |= !queried;
        self.members.push(&look, &[&[u8::from(queried)], member].concat())
    }

    pub fn refuse_any(self) -> Result<()> {
        if !self.any_lacking {
            return Ok(());
        }
        let mut lacking = None;
        for record in self.members.finish()? {
            let (look, value) = record?;
            match (value.split_first(), &lacking) {
                (Some((0, member)), _) => lacking = Some((look, quoted(member))),
                (Some((_, member)), Some((same, other))) if *same == look => bail!(
                    "the query has {} but not the board's {other}, so the database may have merged names that differ \
                     only by case or accents, and nothing was changed; group by an ID or by the exact name, as \
                     CAST(name AS BINARY) does in MySQL, or give --exact-members if the query does",
                    quoted(member)
                ),
                _ => {}
            }
        }
        Ok(())
    }
}
