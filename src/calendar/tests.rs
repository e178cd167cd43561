use jiff::tz::TimeZoneDatabase;

use super::*;

fn at(text: &str) -> i64 {
    parse_instant(text.as_bytes()).unwrap()
}

/// The period of `time` holds it, touches its neighbours, and is found again by its name.
fn assert_tiles(calendar: &Calendar, unit: Unit, time: i64, zone: &str) {
    let (period, span) = calendar.period_at(unit, time);
    let name = period.name();
    assert!(span.contains(time) && span == calendar.span(period), "{zone} {name} {time}");
    assert_eq!(calendar.period_at(unit, span.from).0, period, "{zone} {name}");
    assert_eq!(calendar.period_at(unit, span.to - 1).0, period, "{zone} {name}");
    assert_eq!(calendar.period_at(unit, span.to).1.from, span.to, "{zone} {name}");
    let (previous, before) = calendar.period_at(unit, span.from - 1);
    assert_eq!((previous, before.to), (calendar.back(period, 1), span.from), "{zone} {name}");
    assert_eq!(Period::parse_date(unit, name.split_once(':').unwrap().1.as_bytes()), Some(period));
}

#[test]
fn periods_tile_time_in_every_zone() {
    let mut random = fastrand::Rng::with_seed(4);
    let (from, to) = (at("1970-01-01T00:00:00Z"), at("2040-01-01T00:00:00Z"));
    let zones: Vec<_> = TimeZoneDatabase::bundled().available().map(|name| name.to_string()).collect();
    assert!(zones.len() > 500);
    for zone in &zones {
        let (rules, _) = Calendar::find_zone(zone).unwrap();
        let jumps = rules.following(instant::timestamp(from)).map(|jump| jump.timestamp().as_microsecond());
        for time in jumps.take_while(|&time| time < to).chain([random.i64(from..to)]) {
            let day_start = [0, 30, 150, random.u16(..1440)][random.usize(..4)];
            let calendar = Calendar::new(zone, day_start, random.bool()).unwrap();
            for unit in [Unit::Hour, Unit::Day, Unit::ALL[random.usize(2..5)]] {
                for time in [time - 1, time, time + random.i64(-2 * HOUR..2 * HOUR)] {
                    assert_tiles(&calendar, unit, time, zone);
                }
            }
        }
    }
}

#[test]
fn names_follow_the_local_calendar() {
    let name = |zone, day_start, sunday, unit, time| {
        Calendar::new(zone, day_start, sunday).unwrap().period_at(unit, at(time)).0.name()
    };
    assert_eq!(name("+05:45", 0, false, Unit::Hour, "2030-01-31T18:15:00Z"), "hour:2030-02-01T00");
    assert_eq!(name("UTC", 300, false, Unit::Year, "2030-01-01T04:59:59Z"), "year:2029");
    assert_eq!(name("UTC", 0, false, Unit::Week, "2027-01-03T12:00:00Z"), "week:2026-W53");
    assert_eq!(name("UTC", 0, true, Unit::Week, "2027-01-03T12:00:00Z"), "week:2027-W01");
}

#[test]
fn a_repeated_hour_is_one_period_and_a_skipped_one_is_not_counted() {
    let berlin = Calendar::new("europe/berlin", 0, false).unwrap();
    let (_, span) = berlin.period_at(Unit::Hour, at("2030-10-27T00:30:00Z"));
    assert_eq!(span.to - span.from, 2 * HOUR);
    let (period, _) = berlin.period_at(Unit::Hour, at("2030-03-31T02:30:00Z"));
    assert_eq!(berlin.back(period, 3).name(), "hour:2030-03-31T00");
}

#[test]
fn instants_keep_their_microseconds() {
    assert_eq!(print_instant(at("2030-01-31T18:00:00.1234569+01:00")), "2030-01-31T17:00:00.123456Z");
    assert_eq!(at("1900000000000.25"), 1_900_000_000_000_250);
    for text in ["1900000000", "2030-01-31T18:00:00", "2030-01-31", "", "1900000000000.x", "9223372036854775807"] {
        assert!(parse_instant(text.as_bytes()).is_err(), "{text}");
    }
}
