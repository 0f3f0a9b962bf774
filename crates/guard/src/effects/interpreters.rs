//! Finds the code that an interpreter would run.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole};

use super::code::{self, Language};
use super::{Change, Effect, breach, databases, each, local_programs};
use crate::{listed, rules};

type Words = &'static [&'static str];

/// Names, the language, the options whose value is code, and the other options that take a value.
const INTERPRETERS: &[(Words, Language, Words, Words)] = &[
    (
        &["python", "python2*", "python3*", "pypy*", "py", "ipython"],
        Language::Python,
        &["-c"],
        &["-m", "-W", "-X"],
    ),
    (
        &["node", "nodejs", "bun", "deno", "tsx", "ts-node", "zx"],
        Language::JavaScript,
        &["-e", "-p", "--eval", "--print"],
        &["-r", "--require", "--import", "--loader"],
    ),
    (
        &["perl"],
        Language::Perl,
        &["-e", "-E"],
        &["-I", "-M", "-m"],
    ),
    (&["ruby"], Language::Ruby, &["-e"], &["-I", "-r"]),
    // These are close enough to Python for the calls that matter.
    (
        &["lua", "luajit", "rscript"],
        Language::Python,
        &["-e"],
        &["-l"],
    ),
    (&["php"], Language::Perl, &["-r"], &["-d", "-c"]),
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let after = |verbs| {
        call.arguments()
            .iter()
            .skip_while(|word| !listed(verbs, word))
            .skip(1)
            .find(|word| !word.starts_with('-'))
    };
    match program {
        "rails" => {
            return after(&["runner", "r"])
                .map(|text| code::effects(text, Language::Ruby, &[]))
                .unwrap_or_default();
        }
        "artisan" => {
            let code = Options::parse(call.arguments(), &["--execute"]).value(&["--execute"]);
            return code
                .map(|text| code::effects(text, Language::Perl, &[]))
                .unwrap_or_default();
        }
        "osascript" => {
            let scripts = call
                .arguments()
                .iter()
                .filter_map(|line| line.split_once("do shell script \"")?.1.rsplit_once('"'));
            return scripts
                .map(|(source, _)| Effect::Shell(source.to_owned()))
                .collect();
        }
        "manage.py" => {
            let is_shell = call.arguments().first().is_some_and(|verb| verb == "shell");
            let input = call.input.as_ref().filter(|_| is_shell);
            return after(&["shell"])
                .map(String::as_str)
                .or(input.map(|input| input.text()))
                .map(|text| code::effects(text, Language::Python, &[]))
                .unwrap_or_default();
        }
        _ => {}
    }
    // `./cleanup.py`, or `uv run cleanup.py`
    if let Some(language) = local_programs::language_of(program)
        .filter(|_| call.words[0].contains('/') || !call.via.is_empty())
    {
        return local_programs::effects(call, &call.words[0], language, call.arguments());
    }
    let Some(&(_, language, inline, valued)) = INTERPRETERS
        .iter()
        .find(|(names, ..)| globs::any(names, program))
    else {
        return Vec::new();
    };
    // What follows `-i` is a suffix, not more options.
    let is_in_place = |word: &String| {
        word.starts_with('-')
            && word[1..]
                .trim_start_matches(['p', 'n', 'l', 'a', 'w', '0', '7'])
                .starts_with('i')
    };
    let edits = listed(&["perl", "ruby"], program) && call.arguments().iter().any(is_in_place);
    let plain = |word: &String| match word.as_str() {
        _ if edits && is_in_place(word) => if word.ends_with("ie") || word.ends_with("pe") {
            "-e"
        } else {
            "-i"
        }
        .to_owned(),
        "eval" if program == "deno" => "-e".to_owned(),
        _ => word.clone(),
    };
    let arguments: Vec<_> = call
        .arguments()
        .iter()
        .filter(|word| *word != "run")
        .map(plain)
        .collect();
    if let Some(at) = arguments
        .iter()
        .position(|word| word == "-m")
        .filter(|&at| {
            language == Language::Python && arguments[..at].iter().all(|word| word.starts_with('-'))
        })
    {
        let mut effects = super::of(&Invocation {
            words: arguments[at + 1..].to_vec(),
            redirections: Vec::new(),
            via: Vec::new(),
            ..call.clone()
        });
        if let [module, parameters @ ..] = &arguments[at + 1..] {
            let file = module.replace('.', "/") + ".py";
            effects.extend(local_programs::effects(call, &file, language, parameters));
        }
        return effects;
    }
    let (options, rest) = Options::leading(&arguments, &[inline, valued].concat());
    let mut effects = each(
        rest.iter().map(String::as_str).filter(|_| edits),
        Change::Edit,
    );
    let (text, parameters) = match (options.values(inline), rest.split_first()) {
        (pieces, _) if options.has(&["-p", "--print"]) && language == Language::JavaScript => {
            (Some(format!("console.log({})", pieces.join("\n"))), rest)
        }
        (pieces, _) if !pieces.is_empty() => (Some(pieces.join("\n")), rest),
        (_, Some((address, _))) if address.starts_with("http") && address.contains("://") => {
            (Some(hole::DOWNLOADED.to_string()), rest)
        }
        (_, Some((script, parameters))) if script != "-" && script != "/dev/stdin" => {
            // `python manage.py flush`
            let tool = Invocation {
                words: rest.to_vec(),
                ..call.clone()
            };
            let name = tool.program();
            effects.extend(
                [
                    super::services::effects(&name, &tool),
                    super::outward::effects(&name, &tool),
                    databases::effects(&name, &tool),
                ]
                .concat(),
            );
            if listed(&["manage.py", "artisan"], &name) {
                effects.extend(self::effects(&name, &tool));
            }
            if call.fresh_file(script).is_none() {
                effects.extend(local_programs::effects(call, script, language, parameters));
            }
            (call.fresh_file(script).map(str::to_owned), parameters)
        }
        _ => (
            call.input.as_ref().map(|input| input.text().to_owned()),
            rest.get(1..).unwrap_or_default(),
        ),
    };
    match text {
        Some(text) if hole::is_all_unknown(&text) && text.contains(hole::DOWNLOADED) => {
            effects.extend(breach(&rules::RUN_DOWNLOAD, ""))
        }
        Some(text) if hole::is_all_unknown(&text) && text.contains(hole::ENCODED) => {
            effects.extend(breach(&rules::RUN_HIDDEN, ""))
        }
        Some(text) => effects.extend(code::effects(&text, language, parameters)),
        None => {}
    }
    effects
}
