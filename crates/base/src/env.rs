//! The environment variables that checkrein reads, but for a host's own, which are in its `env.rs`.
//! Clippy rejects a read that does not go through [`Variable`].

use std::ffi::{OsStr, OsString};
use std::fmt;

#[derive(Debug, Clone, Copy)]
pub struct Variable(pub &'static str);

#[macro_export]
macro_rules! variables {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        $($(#[$doc])* pub const $name: $crate::env::Variable = $crate::env::Variable(stringify!($name));)*
    };
}

// Our own.
variables! {
    /// Set for a hook that is told of a call which will never run, as by `checkrein score`.
    CHECKREIN_REHEARSAL,
    /// The host's process, which our manifests set where the host does not.
    CHECKREIN_HOST_PROCESS,
    /// The command that the stand-in for git runs first.
    CHECKREIN_GIT_CHECK,
    /// `1` switches evidence-tracker off.
    ABLATE_EVIDENCE_TRACKER,
    /// `1` switches test-gate off.
    DHX_SKIP_TEST_GATE,
    /// Stands in for the measured use of the context window.
    CLAUDE_CONTEXT_USAGE_PERCENTAGE,
}

// The system's, and other tools'.
variables! {
    DISPLAY,
    KITTY_WINDOW_ID,
    NO_COLOR,
    PATH,
    PYTEST_ADDOPTS,
    PYTHONPATH,
    /// The hooks that pre-commit leaves out.
    SKIP,
    SSH_CONNECTION,
    TERM_PROGRAM,
    VIRTUAL_ENV,
    WAYLAND_DISPLAY,
    XDG_CONFIG_HOME,
    XDG_DATA_HOME,
    XDG_STATE_HOME,
}

impl Variable {
    /// `None` if it is not set, or is empty.
    #[expect(clippy::disallowed_methods)]
    pub fn get(self) -> Option<OsString> {
        std::env::var_os(self.0).filter(|value| !value.is_empty())
    }

    pub fn text(self) -> Option<String> {
        self.get()?.into_string().ok()
    }

    /// Whether it is `1`.
    pub fn is_on(self) -> bool {
        self.get().is_some_and(|value| value == "1")
    }
}

impl AsRef<OsStr> for Variable {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0)
    }
}
