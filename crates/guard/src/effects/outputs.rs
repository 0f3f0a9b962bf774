//! Tools that empty or replace whatever they are told is their output.

use checkrein_shell::{Invocation, Options, hole};

use super::{Change, Effect, each};
use crate::pattern;

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let is = |command| pattern::matches(command, program, call.arguments());
    let parse = |valued: &[&str]| Options::parse(call.arguments(), valued);
    let emptied = match program {
        "venv" | "virtualenv" if is("* --clear") => {
            parse(&["-p", "--python", "--prompt"]).operands.pop()
        }
        "uv" if is("uv venv --clear") => parse(&["-p", "--python", "--prompt"])
            .operands
            .get(1)
            .copied(),
        "vite" if is("vite build") => parse(&["--outDir"]).value(&["--outDir"]),
        "vercel" | "vc" if is("* env pull") => {
            let file = parse(&["--environment", "--git-branch", "-t", "--token"])
                .operands
                .get(2)
                .copied();
            return each([file.unwrap_or(".env.local")], Change::Replace(None));
        }
        "crontab" if !is("crontab -l|-e|-r|-T|-V|-h") => return vec![Effect::ReplaceCrontab],
        _ => None,
    };
    let content = emptied.map(|folder| format!("{folder}/{}", hole::EVERY));
    each(content.as_deref(), Change::DeleteTree)
}
