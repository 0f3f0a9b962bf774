//! How PowerShell and cmd are started.

use base64::Engine;

use super::{Launch, Work};
use crate::hole;
use crate::syntax::cmd;

/// `pwsh`'s options that take a value, each with the shortest form that it accepts.
const VALUED: &[(&str, &str)] = &[
    ("executionpolicy", "ex"),
    ("ep", "ep"),
    ("workingdirectory", "wo"),
    ("wd", "wd"),
    ("windowstyle", "w"),
    ("inputformat", "inp"),
    ("if", "if"),
    ("outputformat", "o"),
    ("of", "of"),
    ("configurationname", "config"),
    ("configurationfile", "configurationf"),
    ("custompipename", "cus"),
    ("settingsfile", "settings"),
    ("psconsolefile", "ps"),
    ("encodedarguments", "encodeda"),
    ("version", "v"),
];

pub fn launch(program: &str, words: &[String]) -> Option<Launch> {
    let arguments = &words[1..];
    let work = match program {
        "pwsh" | "pwsh-preview" | "powershell" => return powershell(program, arguments),
        "cmd" => {
            let is_command = |word: &String| {
                matches!(word.trim_start_matches('/'), "c" | "C" | "k" | "K")
                    && word.starts_with('/')
            };
            let line = match &arguments[arguments.iter().position(is_command)? + 1..] {
                [line] => line.clone(),
                // It drops the quotes around a command that more words follow.
                [line, rest @ ..]
                    if line
                        .split_once(' ')
                        .is_some_and(|(first, _)| cmd::BUILTINS.contains(&first)) =>
                {
                    format!("{line} {}", cmd::join(rest))
                }
                words => cmd::join(words),
            };
            // It drops a pair of quotes around the whole line.
            let inner = line
                .strip_prefix("\"\"")
                .and_then(|rest| rest.strip_suffix('"'))
                .map(|rest| format!("\"{rest}"));
            Work::Cmd(inner.unwrap_or(line))
        }
        "wmic" => match &arguments
            .join(" ")
            .to_lowercase()
            .replace(['"', '\''], "")
            .split(' ')
            .collect::<Vec<_>>()[..]
        {
            ["process", "where", filter, "delete"]
            | ["process", "where", filter, "call", "terminate"] => Work::Program(vec![
                "taskkill".to_owned(),
                "/im".to_owned(),
                filter.strip_prefix("name=")?.to_owned(),
            ]),
            _ => return None,
        },
        "forfiles" => forfiles(arguments)?,
        // A host does not always say which shell it uses, and these names mean nothing to bash.
        "rd" | "del" | "erase" => Work::Cmd(cmd::join(words)),
        "rmdir" if arguments.iter().any(|word| word.eq_ignore_ascii_case("/s")) => {
            Work::Cmd(cmd::join(words))
        }
        _ if crate::walk::is_cmdlet(program) || program.ends_with(".ps1") => {
            Work::PowerShell(Some(call(words)))
        }
        _ => return None,
    };
    Some(work.into())
}

fn powershell(program: &str, arguments: &[String]) -> Option<Launch> {
    let (mut rest, mut directory) = (arguments, None);
    let source = loop {
        let Some((word, after)) = rest.split_first() else {
            break None;
        };
        let is_option = word.starts_with('-')
            || (word.starts_with('/') && !word[1..].trim_start_matches('/').contains(['/', '.']));
        let option = word.trim_start_matches(['-', '/']).to_lowercase();
        let is =
            |name: &str, shortest: &str| name.starts_with(&option) && option.starts_with(shortest);
        rest = match after {
            _ if !is_option && program == "powershell" => break Some(rest.join(" ")),
            _ if !is_option => break Some(call(rest)),
            [dash] if dash == "-" => &[],
            _ if is("command", "c") => break Some(after.join(" ")),
            [text, ..] if is("commandwithargs", "commandw") || option == "cwa" => {
                break Some(text.clone());
            }
            [text, ..] if is("encodedcommand", "e") || option == "ec" => {
                break Some(decode_text(text));
            }
            [_, ..] if is("file", "f") => break Some(call(after)),
            [value, after @ ..] if VALUED.iter().any(|(name, shortest)| is(name, shortest)) => {
                if is("workingdirectory", "wo") || option == "wd" {
                    directory = Some(value.replace('\\', "/"));
                }
                after
            }
            _ => after,
        };
    };
    Some(Launch {
        directory,
        ..Work::PowerShell(source).into()
    })
}

/// `forfiles /p dir /s /m *.log /c "cmd /c del @path"` is a loop.
fn forfiles(arguments: &[String]) -> Option<Work> {
    let position = |letter: &str| {
        arguments.iter().position(|word| {
            word.len() > 1
                && word
                    .trim_start_matches(['/', '-'])
                    .eq_ignore_ascii_case(letter)
        })
    };
    let value = |letter| arguments.get(position(letter)? + 1).map(String::as_str);
    let (root, mask) = (value("p").unwrap_or("."), value("m").unwrap_or("*"));
    let set = if position("s").is_some() {
        format!("/r \"{root}\" %f in (\"{mask}\")")
    } else {
        format!("%f in (\"{root}/{mask}\")")
    };
    let body = value("c")?
        .replace("@path", "\"%f\"")
        .replace("@file", "\"%f\"");
    Some(Work::Cmd(format!("for {set} do {body}")))
}

/// PowerShell source that runs `words` as one command.
fn call(words: &[String]) -> String {
    let is_parameter = |word: &str| {
        word.starts_with('-')
            && word[1..]
                .chars()
                .all(|character| character.is_alphanumeric() || ":$".contains(character))
    };
    let spelled = |word: &String| {
        if is_parameter(word) {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', "''"))
        }
    };
    format!(
        "& {}",
        words.iter().map(spelled).collect::<Vec<_>>().join(" ")
    )
}

/// Base64 of UTF-8, or of the UTF-16 that PowerShell uses.
pub fn decode_text(encoded: &str) -> String {
    let Ok(bytes) = base64::engine::general_purpose::STANDARD.decode(encoded.trim()) else {
        return hole::ENCODED.to_string();
    };
    let is_wide = bytes.get(1) == Some(&0);
    let mark: &[u8] = if is_wide { b"\xff\xfe" } else { b"" };
    checkrein_base::text::decode(&[mark, &bytes].concat()).into_owned()
}
