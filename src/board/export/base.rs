//! Choosing the view that a frozen one is told as changes to, and so will share memory with.

use std::collections::BTreeMap;

use crate::board::Board;
use crate::board::views::{Contents, Frozen, RANKED, Ranking, SMALL_CUT, ViewId};
use crate::calendar::Unit;

/// Views that are likely to resemble each other: of one series, and of about one size.
type Family = ((bool, Option<Unit>), u32);

fn family(id: &ViewId, view: &Contents) -> Family {
    let series = match id {
        ViewId::Period(period) => (false, Some(period.unit)),
        ViewId::Auto(period) => (true, Some(period.unit)),
        ViewId::All => (false, None),
        ViewId::Window(window) => (true, Some(window.unit)),
        ViewId::Named(_) => (true, None),
    };
    (series, (view.ranking.rows().total() + 1).ilog2())
}

pub type Base = (ViewId, Contents);

/// The view of each family that was told last.
pub struct Bases(BTreeMap<Family, Base>);

impl Bases {
    pub fn new(board: &Board) -> Self {
        let mut bases = Self(BTreeMap::new());
        let table = board.members.table();
        for open in board.views.open().iter().filter(|open| !open.is_parked()) {
            bases.add(open.id.into(), open.contents(table));
        }
        // An `all` that does not exist has no rows, but it has the members.
        if !board.settings.has_all {
            bases.add(ViewId::All, Contents { table: table.clone(), ranking: Ranking::new(&board.settings) });
        }
        bases
    }

    pub fn add(&mut self, id: ViewId, view: Contents) {
        self.0.insert(family(&id, &view), (id, view));
    }

    pub fn best_for(&self, id: &ViewId, view: &Frozen) -> Option<&Base> {
        let (own, rows) = (family(id, view.contents()), view.contents().ranking.rows());
        self.0.get(&own).filter(|base| rows.total() > 0 && rows.shares_leaves(base.1.ranking.rows())).or_else(|| {
            // A sample cannot tell close neighbours apart; the latest of the same series is closest.
            let rate = |(family, base): (&Family, &(_, _))| {
                Some(likeness(view, &base.1)? + 8 * usize::from(family.0 == own.0))
            };
            self.0
                .iter()
                .filter_map(|base| Some((rate(base)?, base.1)))
                .max_by_key(|rated| rated.0)
                .map(|rated| rated.1)
        })
    }
}

/// How good a base is, by a sample. It must have most of the view's members: either in about as many
/// rows, or, as after a reset or a cut, in a table that is about as large as the view's own.
fn likeness(view: &Frozen, base: &Contents) -> Option<usize> {
    let Contents { table, ranking } = view.contents();
    let (rows, theirs) = (ranking.rows(), base.ranking.rows());
    let names = if view.needs_rebuild() { rows.total() } else { table.names().len() };
    let rows_fit = theirs.total() <= rows.total() * 2 && rows.total() <= theirs.total() * 2;
    let is_cut_of = theirs.total() <= rows.total() * SMALL_CUT || view.keeps_cut();
    let table_fits = base.table.names().len() <= names * 2 && is_cut_of;
    let samples = if rows_fit || table_fits { ranking.len().min(64) } else { 0 };
    let (mut known, mut placed, mut equal) = (0, 0, 0);
    for spot in (0..samples).map(|step| rows.spot_at(RANKED, step * ranking.len() / samples)) {
        let Some(id) = base.table.names().find(table.names().get(rows.id(spot))) else { continue };
        let key = theirs.locate(id).map(|spot| theirs.key(spot));
        known += 1;
        placed += usize::from(key.is_some());
        equal +=
            usize::from(key == Some(rows.key(spot))) + usize::from(base.table.meta(id) == table.meta(rows.id(spot)));
    }
    let shared = if table_fits { known } else { placed };
    (shared * 2 > samples).then_some(known + equal + if rows_fit { placed } else { 0 })
}
