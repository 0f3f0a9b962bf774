//! Whether a hook works on a host, derived from its declaration and the host's adapter.

use std::fmt;

use crate::{Hook, Host, Release};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effectiveness {
    Effective,
    /// It runs and journals, but the host does not act on something that it needs.
    ObserveOnly,
    NotShipped,
}

pub fn effectiveness(hook: &Hook, host: &dyn Host, release: &Release) -> Effectiveness {
    let registered = crate::registrations(host, hook);
    if registered.is_empty() {
        return Effectiveness::NotShipped;
    }
    let has = |moment| host.events().iter().any(|at| at.moments.contains(&moment));
    let honoured =
        |effect| release.heeds_answers && registered.iter().any(|(at, _)| at.honours(effect));
    let mut needs = hook
        .on
        .iter()
        .filter(|on| has(on.moment) && !on.is_optional)
        .flat_map(|on| on.needs);
    if needs.all(|&effect| honoured(effect)) {
        Effectiveness::Effective
    } else {
        Effectiveness::ObserveOnly
    }
}

impl fmt::Display for Effectiveness {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Effective => "effective",
            Self::ObserveOnly => "observe-only",
            Self::NotShipped => "not shipped",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Effectiveness::*;
    use super::*;
    use crate::{Effect, Fact, Moment, On};

    fn on_each_release(hook: &Hook) -> Vec<Effectiveness> {
        let of = |host: &'static dyn Host| {
            host.releases()
                .iter()
                .map(move |release| effectiveness(hook, host, release))
        };
        crate::all().flat_map(of).collect()
    }

    #[test]
    fn effectiveness_follows_from_what_a_hook_needs() {
        const REFUSES: Hook = Hook {
            on: &[On::new(Moment::BeforeTool).needs(&[Effect::Refuse])],
            ..Hook::new("plugin", "hook")
        };
        assert_eq!(
            on_each_release(&REFUSES),
            [Effective, Effective, Effective, Effective, ObserveOnly]
        );
        let needs_results = Hook {
            facts: &[Fact::ToolResults],
            ..REFUSES
        };
        assert_eq!(
            on_each_release(&needs_results),
            [Effective, Effective, Effective, NotShipped, NotShipped]
        );
    }
}
