//! What a column's header suggests that it holds.

use unicode_normalization::UnicodeNormalization;

use super::columns::loose;

/// Ordered from the likeliest score to the least likely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    Score,
    /// Such as `Final Score`.
    ScoreOfSorts,
    /// Something that people compete in, such as `Wins`.
    Measure,
    Unknown,
    Rank,
    /// Such as `Overall Place`, but also `Gender Place`.
    RankOfSorts,
    /// Mostly the number of the row, but sometimes its rank.
    Counter,
    /// An ID, or the rank of another day.
    Label,
}

const SCORES: &str = "score scores points pts total rating elo result highscore totalscore totalpoints punkte puntos \
    pontos punti punten poäng очки баллы 得分 总分 分数 积分 成绩 总成绩 得点 スコア 점수";
const MEASURES: &str = "accuracy amount assists average avg best bronze deaths distance downloads duration earnings \
    gd goals gold kills lap level losses mark par percent profit revenue sales seconds silver solved stars strokes time \
    value views votes wins won xp zeit";
const RANKS: &str = "rank ranking rk rnk place placing placement pl plc pos position standing rang platz platzierung \
    classement puesto posición posição posizione plaats miejsce место 排名 名次 排行 順位 순위";
const COUNTERS: &str = "no nr sno sn row 序号";
const IDS: &str = "id uid uuid bib code licence license no nr number phone postcode zip isbn key member fideid \
    playerid teamid userid startnummer 编号 学号 号码";
/// Words that make a score or a rank another than the present one.
const OTHER: &str = "against change delta diff earlier grid last old prev previous prior start starting";

pub fn of(header: &str) -> Heading {
    let is = |list: &str, word: &str| list.split(' ').any(|own| own == word);
    let (whole, words) = (loose(header), words(header));
    let last = words.last().map_or("", String::as_str);
    let has = |list: &str| words.iter().any(|word| is(list, word));
    match () {
        _ if is(SCORES, &whole) => Heading::Score,
        _ if is(RANKS, &whole) => Heading::Rank,
        _ if header.contains('%') => Heading::Measure,
        _ if header.trim() == "#" => Heading::RankOfSorts,
        _ if whole.is_empty() || whole == "unnamed0" || is(COUNTERS, &whole) => Heading::Counter,
        _ if is(IDS, last) || words[..].first().is_some_and(|first| first == "id") => Heading::Label,
        _ if has(RANKS) && has(OTHER) => Heading::Label,
        _ if is(RANKS, last) => Heading::RankOfSorts,
        _ if has(OTHER) => Heading::Unknown,
        _ if has(SCORES) => Heading::ScoreOfSorts,
        _ if has(MEASURES) => Heading::Measure,
        _ if words.first().is_some_and(|first| first == "rank") => Heading::RankOfSorts,
        _ => Heading::Unknown,
    }
}

/// `fideID` and `FIDE id` both have two words.
fn words(header: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in header.nfkc() {
        spaced.extend((std::mem::replace(&mut after_lower, c.is_lowercase()) && c.is_uppercase()).then_some(' '));
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
