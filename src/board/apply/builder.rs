//! Building a board from the effects that it was saved as.

use super::{check_member, checked_key};
use crate::board::ranking::{RANKED, Ranking};
use crate::board::{Board, Effect, OpenId, Result};

/// A board that nothing can read until it is whole.
///
/// Unless details came before it, its first view's members are all new, so they need not be
/// looked up. They are indexed together when something else comes, which takes a fraction of the time
/// of growing the index name by name.
pub struct Builder {
    board: Board,
    /// The view whose members are not indexed yet.
    unindexed: Option<OpenId>,
}

impl Builder {
    pub fn new(board: Board) -> Self {
        Self { board, unindexed: None }
    }

    pub fn apply(&mut self, effect: &Effect) -> Result<()> {
        let is_blank = self.unindexed.is_none() && self.board.roster.names.len() == 0 && self.board.chores.is_empty();
        match effect {
            Effect::Rows { view, rows } if is_blank || self.unindexed == Some(*view) => {
                let (index, board) = (self.board.require_open(*view)?, &mut self.board);
                self.unindexed = Some(*view);
                let mut placed = Vec::with_capacity(rows.len());
                for (member, score) in rows {
                    check_member(&board.roster.names, member)?;
                    let key = checked_key(&board.settings.schema, score)?;
                    placed.push((RANKED, board.roster.names.add_unindexed(member)?, key));
                }
                board.open[index].ranking.extend(&board.roster, &placed);
                Ok(())
            }
            _ => {
                self.index();
                self.board.apply(effect)
            }
        }
    }

    fn index(&mut self) {
        let board = &mut self.board;
        let Some(index) = self.unindexed.take().and_then(|view| board.open_index(view)) else { return };
        if board.roster.names.index_all() {
            return;
        }
        // No sound board lists a member twice. As in any other record, its later row counts.
        let names = std::mem::take(&mut board.roster.names);
        let ranking = std::mem::replace(&mut board.open[index].ranking, Ranking::new(&board.settings));
        for (old, spot) in names.ids().filter_map(|id| Some((id, ranking.rows().locate(id)?))) {
            let id = board.intern(names.get(old));
            board.put(index, id, &ranking.rows().key(spot), board.open[index].ranking.rows().locate(id));
        }
    }

    pub fn finish(mut self) -> Board {
        self.index();
        self.board
    }
}
