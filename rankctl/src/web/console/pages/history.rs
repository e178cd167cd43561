//! The chart of a member's rank over time, from the views that the board keeps.

use super::few_at_once;
use crate::cli::output::printable;
use crate::web::console::scope::{Scope, current_views};
use crate::web::console::trouble::{Result, Trouble};
use crate::web::console::ui::chart::{Axis, Column, Lines};
use crate::web::console::ui::{self, text};
use maud::{Markup, html};
use rankboard_client::View;

/// Each point is one look-up.
const POINTS: usize = 60;

/// Views that follow one another.
struct Series {
    /// What `over` calls it.
    id: String,
    label: String,
    /// Each view's name and short name, oldest first.
    views: Vec<(String, String)>,
}

/// `views` are newest first.
fn all_series(scope: &Scope, views: &[View]) -> Vec<Series> {
    let schema = scope.board.schema();
    let now = current_views(schema).into_iter().take(1).map(|view| (view, "Now".to_owned()));
    let dated = |prefix: &str| {
        let dated =
            views.iter().filter_map(|view| Some((view.name.clone(), view.name.strip_prefix(prefix)?.to_owned())));
        let mut dated: Vec<_> = dated.filter(|(_, date)| date.starts_with(|c: char| c.is_ascii_digit())).collect();
        dated.sort();
        dated
    };
    let mut series = Vec::new();
    for unit in schema.autosnaps.iter().map(|period| period.unit.as_str()) {
        let label = if schema.autosnaps.len() > 1 { format!("All time, by {unit}") } else { "All time".into() };
        let views = dated(&format!("all:{unit}:")).into_iter().chain(now.clone()).collect();
        series.push(Series { id: format!("all:{unit}"), label, views });
    }
    for unit in schema.periods.iter().map(|period| period.unit.as_str()) {
        series.push(Series { id: unit.into(), label: format!("Each {unit}"), views: dated(&format!("{unit}:")) });
    }
    let snapshots = views.iter().rev().filter(|view| view.frozen && view.from.is_none());
    let snapshots: Vec<_> =
        snapshots.map(|view| (view.name.clone(), printable(view.name.as_bytes()))).chain(now).collect();
    if snapshots.len() > 1 {
        series.push(Series { id: "snapshots".into(), label: "Snapshots".into(), views: snapshots });
    }
    series
}

pub async fn card(scope: &Scope, member: &[u8], views: &[View], over: Option<&str>) -> Result<Markup> {
    let all = all_series(scope, views);
    let find = |id: &str| all.iter().find(|series| series.id == id);
    let chosen = match over {
        Some(id) => Some(find(id).ok_or_else(|| Trouble::Request(format!("The board keeps no history by “{id}”.")))?),
        None => find(scope.view.split(':').next().unwrap_or_default()).or(all.first()),
    };
    let body = match chosen {
        Some(series) => chart(scope, member, &series.views[series.views.len().saturating_sub(POINTS)..]).await?,
        None => ui::nothing(
            "This board keeps no history",
            html! {
                "To keep each day’s standings, give it " code { "AUTOSNAP DAY KEEP 30" }
                " with " code { "rankctl alter" } "."
            },
        ),
    };
    let is_chosen = |series: &Series| chosen.is_some_and(|chosen| chosen.id == series.id);
    let choices =
        all.iter().map(|series| (&series.label[..], scope.member(member).with("over", &series.id), is_chosen(series)));
    Ok(html! {
        section.card #history data-live {
            header { h2 { "Rank over time" } @if !all.is_empty() { (ui::segments("History", choices)) } } (body)
        }
    })
}

async fn chart(scope: &Scope, member: &[u8], views: &[(String, String)]) -> Result<Markup> {
    let read = async |view: String| scope.board.get(member, &scope.query_of(&view)).await;
    let rows = few_at_once(views.iter().map(|(view, _)| read(view.clone())).collect()).await?;
    let ranks = || rows.iter().flatten().map(|row| row.rank);
    let (Some(best), Some(worst)) = (ranks().min(), ranks().max()) else {
        return Ok(ui::nothing("No rank to chart", html! { "The member has no rank in any of these views." }));
    };
    let x = |index: usize| if views.len() == 1 { 0.5 } else { index as f64 / (views.len() - 1) as f64 };
    let columns = views.iter().zip(&rows).enumerate().map(|(index, ((_, name), row))| Column {
        x: x(index),
        values: vec![row.as_ref().map(|row| row.rank as f64)],
        tip: match row {
            Some(row) => format!("{name}: rank {}, score {}", text::count(row.rank), row.score.join(" / ")),
            None => format!("{name}: no rank"),
        },
    });
    let mut labels =
        [0, (views.len() - 1) / 2, views.len() - 1].map(|index| (x(index), short(&views[index].1))).to_vec();
    labels.dedup();
    let description = format!(
        "Ranks from {} to {} in {}",
        text::count(best),
        text::count(worst),
        text::counted(views.len() as u64, "view")
    );
    let axis = Axis::of_ranks(best, worst, |rank| text::count(rank as u64));
    let chart =
        Lines { description: &description, axis, columns: &columns.collect::<Vec<_>>(), labels: &labels, dotted: true };
    Ok(html! { div.tall.deep[worst >= 100_000] { (chart.draw()) } })
}

/// A date or a snapshot's name, short enough for a phone.
fn short(name: &str) -> String {
    let (day, hour) = name.split_once('T').unwrap_or((name, ""));
    match jiff::civil::Date::strptime("%Y-%m-%d", day) {
        Ok(date) if hour.is_empty() => date.strftime("%-d %b").to_string(),
        Ok(date) if hour.len() == 2 => format!("{} {hour}h", date.strftime("%-d %b")),
        _ if name.chars().count() > 10 => name.chars().take(9).chain(['…']).collect(),
        _ => name.into(),
    }
}
