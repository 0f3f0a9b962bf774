//! The tools that are known by name. A new one is a row of [`TOOLS`].

use std::path::PathBuf;

use checkrein_tooling::manifest::{self, toml_has, toml_string};

use super::{exclusions, pre_commit};
use crate::step::{Place, Step};
use crate::{Occasion, Plan};

const SCRIPTS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro",
];
pub(super) const WEB: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "css", "scss",
    "less", "html", "graphql", "gql", "yaml", "yml", "jsonc", "json5",
];

pub(super) struct Tool {
    pub program: &'static str,
    pub extensions: &'static [&'static str],
    /// What shows that a project uses it. With none, it runs only where a script names it.
    signs: &'static [Sign],
    /// Those before the file, when it is detected.
    arguments: &'static [&'static str],
    /// More of them, while further edits may follow.
    between_edits: &'static [&'static str],
    /// Arguments that depend on the project.
    project_arguments: fn(Place) -> Vec<String>,
    /// Those that make it heed the project's exclusions for a named file, given the others.
    pub excluding_arguments: fn(Place, &[String]) -> Vec<String>,
    /// Whether the project keeps the file from it, where no argument could say so.
    pub is_kept_from: fn(Place) -> bool,
    /// Whether it leaves the formatting of the file to another tool.
    only_lints: fn(Place) -> bool,
    /// Other tools that do the same job, and win where they are in use too.
    yields_to: &'static [&'static str],
    /// It would follow a path into other files, so it gets the text instead.
    pub is_filter: bool,
    pub subcommands: &'static [&'static str],
    /// Options whose value is a path or a glob, and so looks like something to check.
    pub path_options: &'static [&'static str],
    /// What it prints when a file is not for it.
    pub declines: Option<&'static str>,
}

enum Sign {
    /// A file's name. A `*` at its end stands for any ending.
    File(&'static str),
    /// A table of `pyproject.toml`, below `tool`.
    Table(&'static str),
    /// A key of `package.json`.
    Key(&'static str),
    /// The id of a hook in pre-commit's settings.
    Hook(&'static str),
}

use Sign::{File, Hook, Key, Table};

const RUFF: Tool = Tool {
    signs: &[File("ruff.toml"), File(".ruff.toml"), Table("ruff")],
    excluding_arguments: exclusions::ruff_arguments,
    subcommands: &["check", "format"],
    path_options: &[
        "--config", "--exclude", "--extend-exclude", "--cache-dir", "--output-file", "-o",
    ],
    ..Tool::new("ruff", &["py", "pyi", "ipynb"])
};

/// In the order in which they run: a linter's fixes come before the formatter.
const TOOLS: &[Tool] = &[
    Tool {
        arguments: &["check", "--fix", "--force-exclude", "--no-cache"],
        between_edits: &["--unfixable", "F401,F841"],
        ..RUFF
    },
    Tool {
        arguments: &["format", "--force-exclude", "--no-cache"],
        yields_to: &["black", "yapf", "autopep8"],
        ..RUFF
    },
    Tool {
        signs: &[Table("black"), Hook("black")],
        arguments: &["--quiet"],
        excluding_arguments: exclusions::black_arguments,
        path_options: &[
            "--config", "--include", "--exclude", "--extend-exclude", "--force-exclude",
        ],
        ..Tool::new("black", &["py", "pyi"])
    },
    Tool {
        signs: &[File(".style.yapf"), Table("yapf")],
        arguments: &["--in-place"],
        ..Tool::new("yapf", &["py"])
    },
    Tool {
        signs: &[Table("autopep8")],
        arguments: &["--in-place"],
        ..Tool::new("autopep8", &["py"])
    },
    Tool {
        signs: &[
            File("Cargo.toml"),
            File("rustfmt.toml"),
            File(".rustfmt.toml"),
        ],
        project_arguments: rust_edition,
        is_kept_from: exclusions::is_kept_from_rustfmt,
        is_filter: true,
        ..Tool::new("rustfmt", &["rs"])
    },
    Tool {
        signs: &[File("go.mod")],
        arguments: &["-w"],
        is_kept_from: exclusions::is_kept_from_gofmt,
        ..Tool::new("gofmt", &["go"])
    },
    Tool {
        signs: &[
            File("eslint.config.*"),
            File(".eslintrc*"),
            Key("eslintConfig"),
        ],
        arguments: &["--fix"],
        path_options: &[
            "-c",
            "--config",
            "--ext",
            "--ignore-path",
            "--ignore-pattern",
            "--cache-location",
            "--rulesdir",
            "--resolve-plugins-relative-to",
            "--parser",
            "-f",
            "--format",
            "-o",
            "--output-file",
            "--suppressions-location",
        ],
        declines: Some("0:0  warning  File ignored"),
        ..Tool::new("eslint", SCRIPTS)
    },
    Tool {
        signs: &[
            File("biome.json"),
            File("biome.jsonc"),
            File(".biome.json"),
            File(".biome.jsonc"),
        ],
        only_lints: exclusions::biome_only_lints,
        arguments: &["check", "--write"],
        subcommands: &["check", "format", "lint", "ci"],
        path_options: &["--config-path", "--only", "--skip"],
        declines: Some("No files were processed"),
        ..Tool::new(
            "biome",
            &[
                "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "css", "jsonc", "graphql",
                "gql",
            ],
        )
    },
    Tool {
        signs: &[
            File(".prettierrc*"),
            File("prettier.config.*"),
            Key("prettier"),
        ],
        arguments: &["--write"],
        yields_to: &["biome", "oxfmt"],
        path_options: &[
            "--config", "--ignore-path", "--plugin", "--plugin-search-dir", "--cache-location",
        ],
        declines: Some("No parser could be inferred"),
        ..Tool::new("prettier", WEB)
    },
    Tool {
        path_options: &[
            "-c", "--config", "--ignore-path", "--ignore-pattern", "--tsconfig",
        ],
        declines: Some("No files found to lint"),
        ..Tool::new("oxlint", SCRIPTS)
    },
    Tool {
        signs: &[File(".oxfmtrc*"), File("oxfmt.config.*")],
        yields_to: &["biome"],
        path_options: &["-c", "--config", "--ignore-path"],
        declines: Some("Expected at least one target file"),
        ..Tool::new("oxfmt", WEB)
    },
    Tool {
        path_options: &[
            "-c", "--config", "--config-basedir", "-i", "--ignore-path", "--ignore-pattern",
            "--cache-location",
        ],
        declines: Some("AllFilesIgnoredError"),
        ..Tool::new("stylelint", &["css", "scss", "less"])
    },
    Tool {
        subcommands: &["fix", "check"],
        path_options: &["--config", "--cache-file"],
        ..Tool::new("php-cs-fixer", &["php"])
    },
    Tool {
        subcommands: &["check"],
        path_options: &["-c", "--config"],
        ..Tool::new("ecs", &["php"])
    },
    Tool {
        path_options: &["--config", "--cache-file"],
        ..Tool::new("pint", &["php"])
    },
    Tool::new("phpcbf", &["php"]),
    Tool::new("phpcs", &["php"]),
];

impl Tool {
    const fn new(program: &'static str, extensions: &'static [&'static str]) -> Self {
        Self {
            program,
            extensions,
            signs: &[],
            arguments: &[],
            between_edits: &[],
            project_arguments: |_| Vec::new(),
            excluding_arguments: |_, _| Vec::new(),
            is_kept_from: |_| false,
            only_lints: |_| false,
            yields_to: &[],
            is_filter: false,
            subcommands: &[],
            path_options: &[],
            declines: None,
        }
    }

    pub fn named(program: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.program == program)
    }

    /// `None` unless it suits the file and the project uses it.
    fn step(&self, place: Place, occasion: Occasion) -> Option<Step> {
        if !place.has_extension(self.extensions) {
            return None;
        }
        let is_home = |place: &Place| self.signs.iter().any(|sign| sign.shows_in(place));
        let home = place.upward().find(is_home)?;
        let mut words = vec![self.program];
        words.extend(self.arguments);
        if occasion == Occasion::Edit {
            words.extend(self.between_edits);
        }
        let mut words: Vec<_> = words.into_iter().map(String::from).collect();
        words.extend((self.project_arguments)(place));
        words.extend((self.excluding_arguments)(place, &words));
        words.extend((!self.is_filter).then(|| home.argument()));
        // The nearest package's copy of the tool is used, even when its settings lie further up.
        Some(Step {
            directory: home.directory.to_owned(),
            is_filter: self.is_filter,
            declines: self.declines,
            ..place.step(words)
        })
    }
}

impl Sign {
    fn shows_in(&self, place: &Place) -> bool {
        match *self {
            File(name) => match name.strip_suffix('*') {
                None => place.has(name),
                Some(start) => manifest::names(place.directory)
                    .iter()
                    .any(|name| name.starts_with(start)),
            },
            Table(name) => toml_has(
                &place.directory.join("pyproject.toml"),
                &format!("tool.{name}"),
            ),
            Hook(id) => pre_commit::has_hook(*place, id),
            Key(key) => manifest::package(place.directory).get(key).is_some(),
        }
    }
}

pub(super) fn detect(place: Place, occasion: Occasion, plan: &mut Plan) -> bool {
    let yields = |tool: &Tool| {
        let mut others = tool.yields_to.iter().copied().filter_map(Tool::named);
        others.any(|other| other.step(place, occasion).is_some() && !(other.only_lints)(place))
    };
    let suits = |tool: &&Tool| place.has_extension(tool.extensions);
    let excluded = TOOLS
        .iter()
        .filter(suits)
        .filter(|tool| (tool.is_kept_from)(place));
    plan.kept_away.extend(excluded.map(|tool| tool.program));
    let tools = TOOLS
        .iter()
        .filter(|tool| !yields(tool) && !plan.kept_away.contains(&tool.program));
    let steps = tools.filter_map(|tool| tool.step(place, occasion));
    plan.adopt(steps.collect(), "the project's tool settings".into())
}

/// Cargo tells rustfmt the edition. Alone, it assumes 2015 and rejects `async`.
fn rust_edition(place: Place) -> Vec<String> {
    let manifests = place
        .upward()
        .map(|above| above.directory.join("Cargo.toml"));
    let manifests: Vec<_> = manifests.filter(|path| path.is_file()).collect();
    let of_workspace = |file: &PathBuf| toml_string(file, "workspace.package.edition");
    let edition = match manifests.first() {
        Some(own) if toml_has(own, "package") && !toml_has(own, "package.edition.workspace") => {
            toml_string(own, "package.edition")
        }
        _ => manifests.iter().find_map(of_workspace),
    };
    let year = edition.filter(|year| year.parse::<u16>().is_ok());
    year.map_or(Vec::new(), |year| vec!["--edition".into(), year])
}
