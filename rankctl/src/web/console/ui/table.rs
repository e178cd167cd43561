//! Rows of a ranking.

use super::text;
use crate::web::console::address::{Address, encode};
use maud::{Markup, html};
use rankboard_client::Row;

/// What the arrows beside the ranks tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Moves {
    None,
    /// The change from [`Row::since`].
    Since,
    /// The change since the page was opened, which its script works out.
    Live,
}

/// Where a member leads, and where a group's value does.
pub type MemberLink<'a> = &'a dyn Fn(&[u8]) -> Address;
pub type GroupLink<'a> = &'a dyn Fn(&str, &[u8]) -> Address;

pub struct Table<'a> {
    /// What the rows are of.
    pub subject: &'a str,
    pub score_names: &'a [&'a str],
    pub moves: Moves,
    pub link: MemberLink<'a>,
    /// The groups that have columns.
    pub groups: Option<(&'a [String], GroupLink<'a>)>,
    /// The member whose row stands out.
    pub marked: Option<&'a [u8]>,
}

impl Table<'_> {
    pub fn draw(&self, rows: &[Row]) -> Markup {
        let counted = rows.iter().any(|row| row.count.is_some());
        let groups = || self.groups.iter().flat_map(|(groups, link)| groups.iter().map(move |group| (group, link)));
        html! {
            div.scroll { table.ranking data-moves[self.moves == Moves::Live] {
                thead { tr {
                    th.rank scope="col" { "Rank" }
                    @if self.moves != Moves::None { th.move scope="col" { span.unseen { "Movement" } } }
                    th.who scope="col" { (text::brief(self.subject)) }
                    @for (group, _) in groups() { th.wide scope="col" { (text::brief(group)) } }
                    @if counted { th.end.wide scope="col" { "Members" } }
                    @for (index, name) in self.score_names.iter().enumerate() {
                        th.end.wide[index > 0] scope="col" { (text::brief(name)) }
                    }
                } }
                tbody { @for row in rows {
                    tr.marked[self.marked == Some(&row.member)] data-id=(encode(&row.member)) data-rank=(row.rank) {
                        td.rank { (rank(row.rank)) }
                        @if self.moves != Moves::None {
                            td.move { @if self.moves == Moves::Since { (movement(row.since, row.rank)) } }
                        }
                        td.who { (who(&row.member, row.meta.as_deref(), &(self.link)(&row.member))) }
                        @for (group, link) in groups() {
                            td.wide { @if let Some((_, value)) = row.groups.iter().find(|(own, _)| own == group) {
                                a.group href=(link(group, value)) { (text::brief(value)) }
                            } }
                        }
                        @if counted { td.end.wide.muted { (text::count(row.count.unwrap_or(0))) } }
                        @for index in 0..self.score_names.len() {
                            td.end.score[index == 0].wide[index > 0].muted[index > 0] {
                                (text::score(row.score.get(index).map_or("", String::as_str)))
                            }
                        }
                    }
                } }
            } }
        }
    }
}

pub fn rank(rank: u64) -> Markup {
    html! {
        @match rank {
            0 => span.chip.bad { "Banned" },
            1..=3 => span class={ "medal place" (rank) } { (rank) },
            _ => span.place { (text::count(rank)) },
        }
    }
}

pub fn who(member: &[u8], meta: Option<&[u8]>, address: &Address) -> Markup {
    html! {
        a.member href=(address) data-row {
            (text::badge(member))
            span.names {
                span.name { (text::brief(member)) }
                @if let Some(meta) = meta.filter(|meta| !meta.is_empty()) { " " span.meta { (text::brief(meta)) } }
            }
        }
    }
}

/// The script draws the same for [`Moves::Live`].
pub fn movement(before: Option<u64>, now: u64) -> Markup {
    html! {
        @match before {
            None => span.new { "new" },
            Some(before) if before == now => {},
            Some(before) => {
                @let (class, word) = if before > now { ("up", "Up ") } else { ("down", "Down ") };
                span class=(class) { span.unseen { (word) } (text::count(before.abs_diff(now))) }
            }
        }
    }
}
