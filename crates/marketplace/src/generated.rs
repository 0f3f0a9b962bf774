//! The committed files that follow from the declarations. A test compares them with the repository.

use checkrein_hosts::claude_code::{CATALOGUE, mcp_servers};
use checkrein_hosts::compatibility::effectiveness;
use checkrein_hosts::{Dialect, LAUNCHER};
use checkrein_runtime::{Plugin, VERSION};
use serde_json::{Value, json};

use crate::{NAME, PLUGINS, schema};

pub struct File {
    /// From the root of the repository.
    pub path: String,
    pub content: String,
}

/// A host installs one plugin's folder and nothing else, so each has its own copy of these.
const SCRIPTS: &[(&str, &str)] = &[
    (LAUNCHER, include_str!("../launcher/launch")),
    ("scripts/provision", include_str!("../launcher/provision")),
    ("bin/checkrein", include_str!("../launcher/checkrein")),
];

pub fn files() -> Vec<File> {
    let mut files = vec![
        File::json(CATALOGUE, &marketplace()),
        File::json("schemas/config.schema.json", &schema::settings()),
        File::json(
            "schemas/project-checks.schema.json",
            &schema::project_checks(),
        ),
        File::text("docs/compatibility.md", compatibility()),
        File::text("docs/plugins.md", catalogue()),
    ];
    files.push(File::json(
        "plugins/hook-authoring/.mcp.json",
        &mcp_servers(NAME, "checkrein-mcp"),
    ));
    for plugin in shipped() {
        files.extend(manifests(plugin));
        let build = crate::build(plugin);
        let gates = plugin
            .hooks
            .iter()
            .filter(|hook| hook.role == checkrein_hosts::Role::Gate);
        let gates: Vec<_> = gates.map(|hook| hook.name).collect();
        for (path, script) in SCRIPTS {
            let script = with_hosts(script)
                .replace("@VERSION@", VERSION)
                .replace("@GATES@", &gates.join(" "));
            files.push(File::text(
                &format!("plugins/{}/{path}", plugin.name),
                script.replace("@BUILD@", &build),
            ));
        }
    }
    files
}

fn with_hosts(script: &str) -> String {
    let names = Dialect::ALL.map(|dialect| dialect.host().id().replace('-', "_"));
    // The first line of each is for shellcheck, when it reads that file alone.
    let functions = Dialect::ALL.map(|dialect| {
        let lines = dialect.launcher_functions().split_inclusive('\n');
        lines.skip(1).collect::<String>()
    });
    script.replace("@HOSTS@", &names.join(" ")).replace(
        "# @HOST_FUNCTIONS@\n",
        &format!("\n{}", functions.join("\n")),
    )
}

/// The files that register `plugin` with each host.
pub(crate) fn manifests(plugin: &Plugin) -> Vec<File> {
    let manifests = checkrein_hosts::all().flat_map(|host| host.manifests(plugin));
    let file = |(path, manifest)| File::json(&format!("plugins/{}/{path}", plugin.name), &manifest);
    manifests.map(file).collect()
}

impl File {
    pub fn text(path: &str, content: String) -> Self {
        let path = path.to_owned();
        Self { path, content }
    }

    pub fn json(path: &str, value: &Value) -> Self {
        Self::text(path, format!("{value:#}\n"))
    }
}

fn shipped() -> impl Iterator<Item = &'static Plugin> {
    PLUGINS.iter().filter(|plugin| !plugin.hooks.is_empty())
}

fn marketplace() -> Value {
    let entry = |plugin: &Plugin| {
        let source = format!("./plugins/{}", plugin.name);
        json!({"name": plugin.name, "source": source, "description": plugin.summary})
    };
    json!({
        "name": NAME,
        "owner": {"name": NAME},
        "metadata": {"description": "Leave a coding agent working, and stay in control"},
        "plugins": shipped().map(entry).collect::<Vec<_>>(),
    })
}

fn catalogue() -> String {
    let mut page = String::from(
        "# The plugins\n\n<!-- Generated from the hooks' declarations by scripts/generate. -->\n\n\
         Each works when installed alone. Hooks stand in their declared order, and each links to its spec.\n",
    );
    for Plugin {
        name,
        summary,
        hooks,
    } in shipped()
    {
        page += &format!("\n## {name}\n\n{summary}.\n\n`/plugin install {name}@{NAME}`\n\n");
        page += "| Hook | Does |\n| --- | --- |\n";
        for hook in *hooks {
            let spec = format!("../plugins/{name}/hooks/{}/hook.md", hook.name);
            page += &format!("| [{}]({spec}) | {} |\n", hook.name, hook.summary);
        }
    }
    page
}

fn compatibility() -> String {
    let releases = || {
        checkrein_hosts::all()
            .flat_map(|host| host.releases().iter().map(move |release| (host, release)))
    };
    let row = |first: &str, cells: Vec<String>| format!("| {first} | {} |\n", cells.join(" | "));
    let mut page = String::from(include_str!("compatibility-intro.md"));
    page += &row(
        "Hook",
        releases()
            .map(|(_, release)| release.title.into())
            .collect(),
    );
    page += &row("---", releases().map(|_| "---".into()).collect());
    page += &row(
        "*How we know*",
        releases()
            .map(|(_, release)| format!("*{}*", release.how_we_know))
            .collect(),
    );
    for hook in crate::hooks() {
        let cells =
            releases().map(|(host, release)| effectiveness(hook, host, release).to_string());
        page += &row(&format!("`{}`", hook.name), cells.collect());
    }
    page += "\n## Events\n\n";
    page += &row(
        "Hook",
        checkrein_hosts::all()
            .map(|host| host.contract().title.into())
            .collect(),
    );
    page += &row(
        "---",
        checkrein_hosts::all().map(|_| "---".into()).collect(),
    );
    for hook in crate::hooks() {
        let events = |host: &dyn checkrein_hosts::Host| {
            let registered = checkrein_hosts::registrations(host, hook).into_iter();
            registered
                .map(|(at, _)| at.name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        page += &row(
            &format!("`{}`", hook.name),
            checkrein_hosts::all().map(events).collect(),
        );
    }
    page
}
