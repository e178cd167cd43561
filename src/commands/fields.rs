//! The `FIELD` clause of `RANK.CREATE` and `RANK.ALTER`, read and written.

use super::args::{Args, Word};
use crate::board::{Cap, Clause, Definition, Quoted, Result, fail, limits};
use crate::calendar::Unit;
use crate::host::Reply;
use crate::score::{Field, HalfLife, Kind, MAX_FIELDS, Ratio, Weight};

/// A clause, with the words that can only be read once the types are known.
#[derive(Default)]
struct Draft<'a> {
    field: Field,
    cap: Option<(&'a [u8], Option<Unit>)>,
    /// The names of a ratio's numerator and denominator.
    parts: Option<[&'a [u8]; 2]>,
    at_least: Option<&'a [u8]>,
}

/// What a keyword of the clause gives.
fn aspect_of(text: &[u8]) -> Option<&'static str> {
    match &*Word::new(text) {
        b"INT" | b"DECIMAL" | b"FLOAT" | b"RATIO" | b"HALFLIFE" => Some("a type"),
        b"DESC" | b"ASC" => Some("a direction"),
        b"WEIGHT" => Some("WEIGHT"),
        b"CAP" => Some("CAP"),
        b"ATLEAST" => Some("ATLEAST"),
        _ => None,
    }
}

pub fn fixed<T>(word: Word) -> Result<T> {
    fail!("RANK.ALTER cannot change {}; create a new board and import into it", String::from_utf8_lossy(&word))
}

impl<'a> Draft<'a> {
    fn read(name: &[u8], args: &mut Args<'a>, is_new: bool) -> Result<Self> {
        // The keywords of later releases stay free, as boards may have them for names.
        const RESERVED: [&str; 10] =
            ["INT", "DECIMAL", "FLOAT", "DESC", "ASC", "WEIGHT", "CAP", "FIELD", "PER", "TOTAL"];
        if RESERVED.iter().any(|word| name.eq_ignore_ascii_case(word.as_bytes())) {
            fail!("{} is a keyword, so it cannot name a field; FIELD needs a name first", Quoted(name));
        }
        let (mut draft, mut given) = (Self { field: Field::new(name, Kind::Int), ..Self::default() }, Vec::new());
        while let Some(aspect) = args.peek().and_then(aspect_of) {
            let (word, field) = (Word::new(args.next(aspect)?), &mut draft.field);
            if given.contains(&aspect) {
                fail!("field {} is given {aspect} twice", Quoted(name));
            }
            given.push(aspect);
            match &*word {
                b"CAP" => {
                    let amount = args.next("the amount after CAP")?;
                    draft.cap = Some((amount, args.take("PER").then(|| args.unit("PER")).transpose()?));
                }
                b"WEIGHT" => {
                    let text = args.next("the number after WEIGHT")?;
                    field.weight = Some(Weight::parse(text).or_else(|cause| fail!("WEIGHT {} {cause}", Quoted(text)))?);
                }
                _ if !is_new => return fixed(word),
                b"INT" => field.kind = Kind::Int,
                b"DECIMAL" => field.kind = Kind::Decimal(args.integer("DECIMAL's digits", 0..=9)? as u8),
                b"FLOAT" => field.kind = Kind::Float,
                b"RATIO" => {
                    draft.parts = Some([args.next("RATIO's numerator")?, args.next("RATIO's denominator")?]);
                    field.kind = Kind::Decimal(args.integer("RATIO's digits", 0..=9)? as u8);
                }
                b"ATLEAST" => draft.at_least = Some(args.next("the number after ATLEAST")?),
                b"HALFLIFE" => {
                    let seconds = args.integer("HALFLIFE", 1..=limits::SECONDS)? as u32;
                    (field.kind, field.half_life) = (Kind::Float, seconds.try_into().ok().map(HalfLife));
                }
                order => field.ascending = order == b"ASC",
            }
        }
        Ok(draft)
    }

    /// `None` for no cap, or one of 0.
    fn cap(&self, kind: Kind, old: Option<Cap>) -> Result<Option<Cap>> {
        let Some((text, per)) = self.cap else { return Ok(None) };
        let per = per.or(old.map(|cap| cap.per)).unwrap_or(Unit::Day);
        amount("CAP", kind, text).map(|amount| (amount > 0).then_some(Cap { amount, per }))
    }
}

fn amount(what: &str, kind: Kind, text: &[u8]) -> Result<i64> {
    match kind.parse(text) {
        Ok(amount @ 0..) => Ok(amount),
        Ok(_) => fail!("{what} {} is negative", Quoted(text)),
        Err(cause) => fail!("{what} {} {cause}", Quoted(text)),
    }
}

fn no_cap<T>(ratio: &[u8]) -> Result<T> {
    fail!("field {} is a RATIO, which takes no CAP; cap its numerator", Quoted(ratio))
}

/// The clauses of a `RANK.CREATE`. A ratio may come before its fields.
#[derive(Default)]
pub struct NewFields<'a>(Vec<Draft<'a>>);

impl<'a> NewFields<'a> {
    pub fn read(&mut self, name: &[u8], args: &mut Args<'a>) -> Result<()> {
        if self.0.len() == MAX_FIELDS {
            fail!("FIELD {} is past the limit of 16 fields", Quoted(name));
        }
        Draft::read(name, args, true).map(|draft| self.0.push(draft))
    }

    /// Replaces the definition's fields, if there were any clauses.
    pub fn finish(&self, definition: &mut Definition) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let plain = || self.0.iter().filter(|draft| draft.parts.is_none());
        definition.fields = plain().map(|draft| draft.field.clone()).collect();
        definition.caps = plain().map(|draft| draft.cap(draft.field.kind, None)).collect::<Result<_>>()?;
        for (place, draft) in (0..).zip(&self.0) {
            let name = &draft.field.name;
            let index_of = |part: &[u8]| match plain()
                .position(|it| it.field.name == part && it.field.kind != Kind::Float)
            {
                Some(index) => Ok(index as u8),
                None => {
                    fail!("RATIO {} needs {} to be an INT or DECIMAL field of the board", Quoted(name), Quoted(part))
                }
            };
            match (draft.parts, draft.at_least) {
                (None, None) => {}
                (None, Some(_)) => fail!("ATLEAST needs a RATIO, and field {} is none", Quoted(name)),
                (Some(_), _) if draft.cap.is_some() => return no_cap(name),
                (Some(parts), at_least) => {
                    let (numerator, denominator) = (index_of(parts[0])?, index_of(parts[1])?);
                    let kind = definition.fields[usize::from(denominator)].kind;
                    let at_least = at_least.map_or(Ok(0), |text| amount("ATLEAST", kind, text))? as u64;
                    definition.ratios.push(Ratio {
                        field: draft.field.clone(),
                        place,
                        numerator,
                        denominator,
                        at_least,
                    });
                }
            }
        }
        Ok(())
    }
}

/// Reads a clause of `RANK.ALTER` into the definition. Returns whether it has a weight.
pub fn alter(definition: &mut Definition, name: &[u8], args: &mut Args) -> Result<bool> {
    let draft = Draft::read(name, args, false)?;
    let ratios = definition.ratios.iter_mut().map(|ratio| &mut ratio.field);
    let Some((index, field)) = definition.fields.iter_mut().chain(ratios).enumerate().find(|it| it.1.name == name)
    else {
        fail!("the board has no field {}, and RANK.ALTER cannot add one", Quoted(name));
    };
    match (draft.field.weight, &mut field.weight) {
        (Some(new), Some(weight)) => *weight = new,
        (Some(_), None) => fail!("RANK.ALTER cannot change WEIGHT on a board without weights; create a new board"),
        (None, _) if draft.cap.is_none() => {
            fail!("FIELD {} needs CAP or WEIGHT, which are all that can change", Quoted(name))
        }
        (None, _) => {}
    }
    if draft.cap.is_some() {
        let Some(cap) = definition.caps.get_mut(index) else { return no_cap(name) };
        *cap = draft.cap(field.kind, *cap)?;
    }
    Ok(draft.field.weight.is_some())
}

fn at_least(definition: &Definition, ratio: &Ratio) -> Option<String> {
    (ratio.at_least > 0).then(|| definition.parts_of(ratio)[1].kind.to_text(ratio.at_least as i64))
}

fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Int => "int",
        Kind::Decimal(_) => "decimal",
        Kind::Float => "float",
    }
}

/// The clauses that would give a definition's fields.
pub fn arguments(definition: &Definition) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    for Clause { field, cap, ratio } in definition.clauses() {
        words.extend([b"FIELD".to_vec(), field.name.clone()]);
        let kind = match (ratio, field.half_life, field.kind) {
            (Some(ratio), ..) => {
                words.push(b"RATIO".to_vec());
                words.extend(definition.parts_of(ratio).map(|part| part.name.clone()));
                field.kind.decimals().to_string()
            }
            (_, Some(half_life), _) => format!("HALFLIFE {}", half_life.0),
            (_, _, Kind::Decimal(digits)) => format!("DECIMAL {digits}"),
            (_, _, kind) => kind_name(kind).to_owned(),
        };
        let rest = [
            Some(kind),
            ratio.and_then(|ratio| at_least(definition, ratio)).map(|least| format!("ATLEAST {least}")),
            Some(if field.ascending { "ASC" } else { "DESC" }.to_owned()),
            field.weight.map(|weight| format!("WEIGHT {}", weight.to_text())),
            cap.map(|cap| format!("CAP {} PER {}", field.kind.to_text(cap.amount), cap.per.name())),
        ];
        words.extend(
            rest.iter().flatten().flat_map(|text| text.split(' ')).map(|word| word.to_uppercase().into_bytes()),
        );
    }
    words
}

/// The `fields` of `RANK.INFO`.
pub fn reply_fields(reply: &Reply, definition: &Definition) {
    let clauses = definition.clauses();
    reply.array(clauses.len());
    for Clause { field, cap, ratio } in clauses {
        reply.map(10);
        reply.name("name").bulk(&field.name);
        reply.name("type").bulk(kind_name(field.kind));
        reply.name("digits").integer(field.kind.decimals());
        reply.name("order").bulk(if field.ascending { "asc" } else { "desc" });
        reply.name("weight").bulk_or_nil(field.weight.map(|weight| weight.to_text()));
        reply.name("cap").bulk_or_nil(cap.map(|cap| field.kind.to_text(cap.amount)));
        reply.name("per").bulk_or_nil(cap.map(|cap| cap.per.name()));
        match ratio {
            Some(ratio) => reply.name("ratio").bulks(&definition.parts_of(ratio).map(|part| &part.name)),
            None => reply.name("ratio").nil(),
        }
        reply.name("atleast").bulk_or_nil(ratio.and_then(|ratio| at_least(definition, ratio)));
        reply.name("halflife").integer_or_nil(field.half_life.map(|half_life| half_life.0.get() as usize));
    }
}
