//! The syntax of cmd.exe, which has quotes and separators but nothing that could fail to parse.

/// Those that take paths.
pub const BUILTINS: &[&str] = &[
    "cd", "chdir", "pushd", "rd", "rmdir", "del", "erase", "md", "mkdir", "type", "more", "copy",
    "move", "ren", "rename", "mklink",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Word(String),
    /// `>`, or `>>` if it appends.
    Output {
        appends: bool,
    },
    Input,
    Pipe,
    And,
    Or,
    /// `&`, or the end of a line.
    Next,
    Open,
    Close,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    /// Each file that it writes, and whether it appends.
    pub outputs: Vec<(String, bool)>,
}

/// `for [/d] [/r root] %v in (set) do body`
pub struct Each<'a> {
    pub folders: bool,
    pub root: Option<String>,
    pub set: Vec<String>,
    letter: &'a str,
    body: &'a [Token],
    pub after: &'a [Token],
}

/// Lines without comments and labels. One that ends in `^`, or inside parentheses, goes on.
pub fn lines(source: &str) -> Vec<String> {
    let (mut lines, mut open) = (Vec::<String>::new(), 0_usize);
    for line in source.replace("^\n", "").lines().map(str::trim) {
        let first = line
            .trim_start_matches('@')
            .split(' ')
            .next()
            .unwrap_or_default();
        if line.starts_with(':') || first.eq_ignore_ascii_case("rem") {
            continue;
        }
        match lines.last_mut().filter(|_| open > 0) {
            Some(last) => last.extend(["\n", line]),
            None => lines.push(line.to_owned()),
        }
        open = (open + usize::from(line.ends_with('(')))
            .saturating_sub(usize::from(line.starts_with(')')));
    }
    lines
}

/// Fills in `%NAME%`, and a batch file's `%1`, `%*` and `%~dp0`. A loop's `%%v` becomes `%v`.
pub fn fill(line: &str, value: impl Fn(&str) -> String) -> String {
    let mut filled = String::new();
    let mut rest = line;
    while let Some((before, after)) = rest
        .split_once('%')
        .filter(|_| filled.len() <= crate::MAX_COMMAND_BYTES)
    {
        filled += before;
        let is_in_name = |character: char| character.is_alphanumeric() || "_()".contains(character);
        let name = &after[..after.len() - after.trim_start_matches(is_in_name).len()];
        let modifiers = after
            .strip_prefix('~')
            .map_or(after, |rest| rest.trim_start_matches(['d', 'p', 'f']));
        rest = if let Some(beyond) =
            modifiers.strip_prefix(|next: char| next.is_ascii_digit() || next == '*')
        {
            filled += &value(&after[..after.len() - beyond.len()]);
            beyond
        } else if let Some(beyond) = after[name.len()..].strip_prefix('%') {
            filled += &if name.is_empty() {
                "%".to_owned()
            } else {
                value(name)
            };
            beyond
        } else {
            filled.push('%');
            after
        };
    }
    filled + rest
}

pub fn split(line: &str) -> Vec<Token> {
    let (mut tokens, mut word, mut open) = (Vec::new(), None::<String>, 0_usize);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let token = match character {
            '"' => {
                // A backslash escapes nothing here, so `\"C:\dir\"` starts with the root of the drive.
                if word.as_deref() == Some("\\") {
                    tokens.extend(word.take().map(Token::Word));
                }
                word.get_or_insert_default()
                    .extend(characters.by_ref().take_while(|next| *next != '"'));
                continue;
            }
            '^' => {
                word.get_or_insert_default().extend(characters.next());
                continue;
            }
            '@' if word.is_none()
                && !matches!(tokens.last(), Some(Token::Word(last)) if !last.eq_ignore_ascii_case("do")) =>
            {
                continue;
            }
            '>' => {
                word.take_if(|stream| stream == "1" || stream == "2");
                let appends = characters.next_if_eq(&'>').is_some();
                let joins = characters
                    .next_if_eq(&'&')
                    .and_then(|_| characters.next())
                    .is_some();
                (!joins).then_some(Token::Output { appends })
            }
            '<' => Some(Token::Input),
            '|' if characters.next_if_eq(&'|').is_some() => Some(Token::Or),
            '|' => Some(Token::Pipe),
            '&' if characters.next_if_eq(&'&').is_some() => Some(Token::And),
            '&' | '\n' => Some(Token::Next),
            '(' if word.is_none() => {
                open += 1;
                Some(Token::Open)
            }
            ')' if open > 0 => {
                open -= 1;
                Some(Token::Close)
            }
            _ if character.is_whitespace() => None,
            _ => {
                word.get_or_insert_default().push(character);
                continue;
            }
        };
        tokens.extend(word.take().map(Token::Word));
        tokens.extend(token);
    }
    tokens.extend(word.map(Token::Word));
    tokens
}

fn is(token: Option<&Token>, names: &[&str]) -> bool {
    matches!(token, Some(Token::Word(word)) if names.iter().any(|name| word.eq_ignore_ascii_case(name)))
}

/// The file in an `if not exist FILE` at the start.
pub fn missing_file(tokens: &[Token]) -> Option<&str> {
    let mut words = ["if", "not", "exist"].into_iter().enumerate();
    let is_test = words.all(|(index, word)| is(tokens.get(index), &[word]));
    match tokens.get(3) {
        Some(Token::Word(file)) if is_test => Some(file),
        _ => None,
    }
}

/// The tokens without any `if exist x`, `if a==b` or `else` at their start.
pub fn after_conditions(mut tokens: &[Token]) -> &[Token] {
    while is(tokens.first(), &["if", "else"]) {
        let is_if = is(tokens.first(), &["if"]);
        tokens = &tokens[1..];
        while is(tokens.first(), &["not", "/i"]) {
            tokens = &tokens[1..];
        }
        let length = if is(tokens.first(), &["exist", "defined", "errorlevel"]) {
            2
        } else if is(
            tokens.get(1),
            &["==", "equ", "neq", "lss", "leq", "gtr", "geq"],
        ) {
            3
        } else {
            1
        };
        tokens = tokens
            .get(if is_if { length } else { 0 }..)
            .unwrap_or_default();
    }
    tokens
}

/// The first command, what ends it, and the rest.
pub fn command(tokens: &[Token]) -> (Command, Option<&Token>, &[Token]) {
    let (mut command, mut rest) = (Command::default(), tokens);
    loop {
        rest = match rest {
            [Token::Word(word), rest @ ..] if command.words.is_empty() => {
                // `rd/s/q` and `cd..` need no space.
                let (name, attached) =
                    word.split_at(word.find(['/', '.', '\\']).unwrap_or(word.len()));
                let is_builtin = BUILTINS
                    .iter()
                    .any(|builtin| name.eq_ignore_ascii_case(builtin));
                if is_builtin && (attached.starts_with(['/', '\\']) || attached.starts_with("..")) {
                    command.words.extend([name.to_owned(), attached.to_owned()]);
                } else {
                    command.words.push(word.clone());
                }
                rest
            }
            [Token::Word(word), rest @ ..] => {
                command.words.push(word.clone());
                rest
            }
            [Token::Output { appends }, Token::Word(file), rest @ ..] => {
                command.outputs.push((file.clone(), *appends));
                rest
            }
            [Token::Input, Token::Word(_), rest @ ..] => rest,
            [separator, rest @ ..] => return (command, Some(separator), rest),
            [] => return (command, None, rest),
        };
    }
}

/// The letters of `/s /q` or `/s/q`, and the other arguments. Git Bash has people write `//s`.
pub fn switches(arguments: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut switches, mut operands) = (Vec::new(), Vec::new());
    for argument in arguments {
        let letters = argument.split('/').filter(|piece| !piece.is_empty());
        let letters = letters.map(|piece| {
            piece
                .split(':')
                .next()
                .unwrap_or(piece)
                .trim_start_matches('-')
        });
        if argument.len() > 1
            && argument.starts_with('/')
            && letters.clone().all(|letter| letter.len() == 1)
        {
            switches.extend(letters.map(str::to_lowercase));
        } else {
            operands.push(argument.clone());
        }
    }
    (switches, operands)
}

pub fn each(tokens: &[Token]) -> Option<Each<'_>> {
    let rest = tokens.get(1..).filter(|_| is(tokens.first(), &["for"]))?;
    let (head, _, rest) = command(rest);
    let (set, _, rest) = command(rest);
    let body = rest.get(1..).filter(|_| is(rest.first(), &["do"]))?;
    let (switches, operands) = switches(&head.words);
    let has = |switch: &str| switches.iter().any(|given| given == switch);
    let Token::Word(variable) = tokens.get(head.words.len().checked_sub(1)?)? else {
        return None;
    };
    let mut open = 0;
    let end = body.iter().position(|token| {
        open += i32::from(*token == Token::Open) - i32::from(*token == Token::Close);
        open < 0 || (open == 0 && *token == Token::Close && body[0] == Token::Open)
    });
    let (body, after) = body.split_at(end.unwrap_or(body.len()));
    let root = operands
        .first()
        .filter(|_| operands.len() > 2)
        .map_or(".", String::as_str);
    Some(Each {
        folders: has("d"),
        root: has("r").then(|| root.to_owned()),
        set: set
            .words
            .iter()
            .flat_map(|word| word.split(','))
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect(),
        letter: variable.strip_prefix('%')?,
        body,
        after,
    })
}

impl Each<'_> {
    pub fn body_for(&self, item: &str) -> Vec<Token> {
        let spellings = ["%", "%~", "%~f"].map(|prefix| format!("{prefix}{}", self.letter));
        let fill = |token: &Token| match token {
            Token::Word(word) if word.len() + item.len() < 4096 => Token::Word(
                spellings
                    .iter()
                    .fold(word.clone(), |word, name| word.replacen(name, item, 2)),
            ),
            other => other.clone(),
        };
        self.body.iter().map(fill).collect()
    }
}

/// The words as one line, as Windows hands them to a program.
pub fn join(words: &[String]) -> String {
    let quoted = |word: &String| {
        if word.contains(' ') || word.is_empty() {
            format!("\"{word}\"")
        } else {
            word.clone()
        }
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// The words into which a program splits such a line.
pub fn arguments(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = line.split(|character: char| {
        is_quoted ^= character == '"';
        !is_quoted && character.is_whitespace()
    });
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.replace('"', ""))
        .collect()
}
