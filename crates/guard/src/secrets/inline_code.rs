//! What a short program prints or sends of a file or the environment. What it prints in a way that
//! is not followed is masked afterwards.

use checkrein_shell::{Channel, Context, Invocation};

use super::flows::{self, Flow, Sink, Source};
use crate::effects::{Content, Effect, interpreters};

pub fn flows(program: &str, call: &Invocation) -> Vec<Flow> {
    let flow = |source, sink| {
        vec![Flow {
            sources: vec![source],
            sink,
        }]
    };
    let follow = |effect| match effect {
        Effect::Print(Content::File(path) | Content::Settings(path)) => {
            flow(Source::File(path), Sink::Output)
        }
        Effect::Print(Content::Variable(name)) => flow(Source::Variables(vec![name]), Sink::Output),
        Effect::Print(Content::Environment) => flow(Source::Variables(Vec::new()), Sink::Output),
        Effect::Print(Content::Output(line)) => of_line(&line),
        // One variable in a request is being used.
        Effect::Send(Content::File(path) | Content::Settings(path)) => {
            flow(Source::File(path), Sink::Network)
        }
        Effect::Send(Content::Environment) => flow(Source::Variables(Vec::new()), Sink::Network),
        Effect::Shell(line) => vec![Flow {
            sources: Vec::new(),
            sink: Sink::Shell(line),
        }],
        _ => Vec::new(),
    };
    let effects = interpreters::effects(program, call);
    effects.into_iter().flat_map(follow).collect()
}

/// For a line that the code has a shell run.
fn of_line(line: &str) -> Vec<Flow> {
    let reading = checkrein_shell::read(line, &Context::default());
    let calls = reading.invocations.iter();
    let last = calls.filter(|call| call.output == Channel::Inherited);
    last.flat_map(flows::of).collect()
}
