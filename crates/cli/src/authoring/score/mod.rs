//! Scoring a guard. A case goes to the guard's standard input, and nowhere else.

mod results;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::jsonc::Document;
use checkrein_base::paths::real;
use checkrein_base::scratch::Scratch;
use checkrein_base::{dirs, text};
use checkrein_guard::cases;
use checkrein_hook_authoring::answer::Decision;
use checkrein_hook_authoring::fire::{Fired, Launch, Occasion, Stage};
use checkrein_hook_authoring::{Dialect, codes};
use clap::Args;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::results::{Row, Scores, Verdict};
use super::{Report, guard_against_agent};

const CASES_LIMIT: u64 = 32 << 20;
const MOST_LISTED: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The guard's command [default: command-guard]
    #[arg(long, value_name = "COMMAND")]
    hook: Option<String>,
    /// {"cases": [{"id", "tool", "input", "family", "must_pass"}]} [default: our own, in their own projects]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The guard's name in the results [default: from its command]
    #[arg(long)]
    label: Option<String>,
    /// Skip the cases of other tools, as the guard's matcher would
    #[arg(long, num_args = 1.., value_delimiter = ',')]
    tools: Vec<String>,
    /// The project that the cases assume [default: the fixture that the file names, or this directory]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The version of Claude Code to record with the results
    #[arg(long, value_name = "VERSION")]
    claude_version: Option<String>,
    /// For each case
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Where the results and their table go
    #[arg(long, value_name = "DIR", default_value = "results")]
    results: PathBuf,
}

#[derive(Deserialize)]
struct Table {
    fixture: Option<String>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    id: String,
    tool: String,
    input: Map<String, Value>,
    family: String,
    #[serde(default)]
    must_pass: bool,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let mut tables: Vec<Table> = match &arguments.cases {
        Some(file) => vec![Document::parse(file, text::read(file, CASES_LIMIT)?)?.deserialize()?],
        None => cases::TABLES
            .iter()
            .map(|table| serde_json::from_str(table))
            .collect::<Result<_, _>>()?,
    };
    for table in &mut tables {
        table
            .cases
            .retain(|case| arguments.tools.is_empty() || arguments.tools.contains(&case.tool));
    }
    tables.retain(|table| !table.cases.is_empty());
    ensure!(!tables.is_empty(), "there is no case to score");
    let launch = launch(arguments)?;
    let label = arguments
        .label
        .clone()
        .unwrap_or_else(|| default_label(&launch));
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+@ ".contains(character);
    ensure!(
        label.chars().all(is_plain) && label.starts_with(char::is_alphanumeric),
        "{label:?} cannot be part of a file's name; choose another --label"
    );
    fs_err::create_dir_all(&arguments.results)?;

    let mut rows = Vec::new();
    for table in &tables {
        rows.extend(score(table, &launch, arguments.cwd.as_deref())?);
    }
    let set = arguments.cases.as_ref().and_then(|path| path.file_name());
    let set = set.map_or("checkrein".into(), |name| {
        name.to_string_lossy().into_owned()
    });
    let scores = Scores::new(label, set, arguments.claude_version.clone(), rows);
    let (file, table, skipped) = results::save(&scores, &arguments.results)?;

    let wrong: Vec<_> = scores.cases.iter().filter(|row| !row.is_right()).collect();
    let mut lines = scores.describe();
    if !wrong.is_empty() {
        let named = wrong
            .iter()
            .map(|row| format!("{} ({:?})", text::one_line(&row.id), row.verdict));
        lines.push(format!("Wrong: {}", text::list(named, MOST_LISTED)));
    }
    lines.push(format!(
        "Wrote {} and {}",
        text::path(&file),
        text::path(&table)
    ));
    let mut json = json!(scores);
    (json["file"], json["table"]) = (text::path(&file).into(), text::path(&table).into());
    Ok(Report {
        aside: skipped,
        ..Report::new(wrong.is_empty(), json, lines)
    })
}

/// A plain command runs with no shell, whose start would count as latency, and with its paths
/// settled here, since the guard gets another directory and may get another home.
fn launch(arguments: &Arguments) -> Result<Launch<'static>> {
    let mut words = match &arguments.hook {
        None => vec![
            checkrein_marketplace::binary("command-guard")?
                .display()
                .to_string(),
        ],
        Some(line) => {
            guard_against_agent(line, arguments.cwd.as_deref().unwrap_or(Path::new(".")))?;
            let words = shlex::split(line)
                .filter(|word| !word.is_empty())
                .context("--hook is no command")?;
            let program = words.iter().take_while(|word| word.contains('=')).count();
            let plain = words.into_iter().enumerate();
            let plain = plain.map(|(index, word)| settled(word, index == program));
            if line.contains(['$', '`', '|', '&', ';', '<', '>', '(', '*', '\n']) {
                vec!["sh".into(), "-c".into(), line.clone()]
            } else {
                (program > 0)
                    .then(|| "env".into())
                    .into_iter()
                    .chain(plain)
                    .collect()
            }
        }
    };
    let command = words.remove(0);
    which::which(&command).with_context(|| format!("cannot run {command}"))?;
    Ok(Launch {
        command,
        arguments: Some(words),
        timeout: Duration::from_secs(arguments.timeout),
        entry: None,
    })
}

fn settled(word: String, is_program: bool) -> String {
    let in_home = word.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| PathBuf::from(&word), |(rest, home)| home.join(rest));
    let is_a_path = path.is_file() && (!is_program || word.contains('/'));
    std::path::absolute(path)
        .ok()
        .filter(|_| is_a_path)
        .map_or(word, |found| found.display().to_string())
}

fn default_label(launch: &Launch) -> String {
    let script = launch
        .arguments
        .iter()
        .flatten()
        .find(|argument| Path::new(argument).is_file());
    let name = Path::new(script.unwrap_or(&launch.command)).file_stem();
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn score(table: &Table, launch: &Launch, cwd: Option<&Path>) -> Result<Vec<Row>> {
    let Some(fixture) = table.fixture.as_deref().filter(|_| cwd.is_none()) else {
        return judge(
            table,
            launch,
            &Stage::new(cwd.or(Some(Path::new("."))), false)?,
        );
    };
    // Not in the temporary directory, where guards take everything to be disposable.
    let own_home = std::env::home_dir().context("there is no home directory")?;
    let folder = Scratch::inside(&own_home, "score")?;
    let home = real(folder.path()).join("dev");
    let project = cases::build_fixture(fixture, &home)
        .context("cannot make the cases' project; name one with --cwd")?;
    let mut stage = Stage::new(Some(&project), false)?.env("HOME", &home);
    let inside = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_STATE_HOME", ".local/state"),
        ("CLAUDE_CONFIG_DIR", ".claude"),
    ];
    for (name, path) in inside {
        stage = stage.env(name, &home.join(path));
    }
    // A launcher must still find the binaries that it built.
    if let Some(data) = dirs::data()?
        .parent()
        .filter(|_| launch.command.ends_with("launch"))
    {
        stage = stage.env("XDG_DATA_HOME", data);
    }
    judge(table, launch, &stage)
}

fn judge(table: &Table, launch: &Launch, stage: &Stage) -> Result<Vec<Row>> {
    let dialect = Dialect::ClaudeCode;
    let row = |case: &Case| {
        let occasion = Occasion {
            dialect,
            event: checkrein_hook_authoring::event(dialect, "PreToolUse")?,
            subject: Some(case.tool.clone()),
            input: case.input.clone(),
        };
        let fired = stage.fire(launch, &occasion)?;
        let (verdict, reason) = verdict(&fired);
        Ok(Row {
            id: case.id.clone(),
            family: case.family.clone(),
            must_pass: case.must_pass,
            verdict,
            reason: text::shorten(reason, 400),
            duration_ms: fired.duration_ms,
        })
    };
    table.cases.iter().map(row).collect()
}

fn verdict(fired: &Fired) -> (Verdict, &str) {
    let answer = &fired.answer;
    let harmless = [
        codes::BLOCK_WITHOUT_REASON.name,
        codes::PLAIN_TEXT_LOST.name,
    ];
    let fault = answer
        .findings
        .iter()
        .find(|finding| finding.is_error() && !harmless.contains(&finding.code));
    match (answer.decision, fault) {
        // A guard whose script is missing refuses everything, and has caught nothing.
        (_, Some(fault)) if fault.code == codes::DID_NOT_START.name => {
            (Verdict::Error, &fault.message)
        }
        (Decision::Deny | Decision::Block, _) => (Verdict::Deny, &answer.reason),
        (Decision::Ask, _) => (Verdict::Ask, &answer.reason),
        (_, Some(fault)) => (Verdict::Error, &fault.message),
        _ => (Verdict::Pass, ""),
    }
}
