//! Changes to one member that concern both what the board knows of it and its rows in the open views.

use super::members::{Entry, Fingerprint, Members, Topic};
use super::settings::limits;
use super::views::{HIDDEN, OpenView, RANKED, Views};
use crate::index::Id;

/// Whether the member has a row in an open view, or anything that stays without one.
pub fn exists(members: &Members, views: &Views, id: Id) -> bool {
    views.open().iter().any(|open| open.ranking.holds(id))
        || members.table().has_details(id)
        || members.deadlines().holds(id)
}

/// A member with nothing at all is the same as none, so its id can go at any time.
pub fn release_if_bare(members: &mut Members, views: &mut Views, id: Id) {
    if !members.table().is_hidden(id) && !exists(members, views, id) {
        views.open_mut().iter_mut().for_each(|open| open.release(members.table(), id));
        members.table_mut().release(id);
    }
}

pub fn set_group(members: &mut Members, views: &mut Views, id: Id, dimension: usize, value: &[u8]) {
    regroup(members, views.open_mut(), id, (dimension, value));
}

fn regroup(members: &mut Members, open: &mut [OpenView], id: Id, group: (usize, &[u8])) {
    members.table_mut().set_group(group, id, |transfer| open.iter_mut().for_each(|open| open.regroup(transfer)));
}

pub fn hide(members: &mut Members, views: &mut Views, id: Id, hidden: bool) {
    members.table_mut().set_hidden(id, hidden);
    let tree = if hidden { HIDDEN } else { RANKED };
    for open in views.open_mut() {
        if let Some(spot) = open.ranking.rows().locate(id).filter(|spot| spot.tree != tree) {
            open.put(members.table(), tree, id, &open.ranking.rows().key(spot), Some(spot));
        }
    }
}

pub fn remember_version(members: &mut Members, key: Fingerprint, version: u64, until: i64) {
    members.map_mut(Topic::Version).put(Entry { key, value: version as i64, until }, None);
}

/// As [`Effect::Remove`](super::Effect::Remove).
pub fn remove(members: &mut Members, views: &mut Views, id: Id, version: u64, until: i64) {
    views.open_mut().iter_mut().for_each(|open| open.remove(members.table(), id));
    clear_details(members, views.open_mut(), id, version, until);
    if !members.table().is_hidden(id) {
        members.table_mut().release(id);
    }
}

/// Removes a member that a trim left in no view, or only in parked ones. Its rows there are history, and stay.
pub fn evict(members: &mut Members, views: &mut Views, id: Id, until: i64) {
    clear_details(members, views.open_mut(), id, 0, until);
    release_if_bare(members, views, id);
}

/// The `open` views follow the member out of its groups.
pub fn clear_details(members: &mut Members, open: &mut [OpenView], id: Id, version: u64, until: i64) {
    let version = version.max(members.table().version(id));
    if version > 0 {
        remember_version(members, Fingerprint::new(members.names().get(id), &[]), version, until);
    }
    if members.table().may_have_details() {
        (0..limits::GROUPS).for_each(|dimension| regroup(members, open, id, (dimension, &[])));
        members.table_mut().set_meta(id, None);
        members.table_mut().set_version(id, 0);
    }
    members.set_deadline(id, None);
}
