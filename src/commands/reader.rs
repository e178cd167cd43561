//! What all reads share: their options, and their keys opened as one ranking.

use super::args::{Args, Word};
use super::extras::Extra;
use super::sorted_set;
use crate::board::{Quoted, RankedRows, Result, Settings, Ties, View, ViewName, fail, limits};
use crate::host::{Context, SortedSet};
use crate::index::{Announced, Id, Key};
use crate::query::{Merged, PerShard, Place, Ranked, Rows, Shape};
use crate::runtime::{Readable, Stored, clock, read, read_board};
use crate::score::{Reading, Schema};

pub const OPTIONS: &str = "[VIEW view] [IN group value] [TIES (UNIQUE | SHARED | DENSE)] [JSON]";
pub const BY: &str = "[BY group [WITHCOUNT]]";

#[derive(Default)]
pub struct Options<'a> {
    pub view: ViewName,
    /// A group's name and value.
    pub group: Option<(&'a [u8], &'a [u8])>,
    /// The group whose values are the rows.
    pub by: Option<&'a [u8]>,
    pub ties: Option<Ties>,
    pub json: bool,
    pub extras: Vec<Extra>,
}

impl<'a> Options<'a> {
    /// Reads the rest of the arguments. `own` takes the command's own options, and says whether it did.
    #[inline(always)]
    pub fn parse_with(args: &mut Args<'a>, mut own: impl FnMut(&[u8], &mut Args<'a>) -> Result<bool>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.option()? {
            if !own(&word, args)? {
                options.take(word, args)?;
            }
        }
        if options.by.is_some() || !options.extras.is_empty() {
            options.check_by()?;
        }
        Ok(options)
    }

    fn check_by(&self) -> Result<()> {
        if self.by.is_none() && self.extras.contains(&Extra::Count) {
            fail!("WITHCOUNT needs BY, as it counts a group's members");
        }
        let of_members = self.extras.iter().find(|it| !matches!(it, Extra::Count | Extra::Percent | Extra::Since(_)));
        let dense = (self.ties == Some(Ties::Dense)).then_some("TIES DENSE");
        of_members
            .map(Extra::keyword)
            .or(dense)
            .or(self.group.map(|_| "IN"))
            .map_or(Ok(()), |what| self.refuse_by(what))
    }

    /// For what cannot be done with the rows of groups.
    pub fn refuse_by(&self, what: &str) -> Result<()> {
        if self.by.is_some() {
            fail!("BY ranks groups, and cannot be used with {what}");
        }
        Ok(())
    }

    #[inline(always)]
    pub fn parse(args: &mut Args<'a>) -> Result<Self> {
        Self::parse_with(args, |_, _| Ok(false))
    }

    /// For a command that returns no rows.
    pub fn parse_without_extras(args: &mut Args<'a>) -> Result<Self> {
        let options = Self::parse(args)?;
        match options.extras.first() {
            Some(extra) => fail!("{} needs rows, and this command returns a number", extra.keyword()),
            None => Ok(options),
        }
    }

    fn take(&mut self, word: Word, args: &mut Args<'a>) -> Result<()> {
        match &*word {
            b"VIEW" => self.view = args.view()?,
            b"IN" if self.group.is_some() => fail!("IN is given twice; a read ranks within one group"),
            b"IN" => {
                self.group =
                    Some((args.next("the group after IN")?, args.bytes("a group's value", limits::MEMBER_BYTES)?))
            }
            b"BY" => self.by = Some(args.next("the group after BY")?),
            b"TIES" => self.ties = Some(args.ties()?),
            b"JSON" => self.json = true,
            b"WITHSCORES" => {}
            _ => self.extras.push(Extra::parse(word, args)?),
        }
        Ok(())
    }

    /// The first option that only a board can serve.
    fn needs_board(&self) -> Option<&'static str> {
        let asked = [
            ("VIEW", self.view != ViewName::Default),
            ("IN", self.group.is_some()),
            ("BY", self.by.is_some()),
            ("TIES DENSE", self.ties == Some(Ties::Dense)),
        ];
        let extra = self.extras.iter().find(|extra| **extra != Extra::Percent).map(Extra::keyword);
        asked.into_iter().find(|option| option.1).map(|option| option.0).or(extra)
    }
}

fn refuse_other_weights(views: &Views) -> Result<()> {
    let mut schemas = views.iter().flatten().map(View::schema);
    let first = schemas.next();
    if first.is_some_and(|first| schemas.any(|it| !std::ptr::eq(first, it) && !first.weights().eq(it.weights()))) {
        fail!("the keys have other weights for their fields in this view; shards merge once all have changed over");
    }
    Ok(())
}

/// The groups of one dimension as a ranking.
fn totals<'v>(settings: &Settings, view: Option<&'v View>, name: &[u8]) -> Result<Merged<Shard<'v>>> {
    let (dimension, words) = (settings.group(name)?, settings.schema.score_words());
    if !view.map_or(settings.has_totals(dimension), |view| view.has_totals(dimension)) {
        let cause = if settings.has_totals(dimension) {
            "it was frozen with a TOP, or earlier"
        } else {
            "RANK.ALTER adds them"
        };
        fail!("BY needs TOTALS for group {}, and this view has none; {cause}", Quoted(name));
    }
    let rows = view.and_then(|view| view.totals(dimension)).map_or(Shard::Empty, Shard::Board);
    Ok(Merged {
        shards: PerShard::One(rows),
        shape: Shape { score_words: words, key_words: words, members_descend: false },
    })
}

pub fn refuse_on_zset<T>(what: &str) -> Result<T> {
    fail!("{what} needs a board, and this is a sorted set; rankctl import --zset converts one")
}

/// One key's part of a ranking.
pub enum Shard<'a> {
    Empty,
    Board(RankedRows<'a>),
    Zset(&'a SortedSet<'a>),
}

macro_rules! delegate {
    ($shard:expr, $empty:expr, $method:ident($($argument:expr),*)) => {
        match $shard {
            Shard::Board(ranked) => Ranked::$method(ranked, $($argument),*),
            Shard::Zset(zset) => Ranked::$method(*zset, $($argument),*),
            Shard::Empty => $empty,
        }
    };
}

impl<'a> Ranked<'a> for Shard<'a> {
    #[inline(always)]
    fn len(&self) -> usize {
        delegate!(self, 0, len())
    }

    #[inline(always)]
    fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)> {
        delegate!(self, None, find(member))
    }

    #[inline(always)]
    fn read(&self, index: usize, words: &mut [u64], members: &mut [&'a [u8]]) {
        delegate!(self, (), read(index, words, members));
    }

    fn count_before(&self, words: &[u64], place: Place) -> usize {
        delegate!(self, 0, count_before(words, place))
    }

    fn scores_before(&self, score: &[u64]) -> usize {
        delegate!(self, 0, scores_before(score))
    }
}

/// The keys of a read that exist: all boards that compare, or all sorted sets.
#[derive(Default)]
pub struct Sources<'a> {
    pub boards: PerShard<&'a Stored>,
    zsets: Vec<SortedSet<'a>>,
}

/// A view of each board. `None` for one that is empty.
pub type Views<'a> = PerShard<Option<View<'a>>>;

impl<'a> Sources<'a> {
    /// The key in the first argument.
    #[inline(always)]
    pub fn one(context: &'a Context) -> Result<Self> {
        read(&context.keys, context.name(1)).map(Self::of)
    }

    #[inline(always)]
    pub fn of(value: Readable<'a>) -> Self {
        match value {
            Readable::Missing => Self::default(),
            Readable::Board(stored) => Self { boards: PerShard::One(stored), zsets: Vec::new() },
            Readable::SortedSet(zset) => Self { boards: PerShard::default(), zsets: vec![zset] },
        }
    }

    /// As `one`, for a command that a sorted set cannot answer.
    pub fn one_board(context: &'a Context) -> Result<Self> {
        Ok(Self::of(read_board(&context.keys, context.name(1))?.map_or(Readable::Missing, Readable::Board)))
    }

    /// Adds the key in the argument `index`.
    #[inline(always)]
    pub fn add(&mut self, context: &'a Context, index: usize) -> Result<()> {
        let name = || Quoted(context.arguments[index]);
        match read(&context.keys, context.name(index))? {
            Readable::Missing => {}
            Readable::SortedSet(zset) if self.boards.is_empty() => self.zsets.push(zset),
            Readable::Board(stored) if self.zsets.is_empty() => {
                let settings = stored.board().settings();
                if self
                    .settings()
                    .is_some_and(|first| !std::ptr::eq(first, &**settings) && !first.schema.is_like(&settings.schema))
                {
                    fail!("key {} has other fields or another tie-break than the keys before it", name());
                }
                self.boards.push(stored);
            }
            _ => fail!(
                "key {} is not of the same type as the keys before it; merge boards or sorted sets, not both",
                name()
            ),
        }
        Ok(())
    }

    /// Starts fetching a member that is about to be looked up.
    #[inline(always)]
    pub fn expect(&self, mut member: Announced) {
        self.boards.iter().for_each(|stored| stored.board().expect(&mut member));
    }

    /// Those of the first board.
    #[inline(always)]
    pub fn settings(&self) -> Option<&'a Settings> {
        self.boards.first().map(|stored| &**stored.board().settings())
    }

    pub fn is_zset(&self) -> bool {
        !self.zsets.is_empty()
    }

    /// Missing keys get the sorted set's, which takes any number as a bound.
    #[inline(always)]
    pub fn schema(&self) -> &'a Schema {
        match self.settings() {
            Some(settings) => &settings.schema,
            None => sorted_set::schema(),
        }
    }

    #[inline(always)]
    pub fn views(&self, name: &ViewName, now: i64) -> Result<Views<'a>> {
        let mut views = Views::default();
        for stored in self.boards.iter() {
            views.push(stored.board().view(name, now)?);
        }
        if views.len() > 1 {
            refuse_other_weights(&views)?;
        }
        Ok(views)
    }

    /// The ranking of everyone, of one group's members, or of the groups.
    #[inline(always)]
    pub fn merge<'v>(&'v self, views: &'v Views, &Options { group, by, .. }: &Options) -> Result<Merged<Shard<'v>>> {
        if let Some((name, settings)) = by.zip(self.settings()) {
            return totals(settings, views[0].as_ref(), name);
        }
        if let Some((name, _)) = group {
            self.boards.iter().try_for_each(|stored| stored.board().settings().group(name).map(drop))?;
        }
        Ok(self.merge_leniently(views, group))
    }

    /// As `merge`, but a board without that group has nobody in it.
    #[inline(always)]
    pub fn merge_leniently<'v>(&'v self, views: &'v Views, group: Option<(&[u8], &[u8])>) -> Merged<Shard<'v>> {
        let mut shards = PerShard::default();
        for (stored, view) in self.boards.iter().zip(views.iter()) {
            let ranked = view.as_ref().and_then(|view| match group {
                None => Some(view.whole()),
                Some((name, value)) => view.group(stored.board().settings().group(name).ok()?, value),
            });
            shards.push(ranked.map_or(Shard::Empty, Shard::Board));
        }
        self.zsets.iter().for_each(|zset| shards.push(Shard::Zset(zset)));
        let schema = self.schema();
        let shape =
            Shape { score_words: schema.score_words(), key_words: schema.key_words(), members_descend: self.is_zset() };
        Merged { shards, shape }
    }

    /// Runs `answer` on the ranking that the options choose.
    #[inline(always)]
    pub fn read<T>(
        &self,
        context: &Context,
        options: &Options,
        answer: impl for<'r> FnOnce(&'r Reader<'r>) -> Result<T>,
    ) -> Result<T> {
        if let Some(option) = self.is_zset().then(|| options.needs_board()).flatten() {
            return refuse_on_zset(option);
        }
        let ties = options.ties.or(self.settings().map(|settings| settings.ties)).unwrap_or(Ties::Unique);
        let ties = if ties == Ties::Dense && options.by.is_some() { Ties::Shared } else { ties };
        if options.ties == Some(Ties::Dense)
            && self.boards.iter().any(|stored| stored.board().settings().ties != Ties::Dense)
        {
            fail!("TIES DENSE needs a board that was created with TIES DENSE");
        }
        let is_timeless = options.view == ViewName::Default && options.extras.is_empty();
        let now = if is_timeless && self.boards.iter().all(|stored| stored.board().settings().has_all) {
            0
        } else {
            clock::now()
        };
        let views = self.views(&options.view, now)?;
        let merged = self.merge(&views, options)?;
        for extra in &options.extras {
            // A mistyped view is an error even where no row would ask for it.
            if let Extra::Since(view) = extra {
                self.merge(&self.views(view, now)?, options)?;
            }
        }
        let schema = views.iter().flatten().next().map_or_else(|| self.schema(), View::schema);
        let schema = schema.at(|| self.instant_of(&options.view, if now == 0 { clock::now() } else { now }));
        answer(&Reader { context, sources: self, options, views: &views, merged: &merged, schema, ties, now })
    }

    /// One instant for the fading fields of all the shards, so that their values agree with their order.
    #[inline(never)]
    fn instant_of(&self, view: &ViewName, now: i64) -> i64 {
        let boards = self.boards.iter().map(|stored| stored.board());
        boards.map(|board| board.instant_of(&board.identify(view, now), now)).max().unwrap_or(now)
    }

    /// Whether the sorted sets answered every call.
    #[inline(always)]
    pub fn succeeded(&self) -> Result<()> {
        self.zsets.iter().try_for_each(sorted_set::succeeded)
    }
}

pub struct Reader<'a> {
    pub context: &'a Context<'a>,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options<'a>,
    pub views: &'a Views<'a>,
    pub merged: &'a Merged<Shard<'a>>,
    /// That of the views that are read.
    pub schema: Reading<'a>,
    pub ties: Ties,
    pub now: i64,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn no_rows<'r>(&self) -> Rows<'r> {
        Rows::new(self.merged.shape)
    }
}
