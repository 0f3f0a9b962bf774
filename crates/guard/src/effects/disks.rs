//! Programs that format or partition whatever they are given: a disk, or only an image of one.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole};

use super::{Change, Effect, breach, each};
use crate::rules;

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let options = || Options::parse(call.arguments(), &[]);
    let writes = match program {
        "wipefs" => {
            options().has(&["-a", "-o", "--all", "--offset"]) && !options().has(&["-n", "--no-act"])
        }
        "fdisk" | "gdisk" | "cfdisk" | "sfdisk" => !options().has(&[
            "-l", "-d", "-s", "-J", "-V", "-n", "--list", "--dump", "--json", "--verify",
            "--no-act",
        ]),
        "sgdisk" => options().has(&[
            "-Z", "-z", "-o", "-d", "-n", "-g", "--zap", "--zap-all", "--clear", "--delete",
            "--new",
        ]),
        "parted" => options().operands.iter().any(|verb| {
            globs::any(
                &["mklabel*", "mktable*", "mkpart*", "rm", "resizepart"],
                verb,
            )
        }),
        "badblocks" => options().has(&["-w"]),
        "blkdiscard" | "mke2fs" | "mkswap" | "mkdosfs" | "mkntfs" | "pvcreate" => true,
        _ => program.starts_with("mkfs") || program.starts_with("newfs"),
    };
    if writes
        && call
            .arguments()
            .last()
            .is_some_and(|device| hole::is_all_unknown(device))
    {
        return breach(&rules::FORMAT_UNKNOWN, "");
    }
    let devices = call
        .arguments()
        .iter()
        .map(String::as_str)
        .filter(|word| writes && word.starts_with("/dev/"));
    each(devices, Change::Replace(None))
}
