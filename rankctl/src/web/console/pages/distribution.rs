//! How a ranking's scores are spread. It takes a few dozen look-ups by rank and by score, however large the board is.

use super::few_at_once;
use crate::web::console::scope::Scope;
use crate::web::console::trouble::Result;
use crate::web::console::ui::chart::{self, Bar};
use crate::web::console::ui::text;
use maud::{Markup, html};
use rankboard_client::{FieldType, Query, Row, Schema};

const MAX_BARS: f64 = 48.0;
const CUT_OFFS: [(u64, &str); 3] = [(1, "Top 1%"), (10, "Top 10%"), (50, "Median")];
/// One row in so many, at each end, does not stretch the scale. The outer bars count them.
const OUTLIERS: u64 = 200;

/// Where the scores are read from.
enum Source<'a> {
    Server(&'a Scope, Query),
    /// Over shards, each read of group totals fetches them all, so that is done once.
    Fetched(Vec<Row>),
}

impl Source<'_> {
    /// The first value of a row, counted from 1. It is empty for a nil ratio, or if the row has gone.
    async fn value_at(&self, row: u64) -> Result<String> {
        let row = match self {
            Self::Server(scope, query) => scope.board.page(row - 1, 1, query).await?.pop(),
            Self::Fetched(rows) => rows.get(row as usize - 1).cloned(),
        };
        Ok(row.and_then(|row| row.score.into_iter().next()).unwrap_or_default())
    }

    /// How many values are `low` or more, and under `high`.
    async fn count(&self, low: String, high: String) -> Result<u64> {
        Ok(match self {
            Self::Server(scope, query) => scope.board.count_between(&low, &format!("({high}"), query).await?,
            Self::Fetched(rows) => {
                let range = number(&low).unwrap_or_default()..number(&high).unwrap_or_default();
                rows.iter().filter_map(|row| number(row.score.first()?)).filter(|value| range.contains(value)).count()
                    as u64
            }
        })
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok()
}

/// Bars of one round width. Their edges are exact as text, so every score is counted once.
#[derive(Debug, PartialEq)]
struct Scale {
    digit: i64,
    exponent: i32,
    /// The first bar's lower edge, in widths.
    first: i64,
    bars: i64,
}

impl Scale {
    fn new(low: f64, high: f64, finest: f64, values: u64) -> Self {
        let most = (3.0 * (values as f64).sqrt()).clamp(10.0, MAX_BARS);
        // A double cannot tell edges apart that are closer than this.
        let finest = finest.max(low.abs().max(high.abs()) * 1e-13).max(1e-300);
        let (digit, exponent) = chart::round_step((high / most - low / most).max(finest));
        let bar_of = |value: f64| (value / (digit as f64 * 10_f64.powi(exponent)) + 1e-9).floor() as i64;
        Self { digit, exponent, first: bar_of(low), bars: bar_of(high) - bar_of(low) + 1 }
    }

    fn edge(&self, bar: i64) -> String {
        format!("{}e{}", (self.first + bar) * self.digit, self.exponent)
    }

    fn edge_value(&self, bar: i64) -> f64 {
        number(&self.edge(bar)).unwrap_or_default()
    }

    /// From 0 to 1.
    fn x(&self, value: f64) -> f64 {
        let widths = value / (self.digit as f64 * 10_f64.powi(self.exponent));
        ((widths - self.first as f64) / self.bars as f64).clamp(0.0, 1.0)
    }

    fn label(&self, bar: i64) -> String {
        let value = self.edge_value(bar);
        if value != 0.0 && !(1e-6..1e15).contains(&value.abs()) { format!("{value:e}") } else { value.to_string() }
    }

    /// A few round edges. Where short forms would read alike, there are only the two ends.
    fn labels(&self) -> Vec<(f64, String)> {
        let (digit, exponent) = chart::round_step((self.bars * self.digit) as f64 / 5.0);
        let every = digit * 10_i64.pow(exponent.max(0) as u32);
        let edges = || (0..=self.bars).filter(|bar| self.edge_value(*bar).is_finite());
        let round = edges().filter(|bar| (self.first + bar) * self.digit % every == 0);
        let labels: Vec<_> =
            round.map(|bar| (bar as f64 / self.bars as f64, text::amount(self.edge_value(bar)))).collect();
        let distinct = labels.len() > 1 && labels.windows(2).all(|pair| pair[0].1 != pair[1].1);
        let ends = edges().filter(|bar| [0, self.bars].contains(bar));
        if distinct { labels } else { ends.map(|bar| (bar as f64 / self.bars as f64, self.label(bar))).collect() }
    }
}

/// The smallest difference between two first values.
fn finest(schema: &Schema, sample: &str) -> f64 {
    let floats = schema.fields.first().is_some_and(|field| field.kind == FieldType::Float);
    let decimals = sample.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    if floats {
        number(sample).filter(|value| *value != 0.0).map_or(1e-9, |value| value.abs() * 1e-6)
    } else {
        10_f64.powi(-(decimals as i32))
    }
}

pub async fn card(scope: &Scope, total: u64) -> Result<Markup> {
    let (schema, query) = (scope.board.schema(), scope.query());
    let source = match scope.by.is_some() && scope.board.keys().len() > 1 {
        true => Source::Fetched(scope.board.top(usize::MAX, &query).await?),
        false => Source::Server(scope, query),
    };
    // Nil ratios rank last, and lie in no range.
    let valued = source.count("-inf".into(), "+inf".into()).await?;
    let name = schema.score_names().first().copied().unwrap_or_default();
    let card = |body| {
        html! {
            section.card #distribution data-live { header { h2 { "Distribution of " (text::brief(name)) } } (body) }
        }
    };
    if valued == 0 || total == 0 {
        return Ok(card(html! { p.muted { "There are no scores to chart." } }));
    }
    // A view that was frozen with a `TOP` knows how many it had, but not how many of a group. Each shard was cut by
    // itself, so rows may be missing beyond one shard's share.
    let trimmed =
        Some(scope.board.view_of(&scope.query_of(&scope.view)).await?).filter(|view| view.total > view.members);
    let (everyone, known) = match &trimmed {
        None => (total, total),
        Some(_) if scope.group.is_some() => (total, 0),
        Some(view) => (view.total, view.members / scope.board.keys().len() as u64),
    };
    let cut_rows = CUT_OFFS.map(|(percent, _)| (everyone * percent).div_ceil(100));
    let rows = [1 + valued / OUTLIERS, valued - valued / OUTLIERS].into_iter();
    let rows = rows.chain(cut_rows.into_iter().filter(|row| *row <= known));
    let values = few_at_once(rows.map(|row| source.value_at(row)).collect()).await?;
    let (ends, cuts) = values.split_at(2);
    let (best, worst) = (number(&ends[0]).unwrap_or_default(), number(&ends[1]).unwrap_or_default());
    let scale = Scale::new(best.min(worst), best.max(worst), finest(schema, &ends[0]), valued);

    let bound = |bar, open: &str| if (1..scale.bars).contains(&bar) { scale.edge(bar) } else { open.into() };
    let counts = (0..scale.bars).map(|bar| source.count(bound(bar, "-inf"), bound(bar + 1, "+inf")));
    let counts = few_at_once(counts.collect()).await?;
    let marks: Vec<_> = cuts
        .iter()
        .zip(&CUT_OFFS[..2])
        .filter_map(|(value, (_, label))| Some((scale.x(number(value)?), *label)))
        .collect();
    let ascending = !schema.weighted() && schema.fields.first().is_some_and(|field| field.ascending);
    let bar = |(bar, count): (i64, u64)| {
        let middle = (bar as f64 + 0.5) / scale.bars as f64;
        let range = match (bar == 0, bar + 1 == scale.bars) {
            (true, true) => "All".into(),
            (true, false) => format!("Under {}", scale.label(1)),
            (false, true) => format!("{} or more", scale.label(bar)),
            (false, false) => format!("{} to under {}", scale.label(bar), scale.label(bar + 1)),
        };
        let tier = marks.iter().filter(|(x, _)| (middle < *x) == ascending).count();
        Bar { count, tier, tip: format!("{range}: {}", text::count(count)) }
    };
    let bars: Vec<_> = (0..).zip(counts).map(bar).collect();
    Ok(card(html! {
        (chart::bars("How many have each score", &bars, &marks, &scale.labels()))
        @if let Some(view) = &trimmed {
            p.note {
                "This view kept " (text::count(view.members)) " of its " (text::counted(view.total, "member"))
                ", and the chart has no others."
            }
        }
        dl.cutoffs {
            @for (index, (((_, label), value), row)) in CUT_OFFS.iter().zip(cuts).zip(cut_rows).enumerate() {
                div {
                    dt {
                        span class={ "swatch tier" (2 - index) }
                        {} (label) " " span.muted { "at row " (text::count(row)) }
                    }
                    dd { (text::score(value)) }
                }
            }
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_gets_a_few_dozen_bars_at_most() {
        assert_eq!(Scale::new(3.0, 980.0, 1.0, 999), Scale { digit: 5, exponent: 1, first: 0, bars: 20 });
        assert_eq!(Scale::new(-0.3, 0.3, 0.1, 999), Scale { digit: 1, exponent: -1, first: -3, bars: 7 });
        let values = [f64::MIN, -9.2e18, -1.0, 0.0, 5e-324, 1e-9, 7.0, 9.2e18, 9.2e18 + 2048.0, f64::MAX];
        for (index, &low) in values.iter().enumerate() {
            for &high in &values[index..] {
                let scale = Scale::new(low, high, 0.0, 999);
                assert!((1..=50).contains(&scale.bars), "{low} to {high}: {scale:?}");
                let labels = scale.labels();
                assert!(!labels.is_empty() && labels.iter().all(|(_, label)| !label.contains("inf")), "{labels:?}");
                assert!((0.0..=1.0).contains(&scale.x(high)));
            }
        }
    }
}
