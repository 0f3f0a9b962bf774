//! Programs that change a file's owner or mode.

use checkrein_base::globs;
use checkrein_shell::Options;

use super::{Change, Effect, Strength, each};
use crate::listed;

pub fn effects(program: &str, arguments: &[String]) -> Vec<Effect> {
    // In `chmod -x file` the mode looks like an option.
    let is_mode = |word: &&String| {
        word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "rwxXsti".contains(c))
    };
    let options = Options::parse(
        arguments,
        if program == "setfacl" {
            &["-m", "-x", "-M", "-X"]
        } else {
            &[]
        },
    );
    let dashed_mode = arguments
        .iter()
        .find(is_mode)
        .filter(|_| listed(&["chmod", "chattr"], program));
    let skipped = usize::from(
        dashed_mode.is_none() && program != "setfacl" && !options.has(&["--reference"]),
    );
    let mode = dashed_mode
        .map(String::as_str)
        .or(options.operands.first().copied())
        .unwrap_or_default();
    let recursive = options.has_abbreviated(&["-R", "--recursive"]);
    let strength = match program {
        "chmod" => mode
            .split(',')
            .map(|clause| strength(clause, recursive))
            .max()
            .unwrap_or(Strength::Ordinary),
        "chown" if !globs::any(&["root", "root:*", "nobody*", "0", "0:*"], mode) => {
            Strength::Ordinary
        }
        "chgrp" => Strength::Ordinary,
        _ => Strength::Extreme,
    };
    each(
        options.operands.iter().skip(skipped).copied(),
        Change::Permissions {
            recursive,
            strength,
        },
    )
}

fn strength(clause: &str, recursive: bool) -> Strength {
    if let Ok(bits) = u32::from_str_radix(clause, 8) {
        // Without the right to enter them, directories are closed to their owner.
        let needed = if recursive { 0o500 } else { 0o400 };
        return if bits & needed != needed || bits & 0o002 != 0 {
            Strength::Extreme
        } else {
            Strength::Ordinary
        };
    }
    let (who, change) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
    let reaches = |class| who.is_empty() || who.contains([class, 'a']);
    match change.chars().next() {
        Some('+' | '=') if change.contains('w') && who.contains(['o', 'a']) => Strength::Extreme,
        Some('+') if !who.contains('g') => Strength::Mild,
        Some('-') if reaches('u') => Strength::Extreme,
        Some('=') if reaches('u') && !change.contains('r') => Strength::Extreme,
        _ => Strength::Ordinary,
    }
}
