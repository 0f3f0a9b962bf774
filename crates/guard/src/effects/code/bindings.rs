//! Names that get their meaning other than by assignment: imports, parameters and comprehensions.

use super::tokens::Token;
use super::{Language, Reader, Value, calls};

const MAX_LOOKAHEAD: usize = 64;

fn name(token: &Token) -> Option<&str> {
    match token {
        Token::Name(name) => Some(name),
        _ => None,
    }
}

impl Reader<'_> {
    /// True if the next tokens were an import, a function's heading or a comparison, which are then taken.
    pub(super) fn bind_names(&mut self) -> bool {
        let ahead = &self.tokens[..self.tokens.len().min(MAX_LOOKAHEAD)];
        let up_to = |marks: &str| {
            ahead
                .iter()
                .position(|token| matches!(token, Token::Mark(mark) if marks.contains(*mark)))
                .unwrap_or(ahead.len())
        };
        let taken = match ahead {
            [
                Token::Name(from),
                Token::Name(module),
                Token::Name(import),
                ..,
            ] if from == "from" && import == "import" => {
                self.import(module, &ahead[3..up_to(";\n")]);
                up_to(";\n")
            }
            // `const {rm} = require("fs")` and `import {rm} from "fs"`
            [Token::Name(keyword), Token::Mark('{'), ..]
                if crate::listed(&["const", "let", "var", "import"], keyword) =>
            {
                let module = ahead[up_to("}")..].iter().take(6).find_map(|token| {
                    if let Token::Text(module) = token {
                        Some(module)
                    } else {
                        None
                    }
                });
                let Some(module) = module else { return false };
                self.import(
                    &module.trim_start_matches("node:").replace('/', "."),
                    &ahead[2..up_to("}")],
                );
                up_to("}") + 1
            }
            [
                Token::Name(keyword),
                Token::Name(function),
                Token::Mark('('),
                ..,
            ] if crate::listed(&["def", "function"], keyword) => {
                self.bind_parameters(function, &ahead[3..up_to(")")]);
                (up_to(")") + 1).min(ahead.len())
            }
            // The code that follows a test of an unknown name is taken to act on what passes it.
            [
                Token::Name(tested),
                Token::Mark('='),
                Token::Mark('='),
                Token::Text(text),
                ..,
            ] => {
                if self
                    .variables
                    .get(tested)
                    .is_some_and(|value| !checkrein_shell::hole::is_known(&value.text()))
                {
                    self.variables.insert(
                        tested.clone(),
                        Value::Text(format!("{}/{text}", checkrein_shell::hole::UNKNOWN)),
                    );
                }
                4
            }
            _ => return false,
        };
        self.tokens = &self.tokens[taken..];
        true
    }

    fn import(&mut self, module: &str, list: &[Token]) {
        for item in list.split(|token| *token == Token::Mark(',')) {
            let mut names = item.iter().filter_map(name);
            if let Some(original) = names.next() {
                let local = names.next_back().unwrap_or(original);
                self.variables.insert(
                    local.to_owned(),
                    Value::Named(format!("{module}.{original}")),
                );
            }
        }
    }

    /// A parameter stands for every argument that a later call passes in its place.
    fn bind_parameters(&mut self, function: &str, list: &[Token]) {
        let (start, known_effects) = (self.tokens, self.effects.len());
        let Some(left) = self.searches_left.checked_sub(1) else {
            return;
        };
        self.searches_left = left;
        let is_call = |&index: &usize| {
            name(&start[index]) == Some(function) && start.get(index + 1) == Some(&Token::Mark('('))
        };
        let mut passed = Vec::new();
        for index in (3..start.len()).filter(is_call).take(8) {
            self.tokens = &start[index + 2..start.len().min(index + MAX_LOOKAHEAD)];
            passed.push(self.items());
        }
        self.tokens = start;
        self.effects.truncate(known_effects);
        let parameters = list
            .split(|token| *token == Token::Mark(','))
            .filter_map(|item| name(item.first()?));
        for (position, parameter) in parameters.enumerate() {
            let values: Vec<_> = passed
                .iter()
                .filter_map(|arguments| arguments.get(position))
                .map(Value::text)
                .collect();
            let value = if values.is_empty() {
                Value::unknown()
            } else {
                Value::Text(values.join(calls::ALTERNATIVE))
            };
            self.variables.insert(parameter.to_owned(), value);
        }
    }

    /// In `files.each { |file| ... }` and `files.forEach(file => ...)`, the name stands for each item.
    pub(super) fn bind_callback(&mut self, method: &str, items: &Value) {
        if !crate::listed(&["each", "forEach", "map"], method) {
            return;
        }
        let is_opening = |token: &&Token| match token {
            Token::Mark(mark) => "({|".contains(*mark),
            _ => name(token).is_some_and(|word| crate::listed(&["do", "async", "function"], word)),
        };
        let mut rest = self.tokens.iter().take(8).skip_while(is_opening);
        if let (Some(Token::Name(item)), Some(Token::Mark('|' | '=' | ')'))) =
            (rest.next(), rest.next())
        {
            let value = match items {
                Value::List(items) => items.join(calls::ALTERNATIVE),
                items => items.text(),
            };
            self.variables.insert(item.clone(), Value::Text(value));
        }
    }

    /// In `[f(x) for x in y]` the variable is used before it is bound.
    pub(super) fn bind_comprehension(&mut self) {
        let (start, mut open) = (self.tokens, 0);
        for (index, token) in start.iter().enumerate().take(MAX_LOOKAHEAD) {
            match token {
                Token::Mark('(' | '[' | '{') => open += 1,
                Token::Mark(')' | ']' | '}') if open == 0 => return,
                Token::Mark(')' | ']' | '}') => open -= 1,
                Token::Name(word)
                    if open == 0
                        && word == "for"
                        && self.language == Language::Python
                        && self.depth < 4 =>
                {
                    self.tokens = &start[index + 1..];
                    self.statement();
                    self.tokens = start;
                    return;
                }
                _ => {}
            }
        }
    }
}
