//! The secret values of a project and its person, to find and to mask in any text.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use checkrein_base::{globs, secrets, text};
use checkrein_git::{Checkout, stash};

use super::files::{Files, LARGEST_SETTINGS, committed_text, read_text, settings_in, settings_of};
use super::values::Setting;
use super::{encodings, formats, pieces};

/// How a mask begins. The name of the secret and a `]` follow.
pub const MASK_START: &str = "[masked:";
const IN_HOME: &[&str] = &[
    ".env",
    ".aws/credentials",
    ".netrc",
    ".pgpass",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".config/gh/hosts.yml",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".nuget/NuGet/NuGet.Config",
    ".gem/credentials",
    ".composer/auth.json",
    ".config/composer/auth.json",
    ".terraform.d/credentials.tfrc.json",
    ".kaggle/kaggle.json",
    ".cache/huggingface/token",
    ".my.cnf",
    ".vault-token",
];
/// Shells' profiles have much else in them, so only a credential under its name counts.
const PROFILES: &[&str] = &[
    ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".bash_aliases",
    ".bashrc.local", ".zshrc.local", ".config/fish/config.fish",
];
/// What stands around a word in a shell's complaint, when it loads a value that needed quotes.
const SHELL_ERRORS: [(&str, &str); 7] = [
    (": ", ": command not found"),
    (": ", ": not found"),
    (": ", ": No such file"),
    (": ", ": unbound variable"),
    ("not found: ", "\n"),
    ("`", "': not a valid"),
    ("`", "\"': not a valid"),
];

#[derive(Debug)]
pub(super) struct Secret {
    pub setting: Setting,
    /// `None` for a variable of the session.
    pub file: Option<PathBuf>,
    credential: String,
    forms: OnceCell<Vec<Form>>,
    counts: OnceCell<bool>,
}

/// A text that gives a secret away, and the part of it that is to be masked.
type Form = (String, Range<usize>);

impl Secret {
    fn of(setting: Setting, file: Option<PathBuf>) -> Option<Self> {
        Some(Self {
            credential: setting.secret()?.to_owned(),
            setting,
            file,
            forms: OnceCell::new(),
            counts: OnceCell::new(),
        })
    }

    /// Whether any text that holds it must have got it from here. `postgres` is many a database's password.
    fn is_distinctive(&self) -> bool {
        let is_word = |test: fn(char) -> bool| {
            self.credential.len() < 16 && self.credential.chars().all(test)
        };
        self.credential.len() >= 8
            && !is_word(char::is_alphabetic)
            && !is_word(char::is_numeric)
            && !self.may_be_a_name()
    }

    /// Such as `ACCESS_TOKEN_COOKIE=access_token`. People make passwords of a few words, but no token is like that.
    fn may_be_a_name(&self) -> bool {
        const CHOSEN: &[&str] = &[
            "*pass*", "*pw*", "*secret*", "*salt*", "*api*key*", "*sign*", "*crypt*", "*jwt*key*",
        ];
        let words = Vec::from_iter(self.credential.split(['_', '.', '-', '/']));
        let is_a_word =
            |word: &&str| word.len() <= 12 && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let name = &self.setting.name;
        words.len() <= 4
            && words.iter().all(is_a_word)
            && self.credential == self.setting.value
            && !globs::any(CHOSEN, name)
            && !secrets::is_foreign_for_password(name)
            && !name.to_lowercase().ends_with("token")
    }

    fn is_remote_address(&self) -> bool {
        let host = self
            .setting
            .value
            .rsplit_once('@')
            .and_then(|(_, rest)| rest.split(['/', ':']).next());
        host.is_some_and(|host| host.contains('.') && host != "127.0.0.1")
    }

    fn forms(&self) -> &[Form] {
        self.forms.get_or_init(|| self.list_forms())
    }

    fn list_forms(&self) -> Vec<Form> {
        let credential = &self.credential;
        let between = |before: &str, secret: &str, after: &str| {
            (
                format!("{before}{secret}{after}"),
                before.len()..before.len() + secret.len(),
            )
        };
        if self.is_distinctive() {
            let forms = encodings::forms(credential).into_iter();
            let forms = forms.map(|form| between("", &form, ""));
            let errors = shell_words(credential)
                .flat_map(|word| SHELL_ERRORS.map(|(before, after)| between(before, word, after)));
            return forms.chain(errors).collect();
        }
        if *credential != self.setting.value {
            let value = &self.setting.value;
            let in_login = value
                .rsplit_once(&format!(":{credential}@"))
                .map(|(before, _)| between(&format!("{before}:"), credential, "@"));
            let as_parameter = || {
                value
                    .rsplit_once(&format!("={credential}"))
                    .map(|(before, _)| between(&format!("{before}="), credential, ""))
            };
            return Vec::from_iter(in_login.or_else(as_parameter));
        }
        let separators = [
            "=", "=\"", "='", " = ", ": ", "\": \"", "\":\"", "': '", ": '",
        ];
        let beside = |name: String| {
            separators.map(|separator| between(&format!("{name}{separator}"), credential, ""))
        };
        self.printed_names().into_iter().flat_map(beside).collect()
    }

    /// How its key may end when a program prints it: `SMTP_PASSWORD` becomes `smtp_password` or `smtp.pass`.
    fn printed_names(&self) -> Vec<String> {
        const STOCK_VALUES: &[&str] = &["postgres", "password"];
        let name = &self.setting.name;
        let mut names = vec![name.clone(), name.to_lowercase()];
        // Shared files have `password: postgres` too.
        if self.credential.len() >= 8 && !STOCK_VALUES.contains(&&*self.credential) {
            let last = names[1].rsplit(['_', '.', '-']).next().unwrap_or_default();
            names.push(last.to_owned());
            names.extend(["password", "Password", "pass"].map(str::to_owned));
        }
        names
    }

    fn is_in(&self, text: &str) -> bool {
        self.forms().iter().any(|(form, _)| text.contains(form))
    }

    fn mask(&self) -> String {
        format!("{MASK_START}{}]", self.name())
    }

    pub fn name(&self) -> &str {
        if self.setting.name.is_empty() {
            "secret"
        } else {
            &self.setting.name
        }
    }
}

#[derive(Debug)]
pub struct Known<'a> {
    files: &'a Files,
    /// The longest first, since one may hold another.
    secrets: Vec<Secret>,
    /// Of those that are distinctive.
    index: OnceCell<pieces::Index>,
}

impl<'a> Known<'a> {
    /// From the top of the project, the `suspects` deeper in it, its stash, the home directory and the session's variables.
    pub fn gather<'v>(
        files: &'a Files,
        suspects: &[PathBuf],
        home: &Path,
        variables: impl IntoIterator<Item = (&'v String, &'v String)>,
    ) -> Self {
        let mut paths = files.suspects_in(&files.root);
        paths.extend(suspects.iter().cloned());
        paths.extend(
            files
                .copies
                .keys()
                .filter(|path| files.is_suspect(path))
                .cloned(),
        );
        paths.extend(IN_HOME.iter().map(|name| home.join(name)));
        paths.sort();
        paths.dedup();
        let in_files = paths.iter().flat_map(|path| {
            settings_of(path)
                .into_iter()
                .map(move |setting| (setting, Some(path.clone())))
        });
        // A session has many variables that only look random.
        let in_session = variables
            .into_iter()
            .map(|(name, value)| Setting::new(name, value));
        let in_session =
            in_session.filter(|setting| setting.has_secret_name() || setting.has_a_login());
        let checkout = Checkout::of_project(&files.root);
        // A remote's address may have a password in it.
        let git_settings = checkout
            .iter()
            .map(|checkout| checkout.common_dir.join("config"));
        let git_settings = git_settings
            .chain([home.join(".gitconfig")])
            .filter_map(|path| read_text(&path))
            .filter(|text| {
                text.lines()
                    .any(|line| line.contains("://") && line.contains('@'))
            });
        let profiles = PROFILES
            .iter()
            .filter_map(|name| read_text(&home.join(name)));
        let profiles = profiles.chain(git_settings);
        let in_profiles = profiles.flat_map(|text| formats::in_script(&text));
        let in_session = in_session.chain(in_profiles.filter(Setting::is_a_named_credential));
        let secrets = in_files
            .chain(in_session.map(|setting| (setting, None)))
            .filter_map(|(setting, file)| Secret::of(setting, file))
            .collect();
        let known = Self {
            files,
            secrets,
            index: OnceCell::new(),
        };
        known.with_versions(checkout.map_or(Vec::new(), |checkout| in_stash(files, &checkout)))
    }

    /// Also with the values in these contents of files, which are not on disk now.
    pub fn with_versions(mut self, versions: Vec<(PathBuf, Vec<u8>)>) -> Self {
        for (path, content) in versions {
            let is_suspect = self.files.is_suspect(&path);
            if !is_suspect && content.len() as u64 > LARGEST_SETTINGS {
                continue;
            }
            let settings = settings_in(&path, &text::decode(&content)).into_iter();
            let settings = settings.filter(|setting| is_suspect || setting.is_a_named_credential());
            let secrets = settings.filter_map(|setting| Secret::of(setting, Some(path.clone())));
            // There is no file to ask whether it is shared.
            self.secrets.extend(secrets.map(|secret| Secret {
                counts: true.into(),
                ..secret
            }));
        }
        self.secrets
            .sort_by_key(|secret| std::cmp::Reverse(secret.credential.len()));
        self.index.take();
        self
    }

    pub fn is_empty(&self) -> bool {
        !self.secrets.iter().any(|secret| self.counts(secret))
    }

    pub(super) fn all(&self) -> &[Secret] {
        &self.secrets
    }

    fn found_in(&self, text: &str) -> impl Iterator<Item = &Secret> {
        self.secrets
            .iter()
            .filter(move |secret| secret.is_in(text) && self.counts(secret))
    }

    /// Whether a file is shared takes longer to find out, so ask only after a match.
    fn counts(&self, secret: &Secret) -> bool {
        let file = secret.file.as_ref();
        let is_private = |file: &PathBuf| {
            (self.files.is_secret(file) || self.files.is_typed_in(file, &secret.setting))
                && !is_from_its_example(file, secret)
        };
        *secret.counts.get_or_init(|| file.is_none_or(is_private))
    }

    /// The first one that `text` gives away.
    pub(super) fn find(&self, text: &str) -> Option<&Secret> {
        self.found_in(text).next()
    }

    /// The same, of those that no one could have typed by chance.
    pub(super) fn find_copied(&self, text: &str) -> Option<&Secret> {
        self.found_in(text)
            .find(|secret| secret.is_distinctive() || secret.is_remote_address())
    }

    /// The name of that one.
    pub fn name_in(&self, text: &str) -> Option<&str> {
        self.find_copied(&text::printable(text)).map(Secret::name)
    }

    /// `text` with every known secret, provider's token and private key masked.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        // A diff or a search may colour a part of a value. Then the colours have to go.
        if text.contains('\x1b')
            && let Cow::Owned(masked) = self.mask_plain(&text::printable(text))
        {
            return masked.into();
        }
        self.mask_plain(text)
    }

    fn mask_plain<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut masked = mask_ranges(text.into(), secrets::private_keys, "private-key");
        for secret in self.found_in(text) {
            let mask = secret.mask();
            for (form, part) in secret.forms() {
                masked = masked
                    .replace(
                        form,
                        &secrets::replace(form, std::slice::from_ref(part), &mask),
                    )
                    .into();
            }
        }
        // Tokens come first, since one that shares a piece with a known value must be masked whole.
        self.mask_pieces(mask_ranges(masked, secrets::tokens, "token"))
    }

    fn mask_pieces<'t>(&self, text: Cow<'t, str>) -> Cow<'t, str> {
        let distinctive = self.secrets.iter().filter(|secret| secret.is_distinctive());
        let distinctive: Vec<_> = distinctive.collect();
        if distinctive.is_empty() {
            return text;
        }
        let credentials = distinctive.iter().map(|secret| &*secret.credential);
        let index = self.index.get_or_init(|| pieces::Index::new(credentials));
        let mut pieces = index.find(&text);
        pieces.retain(|(place, number)| {
            self.counts(distinctive[*number]) && !is_in_a_mask(&text, place.start)
        });
        if pieces.is_empty() {
            return text;
        }
        pieces.sort_by_key(|(place, _)| place.start);
        let (mut masked, mut done) = (String::new(), 0);
        for (place, number) in pieces {
            if place.start >= done {
                masked += &text[done..place.start];
                masked += &distinctive[number].mask();
            }
            done = done.max(place.end);
        }
        (masked + &text[done..]).into()
    }
}

/// People copy `.env.example` and leave its made-up passwords, which are no more secret for that.
fn is_from_its_example(file: &Path, secret: &Secret) -> bool {
    let has_it = |ending: &&str| {
        let example = committed_text(&file.with_added_extension(ending));
        example.is_some_and(|text| formats::settings(&text).contains(&secret.setting))
    };
    !secrets::is_random(&secret.credential)
        && ["example", "sample", "template", "dist"].iter().any(has_it)
}

/// The words that a shell would split off the value, and take for commands or names.
fn shell_words(value: &str) -> impl Iterator<Item = &str> {
    let words = value.split([' ', '\t', '&', ';', '|', '<', '>', '$', '`']);
    words.skip(1).filter(|word| !word.is_empty())
}

/// `git stash -u` takes a secret file that git does not ignore, and git can then print it.
fn in_stash(files: &Files, checkout: &Checkout) -> Vec<(PathBuf, Vec<u8>)> {
    let is_wanted = |path: &Path| files.is_suspect(path) || files.may_name_a_credential(path);
    stash::untracked_files(checkout, is_wanted)
}

/// A mask's name may have a word in common with a value.
fn is_in_a_mask(text: &str, at: usize) -> bool {
    let before = text[..at]
        .trim_end_matches(|letter: char| letter.is_alphanumeric() || "_-.".contains(letter));
    before.ends_with(MASK_START)
}

fn mask_ranges<'t>(
    text: Cow<'t, str>,
    find: fn(&str) -> Vec<Range<usize>>,
    name: &str,
) -> Cow<'t, str> {
    let ranges = find(&text);
    if ranges.is_empty() {
        text
    } else {
        secrets::replace(&text, &ranges, &format!("{MASK_START}{name}]")).into()
    }
}
