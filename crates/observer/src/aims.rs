//! What the commands of a shell line plainly set out to change.

use checkrein_shell::Invocation;
use checkrein_timeline::Aims;

/// Programs, verbs and options that rewrite the files which they are given.
const WRITES: &[&str] = &[
    "cp", "mv", "rm", "sed", "perl", "tee", "touch", "mkdir", "patch", "--write", "--fix", "fix",
    "format", "fmt", "checkout", "restore",
];
/// Those after which a file that they are given may be gone.
const REMOVES: &[&str] = &[
    "rm", "find", "clean", "rimraf", "unlink", "truncate", "mv", "gzip", "pigz", "bzip2", "xz",
    "zstd", "zip", "--remove-files",
];

/// `writers` are the commands that are not known only to read.
pub(crate) fn of(writers: &[&Invocation], has_jobs: bool) -> Aims {
    let any = |is_so: fn(&Invocation) -> bool| writers.iter().any(|call| is_so(call));
    Aims {
        writes: any(|call| {
            let has_own_script = call.input.is_some();
            call.files_written().next().is_some() || has_own_script || has_word(call, WRITES)
        }),
        leaves_jobs: has_jobs || any(|call| has_word(call, &["setsid", "start-process"])),
        deletes: any(|call| has_word(call, REMOVES)),
        moves_git: any(|call| {
            ["git", "gh"].contains(&call.program().as_str())
                && !crate::shell_line::is_a_reader(call)
        }),
    }
}

fn has_word(call: &Invocation, words: &[&str]) -> bool {
    let mut own = call.arguments().iter();
    words.contains(&call.program().as_str()) || own.any(|word| words.contains(&word.as_str()))
}
