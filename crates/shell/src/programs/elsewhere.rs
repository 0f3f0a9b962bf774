//! Programs that run a command on another machine or in a container.

use checkrein_base::text::listed;

use super::{Launch, Work};
use crate::{Invocation, Options, Place, paths};

const SSH_VALUED: &[&str] = &[
    "-b", "-B", "-c", "-D", "-e", "-E", "-F", "-i", "-I", "-J", "-l", "-L", "-m", "-o", "-O", "-p",
    "-Q", "-R", "-S", "-w", "-W",
];
const DOCKER_VALUED: &[&str] = &[
    "-H", "-c", "-f", "-p", "-e", "-u", "-w", "-v", "-m", "-h", "-l", "--host", "--context",
    "--config", "--file", "--project-name", "--profile", "--project-directory", "--env-file",
    "--env", "--user", "--workdir", "--volume", "--mount", "--name", "--network", "--net",
    "--publish", "--entrypoint", "--platform", "--memory", "--cpus", "--label", "--hostname",
    "--add-host", "--restart", "--pull", "--gpus", "--cap-add", "--cap-drop", "--device", "--link",
    "--volumes-from", "--tmpfs", "--index", "--security-opt", "--shm-size", "--ulimit",
];
const KUBECTL_VALUED: &[&str] = &[
    "-n", "-c", "--namespace", "--container", "--context", "--kubeconfig",
];

pub fn launch(program: &str, call: &Invocation) -> Option<Launch> {
    let arguments = call.arguments();
    let after = |separator: &str| {
        arguments
            .iter()
            .position(|word| word == separator)
            .map(|index| &arguments[index + 1..])
    };
    let work = match program {
        "ssh" => match Options::leading(
            Options::leading(arguments, SSH_VALUED).1.get(1..)?,
            SSH_VALUED,
        )
        .1
        {
            [] => Work::Input {
                parameters: Vec::new(),
            },
            words => Work::source(words.join(" ")),
        },
        "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose" => {
            return container(program, call);
        }
        "kubectl" | "oc" => match Options::parse(arguments, KUBECTL_VALUED)
            .operands
            .as_slice()
        {
            ["exec" | "rsh", _, command @ ..] => {
                Work::Program(command.iter().map(|&word| word.to_owned()).collect())
            }
            _ => return None,
        },
        "heroku" if arguments.first()? == "run" => Work::source(
            Options::parse(&arguments[1..], &["-a", "-r", "--app", "--remote"])
                .operands
                .join(" "),
        ),
        "fly" | "flyctl" | "vagrant" | "gcloud" if arguments.iter().any(|word| word == "ssh") => {
            Work::source(
                Options::parse(arguments, &["-C", "-c", "--command"])
                    .value(&["-C", "-c", "--command"])?,
            )
        }
        "ansible" => Work::source(
            Options::parse(arguments, &["-a", "-m", "--args"]).value(&["-a", "--args"])?,
        ),
        "adb" => Work::source(after("shell")?.join(" ")),
        "lxc" | "incus" | "multipass" if arguments.first()? == "exec" => {
            Work::Program(after("--")?.to_vec())
        }
        _ => return None,
    };
    Some(Launch {
        place: Some(Place::Remote),
        ..work.into()
    })
}

fn container(program: &str, call: &Invocation) -> Option<Launch> {
    let mut rest = Options::leading(call.arguments(), DOCKER_VALUED).1;
    let mut is_service = program.ends_with("compose");
    if listed(&["compose", "container"], rest.first()?) {
        is_service |= rest[0] == "compose";
        rest = Options::leading(&rest[1..], DOCKER_VALUED).1;
    }
    let (verb, rest) = rest
        .split_first()
        .filter(|(verb, _)| listed(&["exec", "run"], verb))?;
    let (options, rest) = Options::leading(rest, DOCKER_VALUED);
    let words: Vec<_> = options
        .value(&["--entrypoint"])
        .map(str::to_owned)
        .into_iter()
        .chain(rest.iter().skip(1).cloned())
        .collect();
    let mount = |(outside, inside): (&str, &str)| {
        let here = if outside.starts_with(['/', '.']) {
            Some(paths::join(call.directory.as_ref()?, outside))
        } else {
            None
        };
        Some((inside.to_owned(), here))
    };
    let place = match verb.as_str() {
        "run" if !is_service => {
            Place::Container(writable_mounts(&options).filter_map(mount).collect())
        }
        _ => Place::Remote,
    };
    let directory = options.value(&["-w", "--workdir"]).map(str::to_owned);
    let passes_status = !options.has(&["-d", "--detach"]);
    (!words.is_empty()).then(|| Launch {
        place: Some(place),
        directory,
        passes_status,
        ..Work::Program(words).into()
    })
}

/// Each as (source, path inside).
fn writable_mounts<'a>(options: &Options<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    let short = |volume: &'a str| {
        let mut fields = volume.split(':');
        Some((fields.next()?, fields.next()?)).filter(|_| fields.next() != Some("ro"))
    };
    let long = |mount: &'a str| {
        let field = |names: &[&str]| {
            let mut fields = mount.split(',').filter_map(|field| field.split_once('='));
            Some(fields.find(|(name, _)| listed(names, name))?.1)
        };
        let is_read_only = mount
            .split(',')
            .any(|field| listed(&["ro", "readonly"], field));
        Some((
            field(&["src", "source"])?,
            field(&["dst", "target", "destination"])?,
        ))
        .filter(|_| !is_read_only)
    };
    let short = options
        .values(&["-v", "--volume"])
        .into_iter()
        .filter_map(short);
    short.chain(options.values(&["--mount"]).into_iter().filter_map(long))
}
