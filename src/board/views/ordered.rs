//! Rows in rank order and, on a board with dense ranks, their distinct scores.

use crate::index::{Checked, Forest, Id, Names, Probe, Spot, Tie, ensure, heap_fields};

#[derive(Clone)]
pub(super) struct OrderedRows {
    rows: Forest,
    /// For each tree of `rows`, each score once. A score's index there is its dense rank.
    scores: Option<Box<Forest>>,
}

heap_fields!(OrderedRows: rows, scores);

fn first(words: &[u64]) -> Probe<'_> {
    Probe { words, tie: Tie::First }
}

impl OrderedRows {
    /// `dense_words` is the width of a score, if dense ranks are wanted.
    pub(super) fn new(key_words: usize, dense_words: Option<usize>) -> Self {
        Self { rows: Forest::tracked(key_words), scores: dense_words.map(|words| Box::new(Forest::untracked(words))) }
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> &Forest {
        &self.rows
    }

    /// An empty one of the same shape.
    pub(super) fn blank(&self) -> Self {
        Self::new(self.rows.width(), self.scores.as_ref().map(|scores| scores.width()))
    }

    /// How many distinct scores of the tree are better than that of `key`.
    pub(super) fn scores_before(&self, tree: u32, key: &[u64]) -> usize {
        let scores = self.scores.as_ref().expect("a board with dense ranks");
        scores.count_before(tree, first(&key[..scores.width()]))
    }

    #[inline(always)]
    fn note_score(&mut self, tree: u32, key: &[u64]) {
        if let Some(scores) = &mut self.scores {
            let score = &key[..scores.width()];
            if !scores.matches(tree, scores.count_before(tree, first(score)), score) {
                scores.insert(tree, 0, first(score));
            }
        }
    }

    /// Gives `id` a row in `tree`, in place of its row at `old`.
    #[inline(always)]
    pub(super) fn put(&mut self, names: &Names, tree: u32, id: Id, key: &[u64], old: Option<Spot>) -> Spot {
        let probe = Probe { words: key, tie: Tie::Name(names, id) };
        match old {
            Some(old) if old.tree == tree && self.scores.is_none() => self.rows.relocate_row(old, id, probe),
            _ => self.replace(tree, id, probe, old),
        }
    }

    #[inline(never)]
    fn replace(&mut self, tree: u32, id: Id, probe: Probe, old: Option<Spot>) -> Spot {
        old.into_iter().for_each(|old| self.remove(old));
        self.note_score(tree, probe.words);
        self.rows.insert(tree, id, probe)
    }

    /// As [`Forest::append`].
    pub(super) fn append(&mut self, tree: u32, words: &[u64]) {
        self.rows.append(tree, words);
        words.chunks(self.rows.width() + 1).for_each(|row| self.note_score(tree, &row[1..]));
    }

    pub(super) fn remove(&mut self, spot: Spot) {
        if let Some(scores) = &mut self.scores {
            let key = self.rows.key(spot);
            let score = &key[..scores.width()];
            let neighbours = [spot.index.wrapping_sub(1), spot.index + 1];
            if !neighbours.into_iter().any(|index| self.rows.matches(spot.tree, index, score)) {
                scores.remove(scores.spot_at(spot.tree, scores.count_before(spot.tree, first(score))));
            }
        }
        self.rows.remove(spot);
    }

    pub(super) fn truncate(&mut self, tree: u32, keep: usize) {
        if keep >= self.rows.len(tree) {
            return;
        }
        self.rows.truncate(tree, keep);
        if self.scores.is_some() {
            let distinct = self.distinct(tree, keep);
            self.scores.iter_mut().for_each(|scores| scores.truncate(tree, distinct));
        }
    }

    /// How many distinct scores the first `rows` rows have.
    pub(super) fn distinct(&self, tree: u32, rows: usize) -> usize {
        let Some(last) = rows.checked_sub(1) else { return 0 };
        self.scores_before(tree, &self.rows.key(self.rows.spot_at(tree, last))) + 1
    }

    /// Frees one cut-off node. False if there is none.
    pub(super) fn sweep(&mut self) -> bool {
        let mut forests = std::iter::once(&mut self.rows).chain(self.scores.as_deref_mut());
        forests.find(|forest| forest.needs_sweep()).map(Forest::sweep).is_some()
    }

    pub(super) fn check(&self, names: &Names) -> Checked {
        self.rows.check(Some(names))?;
        let Some(scores) = &self.scores else { return Ok(()) };
        scores.check(None)?;
        for tree in 0..self.rows.trees_end().max(scores.trees_end()) {
            let mut expected: Vec<_> = self.rows.iter(tree).map(|(_, key)| key[..scores.width()].to_vec()).collect();
            expected.dedup();
            ensure(scores.iter(tree).map(|(_, key)| key.to_vec()).eq(expected), "the distinct scores are wrong")?;
        }
        Ok(())
    }
}
