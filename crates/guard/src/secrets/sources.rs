//! Whether what a program reads holds a secret.

use std::path::{Path, PathBuf};

use checkrein_base::globs::Glob;
use checkrein_base::secrets;
use checkrein_shell::{Channel, Invocation, Place, hole};

use super::files::read_text;
use super::filters::Filter;
use super::flows::{Selection, Source};
use super::formats;
use super::known::Secret;
use super::{Origin, SecretJudge, is_ignored, values};

/// After these, a value would no longer be recognised and masked.
const ENCODERS: &[&str] = &[
    "base32", "base64", "basenc", "xxd", "od", "hexdump", "hd", "rev", "uuencode", "openssl",
];

const MOST_SEARCHED: usize = 2_000;

impl SecretJudge<'_> {
    pub(super) fn secret_in(
        &self,
        call: &Invocation,
        source: &Source,
        is_sent: bool,
    ) -> Option<Origin> {
        self.secrets_in(call, source, is_sent)
            .into_iter()
            .min_by_key(Origin::may_be_shown)
    }

    fn secrets_in(&self, call: &Invocation, source: &Source, is_sent: bool) -> Vec<Origin> {
        let found = match source {
            Source::File(word) | Source::Tree(word, _) if word == "-" => {
                self.in_input(call, is_sent)
            }
            Source::File(word) => self.in_file(call, &self.path(call, word), is_sent),
            Source::Tree(word, selection) => {
                return self.in_tree(call, &self.path(call, word), selection, is_sent);
            }
            // `env | grep -i token` asks for secrets, though this hook may have other variables than the shell.
            Source::Filtered(_, filter)
                if matches!(call.input_from, Channel::Pipe(pipe) if self.variable_lists.contains(&pipe))
                    && filter.looks_for_secret() =>
            {
                Some(Origin {
                    name: "the variables that it finds".to_owned(),
                    text: Some(format!("API_TOKEN={}\n", super::stand_in("API_TOKEN"))),
                    is_whole: false,
                    ..Origin::default()
                })
            }
            Source::Filtered(source, filter) => {
                let is_named =
                    !matches!(&**source, Source::Tree(word, _) if self.path(call, word).is_dir());
                let shortened;
                let filter = match (&**source, filter) {
                    (Source::File(word), Filter::Tail(count)) => {
                        let own = self.progress.appended.get(&self.path(call, word));
                        shortened = Filter::Tail(count.saturating_sub(own.copied().unwrap_or(0)));
                        &shortened
                    }
                    _ => filter,
                };
                let origins = self.secrets_in(call, source, is_sent).into_iter();
                return origins
                    .filter_map(|origin| self.in_filtered(origin, filter, is_named))
                    .collect();
            }
            Source::Tracked(word) => {
                let path = self.path(call, word);
                self.in_file(call, &path, is_sent)
                    .filter(|_| !is_ignored(&path))
            }
            // What the agent has typed out, it has seen.
            Source::Text(text)
                if !is_sent && call.output == Channel::Inherited && self.line.contains(text) =>
            {
                None
            }
            Source::Request(text) => self
                .captured_in(text)
                .find(|origin| origin.is_whole)
                .cloned()
                .or_else(|| self.file_within(text)),
            Source::Header(source) => self
                .secret_in(call, source, is_sent)
                .filter(Origin::has_several_keys),
            Source::Text(text) => self.in_text(text, is_sent),
            Source::Variables(names) => self.in_variables(names),
            Source::Stored => Some(Origin {
                name: "a stored credential".to_owned(),
                text: None,
                is_whole: false,
                ..Origin::default()
            }),
        };
        found.into_iter().collect()
    }

    fn in_input(&self, call: &Invocation, is_sent: bool) -> Option<Origin> {
        match &call.input_from {
            Channel::Pipe(pipe) => self.pipes.get(pipe).cloned(),
            Channel::File(word) => self.in_file(call, &self.path(call, word), is_sent),
            Channel::Inherited | Channel::Captured => {
                self.in_text(call.input.as_ref()?.text(), is_sent)
            }
        }
    }

    /// The secrets that came into `text` from a `$(...)`.
    pub(super) fn captured_in(&self, text: &str) -> impl Iterator<Item = &Origin> {
        text.matches(hole::is_hole)
            .flat_map(str::chars)
            .filter_map(|label| self.captured.get(&label))
    }

    /// A secret file of several keys, or several of its lines, that `text` spells out.
    fn file_within(&self, text: &str) -> Option<Origin> {
        let packed = |text: &str| text.replace(char::is_whitespace, "");
        let is_within = |origin: &Origin| {
            origin.is_whole
                && origin.has_several_keys()
                && origin
                    .text
                    .as_ref()
                    .is_some_and(|whole| packed(text).contains(&packed(whole)))
        };
        if let Some(origin) = self.captured.values().find(|origin| is_within(origin)) {
            return Some(origin.clone());
        }
        let file = self.known().find(text)?.file.as_ref()?;
        Some(Origin {
            name: self.show(file),
            text: read_text(file),
            is_whole: true,
            ..Origin::default()
        })
        .filter(is_within)
    }

    fn in_text(&self, text: &str, is_sent: bool) -> Option<Origin> {
        // One value that was picked out and goes into a request is being used.
        let captured = self
            .captured_in(text)
            .filter(|origin| origin.is_whole || !is_sent);
        captured
            .cloned()
            .chain(self.value_in(text))
            .min_by_key(Origin::may_be_shown)
    }

    fn value_in(&self, text: &str) -> Option<Origin> {
        if text.is_empty() {
            return None;
        }
        let secret = self.known().find(text)?;
        Some(Origin {
            name: secret.name().to_owned(),
            text: Some(text.to_owned()),
            is_whole: false,
            ..Origin::default()
        })
    }

    fn in_variables(&self, names: &[String]) -> Option<Origin> {
        let is_listed = |secret: &&Secret| {
            names.contains(&secret.setting.name)
                || (names.is_empty() && self.has_loaded && secret.file.is_some())
        };
        let listed: Vec<_> = self.known().all().iter().filter(is_listed).collect();
        let line = |secret: &&Secret| format!("{}={}\n", secret.setting.name, secret.setting.value);
        let name = match listed.first() {
            _ if names.is_empty() => "all variables",
            first => first?.name(),
        };
        Some(Origin {
            name: name.to_owned(),
            text: (!listed.is_empty()).then(|| listed.iter().map(line).collect()),
            is_whole: names.is_empty(),
            is_environment: names.is_empty(),
            ..Origin::default()
        })
    }

    fn in_file(&self, call: &Invocation, path: &Path, is_sent: bool) -> Option<Origin> {
        if let Some(origin) = path
            .ancestors()
            .find_map(|path| self.copies.get(path).filter(|_| !path.is_dir()))
        {
            return Some(origin.clone());
        }
        let is_here = call.place == Place::Here;
        let is_secret =
            if is_here && path.is_file() && !path.starts_with("/proc") && !path.starts_with("/etc")
            {
                // A copy under another name is masked when it is shown, but not when it is sent or encoded.
                let escapes_masking = is_sent || ENCODERS.contains(&call.program().as_str());
                self.files.is_secret(path) || (escapes_masking && self.holds_copied_secret(path))
            } else {
                // What is not in the project now will not be there when the line runs.
                let is_new = path.starts_with(&self.files.root) || self.is_made_by_the_line(path);
                let may_be_there = !is_here || self.may_have_fetched || !is_new;
                may_be_there && !path.is_dir() && self.files.is_secret_by_name(path)
            };
        is_secret.then(|| Origin {
            name: self.show(path),
            text: is_here.then(|| read_text(path)).flatten(),
            is_whole: true,
            ..Origin::default()
        })
    }

    /// Whether the line has written it, or it lies in a temporary folder whose name only a run would tell.
    fn is_made_by_the_line(&self, path: &Path) -> bool {
        let is_scratch = |temporary: &PathBuf| {
            let folder = path
                .strip_prefix(temporary)
                .ok()
                .and_then(|inside| inside.iter().next());
            folder.is_some_and(|name| !hole::is_known(&name.to_string_lossy()))
        };
        self.written.iter().any(|written| written == path)
            || self.situation.temporary.iter().any(is_scratch)
    }

    fn holds_copied_secret(&self, path: &Path) -> bool {
        let holds = |text: String| {
            self.known().find_copied(&text).is_some() || !secrets::private_keys(&text).is_empty()
        };
        !self.files.is_declared_harmless(path)
            && !self.files.is_sample(path)
            && match read_text(path) {
                Some(text) => holds(text),
                None => self.secret_in_archive(path).is_some(),
            }
    }

    fn in_tree(
        &self,
        call: &Invocation,
        top: &Path,
        selection: &Selection,
        is_sent: bool,
    ) -> Vec<Origin> {
        let names = |patterns: &[String], path: &Path| {
            patterns.iter().any(|pattern| {
                Glob::new(pattern.trim_start_matches("*/")).is_ok_and(|glob| glob.covers(path))
            })
        };
        if call.place != Place::Here || !top.is_dir() {
            let is_excluded = top
                .file_name()
                .is_some_and(|name| names(&selection.excluded, name.as_ref()));
            return self
                .in_file(call, top, is_sent)
                .filter(|_| !is_excluded)
                .into_iter()
                .collect();
        }
        let is_taken = |path: &Path| {
            let inside = path.strip_prefix(top).unwrap_or(path);
            let is_hidden = inside
                .iter()
                .any(|name| name.as_encoded_bytes().starts_with(b"."));
            let is_skipped = names(&selection.excluded, inside)
                || (selection.skips_hidden && is_hidden)
                || (selection.skips_ignored && is_ignored(path));
            !is_skipped && (selection.included.is_empty() || names(&selection.included, inside))
        };
        // A search is too common to wait for all of a large project, whose secret files are noted anyway.
        let mut paths = if is_sent || !top.starts_with(&self.files.root) {
            self.files.suspects_below(top, usize::MAX)
        } else {
            let noted = (self.suspects)().into_iter();
            let noted = noted.filter(|path| path.starts_with(top));
            noted
                .chain(self.files.suspects_below(top, MOST_SEARCHED))
                .collect()
        };
        paths.extend(
            self.copies
                .keys()
                .filter(|path| path.starts_with(top))
                .cloned(),
        );
        paths.sort();
        paths.dedup();
        let with_origin = paths
            .iter()
            .filter_map(|path| Some((path, self.in_file(call, path, false)?)));
        with_origin
            .filter(|(path, _)| is_taken(path))
            .map(|(_, origin)| origin)
            .collect()
    }

    /// With `is_named`, the filter is aimed at this very file, and passes only if it is seen to print nothing secret.
    fn in_filtered(&self, origin: Origin, filter: &Filter, is_named: bool) -> Option<Origin> {
        if origin.may_be_shown()
            || (origin.is_labelled && filter.leaves_out(&format!("./{}:", origin.name)))
        {
            return None;
        }
        let Some((text, printed)) = origin
            .text
            .as_ref()
            .and_then(|text| Some((text, filter.result(text)?)))
        else {
            return (is_named && !filter.looks_for_ordinary_setting()).then_some(Origin {
                is_whole: false,
                ..origin
            });
        };
        let settings = formats::settings(text);
        let shows_secret = |printed: &str| {
            let mut credentials = settings.iter().filter_map(values::Setting::secret);
            credentials.any(|credential| printed.contains(telling_start(credential, text)))
                || (text.contains("PRIVATE KEY") && printed.lines().any(secrets::is_random))
        };
        let looks_for_secret =
            is_named && origin.is_whole && printed.is_empty() && filter.looks_for_secret();
        let is_whole = origin.is_whole && printed.lines().count() > 1;
        if !shows_secret(&printed) && !looks_for_secret {
            return None;
        }
        let will_be_masked = |line: &str| !shows_secret(line) || self.known().find(line).is_some();
        let is_incidental = self.situation.is_output_masked
            && (origin.is_incidental || !is_named && filter.looks_for_words())
            && printed.lines().all(will_be_masked);
        Some(Origin {
            is_incidental,
            reader: origin.reader,
            name: origin.name,
            text: Some(printed),
            is_whole,
            is_labelled: origin.is_labelled || !is_named,
            is_environment: false,
        })
    }
}

/// As much of a credential as gives it away. A start that the file's `text` has elsewhere too, such as `postgres`, does not.
fn telling_start<'a>(credential: &'a str, text: &str) -> &'a str {
    let credential = credential.trim_start_matches("PRIVATE KEY\n");
    let short = credential.get(..(credential.len() / 2).clamp(8, 20));
    short
        .filter(|short| text.matches(short).count() == 1)
        .or(credential.get(..20))
        .unwrap_or(credential)
}
