//! Registers the status line in the user's Claude Code settings, which a plugin cannot do.

use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::jsonc::Document;
use checkrein_base::paths::real;
use checkrein_base::{dirs, text};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult, ast, parse_to_ast};
use serde_json::Value;

const KEY: &str = "statusLine";
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Whether the user has Claude Code, and no status line in it.
pub fn is_vacant() -> bool {
    SettingsFile::read().is_ok_and(|settings| {
        let document = &settings.document;
        document.value[KEY].is_null() && document.path.parent().is_some_and(Path::is_dir)
    })
}

/// Returns the settings file, and any status line that was replaced.
pub fn install(force: bool) -> Result<(PathBuf, Option<Value>)> {
    let settings = SettingsFile::read()?;
    let (present, name) = (
        &settings.document.value[KEY],
        text::path(&settings.document.path),
    );
    let is_foreign = !present.is_null() && !is_ours(present);
    if is_foreign && !force {
        let message = format!("{name} already has a status line: {present}");
        bail!(Failure::request(message).hint("--force replaces it"));
    }
    let command = Value::from(command()?);
    // Without an interval, the countdowns and the halt would go stale while the session is idle.
    let line = format!(r#"{{"type": "command", "command": {command}, "refreshInterval": 15}}"#);
    let root = settings.root()?;
    let own = root.get_object(KEY).filter(|_| !is_foreign);
    match (own.and_then(|line| line.get("command")), root.get(KEY)) {
        (Some(own), _) => settings.splice(span(&own.value), &command.to_string())?,
        (None, Some(other)) => settings.splice(span(&other.value), &line)?,
        (None, None) => {
            let (inside, first) = (root.start() + 1, root.properties.first());
            let lead = first.map_or("", |first| settings.lead(first.start()));
            let comma = if first.is_some() { "," } else { "" };
            settings.splice(inside..inside, &format!("{lead}\"{KEY}\": {line}{comma}"))?;
        }
    }
    Ok((
        settings.document.path.clone(),
        is_foreign.then(|| present.clone()),
    ))
}

/// Returns the settings file, and whether it had our status line.
pub fn uninstall() -> Result<(PathBuf, bool)> {
    let settings = SettingsFile::read()?;
    let file = settings.document.path.clone();
    if !is_ours(&settings.document.value[KEY]) {
        return Ok((file, false));
    }
    let root = settings.root()?;
    let line = root.get(KEY).context("the status line has gone")?;
    let mut cut = line.start() - settings.lead(line.start()).len()..line.end();
    // One comma goes with it: its own, or else the one before it.
    let tokens = settings.parse()?.tokens.unwrap_or_default();
    let after = tokens.iter().find(|token| token.start() >= line.end());
    let before = tokens.iter().rfind(|token| token.end() <= line.start());
    let mut comments = "";
    match [after, before]
        .into_iter()
        .flatten()
        .find(|neighbour| neighbour.token == Token::Comma)
    {
        Some(comma) if comma.start() >= cut.end => cut.end = comma.end(),
        Some(comma) => {
            comments = &settings.document.text[comma.end()..cut.start];
            cut.start = comma.start();
        }
        None => {}
    }
    // A line comment must not swallow the closing brace.
    let ends_line = settings.document.text[cut.end..].starts_with(['\r', '\n']);
    let line_end = if comments.contains("//") && !ends_line {
        "\n"
    } else {
        ""
    };
    settings.splice(cut, &format!("{comments}{line_end}"))?;
    Ok((file, true))
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// A line that only wraps ours, in a pipe for one, is the person's own.
fn is_ours(line: &Value) -> bool {
    let words = line["command"].as_str().and_then(shlex::split);
    matches!(words.as_deref(), Some([program, subcommand])
        if subcommand == "statusline" && Path::new(program).file_stem() == Some("checkrein".as_ref()))
}

/// By its full path, since the host's PATH may differ from the shell's, and by a path that an upgrade
/// leaves in place where there is one.
fn command() -> Result<String> {
    let cache = real(&host_folder()?.join("plugins/cache"));
    let on_path = which::which("checkrein").ok();
    let own = std::env::current_exe()?;
    let plugin = own.ancestors().nth(3);
    let installed = plugin.and_then(|plugin| {
        let plugins = dirs::marketplace().ok()?.join("plugins");
        Some(plugins.join(plugin.file_name()?).join("bin/checkrein"))
    });
    let in_plugin = plugin.map(|folder| folder.join("bin/checkrein"));
    let mut stable = [installed, on_path, in_plugin].into_iter().flatten();
    let program =
        stable.find(|candidate| candidate.is_file() && !real(candidate).starts_with(&cache));
    let program = std::path::absolute(program.unwrap_or(own))?;
    ensure!(
        program.iter().all(|name| name != "_npx"),
        Failure::request("this checkrein is in npx's cache, which does not last")
            .hint("run `npx checkrein install` first")
    );
    let program = program.to_str().context("checkrein's path is not UTF-8")?;
    Ok(shlex::try_join([program, "statusline"])?)
}

fn host_folder() -> Result<PathBuf> {
    crate::claude_code::LAYOUT
        .own_folder()
        .context("neither HOME nor CLAUDE_CONFIG_DIR names a directory")
}

struct SettingsFile {
    document: Document,
    has_mark: bool,
}

impl SettingsFile {
    fn read() -> Result<Self> {
        let path = host_folder()?.join("settings.json");
        let name = text::path(&path);
        let bytes = match fs_err::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Vec::new(),
            read => read?,
        };
        // The rest of the file must go back byte for byte, so it is not decoded loosely.
        let content = String::from_utf8(bytes).ok();
        let content = content.with_context(|| format!("{name} is not UTF-8; save it as that"))?;
        let json = content.trim_start_matches(BYTE_ORDER_MARK);
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        let document = Document::parse(&path, json.into())?;
        let has_mark = content.starts_with(BYTE_ORDER_MARK);
        Ok(Self { document, has_mark })
    }

    fn parse(&self) -> Result<ParseResult<'_>> {
        let collect = CollectOptions {
            tokens: true,
            ..CollectOptions::default()
        };
        Ok(parse_to_ast(
            &self.document.text,
            &collect,
            &ParseOptions::default(),
        )?)
    }

    fn root(&self) -> Result<ast::Object<'_>> {
        match self.parse()?.value {
            Some(ast::Value::Object(root)) => Ok(root),
            _ => bail!("{} is not a JSON object", text::path(&self.document.path)),
        }
    }

    /// The line end and the indentation before `offset`. Empty in the middle of a line.
    fn lead(&self, offset: usize) -> &str {
        let before = &self.document.text[..offset];
        let earlier = before.trim_end_matches([' ', '\t']).strip_suffix('\n');
        earlier.map_or("", |line| &before[line.trim_end_matches('\r').len()..])
    }

    /// Replaces the file in one step. A link stays a link, and the permissions stay as they were.
    fn splice(&self, range: Range<usize>, with: &str) -> Result<()> {
        let mut content = self.document.text.clone();
        content.replace_range(range, with);
        // Whatever the file's layout, it is never left unreadable.
        Document::parse(&self.document.path, content.clone())?;
        let file = real(&self.document.path);
        let folder = file.parent().context("the settings have no folder")?;
        fs_err::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let mark = if self.has_mark { BYTE_ORDER_MARK } else { "" };
        write!(draft, "{mark}{content}")?;
        if let Ok(metadata) = file.metadata() {
            let permissions = metadata.permissions();
            ensure!(
                !permissions.readonly(),
                "{} is read-only",
                text::path(&file)
            );
            draft.as_file().set_permissions(permissions)?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&file)?;
        Ok(())
    }
}
