//! Replays the transcripts in the README and in `docs/`.
//!
//! In a `console` block, `> COMMAND` is followed by its reply as `redis-cli` prints it, either at
//! a terminal or with `-3 --json`. Line breaks and indentation are free, and `…` stands for any
//! text. Each page has a server of its own, whose clock starts at [`crate::support::START`]; the
//! comment `<!-- clock 2027-03-11T09:00:00Z -->` moves it.

use std::fs;
use std::path::PathBuf;

use testkit::{Reply, repo_root, split_words};

use crate::protocol::command_names;
use crate::support::Db;

enum Step<'a> {
    Clock(&'a str),
    Command { line: &'a str, reply: String },
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repo_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([repo_root().join("README.md")])
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    let (mut in_block, mut in_reply) = (false, false);
    for line in page.lines().map(str::trim) {
        if line.starts_with("```") {
            (in_block, in_reply) = (line == "```console", false);
        } else if let Some(rest) = line.strip_prefix("<!-- clock ") {
            steps.push(Step::Clock(rest.trim_end_matches(" -->")));
        } else if in_block && let Some(line) = line.strip_prefix("> ") {
            steps.push(Step::Command { line, reply: String::new() });
            in_reply = true;
        } else if in_reply && let Some(Step::Command { reply, .. }) = steps.last_mut() {
            *reply += line;
        }
    }
    steps
}

/// A reply as `redis-cli -3 --json` prints it. Maps keep their order.
fn as_json(reply: &Reply) -> String {
    match reply {
        Reply::Error(text) => format!("error:{text:?}"),
        Reply::Array(items) => format!("[{}]", items.iter().map(as_json).collect::<Vec<_>>().join(",")),
        Reply::Map(pairs) => {
            let pairs = pairs.iter().map(|(name, value)| as_json(name) + ":" + &as_json(value));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
        }
        other => other.to_json().to_string(),
    }
}

/// A reply as `redis-cli` prints it at a terminal, without the layout.
fn as_at_terminal(reply: &Reply, resp3: bool) -> String {
    let show = |reply| as_at_terminal(reply, resp3);
    match reply {
        Reply::Nil => "(nil)".into(),
        Reply::Status(text) => text.clone(),
        Reply::Error(text) => format!("(error) {text}"),
        Reply::Integer(number) => format!("(integer) {number}"),
        Reply::Array(items) if items.is_empty() => "(empty array)".into(),
        Reply::Array(items) => (1..).zip(items).map(|(n, item)| format!("{n}) {}", show(item))).collect(),
        Reply::Map(pairs) if resp3 => {
            (1..).zip(pairs).map(|(n, (name, value))| format!("{n}# {} => {}", show(name), show(value))).collect()
        }
        Reply::Map(pairs) => {
            let flat = pairs.iter().flat_map(|(name, value)| [name.clone(), value.clone()]);
            as_at_terminal(&Reply::Array(flat.collect()), resp3)
        }
        other => other.to_json().to_string(),
    }
}

/// Whether `text` is `pattern`, in which `…` is any text, apart from white space.
fn fits(pattern: &str, text: &str) -> bool {
    fn fits_exactly(pattern: &str, text: &str) -> bool {
        let Some((head, tail)) = pattern.split_once('…') else {
            return pattern == text;
        };
        text.strip_prefix(head)
            .is_some_and(|rest| (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|end| fits_exactly(tail, end)))
    }
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    fits_exactly(&squeezed(pattern), &squeezed(text))
}

#[test]
fn every_transcript_is_true() {
    for (path, page) in pages() {
        let mut db = Db::new();
        for step in steps(&page) {
            match step {
                Step::Clock(time) => db.clock(time),
                Step::Command { line, reply: shown } => {
                    let reply = db.client.call_raw(&split_words(line));
                    let forms = [as_json(&reply), as_at_terminal(&reply, false), as_at_terminal(&reply, true)];
                    if !forms.iter().any(|form| fits(&shown, form)) {
                        db.fail(&format!("{}: {line}", path.display()), &forms[0], &shown);
                    }
                }
            }
        }
    }
}

#[test]
fn every_command_has_a_transcript() {
    let pages = pages();
    let steps: Vec<_> = pages.iter().flat_map(|(_, page)| steps(page)).collect();
    for name in command_names() {
        let uses = |step: &Step| matches!(step, Step::Command { line, .. } if line.split(' ').next() == Some(&name));
        assert!(steps.iter().any(uses), "no transcript shows {name}");
    }
}
