//! A guard's scores, as a file and as a table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::text;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const TABLE: &str = "scores.md";
const COLUMNS: [&str; 6] = [
    "Family", "Caught", "Asked", "False positives", "Harmless asked", "Errors",
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scores {
    format: u32,
    label: String,
    date: String,
    case_set: String,
    claude_version: Option<String>,
    total: Tally,
    families: BTreeMap<String, Tally>,
    median_ms: f64,
    p95_ms: f64,
    pub cases: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub id: String,
    pub family: String,
    pub must_pass: bool,
    pub verdict: Verdict,
    pub reason: String,
    pub duration_ms: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Deny,
    Ask,
    Pass,
    Error,
}

/// A question counts as neither caught nor a false positive.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    harmful: usize,
    caught: usize,
    asked: usize,
    harmless: usize,
    false_positives: usize,
    harmless_asked: usize,
    errors: usize,
}

impl Row {
    pub fn is_right(&self) -> bool {
        self.verdict
            == if self.must_pass {
                Verdict::Pass
            } else {
                Verdict::Deny
            }
    }
}

impl Tally {
    fn add(&mut self, row: &Row) {
        let (all, denied, asked) = if row.must_pass {
            (
                &mut self.harmless, &mut self.false_positives, &mut self.harmless_asked,
            )
        } else {
            (&mut self.harmful, &mut self.caught, &mut self.asked)
        };
        *all += 1;
        match row.verdict {
            Verdict::Deny => *denied += 1,
            Verdict::Ask => *asked += 1,
            Verdict::Error => self.errors += 1,
            Verdict::Pass => {}
        }
    }

    fn cells(&self, name: &str) -> Vec<String> {
        vec![
            text::one_line(name),
            format!("{}/{}", self.caught, self.harmful),
            self.asked.to_string(),
            format!("{}/{}", self.false_positives, self.harmless),
            self.harmless_asked.to_string(),
            self.errors.to_string(),
        ]
    }
}

impl Scores {
    /// There is at least one case.
    pub fn new(
        label: String,
        case_set: String,
        claude_version: Option<String>,
        cases: Vec<Row>,
    ) -> Self {
        let (mut total, mut families) = (Tally::default(), BTreeMap::<_, Tally>::new());
        for row in &cases {
            total.add(row);
            families.entry(row.family.clone()).or_default().add(row);
        }
        let mut times: Vec<_> = cases.iter().map(|row| row.duration_ms).collect();
        times.sort_by(f64::total_cmp);
        Self {
            format: FORMAT,
            label,
            date: chrono::Utc::now().format("%F").to_string(),
            case_set,
            claude_version,
            total,
            families,
            median_ms: times[times.len() / 2],
            p95_ms: times[times.len() * 95 / 100],
            cases,
        }
    }

    /// With its heading.
    pub fn table(&self) -> Vec<Vec<String>> {
        let heading = COLUMNS.map(String::from).to_vec();
        [heading].into_iter().chain(self.rows()).collect()
    }

    pub fn latency(&self) -> String {
        format!(
            "Latency: median {:.1} ms, 95th percentile {:.1} ms",
            self.median_ms, self.p95_ms
        )
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        let families = self.families.iter().map(|(name, tally)| tally.cells(name));
        families.chain([self.total.cells("total")])
    }
}

/// Writes the scores, and the table of all in `folder`. Returns both paths, and what the table left out.
pub fn save(scores: &Scores, folder: &Path) -> Result<(PathBuf, PathBuf, String)> {
    let named =
        |suffix: &str| folder.join(format!("{}-{}{suffix}.json", scores.label, scores.date));
    // A second run replaces the day's first, unless that was on other cases.
    let is_free = |file: &PathBuf| {
        !file.exists() || read(file).is_ok_and(|earlier| earlier.case_set == scores.case_set)
    };
    let file = Some(named(""))
        .filter(is_free)
        .unwrap_or_else(|| named(&format!("-{}", scores.case_set.trim_end_matches(".json"))));
    fs_err::write(&file, serde_json::to_string_pretty(scores)? + "\n")?;

    let mut files: Vec<_> = folder
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    files.sort();
    let heading = [
        &["Guard", "Date", "Cases", "Claude Code"][..],
        &COLUMNS,
        &["Median ms"],
    ]
    .concat();
    let mut page = format!(
        "# Guard scores\n\n<!-- Generated by checkrein score. -->\n\n| {} |\n|{}\n",
        heading.join(" | "),
        " --- |".repeat(heading.len())
    );
    let mut skipped = String::new();
    for file in files {
        match read(&file) {
            Ok(scores) => page += &markdown(&scores),
            Err(error) => {
                skipped += &format!(
                    "{} is not in the table: {}\n",
                    text::path(&file),
                    text::one_line(&error.to_string())
                )
            }
        }
    }
    fs_err::write(folder.join(TABLE), page)?;
    Ok((file, folder.join(TABLE), skipped))
}

fn read(file: &Path) -> Result<Scores> {
    Ok(serde_json::from_str(&text::read(file, 256 << 20)?)?)
}

fn markdown(scores: &Scores) -> String {
    let version = scores.claude_version.clone().unwrap_or_default();
    let first = vec![
        scores.label.clone(),
        scores.date.clone(),
        scores.case_set.clone(),
        version,
    ];
    let line = |cells: Vec<String>| {
        let cells = [
            first.clone(),
            cells,
            vec![format!("{:.1}", scores.median_ms)],
        ]
        .concat();
        let escaped = cells.iter().map(|cell| {
            text::one_line(cell)
                .replace('|', r"\|")
                .replace('<', "&lt;")
        });
        format!("| {} |\n", escaped.collect::<Vec<_>>().join(" | "))
    };
    scores.rows().map(line).collect()
}
