//! Copies a sorted set to a board while the application writes to both.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::load::{Loader, Mode, Only, Ties};
use super::zset::{Scan, value};
use super::{Destination, Outcome};
use crate::cli::print;
use crate::cli::progress::Progress;
use crate::files::definition::{Definition, Field};
use crate::files::entry::Entry;
use crate::files::sorter::Sorter;
use crate::jobs::scores::{self, Pair, Side};
use crate::{Board, TieBreak};

/// How often the whole set is compared, and how often one slice's repairs are tried, before giving up.
const PASSES: usize = 8;
const TRIES: usize = 100;

pub fn import(set: &Board, destination: &Destination, repair: bool) -> Result<Outcome> {
    let (mut scan, mut members) = (Scan::new(destination, true)?, Sorter::new());
    let mut source = Side::sorted_set(set);
    source.scan(|member, score| {
        scan.see(&member, score.parse()?)?;
        members.push(&member, &[])
    })?;
    let (count, definition) = (scan.members, scan.finish()?);
    let (board, created) = destination.open(&definition)?;
    let mut loader = Loader::new(&board, destination, Mode::Set, None, Ties::Placed(count))?;
    let [added, kept] = copy(&source, members, count, &definition, &mut loader)?;
    let mut done = loader.finish()?;
    done.rows = added;

    let mut sides = [Side::board(&board, destination.view.as_deref().unwrap_or("all")), source];
    let (mut differing, mut repaired) = (0, 0);
    if repair {
        repaired =
            mend(&mut sides, &definition.fields[0], Loader::new(&board, destination, Mode::Set, None, Ties::Any)?)?;
    } else {
        scores::differences(&mut sides, |_, pairs| {
            differing += pairs.len() as u64;
            Ok(())
        })?;
    }
    let mut outcome = Outcome::new(done, created, definition);
    outcome.tell("kept", kept, format!("{kept} were on the board already"));
    outcome.tell("repaired", repaired, format!("{repaired} scores were repaired"));
    outcome.tell("different", differing, format!("{differing} members differ from the sorted set"));
    if differing > 0 {
        print::note(format!(
            "do not switch yet: {differing} members differ, and rankctl diff lists them; if the sorted set gets every \
             write, --repair gives the board its scores"
        ));
    }
    Ok(outcome)
}

/// Adds the members that the board lacks. Gives how many it added, and how many were there.
fn copy(source: &Side, members: Sorter, count: u64, board: &Definition, loader: &mut Loader) -> Result<[u64; 2]> {
    let (field, progress) = (&board.fields[0], Progress::new("writing", Some(count)));
    // Members come by name, which is how a sorted set orders its ties.
    let is_reversed = field.ascending == (board.tiebreak == TieBreak::Last);
    let (mut members, mut seen, mut counts) = (members.finish()?, 0, [0; 2]);
    while let Some(slice) = scores::next_members(&mut members)? {
        let (before, mut written) = (loader.done, Vec::new());
        for (member, score) in slice.iter().zip(source.scores(&slice)?) {
            seen += 1;
            let score = score.map(|score| value(field, member, score.parse()?)).transpose()?;
            if let Some(score) = &score {
                let entry = Entry { member: member.clone(), values: vec![score.clone()], ..Entry::default() };
                loader.push_at(if is_reversed { count - seen } else { seen }, entry, Only::Absent)?;
            }
            written.push(score);
        }
        loader.flush()?;
        let skipped = loader.done.skipped - before.skipped;
        counts = [counts[0] + loader.done.rows - before.rows - skipped, counts[1] + skipped];
        // A member that the application removed from both since it was read has just been brought back.
        for ((now, written), member) in source.scores(&slice)?.into_iter().zip(written).zip(&slice) {
            if let (None, Some(score)) = (now, written) {
                loader.remove_if(member.clone(), score)?;
            }
        }
        loader.flush()?;
        progress.add(slice.len());
    }
    Ok(counts)
}

/// Gives the board the set's scores until a whole comparison finds no difference. Gives how many it changed.
fn mend(sides: &mut [Side; 2], field: &Field, mut loader: Loader) -> Result<u64> {
    for _ in 0..PASSES {
        let mut is_clean = true;
        scores::differences(sides, |sides, pairs| {
            is_clean &= pairs.is_empty();
            mend_slice(sides, pairs, field, &mut loader)
        })?;
        if is_clean {
            return loader.finish().map(|done| done.rows - done.skipped);
        }
    }
    bail!(
        "the board keeps drifting from the sorted set; make sure that the application sends each write to both, \
         and import again"
    )
}

fn mend_slice(sides: &[Side; 2], mut pairs: Vec<Pair>, field: &Field, loader: &mut Loader) -> Result<()> {
    for _ in 0..TRIES {
        if pairs.is_empty() {
            break;
        }
        let members = pairs.iter().map(|(member, _)| member.clone()).collect();
        let earlier: HashMap<_, _> = pairs.into_iter().map(|(member, [own, _])| (member, own)).collect();
        let (mut again, skipped) = (Vec::new(), loader.done.skipped);
        pairs = scores::look(sides, members)?;
        for (member, [own, wanted]) in &pairs {
            // The board's score must be older than the set's, and still be there when it is replaced.
            if earlier[member] != *own {
                again.push((member.clone(), [own.clone(), wanted.clone()]));
                continue;
            }
            let values = wanted.iter().map(|score| value(field, member, score.parse()?)).collect::<Result<_>>()?;
            let entry = Entry { member: member.clone(), values, ..Entry::default() };
            loader.push_at(0, entry, own.clone().map_or(Only::Absent, Only::At))?;
        }
        loader.flush()?;
        if loader.done.skipped == skipped {
            pairs = again;
        }
    }
    Ok(())
}
