//! What was read for an ask, and its JSON.

use super::hidden::{Hidden, Mark};
use super::problem::{Problem, Result};
use crate::Row;
use crate::cli::output::{json_string, json_value};
use crate::cli::print::{json_score, object};
use jiff::Timestamp;

#[derive(Clone)]
pub struct Answer {
    pub content: Content,
    /// When it was so.
    pub as_of: Timestamp,
    pub delayed: bool,
    /// It came from the database because Redis did not answer.
    pub rescued: bool,
}

#[derive(Clone)]
pub enum Content {
    /// With `own`, it is about the member of that line.
    Rows {
        view: String,
        total: u64,
        lines: Lines,
        own: Option<Line>,
    },
    /// Each entry is a line of the same member's.
    History(Lines),
    Views(Lines),
}

/// One element of an array, and the member that it shows, if it shows one.
#[derive(Clone)]
pub struct Line {
    member: Option<Mark>,
    json: String,
}

/// Lines in two allocations. A cache of many small ones would leave the heap full of holes.
#[derive(Clone, Default)]
pub struct Lines {
    /// With commas between them.
    json: Box<str>,
    /// Each line's member and length.
    index: Box<[(Option<Mark>, usize)]>,
}

impl FromIterator<Line> for Lines {
    fn from_iter<I: IntoIterator<Item = Line>>(lines: I) -> Self {
        let lines: Vec<_> = lines.into_iter().collect();
        let json = lines.iter().map(|line| &line.json[..]).collect::<Vec<_>>().join(",");
        Self { json: json.into(), index: lines.iter().map(|line| (line.member, line.json.len())).collect() }
    }
}

impl Lines {
    fn iter(&self) -> impl Iterator<Item = Line> {
        self.index.iter().scan(0, |start, &(member, length)| {
            let json = self.json[*start..][..length].into();
            *start += length + 1;
            Some(Line { member, json })
        })
    }
}

/// What each row of a page has.
pub struct Columns {
    pub score_names: Vec<String>,
    pub meta: bool,
    /// The rows are of groups, and have their counts.
    pub groups: bool,
    pub since: bool,
}

fn text(text: Option<&[u8]>) -> String {
    text.map_or_else(|| "null".into(), json_string)
}

impl Line {
    /// As the commands' `JSON` option gives it.
    pub fn row(row: &Row, columns: &Columns) -> Self {
        let number = |number: Option<u64>| number.map_or_else(|| "null".into(), |number| number.to_string());
        let entries = [
            Some(("rank", row.rank.to_string())),
            Some(("member", json_string(&row.member))),
            Some(("score", json_score(&columns.score_names, &row.score))),
            columns.meta.then(|| ("meta", text(row.meta.as_deref()))),
            columns.groups.then(|| ("count", number(row.count))),
            columns.since.then(|| ("since", number(row.since))),
        ];
        Self { member: (!columns.groups).then(|| Mark::of(&row.member)), json: object(entries.into_iter().flatten()) }
    }

    /// As `RANK.HISTORY` gives it.
    pub fn standing(member: &[u8], view: &str, rank: u64, score: &[String]) -> Self {
        let score = match score {
            [value] => json_value(value),
            values => format!("[{}]", values.iter().map(|value| json_value(value)).collect::<Vec<_>>().join(",")),
        };
        Self { member: Some(Mark::of(member)), json: format!("[{},{rank},{score}]", json_string(view.as_bytes())) }
    }

    /// As `RANK.VIEWS` gives it.
    pub fn view(view: &crate::View) -> Self {
        let state = if view.frozen { "frozen" } else { "open" };
        Self::listed(&view.name, state, [view.members, view.total, view.revision], [&view.from, &view.to], None)
    }

    /// The same for a view that only the archive has.
    pub fn archived_view(view: &crate::sql::archived::ArchivedView) -> Self {
        let numbers = [view.stored.min(view.members), view.members, 0];
        Self::listed(&view.name, "frozen", numbers, [&view.from, &view.to], Some(("archived", "true".into())))
    }

    fn listed(
        name: &str,
        state: &str,
        numbers: [u64; 3],
        span: [&Option<String>; 2],
        more: Option<(&str, String)>,
    ) -> Self {
        let [name, state] = [name, state].map(|word| json_string(word.as_bytes()));
        let [members, total, revision] = numbers.map(|number| number.to_string());
        let [from, to] = span.map(|time| text(time.as_deref().map(str::as_bytes)));
        let names = ["name", "state", "members", "total", "from", "to", "revision"];
        let entries = names.into_iter().zip([name, state, members, total, from, to, revision]);
        Self { member: None, json: object(entries.chain(more)) }
    }
}

impl Answer {
    pub fn now(content: Content) -> Self {
        Self { content, as_of: Timestamp::now(), delayed: false, rescued: false }
    }

    /// Takes out the rows of hidden members. The other rows keep their ranks.
    pub fn without(mut self, hidden: &Hidden) -> Result<Self> {
        let is_hidden = |line: &Line| line.member.is_some_and(|member| hidden.has(member));
        match &mut self.content {
            Content::Rows { own: Some(own), .. } if is_hidden(own) => return Err(Problem::NoMember),
            Content::Rows { lines, .. } | Content::History(lines) | Content::Views(lines) => {
                *lines = lines.iter().filter(|line| !is_hidden(line)).collect();
            }
        }
        Ok(self)
    }

    /// The JSON, and how much of its start stays the same for as long as the rows do.
    pub fn json(&self) -> (String, usize) {
        let array = |lines: &Lines| format!("[{}]", lines.json);
        match &self.content {
            Content::Rows { view, total, lines, own } => {
                let rows = match own {
                    Some(own) => format!(r#""row":{},"near":{}"#, own.json, array(lines)),
                    None => format!(r#""rows":{}"#, array(lines)),
                };
                let start = format!(r#"{{"view":{},"total":{total},{rows}"#, json_string(view.as_bytes()));
                (format!(r#"{start},"as_of":"{:.3}","delayed":{}}}"#, self.as_of, self.delayed), start.len())
            }
            Content::History(lines) | Content::Views(lines) => {
                let json = array(lines);
                let length = json.len();
                (json, length)
            }
        }
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        let (Content::Rows { lines, .. } | Content::History(lines) | Content::Views(lines)) = &self.content;
        let own = if let Content::Rows { own, .. } = &self.content { own.as_ref() } else { None };
        lines.json.len() + size_of_val(&*lines.index) + own.map_or(0, |line| line.json.capacity())
    }
}
