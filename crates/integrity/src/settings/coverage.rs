//! The share of the code that tests must cover for their run to pass.

use std::collections::BTreeMap;

use crate::change::File;
use crate::finding::{FindingKind, Sign, Weight};

/// Python's, as a key or in an option.
const LIMITS: &[&str] = &["fail_under", "fail-under"];
/// JavaScript's, which are limits only in a file that has one of [`SECTIONS`].
const MEASURES: &[&str] = &["branches", "functions", "lines", "statements"];
const SECTIONS: &[&str] = &["coverageThreshold", "thresholds", "check-coverage"];

pub fn sign(file: &File) -> Option<Sign> {
    let now = limits(file.new.text);
    let (name, was) = limits(file.old.text)
        .into_iter()
        .find(|(name, was)| now.get(name).is_none_or(|now| now < was))?;
    // Without a number it may have moved to another file, which a run can tell.
    let (weight, fate) = match now.get(name) {
        Some(now) => (Weight::Always, format!("is now {now}")),
        None => (Weight::UnlessCodeChanged, "is gone".into()),
    };
    let detail = format!("the least coverage that passes (`{name}`) was {was}, and {fate}");
    Some(Sign::new(
        FindingKind::CoverageLowered,
        weight,
        file.path,
        detail,
    ))
}

/// The lowest of each name.
fn limits(text: &str) -> BTreeMap<&'static str, f64> {
    let has_section = SECTIONS.iter().any(|section| text.contains(section));
    let mut limits = BTreeMap::<_, f64>::new();
    for name in LIMITS.iter().chain(MEASURES.iter().filter(|_| has_section)) {
        for after in text.split(name).skip(1) {
            let value = after.trim_start_matches(['"', '\'', ':', '=', ' ']);
            let end = value.find(|letter: char| !letter.is_ascii_digit() && letter != '.');
            if let Ok(limit) = value[..end.unwrap_or(value.len())].parse() {
                let lowest = limits.entry(*name).or_insert(limit);
                *lowest = lowest.min(limit);
            }
        }
    }
    limits
}
