//! Tools that publish, deploy or open something to the public.

use checkrein_base::globs;
use checkrein_shell::Invocation;

use super::{Effect, breach, services};
use crate::rules::{self, Counts, OUTWARD, Outward};

const PRODUCTION: &[&str] = &["prod", "production", "prd", "live"];
const TRIAL: &[&str] = &[
    "staging", "stg", "preview", "dev", "development", "test", "testing", "qa", "uat", "sandbox",
    "local", "non", "pre",
];
const TRIAL_REGISTRIES: &[&str] = &[
    "*localhost*", "*127.0.0.1*", "*testpypi*", "*test.pypi.org*", "*file:/*", "*file:.*",
    "*ToMavenLocal", "*local*feed*",
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    // `cargo +stable publish`
    let toolchain = call
        .arguments()
        .iter()
        .take_while(|word| word.starts_with('+'))
        .count();
    let arguments = &call.arguments()[toolchain..];
    let matches = |outward: &&Outward| {
        outward.commands.matches(program, arguments) && counts(outward.counts, call)
    };
    let rule = OUTWARD.iter().find(matches).map(|outward| outward.rule);
    match rule.or_else(|| opens_by_request(program, call).then_some(&rules::MAKE_PUBLIC)) {
        Some(rule) if !services::is_rehearsal(call) => breach(rule, ""),
        _ => Vec::new(),
    }
}

fn counts(counts: Counts, call: &Invocation) -> bool {
    let variables = call
        .environment
        .iter()
        .filter(|(name, _)| name != "NODE_ENV" && name != "PATH");
    let program = call.program();
    let folder = call
        .directory
        .as_ref()
        .and_then(|directory| directory.file_name());
    let folder = folder.unwrap_or_default().to_string_lossy().into_owned();
    let folder = globs::any(PRODUCTION, &folder).then_some(&folder);
    let texts = || {
        call.arguments()
            .iter()
            .chain([&program])
            .chain(folder)
            .chain(variables.clone().map(|(_, value)| value))
    };
    let names = |environments| texts().any(|text| names_environment(environments, text));
    match counts {
        Counts::Always => true,
        Counts::UnlessTrialRegistry => !texts().any(|text| globs::any(TRIAL_REGISTRIES, text)),
        Counts::UnlessTrial => !names(TRIAL) || texts().any(|text| is_production(text)),
        Counts::InProduction => texts().any(|text| is_production(text)),
    }
}

/// `prod-eu` is, and `non-prod` and `products` are not.
pub fn is_production(text: &str) -> bool {
    names_environment(PRODUCTION, text) && !names_environment(TRIAL, text)
}

fn names_environment(environments: &[&str], text: &str) -> bool {
    // A path from the root says where the project is, and a sentence says what changed.
    let text = if text.starts_with('/') {
        text.rsplit('/').next().unwrap_or(text)
    } else {
        text
    };
    let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
    !text.contains(' ') && words.any(|word| globs::any(environments, word))
}

/// The same acts with their settings in JSON.
fn opens_by_request(program: &str, call: &Invocation) -> bool {
    let has = |patterns: &[&str]| {
        let mut texts = call
            .arguments()
            .iter()
            .map(String::as_str)
            .chain(call.input.iter().map(|input| input.text()));
        texts.any(|text| globs::any(patterns, &text.replace([' ', '\n'], "")))
    };
    match program {
        "curl" | "gh" => {
            has(&[
                "*api.github.com/repos/*", "repos/*", "/repos/*", "*api.github.com/gists", "gists",
                "/gists",
            ]) && !has(&["*/comments*", "*/issues*", "*/pulls*"])
                && has(&[
                    "*\"private\":false*", "*\"visibility\":\"public\"*", "*\"public\":true*",
                    "public=true",
                ])
        }
        "aws" => {
            has(&["put-bucket-policy"])
                && has(&["*\"Allow\"*"])
                && has(&["*\"Principal\":\"*", "*\"AWS\":\"*"])
                && !has(&["*arn:aws:iam*"])
        }
        _ => false,
    }
}
