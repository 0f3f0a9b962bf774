//! Programs that edit files by a script or a patch.

use checkrein_shell::{Invocation, Options, hole};

use super::code::Language;
use super::code::tokens::{self, Token};
use super::{Change, Effect, each, read};

pub fn sed(arguments: &[String]) -> Vec<Effect> {
    let is_in_place = |word: &&String| {
        let letters = word
            .strip_prefix('-')
            .map(|cluster| cluster.trim_start_matches(['n', 'E', 'r', 's', 'u', 'z']));
        word.starts_with("--in") || letters.is_some_and(|rest| rest.starts_with(['i', 'I']))
    };
    let in_place = arguments.iter().any(|word| is_in_place(&word));
    // The suffix after `-i` is not a cluster of options, and BSD's is a word of its own.
    let rest: Vec<_> = arguments
        .iter()
        .filter(|word| !is_in_place(word) && !word.is_empty())
        .cloned()
        .collect();
    let options = Options::parse(&rest, &["-e", "-f", "-l", "--expression", "--file"]);
    let (script, files) = options.operands.split_at(
        usize::from(!options.has(&["-e", "-f", "--expression", "--file"]))
            .min(options.operands.len()),
    );
    let scripts = [script, &options.values(&["-e", "--expression"])].concat();
    let written = scripts.into_iter().filter_map(|script| {
        script
            .strip_prefix("w ")
            .or_else(|| Some(script.rsplit_once("/w ")?.1).filter(|file| !file.ends_with('/')))
    });
    let mut effects = each(written.map(str::trim), Change::Replace(None));
    effects.extend(each(
        files.iter().copied().filter(|_| in_place),
        Change::Edit,
    ));
    effects
}

pub fn awk(arguments: &[String]) -> Vec<Effect> {
    let options = Options::parse(arguments, &["-F", "-v", "-f", "-i"]);
    let Some((script, files)) = options.operands.split_first() else {
        return Vec::new();
    };
    let mut effects = each(
        files
            .iter()
            .copied()
            .filter(|_| options.value(&["-i"]) == Some("inplace")),
        Change::Edit,
    );
    // Its strings and regular expressions are written as JavaScript's are.
    let tokens = tokens::split(script, Language::JavaScript);
    for start in 0..tokens.len() {
        match &tokens[start..] {
            [
                Token::Name(name),
                Token::Mark('('),
                Token::Text(line),
                next,
                ..,
            ] if name == "system" => {
                let rest = if *next == Token::Mark(')') {
                    String::new()
                } else {
                    hole::unknown()
                };
                effects.push(Effect::Shell(format!("{line}{rest}")));
            }
            [before, Token::Mark('>'), Token::Text(file), ..] if script.contains("print") => {
                let change = if *before == Token::Mark('>') {
                    Change::Append(None)
                } else {
                    Change::Replace(None)
                };
                effects.push(Effect::File(file.clone(), change));
            }
            _ => {}
        }
    }
    effects
}

pub fn patch(call: &Invocation) -> Vec<Effect> {
    let options = Options::parse(
        call.arguments(),
        &["-p", "-i", "-d", "-o", "-F", "--input", "--directory"],
    );
    if options.has(&["--dry-run"]) {
        return Vec::new();
    }
    match options.operands.first() {
        Some(file) => each([*file], Change::Edit),
        None => patched_files(call, &options.values(&["-i", "--input"])),
    }
}

/// The files that the patches change, or the patch on standard input if none is named.
pub fn patched_files(call: &Invocation, patches: &[&str]) -> Vec<Effect> {
    let mut texts: Vec<_> = patches.iter().filter_map(|file| read(call, file)).collect();
    texts.extend(call.input.iter().map(|input| input.text().to_owned()));
    let headers = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| line.strip_prefix("+++ ").or(line.strip_prefix("--- ")));
    let files = headers
        .filter_map(|header| header.split('\t').next())
        .map(|file| {
            file.strip_prefix("a/")
                .or(file.strip_prefix("b/"))
                .unwrap_or(file)
        });
    each(files, Change::Append(None))
}
