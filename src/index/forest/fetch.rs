//! Fetching the places of keys ahead.
//!
//! The way to one ends in three cache misses: the lowest branch, the leaf's entry, and its rows. Each of the
//! three steps here starts one, so that several places, or other work, can share the wait.

use super::node::Node;
use super::{Forest, Probe};
use crate::index::{Need, prefetch};

pub struct Place<'a> {
    forest: &'a Forest,
    probe: Probe<'a>,
    node: Node,
}

impl Forest {
    /// The first step.
    #[inline(never)]
    pub fn approach<'a>(&'a self, tree: u32, probe: Probe<'a>) -> Place<'a> {
        let probe = if probe.words.len() == self.width() { self.simplify(probe) } else { probe };
        let mut node = self.root(tree).node;
        while node.is_branch() {
            let branch = self.branch(node.index());
            if branch.is_lowest {
                branch.prefetch(probe.words.len());
                break;
            }
            node = branch.child(self.choose_child(branch, probe));
        }
        Place { forest: self, probe, node }
    }
}

impl Place<'_> {
    /// The second.
    #[inline(never)]
    pub fn choose_leaves(places: &mut [Self]) {
        for Self { forest, probe, node } in places.iter_mut().filter(|place| place.node.is_branch()) {
            let branch = forest.branch(node.index());
            *node = branch.child(forest.choose_child(branch, *probe));
            prefetch(forest.leaves.at(node.index()));
        }
    }

    /// The third.
    #[inline(never)]
    pub fn fetch_leaves(places: &[Self], need: Need) {
        let found = places.iter().filter(|place| place.node != Node::NONE);
        found.for_each(|place| place.forest.leaves.at(place.node.index()).prefetch(need));
    }
}
