//! Replaying effects: those of an RDB, an AOF or a primary.

use super::Board;
use super::apply;
use super::effect::Effect;
use super::error::Result;
use super::settings::Settings;
use super::views::OpenId;

/// Applies effects to the board that a key holds, or builds the one that they begin with.
///
/// Unless details came before it, a new board's first view has only new members, so they need not be
/// looked up. They are indexed together when something else comes, which takes a fraction of the time
/// of growing the index name by name. Nothing can read that board until `finish`.
pub struct Loader<'a> {
    existing: Option<&'a mut Board>,
    created: Option<Board>,
    /// The new board's view whose members are not indexed yet.
    unindexed: Option<OpenId>,
}

impl<'a> Loader<'a> {
    pub fn new(existing: Option<&'a mut Board>) -> Self {
        Self { existing, created: None, unindexed: None }
    }

    /// Fetches the members of up to [`GROUP`](super::GROUP) effects that are about to be applied, so that a
    /// replica keeps up with batches.
    pub fn expect(&self, effects: &[Effect]) {
        if let Some(fetcher) = self.existing.as_ref().and_then(|board| board.fetcher()) {
            fetcher.named(effects.iter().filter_map(|effect| match effect {
                Effect::Scores { member, .. } | Effect::Remove { member, .. } => Some(*member),
                _ => None,
            }));
        }
    }

    /// An effect that is refused leaves a sound board.
    pub fn apply(&mut self, effect: &Effect) -> Result<()> {
        match (effect, &mut self.created) {
            (Effect::Create { definition }, None) => {
                self.created = Some(Board::new(Settings::new((**definition).clone())?))
            }
            (effect, None) => {
                self.existing.as_mut().ok_or("the record is for a board that does not exist")?.apply(effect)?
            }
            (&Effect::Rows { view, ref members, ref scores }, Some(board))
                if self.unindexed.map_or(
                    board.members.names().len() == 0 && board.jobs.len() == 0 && !board.is_changing(),
                    |id| id == view,
                ) =>
            {
                self.unindexed = Some(view);
                apply::rows(board, view, members, scores, |board, at| {
                    board.members.table_mut().add_unindexed(members[at])
                })?;
            }
            (effect, Some(board)) => {
                index(board, self.unindexed.take());
                board.apply(effect)?;
            }
        }
        Ok(())
    }

    /// The new board, if the effects made one.
    pub fn finish(mut self) -> Option<Board> {
        index(self.created.as_mut()?, self.unindexed);
        self.created
    }
}

fn index(board: &mut Board, view: Option<OpenId>) {
    let Some(index) = view.and_then(|view| board.views.index_of(view)) else { return };
    if board.members.table_mut().index_all() {
        return;
    }
    // No sound board lists a member twice. As in any other record, its later row counts.
    let (table, ranking) = (std::mem::take(board.members.table_mut()), &mut board.views.open_mut()[index].ranking);
    let listed = std::mem::replace(ranking, ranking.blank());
    for (old, spot) in table.names().ids().filter_map(|id| Some((id, listed.rows().locate(id)?))) {
        let id = board.intern(table.names().get(old));
        board.put(index, id, &listed.rows().key(spot), board.views.open()[index].ranking.rows().locate(id));
    }
}
