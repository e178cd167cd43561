//! Making one change to many clones, without each ending up with a copy of its own.

use std::any::Any;

use super::{Heap, Shared};

/// The edited copies that one change has made of blocks. A later value that started from the same block
/// and came to the same result takes that copy, so what was shared before the change is shared after it.
#[derive(Default)]
pub struct Copies {
    latest: foldhash::HashMap<Origin, Box<dyn Any>>,
    new_blocks: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Origin {
    Address(usize),
    /// It replaces none, and comes after so many others like that in its value.
    New(usize),
}

impl Copies {
    /// `before` is a clone from just before the change, or any value like it, whose blocks `changed` takes where
    /// they are equal to its own. The work follows the blocks that only `changed` has.
    pub fn share<T: Heap>(&mut self, changed: &mut T, before: &T) {
        self.new_blocks = 0;
        changed.reshare(before, self);
    }

    /// For a block that has replaced `before`, and whose own items have been through here.
    pub(super) fn exchange<T: PartialEq + 'static>(&mut self, block: &mut Shared<T>, before: &Shared<T>) {
        if before.exists() && block[..] == before[..] {
            return *block = before.clone();
        }
        self.new_blocks += usize::from(!before.exists());
        let origin =
            if before.exists() { Origin::Address(before.as_ptr().addr()) } else { Origin::New(self.new_blocks) };
        match self.latest.get(&origin).and_then(|copy| copy.downcast_ref::<Shared<T>>()) {
            Some(copy) if copy[..] == block[..] => *block = copy.clone(),
            _ => _ = self.latest.insert(origin, Box::new(block.clone())),
        }
    }
}
