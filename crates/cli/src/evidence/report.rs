//! `checkrein evidence`.

use std::io::{BufWriter, Write};
use std::path::Path;

use anstream::println;
use anyhow::Result;
use checkrein_base::markdown::{self, escape};
use checkrein_base::text;
use checkrein_code_review::evidence::{Basis, Row, Section};
use checkrein_code_review::proof::{Kind, Proof, State};
use serde::{Serialize, Serializer};

use crate::style;

/// A long plan is printed as several tables, so that its text is never all in memory.
const ROWS_IN_A_TABLE: usize = 2_000;
const NO_TASKS: &str = "no tasks. A task is a `- [ ]` item, a numbered `###` section, a row of a table \
                        with Task and Status columns, or a `<task>` element";

#[derive(Serialize)]
struct JsonRow<'a> {
    plan: String,
    number: Option<&'a str>,
    title: &'a str,
    done: bool,
    holds: bool,
    basis: Option<Basis>,
    proofs: &'a [Proof],
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    notes: &'a [String],
}

pub fn print(sections: &[Section]) {
    for (position, section) in sections.iter().enumerate() {
        let gap = if position == 0 { "" } else { "\n" };
        println!(
            "{gap}{}: {}",
            text::path(&section.plan.path),
            summary(section)
        );
        for rows in section.rows.chunks(ROWS_IN_A_TABLE) {
            let mut table = vec![["Task", "Proof", "Taken", "Now"].map(String::from).to_vec()];
            for row in rows {
                let mark = if row.item.done { 'x' } else { ' ' };
                let mut task = format!("[{mark}] {:.60}", name(row, text::one_line));
                for proof in row.proofs.iter() {
                    let paint = match proof.state {
                        State::Holds if !row.item.done => style::dim,
                        State::Holds if proof.kind == Kind::Tests => style::warning,
                        State::Holds => style::good,
                        State::Stale | State::PartlyRead | State::NotRepeatable => style::warning,
                        State::Missing if !row.item.done => style::dim,
                        _ => style::bad,
                    };
                    let proof_text = describe(proof, &section.directory, text::one_line);
                    table.push(vec![
                        std::mem::take(&mut task),
                        text::shorten(&proof_text, 100).replace('\n', " "),
                        proof.time.map(style::ago).unwrap_or_default(),
                        paint(text::one_line(&row.standing(proof, str::to_owned))),
                    ]);
                }
                for note in &row.notes {
                    let note = style::warning(text::one_line(note));
                    table.push(vec![String::new(), String::new(), String::new(), note]);
                }
            }
            println!();
            style::table(&table);
        }
    }
}

pub fn print_markdown(sections: &[Section]) {
    for (position, section) in sections.iter().enumerate() {
        let gap = if position == 0 { "" } else { "\n" };
        println!(
            "{gap}### Evidence for {}\n\n{}.\n",
            escape(&section.plan.name()),
            summary(section)
        );
        println!("| Done | Task | Proof | Taken | Now |\n| --- | --- | --- | --- | --- |");
        for row in &section.rows {
            let mut task = format!(
                "{} | {}",
                if row.item.done { "yes" } else { "no" },
                name(row, escape)
            );
            for proof in row.proofs.iter() {
                let quoted = if proof.kind == Kind::Waiver {
                    escape
                } else {
                    code
                };
                let time = proof
                    .time
                    .map(|time| time.format("%Y-%m-%d %H:%M UTC").to_string());
                println!(
                    "| {} | {} | {} | {} |",
                    std::mem::replace(&mut task, "|".into()),
                    describe(proof, &section.directory, quoted),
                    time.unwrap_or_default(),
                    row.standing(proof, code),
                );
            }
            for note in &row.notes {
                println!("| | | | | {} |", escape(note));
            }
        }
    }
}

pub fn print_json(sections: &[Section]) -> Result<()> {
    let rows = sections
        .iter()
        .flat_map(|section| &section.rows)
        .map(|row| JsonRow {
            plan: row.item.plan.to_string_lossy().into_owned(),
            number: Some(row.number.as_str()).filter(|number| !number.is_empty()),
            title: &row.item.title,
            done: row.item.done,
            holds: row.holds(),
            basis: row.basis(),
            proofs: &row.proofs,
            notes: &row.notes,
        });
    let mut output = BufWriter::new(std::io::stdout().lock());
    let printed = serde_json::Serializer::pretty(&mut output).collect_seq(rows);
    match printed
        .map_err(std::io::Error::from)
        .and_then(|()| writeln!(output))
    {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn summary(section: &Section) -> String {
    if section.rows.is_empty() {
        return NO_TASKS.into();
    }
    let (done, total) = (section.done(), text::count(section.total(), "task"));
    let mut tally = section.tally();
    let proven = tally.remove(&Basis::Proven).unwrap_or_default();
    let mut summary = format!("{done} of {total} done, {proven} with evidence that holds now");
    for (basis, count) in tally {
        summary += &format!("; {}", basis.clause(count));
    }
    summary
}

fn name(row: &Row, show: fn(&str) -> String) -> String {
    checkrein_plans::numbered(&show(&row.number), &show(&row.item.title))
}

pub fn describe(proof: &Proof, home: &Path, show: fn(&str) -> String) -> String {
    let inside = proof.directory.strip_prefix(home).ok();
    let inside = inside.filter(|inside| *inside != Path::new(""));
    let place = inside.map(|inside| format!(" in {}", show(&inside.to_string_lossy())));
    let expected = proof
        .expected
        .as_ref()
        .map(|expected| format!(", to {}", show(expected)));
    match proof.kind {
        Kind::Waiver => format!("none needed: {}", show(&proof.what)),
        Kind::OtherStep => "another step's check".into(),
        Kind::File => format!("read {}", show(&proof.what)),
        Kind::Check if proof.what.is_empty() => {
            format!("a check with {}", show("checkrein evidence run"))
        }
        _ => show(&proof.what) + &place.unwrap_or_default() + &expected.unwrap_or_default(),
    }
}

/// In a table, even code has its bars escaped.
fn code(words: &str) -> String {
    markdown::code(words).replace('|', "\\|")
}
