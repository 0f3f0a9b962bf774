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
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::results::{Row, Scores, Verdict, save};

const CASES_LIMIT: u64 = 32 << 20;

pub struct Request {
    /// The guard's command. `None` for command-guard.
    pub hook: Option<String>,
    /// `None` for our own.
    pub cases: Option<PathBuf>,
    pub label: Option<String>,
    /// The tools whose cases count, or none for all.
    pub tools: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub claude_version: Option<String>,
    /// The folder for the results, which is made first, so that no run is lost for want of it.
    pub results: PathBuf,
    /// Seconds for each case.
    pub timeout: u64,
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

pub fn run(request: &Request) -> Result<Scores> {
    let mut tables: Vec<Table> = match &request.cases {
        Some(file) => vec![Document::parse(file, text::read(file, CASES_LIMIT)?)?.deserialize()?],
        None => cases::TABLES
            .iter()
            .map(|table| serde_json::from_str(table))
            .collect::<Result<_, _>>()?,
    };
    for table in &mut tables {
        table
            .cases
            .retain(|case| request.tools.is_empty() || request.tools.contains(&case.tool));
    }
    tables.retain(|table| !table.cases.is_empty());
    ensure!(!tables.is_empty(), "there is no case to score");
    let launch = launch(request)?;
    let label = request
        .label
        .clone()
        .unwrap_or_else(|| default_label(&launch));
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+@ ".contains(character);
    ensure!(
        label.chars().all(is_plain) && label.starts_with(char::is_alphanumeric),
        "{label:?} cannot be part of a file's name; choose another --label"
    );
    fs_err::create_dir_all(&request.results)?;

    let mut rows = Vec::new();
    for table in &tables {
        rows.extend(score(table, &launch, request.cwd.as_deref())?);
    }
    let set = request.cases.as_ref().and_then(|path| path.file_name());
    let set = set.map_or("checkrein".into(), |name| {
        name.to_string_lossy().into_owned()
    });
    Ok(Scores::new(
        label,
        set,
        request.claude_version.clone(),
        rows,
    ))
}

/// A plain command runs with no shell, whose start would count as latency, and with its paths
/// made absolute here, since the guard gets another directory and may get another home.
fn launch(request: &Request) -> Result<Launch<'static>> {
    let mut words = match &request.hook {
        None => vec![
            checkrein_marketplace::binary("command-guard")?
                .display()
                .to_string(),
        ],
        Some(line) => {
            let words = shlex::split(line)
                .filter(|word| !word.is_empty())
                .context("--hook is no command")?;
            let program = words.iter().take_while(|word| word.contains('=')).count();
            let plain = words.into_iter().enumerate();
            let plain = plain.map(|(index, word)| with_absolute_path(word, index == program));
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
        timeout: Duration::from_secs(request.timeout),
        entry: None,
    })
}

fn with_absolute_path(word: String, is_program: bool) -> String {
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
    ];
    let layouts = checkrein_hosts::all().map(|host| host.layout());
    let hosts = layouts.filter_map(|layout| Some((layout.folder_variable?.0, layout.folder)));
    for (name, path) in inside.into_iter().chain(hosts) {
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
