//! A board's definition in plain words.

use crate::cli::output::printable;
use crate::web::console::address::Address;
use crate::web::console::scope::{Scope, current_views};
use crate::web::console::state::Visit;
use crate::web::console::trouble::Result;
use crate::web::console::ui::{Page, text};
use crate::web::console::watch::parse;
use maud::{Markup, html};
use rankboard_client::redis::{self, Value};
use rankboard_client::{Call, Field, FieldType, Period, Schema, TieBreak, Ties};
use std::collections::HashMap;
use std::time::Duration;

/// What `RANK.INFO` says beyond the client's [`Schema`].
struct Settings {
    late: Duration,
    alert_top: u64,
    alert_jump: u64,
}

pub async fn page(visit: Visit) -> Result<Page> {
    let scope = Scope::of(&visit).await?;
    let (info, key) = (scope.board.info().await?, &scope.board.keys()[0]);
    let reply = scope.board.client().call(Call::new(key, redis::cmd("RANK.INFO").arg(key)).repeatable()).await?;
    let mut facts: HashMap<String, Value> = parse(reply)?;
    let mut number = |name| parse::<u64>(facts.remove(name).unwrap_or(Value::Int(0)));
    let settings = Settings {
        late: Duration::from_secs(number("late")?),
        alert_top: number("alerttop")?,
        alert_jump: number("alertjump")?,
    };
    let (schema, shards) = (&info.schema, scope.board.keys().len());
    let sections = [
        ("Order", order(schema)),
        ("Ties", ties(schema)),
        ("Scores", html! { @for field in &schema.fields { p { (describe(field)) } } }),
        ("Groups", groups(schema)),
        ("Time", calendar(schema, &settings)),
        ("Upkeep", upkeep(schema, &settings, shards > 1)),
    ];
    Ok(Page::new(
        format!("{} · Rules", scope.board.name()),
        html! {
            (scope.heading("/rules"))
            @if info.rebuilding {
                p.notice {
                    "The board is changing over to new weights or totals. Until that is done, these rules hold."
                }
            }
            div.columns {
                section.card { dl.rules {
                    @for (topic, sentences) in sections.iter().filter(|(_, sentences)| !sentences.0.is_empty()) {
                        div { dt { (topic) } dd.prose { (sentences) } }
                    }
                } }
                aside {
                    section.card {
                        header {
                            h2 { "Size" } a href=(Address::new("/streams").with("q", scope.board.name())) { "Streams" }
                        }
                        dl.facts {
                            dt { "Members" } dd { (text::count(info.members)) }
                            dt { "Memory" } dd { (text::bytes(info.memory as f64)) }
                            dt { @if shards > 1 { "Keys" } @else { "Key" } }
                            dd {
                                code { (text::name(key)) }
                                @if shards > 1 { " to " code { (text::name(&scope.board.keys()[shards - 1])) } }
                            }
                        }
                    }
                    section.card {
                        header { h2 { "Definition" } }
                        pre { "RANK.CREATE " (word(key)) @for part in &schema.create { " " (word(part)) } }
                    }
                }
            }
        },
    ))
}

/// As the `redis-cli` prompt reads it.
fn word(text: &str) -> String {
    let plain = !text.is_empty() && printable(text.as_bytes()) == text && !text.contains([' ', '"', '\'', '\\']);
    if plain { text.into() } else { format!("\"{}\"", text.as_bytes().escape_ascii()) }
}

fn term(name: &str) -> Markup {
    html! { strong { (text::name(name)) } }
}

/// One line for a list of boards.
pub fn summary(schema: &Schema) -> Markup {
    let periods = schema.periods.iter().map(|period| period.unit.as_str());
    html! {
        @match schema.fields.first() {
            Some(first) if !schema.weighted() => {
                (if first.ascending { "Lowest " } else { "Highest " }) (text::brief(&first.name))
            },
            _ => "Weighted total",
        }
        @if schema.fades() { ", fading" }
        @if !schema.periods.is_empty() { " · each " (text::list(periods)) }
        @for window in &schema.windows { " · " (text::view(&window.name()).to_lowercase()) }
        @if !schema.groups.is_empty() { " · by " (text::list(schema.groups.iter().map(text::brief))) }
    }
}

/// How the rows of one ranking are ordered.
pub fn order_in(scope: &Scope) -> Markup {
    let schema = scope.board.schema();
    html! {
        (order(schema))
        @if schema.weighted() && !current_views(schema).contains(&scope.view) {
            p { "Those are the present weights. A finished view keeps the ones that it had." }
        }
        @if let Some(group) = &scope.by { p { "Each " (term(group)) " has the sum of its members’ scores." } }
    }
}

fn order(schema: &Schema) -> Markup {
    let best = |field: &Field| html! { (if field.ascending { "lowest " } else { "highest " }) (term(&field.name)) };
    let rest = schema.fields.iter().skip(usize::from(!schema.weighted()));
    html! {
        p {
            @if schema.weighted() {
                "The highest " strong { "total" } " ranks first. It is "
                @for (index, field) in schema.fields.iter().enumerate() {
                    @let weight = field.weight.as_deref().unwrap_or("0");
                    @match weight.strip_prefix('-') {
                        Some(size) => { (if index > 0 { " − " } else { "−" }) (size) },
                        None => { @if index > 0 { " + " } (weight) },
                    }
                    "\u{a0}×\u{a0}" (term(&field.name))
                }
                "."
            } @else if let Some(first) = schema.fields.first() { "The " (best(first)) " ranks first." }
            @for (index, field) in rest.enumerate() {
                (if index == 0 { " On a tie it is the " } else { ", then the " }) (best(field))
            }
            @if schema.weighted() || schema.fields.len() > 1 { "." }
        }
    }
}

pub fn ties(schema: &Schema) -> Markup {
    let ahead = match schema.tiebreak {
        TieBreak::First => "Among equal scores, whoever got there first is ahead.",
        TieBreak::Last => "Among equal scores, whoever got there last is ahead.",
        _ => "Equal scores are in the order of the members’ names.",
    };
    let numbered = match schema.ties {
        Ties::Unique => "Everyone has a rank of their own.",
        Ties::Shared => "They share a rank, so ranks may run 1, 2, 2, 4.",
        _ => "They share a rank, and no rank is skipped.",
    };
    html! { p { (ahead) " " (numbered) } }
}

fn describe(field: &Field) -> Markup {
    html! {
        (term(&field.name))
        @if let Some((above, below)) = &field.ratio {
            " is " (term(above)) " divided by " (term(below))
            @if let FieldType::Decimal(digits) = field.kind { ", to " (text::counted(digits.into(), "decimal")) }
            ". It has no value until " (term(below)) " is "
            @if let Some(least) = &field.atleast { "at least " (least) } @else { "above 0" }
        } @else if let Some(halflife) = field.halflife {
            " fades, to half its value every " (text::length(halflife))
        } @else {
            @match field.kind {
                FieldType::Int => " is a whole number",
                FieldType::Decimal(digits) => { " is exact, with " (text::counted(digits.into(), "decimal")) },
                _ => " is a floating-point number",
            }
        }
        "."
        @if let Some((amount, unit)) = &field.cap {
            " A member can gain at most " (text::score(amount)) " each " (unit.as_str()) ", and the excess is dropped."
        }
    }
}

fn groups(schema: &Schema) -> Markup {
    html! {
        @for group in &schema.groups {
            p {
                "Each " (term(group)) " has a ranking of its own members."
                @if schema.totals.contains(group) {
                    " They are also ranked against each other, by the sum of their members’ scores."
                }
            }
        }
    }
}

fn calendar(schema: &Schema, settings: &Settings) -> Markup {
    let kept = |period: &Period| {
        html! {
            @match period.keep {
                0 => "No earlier one is kept",
                1 => "The last one is kept",
                keep => { "The last " (text::count(keep)) " are kept" },
            }
            @if period.top > 0 { ", cut to the best " (text::counted(period.top, "row")) }
            "."
        }
    };
    let dated = !schema.periods.is_empty() || !schema.autosnaps.is_empty() || !schema.windows.is_empty();
    html! {
        p { @if schema.noall { "There is no all-time ranking." } @else { "Scores count towards an all-time ranking." } }
        @for period in &schema.periods {
            p { "A new ranking starts every " strong { (period.unit.as_str()) } ". " (kept(period)) }
        }
        @for window in &schema.windows {
            p {
                "A rolling window ranks what was gained in the last "
                strong { (text::counted(window.n, window.unit.as_str())) } "."
            }
        }
        @for period in &schema.autosnaps {
            p {
                "The all-time standings are saved at the end of every " strong { (period.unit.as_str()) }
                ". " (kept(period))
            }
        }
        @if !schema.periods.is_empty() {
            p { "A period takes late scores for " (text::length(settings.late)) " after its end, and is then frozen." }
        }
        @if dated || schema.fields.iter().any(|field| field.cap.is_some()) {
            p {
                "Days begin at " (schema.daystart) " in the zone " (schema.tz) ", and weeks on "
                (if schema.weekstart == "sun" { "Sunday" } else { "Monday" }) "."
            }
        }
    }
}

fn upkeep(schema: &Schema, settings: &Settings, sharded: bool) -> Markup {
    let each = if sharded { " of each shard" } else { "" };
    html! {
        @if !schema.dedup.is_zero() {
            p { "An event that is sent again with the same ID within " (text::length(schema.dedup)) " counts once." }
        }
        @if !schema.member_ttl.is_zero() {
            p { "A member who does not score for " (text::length(schema.member_ttl)) " is removed." }
        }
        @if schema.maxlen > 0 {
            p { "Only the best " (text::count(schema.maxlen)) (each) " are kept. Whoever falls below is forgotten." }
        }
        @if settings.alert_top > 0 {
            p {
                "An alert goes out when someone enters or leaves the top " (text::count(settings.alert_top)) (each)
                @if settings.alert_jump > 0 {
                    ", or ends there after rising " (text::counted(settings.alert_jump, "place")) " or more"
                }
                "."
            }
        }
    }
}
