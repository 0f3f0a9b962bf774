use std::borrow::Cow;

use checkrein_guard::secrets::{Files, Known, MASK_START, SecretJudge};
use checkrein_masking::{
    SecretSettings, deeper_files, known_after, note_copies, note_deeper_files,
};
use checkrein_runtime::{
    Action, AnsweredCall, Call, Context, Deed, Effect, Fact, Outcome, Result, Tool, ToolKind,
    ToolResult, Verdict, What,
};

use crate::{
    SECRET_GUARD, before_git, committed_secrets, failed_output, guard_situation, guard_slow_output,
    guard_verdict, left_running, shown_changes, tool_errors,
};

pub fn decide(context: &Context) -> Result<Outcome> {
    let files = context
        .settings::<SecretSettings>()?
        .files(context.project.root());
    let is_read = |answered: &AnsweredCall| answered.call.tool.kind() == ToolKind::Read;
    if let What::Prompt {
        from_person: true, ..
    } = context.event.what
    {
        left_running::forget(context)?;
        before_git::end_pause(context)?;
    }
    match &context.event.what {
        What::BeforeTool(call) => return judge(context, call, &files),
        What::AfterTool(call, _) if matches!(call.tool, Tool::Files(_)) => {
            let written = call.tool.changed_paths().map(checkrein_base::paths::real);
            shown_changes::postdate(context, &files, written.collect());
        }
        What::AfterTool(call, result) => {
            let known = known_after(&files, &context.project, call);
            // The result must be masked even if this fails.
            let unheard =
                guard_slow_output::after_call(context, call, &known).unwrap_or_else(|error| {
                    context.notify_once(format!(
                        "a command that is left running may print a secret: {error:#}"
                    ));
                    Outcome::silent()
                });
            let committed = committed_secrets::after_call(context, call, result, &files);
            return Ok(committed.and(mask(context, result, &known)).and(unheard));
        }
        _ if context.is_rehearsal() => {}
        What::BeforeModel => return tool_errors::before_request(context),
        What::SessionStart(_) => {
            failed_output::prepare_shell(context)?;
            before_git::prepare_shell(context)?;
        }
        What::BatchEnd { answered, .. } if answered.iter().all(is_read) => {}
        _ => shown_changes::put_times_back(&files).and(note_deeper_files(&files))?,
    }
    Ok(Outcome::silent())
}

#[warn(clippy::wildcard_enum_match_arm)]
fn judge(context: &Context, call: &Call, files: &Files) -> Result<Outcome> {
    let mut situation = guard_situation::of(&context.project)?;
    situation.is_output_masked = context.host_reports(Fact::EveryResult);
    let deeper_files = || deeper_files(files, &context.project);
    let mut judge = SecretJudge::new(&situation, files, &deeper_files);
    match &call.tool {
        Tool::Shell { .. } => {
            for (line, language) in call.shell_lines() {
                judge.line(line, language);
            }
        }
        Tool::Read { path } => judge.read_file(path),
        Tool::Files(changes) => {
            for change in changes {
                let path = change.destination().unwrap_or(&change.path);
                if change.destination().is_some() {
                    judge.move_file(&change.path, path);
                }
                if let Action::Write { content } | Action::Append { content } = &change.action {
                    judge.write_file(path, content);
                }
                for replacement in change.replacements() {
                    judge.write_file(path, &replacement.new);
                }
            }
        }
        Tool::Other => {
            tool_errors::before_call(context);
            judge.other_tool(&call.name, &call.input);
        }
        Tool::RemoveWorktree { .. }
        | Tool::Agent { .. }
        | Tool::Skill { .. }
        | Tool::TaskList { .. } => {}
    }
    // First, so that a call which this refuses does not use up the person's allowance.
    let for_slow_output = guard_slow_output::before_call(context, call, files, &situation)?;
    let unread = judge.unread(before_git::can_check(context, call));
    let copies = judge.copies();
    let searched = judge.searched();
    let judgement = judge.finish();
    if let Some(refusal) = before_git::before_call(context, call, unread, &judgement) {
        return Ok(refusal);
    }
    if for_slow_output.verdict.is_some() && !judgement.is_final() {
        return Ok(for_slow_output);
    }
    let outcome = guard_verdict::of(&SECRET_GUARD, context, call, &judgement, &situation)?;
    if !matches!(outcome.verdict, Some((Verdict::Refuse, _))) {
        shown_changes::postdate(context, files, searched);
    }
    if !context.is_rehearsal() {
        let noted = note_copies(files, copies)
            .and(committed_secrets::note_asked(context, call, &judgement));
        if let Err(error) = noted {
            context.notify_once(format!(
                "a secret file under a new name may not be known: {error:#}"
            ));
        }
    }
    Ok(Outcome {
        awaits_end: for_slow_output.awaits_end,
        ..outcome
    })
}

fn mask(context: &Context, result: &ToolResult, known: &Known) -> Outcome {
    if !context.can(Effect::ReplaceOutput) {
        return check_unchangeable(context, &result.output, known);
    }
    match result.rewritten(&|text| known.mask(text)) {
        Some(output) => Outcome {
            output: Some(output),
            ..masked(context)
        },
        // Its shell has masked it already.
        None if !context.host_reports(Fact::EveryResult) && has_named_mask(&result.output) => {
            masked(context)
        }
        None => Outcome::silent(),
    }
}

/// The result of a failed call, which its shell has masked if all went well.
fn check_unchangeable(context: &Context, output: &str, known: &Known) -> Outcome {
    if let Cow::Borrowed(_) = known.mask(output) {
        return if has_named_mask(output) {
            masked(context)
        } else {
            Outcome::silent()
        };
    }
    // What only looks like a token may be a test's sample, and is not worth the rest of a turn.
    if let Some(name) = known.name_in(output) {
        if context.can(Effect::Quit) {
            return tool_errors::quit(context, name);
        }
        if let Err(error) = failed_output::note_unmasked(context, name) {
            context.notify_once(format!("the turn cannot be ended over a secret: {error:#}"));
        }
    }
    let warning = "a call that failed printed a secret, and that could not be masked.";
    Outcome::silent()
        .tell_user(format!("checkrein: {warning}"))
        .record(Deed::Leaked, warning)
}

/// `checkrein secrets` prints masks too, with a space and a length.
fn has_named_mask(output: &str) -> bool {
    output
        .split(MASK_START)
        .skip(1)
        .any(|rest| !rest.starts_with(' '))
}

fn masked(context: &Context) -> Outcome {
    let outcome = Outcome::silent().record(Deed::Masked, "a secret in a call's result");
    let is_first = |session: checkrein_runtime::state::Folder| session.first_time("told of masks");
    if context.session().and_then(is_first).unwrap_or(true) {
        outcome.tell_model("checkrein shows you secrets as [masked:NAME]. Files and programs have the real values.")
    } else {
        outcome
    }
}
