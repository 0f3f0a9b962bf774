//! A hook that does what its environment says, for testing the runtime's promises.

use std::env;
use std::process::ExitCode;

use checkrein_runtime::{Context, Error, Hook, Moment, On, Outcome, Result, Role, What};

const HELPER: Hook = Hook {
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::BeforeModel),
        On::new(Moment::BeforeTool),
        On::new(Moment::AfterTool),
        On::new(Moment::TurnEnd),
    ],
    timeout_seconds: 600,
    ..Hook::new("tests", "probe")
};
const GATE: Hook = Hook {
    role: Role::Gate,
    ..HELPER
};
const LATER: Hook = Hook {
    name: "later",
    after: &["probe"],
    ..HELPER
};

fn main() -> ExitCode {
    let hook = match env::var("PROBE_IS").as_deref() {
        Ok("gate") => &GATE,
        Ok("later") => &LATER,
        _ => &HELPER,
    };
    checkrein_runtime::run(hook, decide)
}

fn decide(context: &Context) -> Result<Outcome> {
    let words = env::var("PROBE_SAYS").unwrap_or("probe's reason".into());
    let work = context.project.dir.join("work");
    Ok(match env::var("PROBE_DOES").unwrap_or_default().as_str() {
        "panic" => panic!("on purpose"),
        "fail" => return Err(Error::msg("on purpose")),
        "refuse" => Outcome::refuse(words),
        "ask" => Outcome::ask(words),
        "object" => Outcome::object(words),
        "keep-going" => Outcome::keep_going(words),
        "tell" => Outcome::silent().tell_model(words),
        "work" if matches!(context.event.what, What::Prompt { .. }) => {
            context.expect_at_turn_end()?;
            Outcome::silent()
        }
        "work" => {
            std::thread::sleep(std::time::Duration::from_millis(300));
            fs_err::write(work, words)?;
            Outcome::silent()
        }
        "look" => Outcome::silent().tell_user(fs_err::read_to_string(work)?),
        _ => Outcome::silent(),
    })
}
