//! Verifying the forest's invariants.

use super::branch::Separator;
use super::node::{Link, Node};
use super::{BRANCH_CHILDREN, Forest};
use crate::index::{Checked, Id, Key, Names, ensure};

struct Walk<'a> {
    names: Option<&'a Names>,
    /// The previous row or separator.
    floor: Key,
    previous: Option<(Key, Id)>,
    leaf_depth: Option<usize>,
}

impl Forest {
    /// With `names`, rows with equal keys must be in the order of their names.
    pub fn check(&self, names: Option<&Names>) -> Checked {
        let mut total = 0;
        for tree in 0..self.trees_end() {
            let root = self.root(tree);
            let mut walk = Walk { names, floor: Key::new(), previous: None, leaf_depth: None };
            let rows = match root.node {
                Node::NONE => 0,
                node => self.check_node(node, Link::Root(tree), 0, &mut walk)?,
            };
            ensure(rows == root.len, "a tree's length is wrong")?;
            total += rows;
        }
        ensure(total == self.rows, "the forest's length is wrong")?;
        let homed = self.ids_from(0).filter(|&id| self.tree_of(id).is_some()).count();
        ensure(homed == if self.tracked { self.total() } else { 0 }, "an id has a home but no row")?;
        ensure(self.needs_sweep() || homed == self.ids_from(0).count(), "a swept id still has a home")
    }

    fn check_node(&self, node: Node, link: Link, depth: usize, walk: &mut Walk) -> Result<u32, &'static str> {
        ensure(self.parent(node) == link, "a node does not link to its parent")?;
        if let Some(leaf) = node.leaf() {
            ensure(*walk.leaf_depth.get_or_insert(depth) == depth, "leaves differ in depth")?;
            return self.check_leaf(leaf, walk);
        }
        let branch = self.branch(node.index());
        ensure((1..BRANCH_CHILDREN).contains(&branch.len()), "a branch is empty or overfull")?;
        ensure(branch.is_lowest != branch.child(0).is_branch(), "a branch does not know its level")?;
        for slot in 0..branch.len() {
            let child = branch.get(slot);
            ensure(self.slot(child.node) == slot, "a node does not know its slot")?;
            if slot > 0 {
                let Separator { key, is_clean } = child.separator;
                ensure(walk.floor <= key, "a separator is too low")?;
                let (last, others) = key.split_last().expect("a word");
                ensure(!is_clean || (*last == 0 && !walk.floor.starts_with(others)), "a separator is not clean")?;
                walk.floor = key;
            }
            let rows = self.check_node(child.node, Link::Branch(node.index()), depth + 1, walk)?;
            ensure(rows == child.rows, "a child's row count is wrong")?;
        }
        Ok(branch.rows_before(branch.len()))
    }

    fn check_leaf(&self, leaf: u32, walk: &mut Walk) -> Result<u32, &'static str> {
        let rows = self.leaves.at(leaf);
        ensure((1..self.leaf_rows()).contains(&rows.len()), "a leaf is empty or overfull")?;
        for row in 0..rows.len() {
            let (key, id) = (rows.key(row), rows.id(row));
            ensure(walk.floor <= key, "rows are out of order")?;
            ensure(key.last().is_none_or(|&word| word <= self.latest), "a key is later than the latest")?;
            ensure(!self.tracked || self.leaf_of(id) == Some(leaf), "a row is not at its id's home")?;
            if let Some(names) = walk.names {
                ensure(names.holds(id), "a row has no name")?;
                let tied = walk.previous.take().filter(|previous| previous.0 == key);
                ensure(tied.is_none_or(|tied| names.get(tied.1) < names.get(id)), "a tie is out of order")?;
                walk.previous = Some((key.clone(), id));
            }
            walk.floor = key;
        }
        Ok(rows.len() as u32)
    }

    #[cfg(test)]
    pub(super) fn levels(&self, tree: u32) -> usize {
        let first_child = |node: &Node| node.leaf().is_none().then(|| self.branch(node.index()).child(0));
        std::iter::successors(Some(self.root(tree).node), first_child).count()
    }
}
