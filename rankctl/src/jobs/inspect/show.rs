//! Printing what was found about a member.

use anyhow::Result;
use jiff::SignedDuration;
use serde_json::Value;

use super::{Dossier, Entry};
use crate::Row;
use crate::cli::cell::to_json;
use crate::cli::output::{Format, printable};
use crate::cli::print::{self, Cell, Rows};

pub fn print(dossier: &Dossier, format: Format) -> Result<()> {
    match format {
        Format::Json => print::say(&(json(dossier) + "\n")),
        Format::Csv => rows(dossier, format)?,
        Format::Table => {
            print::say(&heading(dossier));
            rows(dossier, format)?;
        }
    }
    Ok(())
}

fn groups(row: &Row) -> Vec<u8> {
    let pairs: Vec<_> = row.groups.iter().map(|(name, value)| [name.as_bytes(), b"=", value].concat()).collect();
    pairs.join(&b", "[..])
}

fn heading(dossier: &Dossier) -> String {
    let mut lines = vec![("member", printable(dossier.member)), ("key", printable(dossier.key.as_bytes()))];
    lines.push(("hidden", if dossier.hidden { "yes" } else { "no" }.into()));
    if let Some(row) = &dossier.details {
        let left = |ms: u64| format!("in {:#}", SignedDuration::from_secs(ms.div_ceil(1000) as i64));
        lines.extend(row.meta.as_deref().map(|meta| ("meta", printable(meta))));
        lines.extend((!row.groups.is_empty()).then(|| ("groups", printable(&groups(row)))));
        lines.extend((row.version > 0).then(|| ("version", row.version.to_string())));
        lines.push(("deadline", row.ttl_ms.map_or("none".into(), left)));
    }
    lines.extend((!dossier.has_database).then(|| ("archive", "not read; --db names one".into())));
    lines.iter().map(|(name, value)| format!("{name:9} {value}\n")).collect::<String>() + "\n"
}

/// A table has the details in its heading. CSV has no heading, so it gives each row's own.
fn rows(dossier: &Dossier, format: Format) -> Result<()> {
    let own = dossier.entries.first().map(|entry| &entry.score_names);
    // A board that was made anew may have other fields than its archive; the scores then share one column.
    let names = own.filter(|&names| dossier.entries.iter().all(|entry| entry.score_names == *names));
    let mut header = ["view", "state", "revision", "rank"].map(str::to_owned).to_vec();
    header.extend(names.cloned().unwrap_or_else(|| vec!["score".into()]));
    let detailed = format == Format::Csv;
    header.extend(
        ["time", "groups", "meta", "version", "ttl"][..if detailed { 5 } else { 2 }].iter().map(|&name| name.into()),
    );
    let scoreless = dossier.details.as_ref().filter(|row| detailed && row.score.is_empty()).map(|row| Entry {
        state: "open",
        view: String::new(),
        revision: None,
        hidden: true,
        score_names: Vec::new(),
        row: Row::clone(row),
    });
    let mut rows = Rows::new(format, header)?;
    for entry @ Entry { row, .. } in scoreless.iter().chain(&dossier.entries) {
        let number = |number: Option<u64>| Cell::Plain(number.map(|number| number.to_string()).unwrap_or_default());
        let groups = groups(row);
        let mut cells = vec![text(entry.view.as_bytes()), text(entry.state.as_bytes()), number(entry.revision)];
        cells.push(if entry.hidden { Cell::Plain("hidden".into()) } else { number(rank(row)) });
        match names {
            Some(names) => {
                cells.extend((0..names.len()).map(|at| Cell::Plain(row.score.get(at).cloned().unwrap_or_default())))
            }
            None => cells.push(Cell::Plain(row.score.join(" "))),
        }
        cells.extend([Cell::Plain(row.time.clone().unwrap_or_default()), text(&groups)]);
        if detailed {
            cells.extend([Cell::Text(row.meta.as_deref()), number(Some(row.version)), number(row.ttl_ms)]);
        }
        rows.push(|| cells, String::new)?;
    }
    rows.finish()
}

fn text(bytes: &[u8]) -> Cell<'_> {
    Cell::Text(Some(bytes).filter(|bytes| !bytes.is_empty()))
}

fn rank(row: &Row) -> Option<u64> {
    Some(row.rank).filter(|&rank| rank > 0)
}

fn fact(name: &str, value: impl Into<Value>) -> (&str, String) {
    (name, print::json(&value.into()))
}

fn carried(row: &Row) -> [(&'static str, String); 3] {
    let groups = row.groups.iter().map(|(name, value)| (name.as_str(), print::json(&to_json(value))));
    [fact("meta", row.meta.as_deref().map(to_json)), ("groups", print::object(groups)), fact("version", row.version)]
}

fn json(dossier: &Dossier) -> String {
    let entry = |entry: &Entry| {
        let mut facts = vec![fact("view", entry.view.as_str()), fact("state", entry.state)];
        facts.extend(entry.revision.map(|number| fact("revision", number)));
        facts.extend([fact("rank", rank(&entry.row)), fact("hidden", entry.hidden)]);
        facts.extend([
            ("score", print::json_score(&entry.score_names, &entry.row.score)),
            fact("time", entry.row.time.clone()),
        ]);
        print::object(facts.into_iter().chain(carried(&entry.row)))
    };
    let list = |states: &[&str]| {
        let entries: Vec<_> = dossier.entries.iter().filter(|entry| states.contains(&entry.state)).map(entry).collect();
        format!("[{}]", entries.join(","))
    };
    let stored = |state| if dossier.has_database { list(&[state]) } else { "null".to_owned() };
    let details = dossier.details.clone().unwrap_or_default();
    let head = [fact("member", to_json(dossier.member)), fact("key", dossier.key), fact("hidden", dossier.hidden)];
    let lists = [("views", list(&["open", "frozen"])), ("archive", stored("archived")), ("retired", stored("retired"))];
    print::object(head.into_iter().chain(carried(&details)).chain([fact("ttl", details.ttl_ms)]).chain(lists))
}
