//! Words, and the places where the parser reports success but leaves a command out.

use std::rc::Rc;

use shuck_ast as ast;

use super::{
    Block, Command, ESCAPED_DOLLAR, Index, Lowering, Operation, Part, Redirect, Word, parse_at,
};
use crate::Cause;

/// Below this many levels of `${...}` and `$((...))` the parser drops substitutions without a word.
const MAX_EXPANSION_DEPTH: usize = 4;

impl Lowering<'_> {
    pub(super) fn words<'w>(
        self,
        words: impl IntoIterator<Item = &'w ast::Word>,
    ) -> Result<Vec<Word>, Cause> {
        let mut lowered: Vec<Word> = Vec::new();
        let mut previous_end = None;
        for word in words {
            match lowered.last_mut() {
                // The parser cuts `{a,b}"c"` in two.
                Some(last) if previous_end == Some(word.span.start.offset()) => {
                    last.extend(self.word(word)?)
                }
                _ => lowered.push(self.word(word)?),
            }
            previous_end = Some(word.span.end.offset());
        }
        Ok(lowered)
    }

    pub(super) fn word(self, word: &ast::Word) -> Result<Word, Cause> {
        self.parts(&word.parts, false)
    }

    fn parts(self, nodes: &[ast::WordPartNode], quoted: bool) -> Result<Word, Cause> {
        let mut word = Word::new();
        for node in nodes {
            match &node.kind {
                ast::WordPart::Literal(literal) => {
                    self.literal(literal, node.span, quoted, &mut word)?
                }
                ast::WordPart::SingleQuoted { value, .. } => word.push(Part::Quoted(
                    value.slice(self.source).replace(ESCAPED_DOLLAR, "\\$"),
                )),
                ast::WordPart::DoubleQuoted { parts, .. } => match self.parts(parts, true)? {
                    inner if inner.is_empty() => word.push(Part::Quoted(String::new())),
                    inner => word.extend(inner),
                },
                ast::WordPart::Variable(name) => word.push(variable(name.as_str(), quoted)),
                ast::WordPart::CommandSubstitution { body, .. } => {
                    word.push(self.output(body, node.span, quoted)?)
                }
                ast::WordPart::ProcessSubstitution { body, is_input } => {
                    word.push(Part::Process {
                        body: self.substitution(body, node.span)?,
                        readable: *is_input,
                    });
                }
                ast::WordPart::Parameter(parameter) => {
                    word.push(self.parameter(parameter, quoted)?)
                }
                ast::WordPart::ArithmeticExpansion { expression, .. } => {
                    word.push(self.opaque(expression.slice(self.source))?)
                }
                ast::WordPart::ZshQualifiedGlob(_)
                    if !self.text(node.span)?.contains(['$', '`']) =>
                {
                    word.push(Part::Bare(self.text(node.span)?.replace(['"', '\''], "")));
                }
                _ => word.push(self.opaque(self.text(node.span)?.trim_start_matches('$'))?),
            }
        }
        Ok(word)
    }

    /// The parser removes some backslashes and keeps others, so this starts again from the source.
    fn literal(
        self,
        literal: &ast::LiteralText,
        span: ast::Span,
        quoted: bool,
        word: &mut Word,
    ) -> Result<(), Cause> {
        let raw = match literal {
            ast::LiteralText::Owned(text) => text,
            _ => self.text(span)?,
        };
        let mut push = |character: char, protected: bool| match (word.last_mut(), protected) {
            (Some(Part::Quoted(text)), true) | (Some(Part::Bare(text)), false) => {
                text.push(character)
            }
            (_, true) => word.push(Part::Quoted(character.into())),
            (_, false) => word.push(Part::Bare(character.into())),
        };
        let mut characters = raw.chars().peekable();
        while let Some(character) = characters.next() {
            match (character, characters.peek().copied()) {
                (ESCAPED_DOLLAR, _) => push('$', true),
                ('\\', Some('\n')) => drop(characters.next()),
                ('\\', Some(next)) if !quoted || matches!(next, '$' | '`' | '"' | '\\') => {
                    characters.next();
                    push(next, true);
                }
                ('`', _) | ('$', Some('(')) if literal.is_source_backed() => {
                    return Err(Cause::Syntax(
                        "a substitution is not closed, or nests too deeply".to_owned(),
                    ));
                }
                _ => push(character, quoted),
            }
        }
        Ok(())
    }

    fn output(self, body: &ast::StmtSeq, span: ast::Span, quoted: bool) -> Result<Part, Cause> {
        Ok(Part::Output {
            body: self.substitution(body, span)?,
            quoted,
        })
    }

    /// Parses the body again: the parser hides a syntax error in it, and keeps the backslashes between backticks.
    fn substitution(self, body: &ast::StmtSeq, span: ast::Span) -> Result<Rc<Block>, Cause> {
        let (text, depth) = (self.text(span)?, self.deeper()?.depth);
        let parenthesized = ["$(", "<(", ">("]
            .iter()
            .find_map(|opener| text.strip_prefix(opener)?.strip_suffix(')'));
        let block = match (
            parenthesized,
            text.strip_prefix('`')
                .and_then(|rest| rest.strip_suffix('`')),
        ) {
            (Some(inner), _) => parse_at(inner, depth)?,
            (_, Some(inner)) => match parse_at(
                &unescape_backticks(inner).replace(ESCAPED_DOLLAR, "$"),
                depth,
            ) {
                // The shell reads this only when it gets there, and a mistake fails it alone. It would run the lines
                // before the mistake, and the parser may be wrong, so only a line that starts with an operator is let go.
                Err(Cause::Syntax(_))
                    if inner.trim_start().starts_with(['|', ';', '&', ')'])
                        && !inner.contains('\n') =>
                {
                    Block::new()
                }
                parsed => parsed?,
            },
            _ if body.is_empty() => {
                return Err(Cause::Syntax("a substitution is not closed".to_owned()));
            }
            _ => Self {
                expansion_depth: 0,
                ..self
            }
            .block(body)?,
        };
        Ok(Rc::new(block))
    }

    fn parameter(self, parameter: &ast::ParameterExpansion, quoted: bool) -> Result<Part, Cause> {
        use ast::BourneParameterExpansion as B;
        if self.expansion_depth >= MAX_EXPANSION_DEPTH {
            return Err(Cause::TooDeep);
        }
        let inner = Self {
            expansion_depth: self.expansion_depth + 1,
            ..self
        };
        let opaque = || inner.opaque(parameter.raw_body.slice(self.source));
        let (reference, operation) = match parameter.bourne() {
            Some(B::Access { reference }) => (reference, Operation::None),
            Some(B::Indirect {
                reference,
                operator: None,
                ..
            }) => (reference, Operation::Indirect),
            Some(B::Operation {
                reference,
                operator,
                operand_word_ast,
                ..
            }) => {
                let operand = operand_word_ast
                    .as_ref()
                    .map(|word| inner.parts(&word.parts, quoted))
                    .transpose()?;
                match inner.operation(operator, operand.unwrap_or_default())? {
                    Some(operation) => (reference, operation),
                    None => return opaque(),
                }
            }
            Some(B::Slice {
                reference,
                offset,
                length: None,
                ..
            }) if reference.name.as_str() == "@" => {
                let Ok(offset) = offset.slice(self.source).trim().parse::<usize>() else {
                    return opaque();
                };
                let index = Index::From(offset.saturating_sub(1));
                return Ok(Part::Parameter {
                    name: "@".to_owned(),
                    index,
                    operation: Operation::None,
                    quoted,
                });
            }
            _ => return opaque(),
        };
        let name = reference.name.as_str();
        let index = match &reference.subscript {
            None => whole_or_first(name),
            Some(subscript) if subscript.is_array_selector() => Index::From(0),
            Some(subscript) => match subscript.text.slice(self.source).parse() {
                Ok(position) => Index::At(position),
                Err(_) => return opaque(),
            },
        };
        Ok(Part::Parameter {
            name: name.to_owned(),
            index,
            operation,
            quoted,
        })
    }

    fn operation(
        self,
        operator: &ast::ParameterOp,
        operand: Word,
    ) -> Result<Option<Operation>, Cause> {
        use ast::ParameterOp as P;
        let trim = |pattern, suffix, longest| {
            Ok(Some(Operation::Trim {
                pattern: self.pattern(pattern)?,
                suffix,
                longest,
            }))
        };
        match operator {
            P::UseDefault => Ok(Some(Operation::Default {
                value: operand,
                assign: false,
            })),
            P::AssignDefault => Ok(Some(Operation::Default {
                value: operand,
                assign: true,
            })),
            P::UseReplacement => Ok(Some(Operation::Alternative(operand))),
            P::Error => Ok(operand
                .iter()
                .all(|part| matches!(part, Part::Bare(_) | Part::Quoted(_)))
                .then_some(Operation::None)),
            P::RemovePrefixShort { pattern } => trim(pattern, false, false),
            P::RemovePrefixLong { pattern } => trim(pattern, false, true),
            P::RemoveSuffixShort { pattern } => trim(pattern, true, false),
            P::RemoveSuffixLong { pattern } => trim(pattern, true, true),
            P::ReplaceFirst {
                pattern,
                replacement_word_ast,
                ..
            }
            | P::ReplaceAll {
                pattern,
                replacement_word_ast,
                ..
            } => {
                let all = matches!(operator, P::ReplaceAll { .. });
                Ok(Some(Operation::Replace {
                    pattern: self.pattern(pattern)?,
                    replacement: self.word(replacement_word_ast)?,
                    all,
                }))
            }
            P::UpperAll => Ok(Some(Operation::Case { upper: true })),
            P::LowerAll => Ok(Some(Operation::Case { upper: false })),
            P::UpperFirst | P::LowerFirst => Ok(None),
        }
    }

    pub(super) fn pattern(self, pattern: &ast::Pattern) -> Result<Word, Cause> {
        let mut word = Word::new();
        for node in &pattern.parts {
            match &node.kind {
                ast::PatternPart::Literal(literal) => {
                    self.literal(literal, node.span, false, &mut word)?
                }
                ast::PatternPart::AnyString => word.push(Part::Bare("*".to_owned())),
                ast::PatternPart::AnyChar => word.push(Part::Bare("?".to_owned())),
                ast::PatternPart::Word(inner) => word.extend(self.word(inner)?),
                ast::PatternPart::CharClass(_) | ast::PatternPart::Group { .. } => {
                    word.push(self.opaque(self.text(node.span)?)?)
                }
            }
        }
        Ok(word)
    }

    pub(super) fn heredoc(self, body: &ast::HeredocBody) -> Result<Word, Cause> {
        use ast::HeredocBodyPart as H;
        let dollar = if body.mode == ast::HeredocBodyMode::Literal {
            "\\$"
        } else {
            "$"
        };
        let lower = |node: &ast::HeredocBodyPartNode| match &node.kind {
            H::Literal(literal) => Ok(Part::Quoted(
                literal
                    .as_str(self.source, node.span)
                    .replace(ESCAPED_DOLLAR, dollar),
            )),
            H::Variable(name) => Ok(variable(name.as_str(), true)),
            H::CommandSubstitution { body, .. } => self.output(body, node.span, true),
            H::ArithmeticExpansion { expression, .. } => self.opaque(expression.slice(self.source)),
            H::Parameter(parameter) => self.parameter(parameter, true),
        };
        body.parts.iter().map(lower).collect()
    }

    /// An unknown value. Its substitutions are found by reading its text as the body of a heredoc.
    pub(super) fn opaque(self, text: &str) -> Result<Part, Cause> {
        const DELIMITER: &str = "END_OF_OPAQUE_TEXT";
        if !text.contains("$(") && !text.contains('`') {
            return Ok(Part::Opaque(Word::new()));
        }
        if text.contains(DELIMITER)
            || text.matches("$((").count() + text.matches("${").count() > 4 * MAX_EXPANSION_DEPTH
        {
            return Err(Cause::TooDeep);
        }
        // With the openers of arithmetic and parameters gone, nothing is nested deeply enough to be dropped.
        let flat = text.replace("$((", "((").replace("${", "{");
        let mut block = parse_at(
            &format!(": <<{DELIMITER}\n{flat}\n{DELIMITER}\n"),
            self.deeper()?.depth,
        )?;
        match block
            .pop()
            .map(|mut statement| (statement.redirects.pop(), statement.command))
        {
            Some((Some(Redirect::Text(word)), Command::Simple { .. })) => Ok(Part::Opaque(word)),
            _ => Err(Cause::TooDeep),
        }
    }
}

fn variable(name: &str, quoted: bool) -> Part {
    Part::Parameter {
        name: name.to_owned(),
        index: whole_or_first(name),
        operation: Operation::None,
        quoted,
    }
}

fn whole_or_first(name: &str) -> Index {
    if matches!(name, "@" | "*") {
        Index::From(0)
    } else {
        Index::At(0)
    }
}

fn unescape_backticks(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped =
            characters.next_if(|next| character == '\\' && matches!(next, '`' | '$' | '\\'));
        plain.push(escaped.unwrap_or(character));
    }
    plain
}
