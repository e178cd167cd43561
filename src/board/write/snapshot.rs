//! Taking and dropping snapshots.

use super::Editor;
use crate::board::effect::Label;
use crate::board::{Effect, Quoted, Result, ViewId, ViewName, fail, limits};

/// The arguments of `RANK.SNAPSHOT`.
#[derive(Default)]
pub struct Snapshot<'a> {
    pub name: &'a [u8],
    pub view: ViewName,
    pub top: Option<u64>,
    /// In microseconds.
    pub lifetime: Option<i64>,
    pub reset: bool,
    pub replace: bool,
}

impl Editor<'_> {
    /// Returns how many members the snapshot holds.
    pub fn snapshot(&mut self, request: &Snapshot) -> Result<usize> {
        let name = Quoted(request.name);
        if !(1..=limits::NAME_BYTES).contains(&request.name.len()) {
            fail!("snapshot name {name} is empty or past the limit of 256 bytes");
        }
        if ViewName::is_reserved(request.name) {
            fail!(
                "snapshot name {name} is reserved: it may not be, or start with, all, hour, day, week, month or year and a colon"
            );
        }
        let (source, target) = (self.board.identify(&request.view, self.now), ViewId::Named(request.name.to_vec()));
        self.board.view_of(&source, self.time)?;
        let reset = if request.reset { Some(self.open_id(&request.view)?) } else { None };
        if self.board.view_of(&target, self.time).is_ok() {
            if !request.replace {
                fail!("snapshot {name} already exists; choose another name, or give REPLACE");
            }
        } else if self.board.views.frozen().len() >= limits::VIEWS as usize
            && self.board.views.frozen().range(ViewId::Named(Vec::new())..).count() >= limits::VIEWS as usize
        {
            fail!("the board is at the limit of 10000 named snapshots; RANK.DROP frees one");
        }
        let as_of = self.board.settings.schema.fades().then(|| self.board.instant_of(&source, self.now));
        let expires = request.lifetime.map(|lifetime| self.time + lifetime);
        let label = Label { from: None, to: self.next_stamp(), expires, as_of };
        self.freeze(source, target.clone(), label, self.now, request.top);
        if let Some(view) = reset.filter(|&view| self.board.views.index_of(view).is_some()) {
            self.commit(Effect::Clear { view });
        }
        let made = self.board.view_of(&target, self.time).ok().flatten();
        Ok(made.map_or(0, |view| view.whole().len()))
    }

    pub(super) fn freeze(&mut self, source: ViewId, target: ViewId, label: Label, at: i64, top: Option<u64>) {
        self.log.summary.frozen += u64::from(!matches!(target, ViewId::Named(_)));
        self.commit(Effect::Freeze { source, target, label, at, top });
    }

    /// Returns whether there was such a view.
    pub fn drop_view(&mut self, name: &ViewName) -> Result<bool> {
        let view = self.board.identify(name, self.now);
        let Ok(is_listed) =
            self.board.view_of(&view, self.time).map(|found| found.is_some_and(|found| found.has_rows()))
        else {
            return Ok(false);
        };
        if self.is_open(&view) {
            fail!("view {} is open; RANK.SNAPSHOT with RESET or RANK.TRIM empties it", Quoted(&view.name()));
        }
        let exists = is_listed || matches!(view, ViewId::Named(_));
        if exists {
            if let Some(parked) = view.open_id().filter(|&id| self.board.views.index_of(id).is_some()) {
                self.commit(Effect::Clear { view: parked });
            }
            self.commit(Effect::Drop { view });
        }
        Ok(exists)
    }
}
