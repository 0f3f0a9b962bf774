//! Registers the status line in the user's Claude Code settings, which a plugin cannot do.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use checkrein_runtime::jsonc::Document;
use checkrein_runtime::project::real;
use checkrein_runtime::text;
use jsonc_parser::cst::{CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use serde_json::Value;

const KEY: &str = "statusLine";
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn install(force: bool) -> Result<()> {
    let settings = SettingsFile::read()?;
    let (present, name) = (
        &settings.document.value[KEY],
        text::path(&settings.document.path),
    );
    let is_foreign = !present.is_null() && !is_ours(present);
    if is_foreign && !force {
        bail!("{name} already has a status line: {present}\n--force replaces it");
    }
    let command = command()?;
    settings.edit(|root| {
        let own_command = root.object_value(KEY).and_then(|line| line.get("command"));
        let line = json!({"type": "command", "command": (command.as_str())});
        match (own_command.filter(|_| !is_foreign), root.get(KEY)) {
            (Some(own), _) => own.set_value(command.as_str().into()),
            (None, Some(other)) => other.set_value(line),
            (None, None) => drop(root.append(KEY, line)),
        }
    })?;
    if is_foreign {
        println!("Replaced {}", text::one_line(&present.to_string()));
    }
    println!("The status line is set in {name}.");
    Ok(())
}

pub fn uninstall() -> Result<()> {
    let settings = SettingsFile::read()?;
    let name = text::path(&settings.document.path);
    if !is_ours(&settings.document.value[KEY]) {
        println!("{name} does not use checkrein's status line.");
        return Ok(());
    }
    settings.edit(|root| root.get(KEY).into_iter().for_each(|line| line.remove()))?;
    println!("The status line is removed from {name}.");
    Ok(())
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
    let in_plugin = own.ancestors().nth(3).map(|it| it.join("bin/checkrein"));
    let mut stable = [on_path, in_plugin].into_iter().flatten();
    let program = stable.find(|it| it.is_file() && !real(it).starts_with(&cache));
    let program = std::path::absolute(program.unwrap_or(own))?;
    let program = program.to_str().context("checkrein's path is not UTF-8")?;
    Ok(shlex::try_join([program, "statusline"])?)
}

fn host_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|it| !it.is_empty());
    (chosen.map(PathBuf::from))
        .or_else(|| Some(std::env::home_dir()?.join(".claude")))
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
        let document = Document::parse(&path, content.trim_start_matches(BYTE_ORDER_MARK).into())?;
        ensure!(document.value.is_object(), "{name} is not a JSON object");
        let has_mark = content.starts_with(BYTE_ORDER_MARK);
        Ok(Self { document, has_mark })
    }

    /// Replaces the file in one step. A link stays a link, and the permissions stay as they were.
    fn edit(&self, change: impl FnOnce(&CstObject)) -> Result<()> {
        let root = CstRootNode::parse(&self.document.text, &ParseOptions::default())?;
        change(&root.object_value_or_set());
        let file = real(&self.document.path);
        let folder = file.parent().context("the settings have no folder")?;
        fs_err::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let mark = if self.has_mark { BYTE_ORDER_MARK } else { "" };
        write!(draft, "{mark}{root}")?;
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
