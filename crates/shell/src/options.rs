//! Splits another program's arguments into options and operands, as getopt would.

use checkrein_base::text::listed;

#[derive(Debug, Clone, Default)]
pub struct Options<'a> {
    pub flags: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands stand before `--`, if there is one.
    pub separator: Option<usize>,
}

impl<'a> Options<'a> {
    /// Options may stand anywhere. `valued` lists those that take a value.
    pub fn parse(arguments: &'a [String], valued: &[&str]) -> Self {
        Self::split(arguments, valued, false)
    }

    /// Options end at the first operand, as they do for a wrapper. Also returns the arguments from there on.
    pub fn leading(arguments: &'a [String], valued: &[&str]) -> (Self, &'a [String]) {
        let options = Self::split(arguments, valued, true);
        let rest = &arguments[arguments.len() - options.operands.len()..];
        (options, rest)
    }

    fn split(arguments: &'a [String], valued: &[&str], stop_at_operand: bool) -> Self {
        let mut options = Self::default();
        let mut rest = arguments.iter().map(String::as_str);
        while let Some(argument) = rest.next() {
            if argument == "--" {
                options.separator = Some(options.operands.len());
                break;
            } else if listed(valued, argument) {
                options.flags.push((argument.to_owned(), rest.next()));
            } else if argument.starts_with("--") {
                let (name, value) = argument
                    .split_once('=')
                    .map_or((argument, None), |(n, v)| (n, Some(v)));
                options.flags.push((name.to_owned(), value));
            } else if argument.len() > 1 && argument.starts_with('-') {
                for (index, letter) in argument.char_indices().skip(1) {
                    let name = format!("-{letter}");
                    if listed(valued, &name) {
                        let attached = &argument[index + letter.len_utf8()..];
                        options.flags.push((
                            name,
                            if attached.is_empty() {
                                rest.next()
                            } else {
                                Some(attached)
                            },
                        ));
                        break;
                    }
                    if !options.has(&[&name]) {
                        options.flags.push((name, None));
                    }
                }
            } else {
                options.operands.push(argument);
                if stop_at_operand {
                    break;
                }
            }
        }
        options.operands.extend(rest);
        options
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|(name, _)| listed(names, name))
    }

    /// Like [`has`](Self::has), but a long option may be cut short, as GNU tools and git allow: `--recur`.
    pub fn has_abbreviated(&self, names: &[&str]) -> bool {
        let abbreviates =
            |given: &str| given.len() > 2 && names.iter().any(|name| name.starts_with(given));
        self.has(names) || self.flags.iter().any(|(given, _)| abbreviates(given))
    }

    /// The last value given for any of the names.
    pub fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.values(names).pop()
    }

    pub fn values(&self, names: &[&str]) -> Vec<&'a str> {
        self.flags
            .iter()
            .filter(|(name, _)| listed(names, name))
            .filter_map(|(_, value)| *value)
            .collect()
    }
}
