//! Brace expansion: `{a,b}` and `{1..3}`.

use crate::hole;
use crate::syntax::{Part, Word};

/// A longer sequence is one unknown number.
const MAX_SEQUENCE: u64 = 64;
const MAX_WORDS: usize = 4096;
const MAX_ATOMS: usize = 4096;
const MAX_BRACES: usize = 64;

#[derive(Clone)]
enum Atom<'a> {
    Character(char),
    Other(&'a Part),
}

pub fn has_braces(word: &Word) -> bool {
    word.iter()
        .any(|part| matches!(part, Part::Bare(text) if text.contains('{')))
}

/// `None` if there would be too many words.
pub fn expand(word: &Word) -> Option<Vec<Word>> {
    let mut atoms = Vec::new();
    for part in word {
        match part {
            Part::Bare(text) => atoms.extend(text.chars().map(Atom::Character)),
            other => atoms.push(Atom::Other(other)),
        }
    }
    let braces = atoms
        .iter()
        .filter(|atom| matches!(atom, Atom::Character('{')))
        .count();
    if atoms.len() > MAX_ATOMS || braces > MAX_BRACES {
        return None;
    }
    let mut pending = vec![atoms];
    let mut words = Vec::new();
    while let Some(atoms) = pending.pop() {
        match (0..atoms.len()).find_map(|open| Some((open, alternatives(&atoms, open)?))) {
            Some((open, (close, choices))) => {
                pending.extend(
                    choices
                        .iter()
                        .rev()
                        .map(|choice| [&atoms[..open], choice, &atoms[close + 1..]].concat()),
                );
            }
            None => words.push(assemble(atoms)),
        }
        if words.len() + pending.len() > MAX_WORDS {
            return None;
        }
    }
    Some(words)
}

/// Where the brace at `open` closes, and what it stands for.
fn alternatives<'a>(atoms: &[Atom<'a>], open: usize) -> Option<(usize, Vec<Vec<Atom<'a>>>)> {
    if !matches!(atoms[open], Atom::Character('{')) {
        return None;
    }
    let (mut depth, mut start, mut choices) = (0, open + 1, Vec::new());
    for (index, atom) in atoms.iter().enumerate().skip(open + 1) {
        match atom {
            Atom::Character('{') => depth += 1,
            Atom::Character('}') if depth > 0 => depth -= 1,
            Atom::Character('}') if choices.is_empty() => {
                return Some((index, sequence(&atoms[start..index])?));
            }
            Atom::Character(end @ (',' | '}')) if depth == 0 => {
                choices.push(atoms[start..index].to_vec());
                start = index + 1;
                if *end == '}' {
                    return Some((index, choices));
                }
            }
            _ => {}
        }
    }
    None
}

fn sequence<'a>(atoms: &[Atom<'a>]) -> Option<Vec<Vec<Atom<'a>>>> {
    let text: String = atoms
        .iter()
        .map(|atom| {
            if let Atom::Character(c) = atom {
                Some(*c)
            } else {
                None
            }
        })
        .collect::<Option<_>>()?;
    let (from, to) = text.split_once("..")?;
    let items: Vec<String> = match (
        from.parse::<i64>(),
        to.parse::<i64>(),
        from.as_bytes(),
        to.as_bytes(),
    ) {
        (Ok(a), Ok(b), ..) if a.abs_diff(b) <= MAX_SEQUENCE => {
            let width = if from.starts_with('0') {
                from.len().min(20)
            } else {
                0
            };
            (a.min(b)..=a.max(b))
                .map(|number| format!("{number:0width$}"))
                .collect()
        }
        (Ok(_), ..) => vec![hole::unknown()],
        (.., &[a], &[b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => (a.min(b)
            ..=a.max(b))
            .map(|letter| char::from(letter).to_string())
            .collect(),
        _ => return None,
    };
    Some(
        items
            .iter()
            .map(|item| item.chars().map(Atom::Character).collect())
            .collect(),
    )
}

fn assemble(atoms: Vec<Atom>) -> Word {
    let mut word = Word::new();
    for atom in atoms {
        match (atom, word.last_mut()) {
            (Atom::Character(character), Some(Part::Bare(text))) => text.push(character),
            (Atom::Character(character), _) => word.push(Part::Bare(character.into())),
            (Atom::Other(part), _) => word.push(part.clone()),
        }
    }
    word
}
