//! How far the board has got in each log that feeds it.

use super::settings::limits;
use crate::index::{Checked, Column, Names, Shared, ensure, heap_fields};

/// The position of a source that the board does not know.
const START: &[u8] = b"0";

#[derive(Clone, Default)]
struct Positions {
    names: Names,
    positions: Column<Shared<u8>>,
}

heap_fields!(Positions: names, positions);

/// No clock and no `RESET` touches these, or a consumer would count its log again.
#[derive(Clone, Default)]
pub struct Sources(Option<Box<Positions>>);

heap_fields!(Sources: 0);

impl Sources {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |all| all.names.len())
    }

    pub fn position(&self, name: &[u8]) -> &[u8] {
        self.0.as_ref().and_then(|all| all.positions.get(all.names.find(name)?)).map_or(START, |position| position)
    }

    /// Each name and its position, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0
            .iter()
            .flat_map(|all| all.names.ids().filter_map(|id| Some((all.names.get(id), &**all.positions.get(id)?))))
    }

    /// Whether `set` would succeed.
    pub fn admit(&self, name: &[u8], position: &[u8]) -> Checked {
        ensure(name.len().max(position.len()) <= limits::NAME_BYTES, "a source or its position is too long")?;
        let has_room = self.len() < limits::SOURCES || position == START || self.position(name) != START;
        ensure(has_room, "the board is at the limit of 10000 sources; moving one to position 0 forgets it")
    }

    pub(super) fn set(&mut self, name: &[u8], position: &[u8]) -> Checked {
        self.admit(name, position)?;
        let Positions { names, positions } = &mut **self.0.get_or_insert_default();
        let id = names.intern(name);
        if position == START {
            positions.set(id, Shared::default());
            names.remove(id);
        } else {
            positions.set(id, Shared::copy_of(position));
        }
        self.0.take_if(|all| all.names.len() == 0);
        Ok(())
    }
}
