//! Which column of a file or a query holds what.

use anyhow::{Context, Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::definition::Definition;
use crate::cli::cell::quoted;

/// What a member column may be called where none is called `member`.
const MEMBER_NAMES: [&str; 10] =
    ["memberid", "membername", "player", "playerid", "playername", "user", "userid", "username", "name", "id"];
/// The same, where several columns hold text.
const PEOPLE: &str =
    "athlete competitor contestant displayname driver fullname golfer nickname participant rider runner";
/// These are members only as the first column of text, since a later one is likely the member's group.
const ENTRANTS: &str = "club entry institution model school squad team teamname title university";
/// Columns that are computed from the scores, and so are left out without a word.
const DERIVED: [&str; 8] = ["", "rank", "place", "pos", "position", "no", "percent", "unnamed0"];
/// The words of `RANK.CREATE` that cannot name a field.
const KEYWORDS: &str = "asc cap decimal desc field float int per weight";
/// The column in which an export says how its board ranks.
pub const DEFINITION: &str = "rankboard";
/// The columns of an export that are neither fields nor groups.
pub const EXPORTED: [&str; 6] = ["rank", "member", "total", "meta", "time", DEFINITION];

/// Columns named on the command line, by header or by number.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Naming columns (by header, or by number from 1)")]
pub struct Names {
    /// The member's column
    #[arg(long, value_name = "COLUMN")]
    member: Option<String>,
    /// A field's column; repeat it for each field, and no other column becomes one
    #[arg(long, visible_alias = "score", value_name = "[FIELD=]COLUMN")]
    field: Vec<String>,
    /// A group's column; may be repeated
    #[arg(long = "group", value_name = "[GROUP=]COLUMN")]
    groups: Vec<String>,
    /// The metadata's column
    #[arg(long, value_name = "COLUMN")]
    meta: Option<String>,
    /// The column that says when the score was reached
    #[arg(long, value_name = "COLUMN")]
    pub time: Option<String>,
}

impl Names {
    pub fn gives_member(&self) -> bool {
        self.member.is_some()
    }

    /// Whether a row with this cell may be the header.
    pub fn names_member(&self, cell: &str) -> bool {
        match &self.member {
            Some(given) => given.parse::<usize>().is_ok() || loose(given) == loose(cell),
            None => loose(cell) == "member" || MEMBER_NAMES.contains(&loose(cell).as_str()),
        }
    }
}

/// A name without regard to case, spacing and punctuation.
pub fn loose(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What a new board calls the field or group of a header: `Best Lap` is `best_lap`.
pub fn new_name(header: &str) -> String {
    let header: String = header.nfkc().collect();
    let words = header.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    match words.collect::<Vec<_>>().join("_").to_lowercase() {
        // A field cannot be called total.
        name if name.is_empty() || name == "total" => "score".to_owned(),
        name if KEYWORDS.split(' ').any(|word| word == name) => name + "_",
        name => name,
    }
}

/// A field's or a group's name, and its column.
pub type Named = (String, usize);

pub struct Columns {
    pub member: usize,
    /// In the board's order.
    pub fields: Vec<Named>,
    pub groups: Vec<Named>,
    pub meta: Option<usize>,
    pub time: Option<usize>,
    /// The columns that matched nothing, under the names that a new board would give them.
    pub rest: Vec<Named>,
}

/// What the first rows show a column to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    Numbers,
    Other,
}

impl Columns {
    pub fn find(header: &[String], names: &Names, board: Option<&Definition>) -> Result<Self> {
        Self::find_in(header, &vec![Content::Other; header.len()], names, board)
    }

    /// Whether the column has a role.
    pub fn uses(&self, column: usize) -> bool {
        [Some(self.member), self.meta, self.time].contains(&Some(column))
            || self.fields.iter().chain(&self.groups).any(|(_, own)| *own == column)
    }

    /// Flags come first, then `field:NAME` and `group:NAME` headers, then the board's own names.
    pub fn find_in(header: &[String], contents: &[Content], names: &Names, board: Option<&Definition>) -> Result<Self> {
        let mut free = Free { header, taken: vec![false; header.len()] };
        let mut given = |flag: &Option<String>| flag.as_deref().map(|column| free.given(column)).transpose();
        let (member, meta, time) = (given(&names.member)?, given(&names.meta)?, given(&names.time)?);
        let field_names = board.map(Definition::field_names);
        let group_names = board.map(|board| &board.groups[..]);
        let mut fields = free.flagged("field", &names.field, field_names.as_deref())?;
        let is_ratio = |name: &str| board.is_some_and(|board| board.is_ratio(name));
        if let Some((name, _)) = fields.iter().find(|(name, _)| is_ratio(name)) {
            bail!(
                "the field {} is a ratio, which the board computes; import the two fields that it divides",
                quoted(name)
            );
        }
        let mut groups = free.flagged("group", &names.groups, group_names)?;
        let mut member = free.or_take(member, "member")?;
        if names.field.is_empty() {
            free.by_name("field", &mut fields, field_names.as_deref())?;
        }
        // A ratio's column is matched like any field's, and then left out.
        fields.retain(|(name, _)| !is_ratio(name));
        let field_names = board.map(Definition::input_names);
        // JSON rows call a lone field's value `score`, whatever the field's name.
        if let (Some([only]), true) = (field_names.as_deref(), fields.is_empty()) {
            fields.extend(free.or_take(None, "score")?.map(|column| (only.clone(), column)));
        }
        free.by_name("group", &mut groups, group_names)?;
        if member.is_none() {
            member = free.only(|name| MEMBER_NAMES.contains(&loose(name).as_str()), "member")?;
        }
        let meta = free.or_take(meta, "meta")?;
        let meta = free.or_take(meta, "metadata")?;
        // The time of a race is a result, and says nothing about when it was reached.
        let time = match (time, free.or_take(time, "time")?) {
            (None, Some(column)) if contents[column] == Content::Numbers => {
                free.taken[column] = false;
                None
            }
            (_, time) => time,
        };
        let time = free.or_take(time, "timestamp")?;
        let member = member.map_or_else(|| free.member(contents), Ok)?;
        let rest = free.rest(board);
        if let Some(field_names) = &field_names {
            fields.sort_by_key(|(name, _)| field_names.iter().position(|field| field == name));
            // With a column left over, a missing field is more likely misspelt than left out.
            let strict = fields.is_empty() || names.field.is_empty() && !rest.is_empty();
            if let Some(missing) =
                field_names.iter().find(|field| strict && fields.iter().all(|(name, _)| name != *field))
            {
                bail!(
                    "no column matches the field {}; name the columns to read with --field {missing}=COLUMN",
                    quoted(missing)
                );
            }
        }
        Ok(Self { member, fields, groups, meta, time, rest })
    }
}

/// The columns that have no role yet.
struct Free<'a> {
    header: &'a [String],
    taken: Vec<bool>,
}

impl Free<'_> {
    /// Takes the one free column that fits.
    fn only(&mut self, fits: impl Fn(&str) -> bool, role: &str) -> Result<Option<usize>> {
        let mut found = (0..self.header.len()).filter(|&column| !self.taken[column] && fits(&self.header[column]));
        let Some(column) = found.next() else {
            return Ok(None);
        };
        if let Some(other) = found.next() {
            let [a, b] =
                [column, other].map(|column| format!("column {} ({})", column + 1, quoted(&self.header[column])));
            bail!(
                "{a} and {b} could both be {}; choose one by its number with --member, --field, --group, --meta or --time",
                quoted(role)
            );
        }
        self.taken[column] = true;
        Ok(Some(column))
    }

    /// Takes the only column of text or, of several, the one that is named most like a member.
    fn member(&mut self, contents: &[Content]) -> Result<usize> {
        let is_text = |&column: &usize| {
            !self.taken[column]
                && contents[column] == Content::Text
                && !DERIVED[1..].contains(&&*loose(&self.header[column]))
        };
        let texts: Vec<_> = (0..self.header.len()).filter(is_text).collect();
        let is_named = |names: &str, column: usize| names.split(' ').any(|name| name == loose(&self.header[column]));
        let people: Vec<_> = texts.iter().copied().filter(|&column| is_named(PEOPLE, column)).collect();
        let likely = match texts[..] {
            _ if !people.is_empty() => &people[..],
            [first, ..] if is_named(ENTRANTS, first) => &texts[..1],
            _ => &texts[..],
        };
        match likely {
            [] => bail!("no column is called member; name it with --member COLUMN"),
            &[column] => {
                self.taken[column] = true;
                Ok(column)
            }
            _ => {
                let names: Vec<_> = texts.iter().map(|&column| quoted(&self.header[column])).collect();
                bail!("the members could be in {}; choose with --member COLUMN", names.join(" or "))
            }
        }
    }

    fn or_take(&mut self, found: Option<usize>, name: &str) -> Result<Option<usize>> {
        let wanted = loose(name);
        match found {
            Some(_) => Ok(found),
            None => self.only(|header| header == name || !wanted.is_empty() && loose(header) == wanted, name),
        }
    }

    fn exact(&mut self, name: &str) -> Result<Option<usize>> {
        self.only(|header| header == name, name)
    }

    fn given(&mut self, column: &str) -> Result<usize> {
        let exact = self.exact(column)?;
        let named = self.or_take(exact, column)?;
        let numbered = column.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let found = named.or(numbered.filter(|&index| self.taken.get(index) == Some(&false)));
        let found = found.with_context(|| format!("there is no column {}, or it is named twice", quoted(column)))?;
        self.taken[found] = true;
        Ok(found)
    }

    fn flagged(&mut self, role: &str, flags: &[String], known: Option<&[String]>) -> Result<Vec<Named>> {
        let mut found: Vec<Named> = Vec::new();
        for flag in flags {
            let (name, column) =
                flag.split_once('=').map_or((None, flag.as_str()), |(name, column)| (Some(name), column));
            let column = self.given(column)?;
            let header = &self.header[column];
            let name = match (name, known) {
                (Some(name), _) => name.to_owned(),
                (None, None) => new_name(header),
                (None, Some([only])) => only.clone(),
                (None, Some(_)) => spelling(header, known),
            };
            add(role, &mut found, (name, column), known)?;
        }
        Ok(found)
    }

    fn by_name(&mut self, role: &str, found: &mut Vec<Named>, known: Option<&[String]>) -> Result<()> {
        for (column, header) in self.header.iter().enumerate() {
            if let Some((_, name)) = header.split_once(':').filter(|(prefix, _)| *prefix == role && !self.taken[column])
            {
                add(role, found, (spelling(name, known), column), known)?;
                self.taken[column] = true;
            }
        }
        let known = known.unwrap_or_default();
        // In an export these are never a group's, even if no row has the group of that name.
        let exported = self.header.iter().any(|header| header == DEFINITION);
        let reserved = |name: &str| exported && EXPORTED.contains(&loose(name).as_str());
        for name in known.iter().filter(|name| !reserved(name)) {
            if found.iter().all(|(other, _)| other != name) {
                // Names that differ only in case or spacing are matched to the letter.
                let alike = known.iter().filter(|other| loose(other) == loose(name)).count() > 1;
                let column = if alike { self.exact(name)? } else { self.or_take(None, name)? };
                found.extend(column.map(|column| (name.clone(), column)));
            }
        }
        Ok(())
    }

    fn rest(&self, board: Option<&Definition>) -> Vec<Named> {
        let inputs = board.map(Definition::input_names).unwrap_or_default();
        let names = board.map(Definition::score_names).unwrap_or_default();
        let computed = |name: &str| names.iter().any(|own| loose(own) == name && !inputs.contains(own));
        let derived = |name: &str| DERIVED.contains(&name) || name == DEFINITION || computed(name);
        let left = |(column, header): &(usize, &String)| !self.taken[*column] && !derived(&loose(header));
        self.header.iter().enumerate().filter(left).map(|(column, header)| (new_name(header), column)).collect()
    }
}

/// The board's own spelling of a name, if it has one like it.
fn spelling(name: &str, known: Option<&[String]>) -> String {
    let known = known.unwrap_or_default();
    let exact = known.iter().find(|own| *own == name);
    let own = exact.or_else(|| known.iter().find(|own| loose(own) == loose(name)));
    own.map_or(name, String::as_str).to_owned()
}

fn add(role: &str, found: &mut Vec<Named>, named: Named, known: Option<&[String]>) -> Result<()> {
    let (name, column) = (quoted(&named.0), named.1 + 1);
    ensure!(known.is_none_or(|known| known.contains(&named.0)), "column {column}: the board has no {role} {name}");
    ensure!(found.iter().all(|(other, _)| *other != named.0), "column {column}: the {role} {name} has two columns");
    found.push(named);
    Ok(())
}
