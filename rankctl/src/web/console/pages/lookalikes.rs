//! What a search finds when no member has that very name.

use crate::web::console::scope::Scope;
use crate::web::console::trouble::Result;
use crate::web::console::ui::table::{Moves, Table};
use crate::web::console::ui::{self, Page, text};
use crate::web::console::watch::parse;
use axum::http::StatusCode;
use futures_util::StreamExt;
use maud::html;
use rankboard_client::redis::{self, Value};
use rankboard_client::{Call, Row};

/// A board has no index of the parts of names, so only its best rows are searched.
const SEARCHED: usize = 10_000;
/// With long metadata, fewer are.
const SEARCHED_BYTES: usize = 8 << 20;
/// The metadata of so many rows is read at a time. At its longest, that is about `SEARCHED_BYTES`.
const AT_ONCE: usize = 125;
const SHOWN: usize = 25;

/// A whole slice of a walk may have 64 MiB of metadata, so it is read apart from the walk.
async fn add_metadata(scope: &Scope, rows: &mut [Row]) -> Result<()> {
    let call = |row: &Row| {
        let key = &scope.board.keys()[scope.board.shard_of(&row.member)];
        Call::new(key, redis::cmd("RANK.GET").arg((key, &row.member, "VIEW", &scope.view, "WITHMETA"))).repeatable()
    };
    let calls: Vec<_> = rows.iter().map(call).collect();
    for (row, reply) in rows.iter_mut().zip(scope.board.client().pipeline(&calls).await) {
        row.meta = parse(parse::<Vec<Value>>(reply?)?.pop().unwrap_or(Value::Nil))?;
    }
    Ok(())
}

pub async fn page(scope: &Scope, typed: &[u8]) -> Result<Page> {
    let fold = |bytes: &[u8]| String::from_utf8_lossy(bytes).to_lowercase();
    let part = fold(typed.trim_ascii());
    let is_like = |row: &Row| {
        fold(&row.member).contains(&part) || row.meta.as_deref().is_some_and(|meta| fold(meta).contains(&part))
    };
    let (mut found, mut searched, mut bytes) = (Vec::new(), 0, 0);
    let mut rows = scope.board.rows(&scope.query_of(&scope.view)).into_stream().take(SEARCHED).chunks(AT_ONCE);
    while bytes < SEARCHED_BYTES
        && found.len() < SHOWN
        && let Some(slice) = rows.next().await
    {
        let mut slice = slice.into_iter().collect::<rankboard_client::Result<Vec<_>>>()?;
        add_metadata(scope, &mut slice).await?;
        searched += slice.len();
        bytes += slice.iter().flat_map(|row| &row.meta).map(Vec::len).sum::<usize>();
        found.extend(slice.into_iter().filter(is_like));
    }
    let full = found.len() >= SHOWN;
    found.truncate(SHOWN);
    let link = |member: &[u8]| scope.member(member);
    let names = scope.board.schema().score_names();
    let table =
        Table { subject: "Member", score_names: &names, moves: Moves::None, link: &link, groups: None, marked: None };
    let reach = match (full, searched >= SEARCHED || bytes >= SEARCHED_BYTES) {
        (true, _) => format!("The best {SHOWN}"),
        (false, true) => format!("Among the top {}", text::count(searched as u64)),
        (false, false) => String::new(),
    };
    let body = html! {
        header.heading {
            div { (scope.trail()) h1 { "Nobody is named “" (text::brief(typed)) "”" } }
            (scope.search(&String::from_utf8_lossy(typed)))
        }
        section.card.flush {
            header { h2 { "Partial matches " span.muted { (reach) } } }
            @if found.is_empty() {
                (ui::nothing("There are none", html! {
                    "A member’s exact name finds it at any rank. Letter case matters there."
                }))
            } @else { (table.draw(&found)) }
        }
    };
    Ok(Page::new("Search", body).status(StatusCode::NOT_FOUND))
}
