//! `checkrein evidence`.

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_code_review::changes::Item;
use checkrein_code_review::proof::{Kind, Proof, Site, State};
use checkrein_git::Project;
use checkrein_plans::PlanFile;
use serde_json::json;

use crate::style;

pub struct Report(Vec<Section>);

struct Section {
    plan: PathBuf,
    directory: PathBuf,
    rows: Vec<Row>,
}

struct Row {
    number: String,
    item: Item,
    proofs: Vec<Proof>,
}

impl Report {
    pub fn of(project: &Project, plans: &[PlanFile]) -> Result<Self> {
        let mut sections = Vec::new();
        for plan in plans {
            let site = Site::of(&plan.path, project);
            let items = Item::all(&plan.path, &plan.read()?);
            let (ledger, mut rows) = (site.ledger()?, Vec::new());
            for (number, item) in numbers(&items).into_iter().zip(items) {
                let mut proofs = site.proofs(&ledger, &item, None)?;
                proofs
                    .iter_mut()
                    .for_each(|proof| proof.what = secrets::mask(&proof.what));
                rows.push(Row {
                    number,
                    item,
                    proofs,
                });
            }
            sections.push(Section {
                plan: plan.path.clone(),
                directory: site.directory,
                rows,
            });
        }
        Ok(Self(sections))
    }

    pub fn print(&self) {
        for (position, section) in self.0.iter().enumerate() {
            let gap = if position == 0 { "" } else { "\n" };
            println!(
                "{gap}{}: {}\n",
                text::path(&section.plan),
                section.summary()
            );
            let mut table = vec![["Task", "Proof", "Taken", "Now"].map(String::from).to_vec()];
            for row in &section.rows {
                let mut task = format!(
                    "[{}] {:.60}",
                    if row.item.done { 'x' } else { ' ' },
                    row.name(text::one_line)
                );
                for proof in &row.proofs {
                    let paint = match proof.state {
                        State::Holds => style::good,
                        State::Stale | State::PartlyRead => style::warning,
                        State::Missing if !row.item.done => style::dim,
                        _ => style::bad,
                    };
                    table.push(vec![
                        std::mem::take(&mut task),
                        describe(proof, &section.directory, text::one_line),
                        proof.time.map(style::ago).unwrap_or_default(),
                        paint(standing(proof, text::one_line)),
                    ]);
                }
            }
            style::table(&table);
        }
    }

    pub fn print_markdown(&self) {
        for (position, section) in self.0.iter().enumerate() {
            let file = section.plan.file_name().unwrap_or_default();
            let name = escape(&file.to_string_lossy());
            let gap = if position == 0 { "" } else { "\n" };
            println!("{gap}### Evidence for {name}\n\n{}.\n", section.summary());
            println!("| Done | Task | Proof | Taken | Now |\n| --- | --- | --- | --- | --- |");
            for row in &section.rows {
                let mut task = format!(
                    "{} | {}",
                    if row.item.done { "yes" } else { "no" },
                    row.name(escape)
                );
                for proof in &row.proofs {
                    let quoted = if proof.kind == Kind::Waiver {
                        escape
                    } else {
                        code
                    };
                    let time = proof
                        .time
                        .map(|it| it.format("%Y-%m-%d %H:%M UTC").to_string());
                    println!(
                        "| {} | {} | {} | {} |",
                        std::mem::replace(&mut task, "|".into()),
                        describe(proof, &section.directory, quoted),
                        time.unwrap_or_default(),
                        standing(proof, code),
                    );
                }
            }
        }
    }

    pub fn print_json(&self) {
        let rows = self.0.iter().flat_map(|it| &it.rows).map(|row| {
            json!({
                "plan": row.item.plan.to_string_lossy(),
                "number": Some(&row.number).filter(|it| !it.is_empty()),
                "title": row.item.title,
                "done": row.item.done,
                "holds": row.holds(),
                "proofs": row.proofs,
            })
        });
        println!("{:#}", serde_json::Value::from_iter(rows));
    }
}

impl Section {
    fn summary(&self) -> String {
        let tasks = || self.rows.iter().filter(|it| !it.item.is_step);
        let done = || tasks().filter(|it| it.item.done);
        let proven = done().filter(|it| it.holds()).count();
        let total = text::count(tasks().count(), "task");
        format!(
            "{} of {total} done, {proven} with evidence that holds now",
            done().count()
        )
    }
}

impl Row {
    fn holds(&self) -> bool {
        self.proofs.iter().all(Proof::holds)
    }

    fn name(&self, show: fn(&str) -> String) -> String {
        match self.number.as_str() {
            "" => show(&self.item.title),
            number => format!("{number}. {}", show(&self.item.title)),
        }
    }
}

/// A plain checklist is numbered by position.
pub fn numbers(items: &[Item]) -> Vec<String> {
    if items.iter().any(|it| it.number.is_some()) {
        items
            .iter()
            .map(|it| it.number.clone().unwrap_or_default())
            .collect()
    } else {
        (1..=items.len()).map(|it| it.to_string()).collect()
    }
}

pub fn describe(proof: &Proof, home: &Path, show: fn(&str) -> String) -> String {
    let inside = proof
        .directory
        .strip_prefix(home)
        .ok()
        .filter(|it| *it != Path::new(""));
    let place = inside.map(|it| format!(" in {}", show(&it.to_string_lossy())));
    match proof.kind {
        Kind::Waiver => format!("none needed: {}", show(&proof.what)),
        Kind::File => format!("read {}", show(&proof.what)),
        Kind::Check if proof.what.is_empty() => {
            format!("a check with {}", show("checkrein evidence run"))
        }
        _ => show(&proof.what) + &place.unwrap_or_default(),
    }
}

fn standing(proof: &Proof, show: fn(&str) -> String) -> String {
    let word = match proof.state {
        State::Holds if proof.kind == Kind::Waiver => "waived",
        State::Holds => "holds",
        State::Stale => "stale",
        State::Failed => "failed",
        State::PartlyRead => "partly read",
        State::Missing => "missing",
        State::NoSuchFile => "no such file",
        State::TooManyFiles => "too many files",
    };
    if proof.changed.is_empty() {
        word.into()
    } else {
        format!(
            "{word}: {} changed",
            text::list(proof.changed.iter().map(|it| show(it)), 2)
        )
    }
}

/// Text that stays text in a table's cell.
fn escape(words: &str) -> String {
    let mut escaped = String::new();
    for character in text::one_line(words).chars() {
        escaped.extend("\\`*_[]<>|&~$".contains(character).then_some('\\'));
        escaped.push(character);
    }
    escaped
}

fn code(words: &str) -> String {
    let longest = words.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!(
        "{fence}{pad}{}{pad}{fence}",
        text::one_line(words).replace('|', "\\|")
    )
}
