//! Finds where in a JSON document the rows are.

use anyhow::{Context, Result, bail, ensure};
use struson::reader::{JsonReader, ValueType};

use super::Parser;
use crate::cli::cell::quoted;
use crate::cli::print;
use crate::files::columns::{Names, loose};
use crate::files::input::number::is_number;

/// How deep the rows may lie, and how many of an object's entries are looked at.
const MAX_DEPTH: usize = 5;
const MAX_ENTRIES: usize = 200;
const MAX_PLACES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One row after another, at the top.
    Lines,
    List,
    /// Rows or scores by key.
    Map,
}

#[derive(Clone)]
pub struct Place {
    pub path: Vec<String>,
    pub shape: Shape,
    /// For a map of plain values, which may as well be a few facts such as a page number: its first key, and whether
    /// most values are numbers.
    plain: Option<(String, bool)>,
}

impl Place {
    fn new(path: &[String], shape: Shape) -> Self {
        Self { path: path.to_vec(), shape, plain: None }
    }

    fn name(&self) -> String {
        if self.path.is_empty() { ".".to_owned() } else { self.path.join(".") }
    }
}

/// What an object holds.
#[derive(Default)]
struct Object {
    /// Its keys that have plain values, and whether each value is a number.
    plain: Vec<(String, bool)>,
    /// The rows in it, or below it.
    places: Vec<Place>,
}

/// The place that `wanted` names, or else the only one.
pub fn rows(parser: &mut Parser, wanted: Option<&str>, names: &Names) -> Result<Place> {
    if parser.json.peek()? != ValueType::Object {
        return Ok(Place::new(&[], Shape::List));
    }
    let Object { plain, places } = object(parser, &mut Vec::new(), wanted, names)?;
    let more = parser.has_row()?;
    let list = |places: &[&Place]| places.iter().map(|place| quoted(place.name())).collect::<Vec<_>>().join(", ");
    if let Some(wanted) = wanted {
        ensure!(!more, "--rows needs one JSON document, and this file has several");
        let place = places.iter().find(|place| place.name() == wanted).cloned();
        return place.with_context(|| format!("there is no list or map of rows at {}", quoted(wanted)));
    }
    let has = |name: &str| plain.iter().any(|(key, _)| loose(key) == name);
    let mut found: Vec<_> = places.iter().filter(|place| place.plain.is_none()).collect();
    let named = plain.iter().any(|(key, number)| names.names_member(key) && (!number || names.gives_member()));
    let is_flat = places.iter().all(|place| place.path.first().is_none_or(|key| key == "score" || key == "groups"));
    if more || has("member") || is_flat && (named || has("score") || places.iter().any(|p| p.path == ["score"])) {
        return Ok(Place::new(&[], Shape::Lines));
    }
    if found.is_empty() {
        // Maps with the same keys are the columns of one table, and its keys are no members.
        let keys: Vec<_> = places.iter().filter_map(|place| place.plain.as_ref().filter(|plain| plain.1)).collect();
        let is_rival = |place: &&Place| keys.iter().any(|key| place.plain.as_ref().is_some_and(|own| own.0 == key.0));
        found = places.iter().filter(is_rival).collect();
    }
    match found[..] {
        [] => Ok(Place::new(&[], Shape::Lines)),
        [only] => {
            if places.iter().any(|other| !other.path.starts_with(&only.path)) {
                print::note(format!("reading the rows at {}; --rows would choose others", quoted(only.name())));
            }
            Ok(only.clone())
        }
        _ => bail!("the rows could be at {}; choose with --rows", list(&found)),
    }
}

fn object(parser: &mut Parser, path: &mut Vec<String>, wanted: Option<&str>, names: &Names) -> Result<Object> {
    let mut own = Object::default();
    // The keys that have numbers in every inner object so far.
    let mut shared: Option<Vec<String>> = None;
    let (mut entries, mut objects, mut has_text) = (0, 0, false);
    parser.json.begin_object()?;
    while parser.has_row()? {
        path.push(parser.json.next_name_owned()?);
        let is_wanted = wanted.is_some_and(|wanted| wanted.starts_with(&path.join(".")));
        let is_seen = entries < MAX_ENTRIES || is_wanted;
        entries += usize::from(is_seen);
        let mut found = Vec::new();
        match parser.json.peek()? {
            _ if !is_seen || path.len() > MAX_DEPTH => parser.skip()?,
            ValueType::Object => {
                let inner = object(parser, path, wanted, names)?;
                has_text = inner.plain.iter().any(|(key, number)| !number && names.names_member(key));
                let numbers = inner.plain.into_iter().filter_map(|(key, number)| number.then_some(key));
                shared = Some(numbers.filter(|key| shared.as_ref().is_none_or(|keys| keys.contains(key))).collect());
                objects += 1;
                found = inner.places;
            }
            ValueType::Array => found.extend(holds_rows(parser)?.then(|| Place::new(path, Shape::List))),
            _ => own.plain.push((path[path.len() - 1].clone(), is_number(&parser.cell()?))),
        }
        // Plain maps come last, so that they are the ones left out.
        own.places.extend(found);
        own.places.sort_by_key(|place| (Some(place.name().as_str()) != wanted, place.plain.is_some()));
        own.places.truncate(MAX_PLACES);
        path.pop();
    }
    parser.json.end_object()?;
    let is_wanted = wanted == Some(&Place::new(path, Shape::Map).name());
    let is_keyed = objects == entries && shared.is_some_and(|keys| !keys.is_empty());
    // A lone entry is a row if it has a name beside its numbers, and otherwise a wrapper.
    let is_lone_row = has_text && own.places.iter().all(|place| place.shape != Shape::List);
    if is_wanted || is_keyed && (entries > 1 || is_lone_row) {
        // The maps inside belong to the rows. A list inside may be a ranking of its own.
        own.places.retain(|place| place.shape == Shape::List || Some(place.name().as_str()) == wanted);
        own.places.insert(0, Place::new(path, Shape::Map));
    } else if let (Some((first, _)), true) = (own.plain.first(), own.plain.len() == entries) {
        let numbers = own.plain.iter().filter(|(_, number)| *number).count();
        own.places.push(Place { plain: Some((first.clone(), numbers * 2 > entries)), ..Place::new(path, Shape::Map) });
    }
    Ok(own)
}

/// Reads past an array.
fn holds_rows(parser: &mut Parser) -> Result<bool> {
    parser.json.begin_array()?;
    let rows = parser.has_row()? && matches!(parser.json.peek()?, ValueType::Object | ValueType::Array);
    while parser.has_row()? {
        parser.skip()?;
    }
    parser.json.end_array()?;
    Ok(rows)
}
