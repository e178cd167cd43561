//! A batch of events: reading it, and applying it to a board.

use std::sync::Arc;

use super::args::{Args, Word};
use super::remove::{self, parse_removal};
use super::request::Request;
use super::write;
use crate::board::{
    AIMED, Editor, Lookahead, Quoted, Receipt, Removal, Result, Route, Settings, Sources, Status, Write, fail, limits,
};
use crate::calendar::Period;
use crate::host::Command;
use crate::index::Announced;
use crate::runtime::stats;

const MAX_BYTES: usize = 64 << 20;
/// So many replies stay far below the limit for a reply, whatever `rank.max-rows` is.
const MAX_REPLIES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Incr,
    Set,
    Rem,
}

/// The words of an event, and what the first stands for, if anything.
struct Event<'a> {
    verb: Option<Verb>,
    words: &'a [&'a [u8]],
}

pub struct Source<'a> {
    pub name: &'a [u8],
    from: &'a [u8],
    to: &'a [u8],
}

pub struct Batch<'a> {
    pub source: Option<Source<'a>>,
    events: Vec<Event<'a>>,
    /// Whether any word is `AMEND`, as an option or not.
    pub mentions_amend: bool,
    pub with_replies: bool,
}

/// What became of the events.
#[derive(Default)]
pub struct Report {
    pub written: usize,
    pub others: Vec<Other>,
    /// With `WITHREPLIES`, one for each event, and otherwise empty. A removal has none.
    pub receipts: Vec<Option<Receipt>>,
}

/// An event that was not simply applied.
pub struct Other {
    pub index: usize,
    pub outcome: Result<Status>,
    pub missed: Vec<Period>,
}

/// An event whose words have been read.
#[derive(Default)]
struct Parsed<'a> {
    request: Request<'a>,
    route: Route,
    removal: Option<Box<Removal>>,
    is_sound: bool,
}

pub fn source_text<'a>(args: &mut Args<'a>, what: &str) -> Result<&'a [u8]> {
    let text = args.next(what)?;
    if text.len() > limits::NAME_BYTES {
        fail!("{what} has {} bytes, which is past the limit of {}", text.len(), limits::NAME_BYTES);
    }
    Ok(text)
}

impl<'a> Event<'a> {
    #[inline(always)]
    fn take(args: &mut Args<'a>) -> Result<Self> {
        let len = args.size("its length", 0)?;
        let Some(words) = args.several(len) else {
            fail!("its length is {len}, but only {} words follow", args.remaining());
        };
        let verb = words.first().and_then(|word| match &*Word::new(word) {
            b"INCR" => Some(Verb::Incr),
            b"SET" => Some(Verb::Set),
            b"REM" => Some(Verb::Rem),
            _ => None,
        });
        Ok(Self { verb, words })
    }

    /// Empty if it is missing.
    #[inline(always)]
    fn member(&self) -> &'a [u8] {
        self.words.get(1).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn parse(&self, editor: &Editor, parsed: &mut Parsed<'a>) -> Result<()> {
        let Some(verb) = self.verb else {
            fail!("an event begins with INCR, SET or REM, not {}", Quoted(self.words.first().unwrap_or(&&[][..])));
        };
        let mut args = Args::new(self.words, 1);
        args.member()?;
        parsed.read(verb, &mut args, editor.settings())?;
        if verb != Verb::Rem {
            editor.route(&parsed.request.view, parsed.request.at, &parsed.request.rules, &mut parsed.route)?;
        }
        Ok(())
    }

    /// For one that could not be routed ahead of its turn: an event before it may have opened its view.
    #[cold]
    fn retry(&self, index: usize, editor: &mut Editor, report: &mut Report) {
        let mut parsed = Parsed::default();
        let outcome = self.parse(editor, &mut parsed).and_then(|()| {
            let (Request { changes, rules, .. }, route) = (&parsed.request, &parsed.route);
            let write = Write::new(editor.settings(), Announced::new(self.member()), changes, rules, route);
            apply_one(editor, &write, None, &route.missed, report.slot(index))
        });
        report.add(index, outcome, &parsed.route.missed);
    }
}

impl<'a> Parsed<'a> {
    /// Reads what follows the member.
    #[inline(always)]
    fn read(&mut self, verb: Verb, args: &mut Args<'a>, settings: &Arc<Settings>) -> Result<()> {
        match verb {
            Verb::Rem => parse_removal(args, Some(settings)).map(|removal| self.removal = Some(Box::new(removal))),
            _ => self.request.parse_one(args, settings, verb == Verb::Incr),
        }
    }
}

impl<'a> Batch<'a> {
    /// Reads what follows the key. Only the framing is checked here: an event's own faults are reported later.
    pub fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut source = None;
        if args.take("SOURCE") {
            let name = source_text(args, "the source's name")?;
            let from = source_text(args, "the position to move from")?;
            source = Some(Source { name, from, to: source_text(args, "the position to move to")? });
        }
        let with_replies = args.take("WITHREPLIES");
        let count = args.rows("the number of events", 0)?;
        if with_replies && count > MAX_REPLIES {
            fail!("WITHREPLIES is for at most {MAX_REPLIES} events, and there are {count}");
        }
        if count > 0 && source.as_ref().is_some_and(|source| source.from == source.to) {
            fail!("SOURCE must move to another position, or sending the events again would count them twice");
        }
        let (mut events, mut bytes, mut mentions_amend) = (Vec::with_capacity(count.min(args.remaining())), 0, false);
        for index in 0..count {
            let event = Event::take(args).or_else(|error| fail!("event {index} is malformed: {}", error.cause()))?;
            for word in event.words {
                bytes += word.len();
                mentions_amend |= word.eq_ignore_ascii_case(b"AMEND");
            }
            if bytes > MAX_BYTES {
                fail!("event {index} takes the batch past the limit of {} MiB", MAX_BYTES >> 20);
            }
            events.push(event);
        }
        match (args.remaining(), count.checked_sub(1)) {
            (0, _) => Ok(Self { source, events, mentions_amend, with_replies }),
            (left, Some(last)) => fail!("event {last} is the last, but {left} more words follow it; check the lengths"),
            (left, None) => fail!("there are no events, but {left} more words follow"),
        }
    }

    /// The commands that the events stand for.
    pub fn commands(&self) -> impl Iterator<Item = &'static Command> {
        let all = [(Verb::Incr, &write::INCR), (Verb::Set, &write::SET), (Verb::Rem, &remove::REM)];
        all.into_iter().filter(|(verb, _)| self.events.iter().any(|event| event.verb == Some(*verb))).map(|pair| pair.1)
    }

    /// Whether any event has the option `AMEND`.
    pub fn amends(&self, settings: &Arc<Settings>) -> bool {
        self.events.iter().any(|event| {
            let mut args = Args::new(event.words, 2);
            event.verb.is_some_and(|verb| Parsed::default().read(verb, &mut args, settings).is_ok())
                && args.has("AMEND")
        })
    }

    /// Whether the batch is the next of its source. Refuses a source for which the board has no room.
    pub fn is_next(&self, sources: &Sources) -> Result<bool> {
        let Some(Source { name, from, to }) = self.source else { return Ok(true) };
        Ok(sources.position(name) == from && sources.admit(name, to).map(|()| true)?)
    }

    /// For a batch that is next.
    pub fn apply(&self, editor: &mut Editor) -> Report {
        let (mut report, mut ahead) = (Report::default(), Lookahead::new(self.events.len()));
        if self.with_replies {
            report.receipts.resize_with(self.events.len(), || None);
        }
        let mut aimed: [Parsed; AIMED] = Default::default();
        while ahead.advance(editor, |later| self.events[later].member()) {
            if let Some(index) = ahead.to_write() {
                let Parsed { request, route, removal, is_sound } = &aimed[index % AIMED];
                if *is_sound {
                    let write = ahead.write(index, &request.changes, &request.rules, route);
                    let outcome = apply_one(editor, &write, removal.as_deref(), &route.missed, report.slot(index));
                    report.add(index, outcome, &route.missed);
                } else {
                    self.events[index].retry(index, editor, &mut report);
                }
            }
            if let Some(index) = ahead.to_aim() {
                let parsed = &mut aimed[index % AIMED];
                *parsed = Parsed::default();
                parsed.is_sound = self.events[index].parse(editor, parsed).is_ok();
                // A removal is fetched like a write without values.
                ahead.aim(editor, index, &parsed.request.changes, &parsed.request.rules, &parsed.route);
            }
        }
        if let Some(source) = self.source.as_ref().filter(|source| source.from != source.to) {
            editor.move_source(source.name, source.to);
        }
        report
    }
}

#[inline(always)]
fn apply_one(
    editor: &mut Editor,
    write: &Write,
    removal: Option<&Removal>,
    missed: &[Period],
    slot: Option<&mut Option<Receipt>>,
) -> Result<Status> {
    match removal {
        Some(removal) => Ok(if editor.remove(write.member(), removal)? { Status::Applied } else { Status::Skipped }),
        None => editor
            .write_next(write, slot.map(Option::get_or_insert_default))
            .inspect(|&status| stats::note_write(status, missed)),
    }
}

impl Report {
    /// Where an event's receipt goes, if it is wanted.
    #[inline(always)]
    fn slot(&mut self, index: usize) -> Option<&mut Option<Receipt>> {
        self.receipts.get_mut(index)
    }

    #[inline(always)]
    fn add(&mut self, index: usize, outcome: Result<Status>, missed: &[Period]) {
        let is_written = outcome.as_ref().is_ok_and(|status| status.is_written());
        self.written += usize::from(is_written);
        if outcome != Ok(Status::Applied) || !missed.is_empty() {
            stats::note_feed_errors(outcome.is_err());
            let missed = if is_written { missed.to_vec() } else { Vec::new() };
            self.others.push(Other { index, outcome, missed });
        }
    }
}
