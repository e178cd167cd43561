//! The board and the ranking that an address names, and the heading that a board's pages share.

use super::address::{Address, KEEP};
use super::state::{Purpose, Visit};
use super::trouble::{Result, Trouble};
use super::ui::{Icon, text};
use crate::jobs::server::TEMPORARY;
use maud::{Markup, html};
use rankboard_client::{Board, Call, Client, Error, Query, Schema, Shards, Ties, View, Window, redis};

const MAX_SHARDS: u64 = 16_384;
/// How many frozen views a menu offers. The page of views has them all.
const MENU_VIEWS: usize = 100;

pub struct Scope {
    pub board: Board,
    /// The view's name as given, which may be relative.
    pub view: String,
    pub group: Option<(String, Vec<u8>)>,
    pub by: Option<String>,
    /// The board's own parameters.
    home: Address,
}

impl Scope {
    pub async fn of(visit: &Visit) -> Result<Self> {
        let (address, opened) = (&visit.address, &visit.console.opened);
        let id =
            Address::default().maybe("board", address.bytes("board")).maybe("shards", address.bytes("shards")).query();
        // To open a board is to ask each shard for `RANK.INFO`, which costs more than all the reads of a tick.
        if let Some(board) = opened.get(&id).filter(|_| visit.purpose == Purpose::Tick) {
            return Self::on(board, address);
        }
        let scope = Self::at(&visit.client().await?, address).await?;
        opened.insert(id, scope.board.clone());
        Ok(scope)
    }

    pub async fn at(client: &Client, address: &Address) -> Result<Self> {
        address.required("board")?;
        let name = address.text("board")?.unwrap_or_default();
        let shards = address.number("shards", MAX_SHARDS)?.map_or(Shards::None, |count| Shards::Count(count as u32));
        let board = match client.open(name, shards).await {
            Err(Error::ShardMismatch(_)) if shards == Shards::None => {
                client.open(name, Shards::Count(count_shards(client, name).await?)).await?
            }
            board => board?,
        };
        if board.schema().create.is_empty() {
            let why = format!("“{name}” is a sorted set. Make a board of it with: rankctl import NEWKEY --zset {name}");
            return Err(Trouble::Request(why));
        }
        Self::on(board, address)
    }

    fn on(board: Board, address: &Address) -> Result<Self> {
        let shards = (board.keys() != [board.name()]).then(|| board.keys().len() as u32);
        let group = address.text("group")?.zip(address.bytes("value"));
        Ok(Self {
            view: address.text("view")?.map_or_else(|| default_view(board.schema()), str::to_owned),
            group: group.map(|(group, value)| (group.into(), value.into())),
            by: address.text("by")?.map(str::to_owned),
            home: board_address(board.name(), shards),
            board,
        })
    }

    /// Dense ranks cannot be added up over shards.
    pub fn blurs_ties(&self) -> bool {
        self.board.keys().len() > 1 && self.board.schema().ties == Ties::Dense
    }

    /// All the members of a view.
    pub fn query_of(&self, view: &str) -> Query {
        let query = Query::new().view(view);
        if self.blurs_ties() { query.ties(Ties::Shared) } else { query }
    }

    pub fn query(&self) -> Query {
        let query = self.by.iter().fold(self.query_of(&self.view), Query::by);
        self.group.iter().fold(query, |query, (group, value)| query.within(group, value))
    }

    /// A page of the board.
    pub fn page(&self, path: &str) -> Address {
        self.home.at(path)
    }

    /// A page of the board, for this view.
    pub fn page_in_view(&self, path: &str) -> Address {
        self.page(path).maybe("view", Some(&self.view).filter(|view| **view != default_view(self.board.schema())))
    }

    /// A page of the board, for this view and group.
    pub fn page_in_scope(&self, path: &str) -> Address {
        let (group, value) = self.group.clone().unzip();
        self.page_in_view(path).maybe("group", group).maybe("value", value).maybe("by", self.by.as_ref())
    }

    pub fn member(&self, member: &[u8]) -> Address {
        self.page_in_view("/member").with("member", member)
    }

    pub fn within(&self, group: &str, value: &[u8]) -> Address {
        self.page_in_view("/ranking").with("group", group).with("value", value)
    }

    /// The views, newest first, without those that jobs hold for themselves.
    pub async fn views(&self) -> Result<Vec<View>> {
        let mut views = self.board.views().await?;
        views.retain(|view| !view.name.starts_with(TEMPORARY));
        views.sort_by(|a, b| (a.frozen, a.to.is_some(), &b.to).cmp(&(b.frozen, b.to.is_some(), &a.to)));
        Ok(views)
    }

    /// The views for a menu, which is not live.
    pub async fn menu_views(&self, visit: &Visit) -> Result<Vec<View>> {
        if visit.purpose == Purpose::Visit { self.views().await } else { Ok(Vec::new()) }
    }

    /// The options of a menu that sets `param` to a view.
    pub fn view_options(&self, param: &str, chosen: Option<&str>, views: &[View]) -> Markup {
        let schema = self.board.schema();
        let periods = schema.periods.iter().filter(|period| period.keep > 0).map(|period| ("", period));
        let previous = periods.chain(schema.autosnaps.iter().map(|period| ("all:", period)));
        let previous = previous.map(|(prefix, period)| format!("{prefix}{}:-1", period.unit.as_str())).collect();
        let frozen = |dated: bool| {
            let views = views.iter().filter(move |view| view.frozen && view.from.is_some() == dated);
            views.take(MENU_VIEWS).map(|view| view.name.clone()).collect::<Vec<_>>()
        };
        let lists = [
            ("Now", current_views(schema)),
            ("Previous", previous),
            ("Snapshots", frozen(false)),
            ("History", frozen(true)),
        ];
        let unlisted = chosen.filter(|chosen| !lists.iter().any(|(_, names)| names.iter().any(|name| name == chosen)));
        let option = |name: &str| {
            let part = Address::default().with(param, name).query();
            html! { option value=(part) selected[chosen == Some(name)] { (text::view(name)) } }
        };
        html! {
            @if let Some(name) = unlisted { (option(name)) }
            @for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
                optgroup label=(label) { @for name in names { (option(name)) } }
            }
        }
    }

    pub fn view_menu(&self, views: &[View]) -> Markup {
        html! {
            label.field { span { "View" } select name=(KEEP) { (self.view_options("view", Some(&self.view), views)) } }
        }
    }

    /// The way back from a page that is about a part of the board.
    pub fn trail(&self) -> Markup {
        html! {
            nav.trail aria-label="Breadcrumb" {
                a href="/" { "Boards" }
                a href=(self.page_in_view("/ranking")) { (text::name(self.board.name())) }
            }
        }
    }

    pub fn search(&self, typed: &str) -> Markup {
        self.page_in_view("/member").form(
            "search",
            html! {
                (Icon::Search)
                input type="search" name="member" value=(typed) placeholder="Find a member" aria-label="Find a member"
                required
                    autocomplete="off" autocapitalize="off" spellcheck="false" data-key="/";
                kbd { "/" }
            },
        )
    }

    /// The board's name and tabs. `tab` is the path of this page.
    pub fn heading(&self, tab: &str) -> Markup {
        let tabs = [("/ranking", "Ranking"), ("/rules", "Rules"), ("/views", "Views"), ("/hidden", "Banned")];
        let shards = self.board.keys().len() as u64;
        html! {
            header.heading {
                div {
                    nav.trail aria-label="Breadcrumb" { a href="/" { "Boards" } }
                    h1 {
                        (text::name(self.board.name())) @if shards > 1 {
                            " " span.chip { (text::counted(shards, "shard")) }
                        }
                    }
                }
                (self.search(""))
            }
            nav.tabs aria-label="Board" {
                @for (path, label) in tabs {
                    a href=(self.page(path)) aria-current=[(path == tab).then_some("page")] { (label) }
                }
            }
        }
    }
}

pub fn board_address(name: &str, shards: Option<u32>) -> Address {
    Address::new("/ranking").with("board", name).maybe("shards", shards.map(|count| count.to_string()))
}

/// The open views by the names that do not age. The first is the default.
pub fn current_views(schema: &Schema) -> Vec<String> {
    let mut units: Vec<_> = schema.periods.iter().map(|period| period.unit).collect();
    units.sort();
    let named = (!schema.noall).then_some("all").into_iter().chain(units.into_iter().map(|unit| unit.as_str()));
    named.map(str::to_owned).chain(schema.windows.iter().map(Window::name)).collect()
}

fn default_view(schema: &Schema) -> String {
    current_views(schema).into_iter().next().unwrap_or_default()
}

/// Bisects for the first of `name:0`, `name:1` and so on that is missing.
async fn count_shards(client: &Client, name: &str) -> Result<u32> {
    let (mut there, mut missing) = (0, MAX_SHARDS as u32);
    while there + 1 < missing {
        let middle = there.midpoint(missing);
        let key = format!("{name}:{middle}");
        match client.call(Call::new(&key, redis::cmd("EXISTS").arg(&key)).repeatable()).await? {
            redis::Value::Int(0) => missing = middle,
            _ => there = middle,
        }
    }
    Ok(missing)
}

/// Reads with `rows`, or with fewer where the server's `rank.max-rows` is lower.
pub async fn within_max_rows<T, F>(mut rows: usize, read: impl Fn(usize) -> F) -> rankboard_client::Result<(usize, T)>
where
    F: Future<Output = rankboard_client::Result<T>>,
{
    loop {
        match read(rows).await {
            Err(Error::Server(why)) if rows > 1 && why.contains("rank.max-rows") => rows /= 2,
            result => return result.map(|found| (rows, found)),
        }
    }
}
