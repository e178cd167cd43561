//! The report's sections, and the independent parts that they are measured in.

use crate::figure::Figure;
use crate::options::Options;
use crate::strain::Strain;
use crate::table::pause_summary;
use crate::watch::Pause;
use crate::{commands, fanout, feed, formulas, memory, pauses, shapes, strain, tools, writes};

/// A table of the report, and the names by which its rows are chosen.
pub struct Section {
    pub name: &'static str,
    pub rows: &'static str,
}

pub const SECTIONS: &[Section] = &[
    Section { name: "writes", rows: "floor plain id shared shop rider feed-plain feed-rider" },
    Section { name: "main", rows: "incr get near page top json shards periods snapshot load bytes small" },
    Section { name: "groups", rows: "incr" },
    Section {
        name: "formulas",
        rows: "window slide-pause slide-time weights ratios halflife totals bytes-tenth bytes-all",
    },
    Section {
        name: "shapes",
        rows: "uuid-incr uuid-get uuid-bytes fields-incr fields-get fields-bytes \
               ties-incr ties-get ties-bytes rising-incr rising-get rising-bytes \
               hot-incr hot-get",
    },
    Section { name: "throughput", rows: "incr feed json" },
    Section { name: "import", rows: "csv" },
    Section {
        name: "growth",
        rows: "incr get near page top json shards periods snapshot amend amend-bytes load bytes shrink",
    },
    Section { name: "pauses", rows: "grow snapshot after drop unlink trim expiry rollover retire boards" },
    Section { name: "strain", rows: "commands" },
];

/// Rows that share their servers. Those of `main` and `growth` are measured together.
pub struct Part {
    sections: &'static [&'static str],
    rows: &'static str,
    run: fn(&mut Job),
}

const BOTH_SIZES: &[&str] = &["main", "growth"];

/// The longest set-ups come first, so that both threads have work to the end.
pub const PARTS: &[Part] = &[
    Part {
        sections: BOTH_SIZES,
        rows: "incr get near page top json snapshot amend amend-bytes load bytes shrink",
        run: commands::all,
    },
    Part { sections: BOTH_SIZES, rows: "periods", run: fanout::periods },
    Part { sections: BOTH_SIZES, rows: "shards", run: fanout::shards },
    Part { sections: &["formulas"], rows: "slide-pause slide-time", run: formulas::slide },
    Part { sections: &["strain"], rows: "commands", run: strain::all },
    Part { sections: &["pauses"], rows: "expiry", run: pauses::expiry },
    Part { sections: &["pauses"], rows: "rollover retire", run: pauses::rollover },
    Part { sections: &["writes"], rows: "rider", run: writes::rider },
    Part { sections: &["writes"], rows: "feed-rider", run: writes::fed_rider },
    Part { sections: &["writes"], rows: "shop", run: writes::shop },
    Part { sections: &["writes"], rows: "id", run: writes::with_id },
    Part { sections: &["writes"], rows: "shared", run: writes::shared },
    Part { sections: &["writes"], rows: "plain", run: writes::plain },
    Part { sections: &["writes"], rows: "feed-plain", run: writes::fed_plain },
    Part { sections: &["writes"], rows: "floor", run: writes::floor },
    Part { sections: &["formulas"], rows: "ratios", run: formulas::ratios },
    Part { sections: &["formulas"], rows: "weights", run: formulas::weights },
    Part { sections: &["formulas"], rows: "window", run: formulas::window },
    Part { sections: &["formulas"], rows: "totals", run: formulas::totals },
    Part { sections: &["formulas"], rows: "halflife", run: formulas::halflife },
    Part { sections: &["formulas"], rows: "bytes-tenth bytes-all", run: formulas::unit_bytes },
    Part { sections: &["groups"], rows: "incr", run: fanout::groups },
    Part { sections: &["pauses"], rows: "grow snapshot after drop unlink trim", run: pauses::life },
    Part { sections: &["shapes"], rows: "uuid-incr uuid-get uuid-bytes", run: shapes::long_names },
    Part { sections: &["shapes"], rows: "fields-incr fields-get fields-bytes", run: shapes::three_fields },
    Part { sections: &["shapes"], rows: "ties-incr ties-get ties-bytes", run: shapes::one_score },
    Part { sections: &["shapes"], rows: "rising-incr rising-get rising-bytes", run: shapes::rising_scores },
    Part { sections: &["shapes"], rows: "hot-incr hot-get", run: shapes::hot_members },
    Part { sections: &["pauses"], rows: "boards", run: pauses::many_boards },
    Part { sections: &["throughput"], rows: "incr json", run: tools::throughput },
    Part { sections: &["throughput"], rows: "feed", run: feed::throughput },
    Part { sections: &["main"], rows: "small", run: memory::small_boards },
    Part { sections: &["import"], rows: "csv", run: tools::import },
];

/// A section, and the members of a board in it.
#[derive(Clone, Copy)]
pub struct Scale {
    pub section: &'static str,
    pub members: usize,
}

/// One part in progress.
pub struct Job<'a> {
    pub options: &'a Options,
    /// Smallest first.
    pub scales: Vec<Scale>,
    pub figures: Vec<(&'static str, Figure)>,
    pub pauses: Vec<Pause>,
    pub strains: Vec<Strain>,
}

impl Part {
    /// Does nothing if none of its rows is wanted.
    pub fn measure<'a>(&self, options: &'a Options) -> Job<'a> {
        let wanted = self.sections.iter().filter(|section| self.rows.split(' ').any(|row| options.wants(section, row)));
        let scales = wanted.map(|section| Scale { section, members: options.members_in(section) }).collect();
        let mut job = Job { options, scales, figures: Vec::new(), pauses: Vec::new(), strains: Vec::new() };
        if !job.scales.is_empty() {
            (self.run)(&mut job);
        }
        job
    }
}

impl Job<'_> {
    /// The only one, or the largest.
    pub fn scale(&self) -> Scale {
        *self.scales.last().expect("a part that is wanted")
    }

    pub fn wants(&self, row: &str) -> bool {
        self.scales.iter().any(|scale| self.options.wants(scale.section, row))
    }

    pub fn add(&mut self, scale: Scale, figure: Figure) {
        if self.options.wants(scale.section, &figure.row.name) {
            eprintln!("  {}/{}", scale.section, figure.summary());
            self.figures.push((scale.section, figure));
        }
    }

    pub fn add_pause(&mut self, pause: Pause) {
        eprintln!("  pauses/{}: {}", pause.name, pause_summary(&pause));
        self.pauses.push(pause);
    }
}
