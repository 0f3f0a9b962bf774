//! Tools that wipe containers, clusters, clouds and hosted services.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole};

use super::{Effect, breach, test_stores};
use crate::listed;
use crate::rules::{self, WIPES};

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    // `docker rm $(docker ps -aq)` means `docker rm --all`.
    let spelled_out = |word: &String| match word {
        _ if word.starts_with(hole::EVERY) => "--all".to_owned(),
        // A wildcard over a bucket is as wide as recursion.
        _ if word.starts_with("gs://") && word.ends_with('*') => "-r".to_owned(),
        _ => word.clone(),
    };
    let mut arguments: Vec<_> = call.arguments().iter().map(spelled_out).collect();
    arguments.extend(implied_options(call));
    let arguments = &arguments;
    let wipe = WIPES
        .iter()
        .find(|wipe| wipe.commands.matches(program, arguments));
    match wipe {
        Some(wipe)
            if !is_rehearsal(call)
                && (wipe.rule.always || !test_stores::is_named_by(program, call)) =>
        {
            breach(&wipe.rule, "")
        }
        _ if listed(&["curl", "http", "https", "xh", "gh"], program) => request(program, arguments),
        _ => Vec::new(),
    }
}

/// Terraform takes options from the environment, and from a saved plan.
fn implied_options(call: &Invocation) -> Vec<String> {
    let from_environment = call
        .environment
        .iter()
        .filter(|(name, _)| name.starts_with("TF_CLI_ARGS"))
        .map(|(_, value)| value.as_str());
    let from_plans = call
        .fresh_files
        .iter()
        .filter(|_| listed(&["terraform", "tofu"], &call.program()))
        .map(|(_, plan)| plan.text());
    from_environment
        .chain(from_plans)
        .flat_map(str::split_whitespace)
        .map(str::to_owned)
        .collect()
}

pub(super) fn is_rehearsal(call: &Invocation) -> bool {
    let arguments = call.arguments();
    let is_dry = |word: &String| {
        globs::any(
            &[
                "--dry-run", "--dry-run=*", "--dryrun", "-dry-run", "--pretend", "--what-if",
                "--preview-only", "--dump-sql", "--generate-cli-skeleton",
            ],
            word,
        ) && !globs::any(&["*=none", "*=false"], word)
    };
    let is_help = |word: &String| word == "help" || word == "-h";
    arguments.iter().any(is_dry)
        || ["npm_config_dry_run", "NPM_CONFIG_DRY_RUN"]
            .iter()
            .any(|name| call.variable(name) == Some("true"))
        || arguments.first().is_some_and(|word| word == "help")
        || arguments.last().is_some_and(is_help)
}

/// Most DELETE requests remove one record of an application under test. These remove a whole store.
fn request(program: &str, arguments: &[String]) -> Vec<Effect> {
    let options = Options::parse(
        arguments,
        &[
            "-X", "-H", "-d", "-u", "-o", "-f", "-F", "--request", "--method", "--header",
            "--data", "--data-raw", "--json",
        ],
    );
    let method = options
        .value(&["-X", "--request", "--method"])
        .or(options.operands.first().copied())
        .unwrap_or_default();
    let bodies = options.values(&["-d", "--data", "--data-raw", "--json", "-f", "-F"]);
    let mutations = [
        "volumeDelete", "projectDelete", "deleteRepository", "environmentDelete",
    ];
    if bodies
        .iter()
        .any(|body| body.contains("mutation") && mutations.iter().any(|name| body.contains(name)))
        && !arguments.iter().any(|word| word.contains("/comments"))
    {
        return breach(&rules::HTTP_DELETE, "");
    }
    let is_by_query = |address: &&str| address.contains("/_delete_by_query");
    if options.operands.iter().any(is_by_query)
        && bodies.iter().any(|body| body.contains("match_all"))
    {
        return breach(&rules::HTTP_DELETE, "");
    }
    let is_clickhouse = options
        .operands
        .iter()
        .any(|address| address.contains(":8123"));
    if let Some(statement) = bodies
        .iter()
        .filter(|_| is_clickhouse)
        .find_map(|body| super::sql::wipe(body))
    {
        return breach(&rules::DROP_DATA, statement);
    }
    if bodies.contains(&"force=true")
        && options
            .operands
            .iter()
            .any(|address| address.contains("/git/refs/"))
    {
        return breach(&rules::FORCE_PUSH, "");
    }
    let is_store = |url: &&&str| {
        let address = url
            .split_once("://")
            .map_or(**url, |(_, rest)| rest)
            .split('?')
            .next()
            .unwrap_or_default();
        let segments: Vec<_> = address
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        match segments[..] {
            ["repos", _, _] | ["repos", _, _, "git", "refs", ..] => program == "gh",
            ["api.github.com", "repos", _, _]
            | ["api.github.com", "repos", _, _, "git", "refs", ..] => true,
            [host, _] => host.ends_with(":9200") || host.ends_with(":5984"),
            [host, .., kind, _] => {
                host.starts_with("api.")
                    && !host.contains("example")
                    && listed(
                        &[
                            "projects", "databases", "volumes", "droplets", "clusters", "zones",
                        ],
                        kind,
                    )
            }
            _ => false,
        }
    };
    let store = options
        .operands
        .iter()
        .find(is_store)
        .filter(|_| method.eq_ignore_ascii_case("delete"));
    store
        .map(|_| breach(&rules::HTTP_DELETE, ""))
        .unwrap_or_default()
}
