//! A ranking as CSV, sent a slice at a time as the browser takes it.

use crate::cli::cell;
use crate::cli::print::Cell;
use crate::files::definition::Definition;
use crate::jobs::{export, server};
use crate::web::console::scope::{Scope, within_max_rows};
use crate::web::console::state::{DOWNLOADS, Visit};
use crate::web::console::trouble::{Result, Trouble};
use anyhow::Context;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use rankboard_client::{Extra, Row};
use tokio::sync::mpsc;

const SLICE: usize = 1_000;

type Pipe = mpsc::Sender<anyhow::Result<Vec<u8>>>;

pub async fn start(visit: Visit) -> Result<Response> {
    let mut scope = Scope::of(&visit).await?;
    // The period may turn during the download.
    scope.view = scope.board.resolve_view(Some(&scope.view)).await?;
    // Whatever is wrong with the request must show before the file begins.
    scope.board.top(1, &scope.query()).await?;
    let busy = |_| Trouble::Busy(format!("{DOWNLOADS} downloads are under way, which is the most at one time."));
    let turn = visit.console.downloads.clone().try_acquire_owned().map_err(busy)?;
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    let name: String = format!("{}-{}", scope.board.name(), scope.view).chars().map(safe).take(100).collect();

    let (pipe, mut slices) = mpsc::channel(1);
    tokio::spawn(async move {
        let sent =
            if scope.by.is_some() { send_groups(&scope, &pipe).await } else { send_members(&scope, &pipe).await };
        drop(turn);
        // This breaks the connection, so that no browser takes a part for the whole.
        if let Err(error) = sent {
            pipe.send(Err(error)).await.ok();
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")),
    ];
    Ok((headers, Body::from_stream(futures_util::stream::poll_fn(move |context| slices.poll_recv(context))))
        .into_response())
}

async fn send_members(scope: &Scope, pipe: &Pipe) -> anyhow::Result<()> {
    let definition = Definition::from_words(&scope.board.schema().create)?;
    send(pipe, heading(&export::header(&definition))).await?;
    let mut rows = scope.board.rows(&server::whole_rows(scope.query()));
    while let Some(slice) = rows.next_slice().await.transpose()? {
        send(pipe, lines(slice.iter().map(|row| export::cells(&definition, row)))).await?;
    }
    Ok(())
}

async fn send_groups(scope: &Scope, pipe: &Pipe) -> anyhow::Result<()> {
    fn cells(row: &Row) -> Vec<Cell<'_>> {
        let mut cells = vec![Cell::Plain(row.rank.to_string()), Cell::Text(Some(&row.member))];
        cells.extend(row.score.iter().cloned().chain(row.count.map(|count| count.to_string())).map(Cell::Plain));
        cells
    }
    let names = ["rank"].into_iter().chain(scope.by.as_deref()).chain(scope.board.schema().score_names());
    let names: Vec<_> = names.chain(["members"]).map(str::to_owned).collect();
    send(pipe, heading(&names)).await?;
    // Over shards, any read of totals fetches them all.
    let (mut offset, mut slice) = (0, if scope.board.keys().len() > 1 { usize::MAX } else { SLICE });
    let query = scope.query().with(Extra::Count);
    loop {
        let rows;
        (slice, rows) = within_max_rows(slice, |slice| scope.board.page(offset, slice, &query)).await?;
        send(pipe, lines(rows.iter().map(cells))).await?;
        if rows.len() < slice {
            return Ok(());
        }
        offset += slice as u64;
    }
}

fn heading(names: &[String]) -> anyhow::Result<Vec<u8>> {
    lines([names.iter().map(|name| Cell::Text(Some(name.as_bytes()))).collect()])
}

fn lines<'a>(rows: impl IntoIterator<Item = Vec<Cell<'a>>>) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let text = |cell| match cell {
        Cell::Text(bytes) => bytes.map(cell::encode).unwrap_or_default(),
        Cell::Plain(text) => text,
    };
    rows.into_iter().try_for_each(|cells| writer.write_record(cells.into_iter().map(text)))?;
    Ok(writer.into_inner()?)
}

async fn send(pipe: &Pipe, lines: anyhow::Result<Vec<u8>>) -> anyhow::Result<()> {
    pipe.send(Ok(lines?)).await.ok().context("the browser has left")
}
