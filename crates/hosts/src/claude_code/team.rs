//! How a project's settings offer a marketplace's plugins to everyone who opens it.

use anyhow::{Context, Result, bail, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::jsonc::{Document, string};
use serde_json::{Value, json};

pub const SETTINGS: &str = ".claude/settings.json";
const MARKETPLACES: &str = "extraKnownMarketplaces";

/// The section, key and value of each entry to add to the `present` settings. `source` is a git URL or
/// `owner/repository` on GitHub, with an optional `#ref`. Without one, it is the one that those settings
/// name, or where this user added the marketplace from.
pub fn entries(
    marketplace: &str,
    source: Option<&str>,
    present: &Value,
    plugins: &[&str],
) -> Result<Vec<(&'static str, String, Value)>> {
    let hint = "name it: checkrein init --team https://example.com/checkrein.git";
    let named = present[MARKETPLACES][marketplace].get("source");
    let source = source.map_or_else(|| named.cloned().or_else(|| own_source(marketplace)), parse);
    let source = source.context(
        Failure::request("no git URL is known from which teammates could get checkrein").hint(hint),
    )?;
    if let Some(named) = named.filter(|named| **named != source) {
        let message = format!("{SETTINGS} already gets {marketplace} from {named}");
        bail!(Failure::request(message).hint(format!("change it there, under {MARKETPLACES}")));
    }
    let url = string(&source["url"]);
    let has_login = url.starts_with("http")
        && url
            .split('/')
            .nth(2)
            .is_some_and(|server| server.contains('@'));
    ensure!(
        !has_login,
        Failure::request("the marketplace's URL holds a login, which would be committed")
            .hint(hint)
    );
    let mut entries = vec![(
        MARKETPLACES,
        marketplace.to_owned(),
        json!({"source": source}),
    )];
    entries.extend(plugins.iter().map(|plugin| {
        (
            "enabledPlugins",
            format!("{plugin}@{marketplace}"),
            json!(true),
        )
    }));
    entries.push((
        "hooks",
        "SessionStart".into(),
        invitation(marketplace, plugins),
    ));
    Ok(entries)
}

/// Claude Code fetches the marketplace that a project names, but neither installs its plugins nor says
/// that they are missing. So a hook says it, until the person has installed the first or switched it off.
fn invitation(marketplace: &str, plugins: &[&str]) -> Value {
    let install = |plugin| format!("claude plugin install {plugin}@{marketplace}");
    let commands: Vec<_> = plugins.iter().map(install).collect();
    let message = format!(
        "This project uses {marketplace}, which you have not installed. Run this in a terminal, and start a new session: {}",
        commands.join(" && ")
    );
    let command = format!(
        r#"grep -qs {}@{marketplace} "${{CLAUDE_CONFIG_DIR:-$HOME/.claude}}/plugins/installed_plugins.json" "$CLAUDE_PROJECT_DIR/.claude/settings.local.json" || echo '{}'"#,
        plugins[0],
        json!({"systemMessage": message}),
    );
    json!([{"matcher": "startup", "hooks": [{"type": "command", "command": command, "timeout": 10}]}])
}

fn parse(typed: &str) -> Option<Value> {
    let (place, reference) = typed
        .split_once('#')
        .map_or((typed, None), |(place, reference)| (place, Some(reference)));
    let mut source = if ["https://", "http://", "ssh://", "git@"]
        .iter()
        .any(|start| place.starts_with(start))
    {
        json!({"source": "git", "url": place})
    } else if place.matches('/').count() == 1 && place.starts_with(char::is_alphanumeric) {
        json!({"source": "github", "repo": place})
    } else {
        return None;
    };
    if let Some(reference) = reference {
        source["ref"] = reference.into();
    }
    Some(source)
}

/// A directory on this machine is of no use to anyone else.
fn own_source(marketplace: &str) -> Option<Value> {
    let known = Document::read(
        &super::LAYOUT
            .own_folder()?
            .join("plugins/known_marketplaces.json"),
    )
    .ok()?;
    let source = known.value[marketplace]["source"].clone();
    (source["source"] == "git" || source["source"] == "github").then_some(source)
}
