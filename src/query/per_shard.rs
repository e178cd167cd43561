//! A list that usually has one item.

use std::ops::Deref;

/// It needs no allocation for one item and, unlike a `SmallVec`, is covariant in `T`.
pub enum PerShard<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Default for PerShard<T> {
    #[inline(always)]
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> PerShard<T> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        match self {
            Self::Many(items) if items.capacity() == 0 => *self = Self::One(item),
            _ => self.push_another(item),
        }
    }

    fn push_another(&mut self, item: T) {
        let mut items = match std::mem::take(self) {
            Self::One(first) => {
                let mut items = Vec::with_capacity(16);
                items.push(first);
                items
            }
            Self::Many(items) => items,
        };
        items.push(item);
        *self = Self::Many(items);
    }
}

impl<T> Deref for PerShard<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}
