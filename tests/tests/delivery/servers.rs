//! Loopback stand-ins for a git host and a release page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use checkrein_runtime::VERSION;
use checkrein_tests::{Sandbox, binaries, repository};

pub struct Server {
    pub url: String,
    requests: Arc<AtomicUsize>,
}

struct Request {
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Server {
    /// Serves the files in `folder`. With `cut`, it hangs up halfway through each.
    pub fn files(folder: PathBuf, cut: bool) -> Self {
        Self::start(
            move |request| match fs_err::read(folder.join(&request.target[1..])) {
                Ok(body) => {
                    let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
                    [
                        head.as_bytes(),
                        &body[..body.len() / if cut { 2 } else { 1 }],
                    ]
                    .concat()
                }
                Err(_) => b"HTTP/1.0 404 Not Found\r\n\r\n".to_vec(),
            },
        )
    }

    /// Serves the repositories in `folder`. Claude Code refuses `file://` marketplaces.
    pub fn git(folder: PathBuf) -> Self {
        Self::start(move |request| {
            let (path, query) = request
                .target
                .split_once('?')
                .unwrap_or((&request.target, ""));
            let mut backend = Command::new("git");
            backend
                .arg("http-backend")
                .env("GIT_PROJECT_ROOT", &folder)
                .env("GIT_HTTP_EXPORT_ALL", "1");
            backend.envs([
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
                ("REQUEST_METHOD", &request.method),
            ]);
            for (name, value) in &request.headers {
                let prefix = if name == "CONTENT_TYPE" { "" } else { "HTTP_" };
                backend.env(format!("{prefix}{name}"), value);
            }
            let mut backend = backend
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            backend
                .stdin
                .take()
                .unwrap()
                .write_all(&request.body)
                .unwrap();
            [
                b"HTTP/1.0 200 OK\r\n",
                &backend.wait_with_output().unwrap().stdout[..],
            ]
            .concat()
        })
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }

    fn start(answer: impl Fn(Request) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                let _ = stream.write_all(&answer(read(&stream)));
            }
        });
        Self { url, requests }
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: Vec<_> = headers
        .map(|(name, value)| (name.to_uppercase().replace('-', "_"), value.to_owned()))
        .collect();
    let length = headers.iter().find(|(name, _)| name == "CONTENT_LENGTH");
    let mut body = vec![0; length.map_or(0, |(_, length)| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let word = |index| head[0].split(' ').nth(index).unwrap().to_owned();
    Request {
        method: word(0),
        target: word(1),
        headers,
        body,
    }
}

/// Commits this checkout's files, as they are now, to `~/git/checkrein.git`, and returns the work tree.
pub fn publish_source(sandbox: &Sandbox) -> PathBuf {
    let source = sandbox.home.join("git/checkrein.git");
    sandbox.sh(&format!(
        "mkdir -p '{0}'; cd '{1}'; tar -cf - --exclude=./.git --exclude=target --exclude=libexec . | tar -xf - -C '{0}'
         cd '{0}'; git init -q; git add -A; git commit -qm source",
        source.display(),
        repository().display(),
    ));
    source
}

/// Writes a release to `~/releases`. Its programs note their version in `~/ran`, and then run the
/// binaries under test.
pub fn publish_release(sandbox: &Sandbox, version: &str) -> PathBuf {
    let name = format!("checkrein-{version}-{}", target());
    let build = checkrein_marketplace::build(&checkrein_marketplace::PLUGINS[0]);
    let build = build.replace(VERSION, version);
    let plugin = format!("../../releases/{name}/plugins/developer-safety");
    sandbox.write(
        format!("{plugin}/scripts/launch"),
        format!("build={build}\n"),
    );
    let folder = format!("{plugin}/libexec/{build}");
    for program in checkrein_marketplace::hooks()
        .map(|hook| hook.name)
        .chain(["checkrein"])
    {
        let binary = binaries().join(program);
        let script = format!(
            "#!/bin/sh\necho {version} >> ~/ran\nexec '{}' \"$@\"\n",
            binary.display()
        );
        sandbox.write(Path::new(&folder).join(program), script);
    }
    sandbox.sh(&format!(
        "cd ~/releases; chmod -R +x {name}; tar -cJf {name}.tar.xz {name}; rm -r {name}
         {{ sha256sum {name}.tar.xz || shasum -a 256 {name}.tar.xz; }} > {name}.tar.xz.sha256"
    ));
    sandbox.home.join("releases")
}

pub fn archive_name() -> String {
    format!("checkrein-{VERSION}-{}.tar.xz", target())
}

fn target() -> String {
    let system = if cfg!(target_os = "macos") {
        "apple-darwin"
    } else {
        "unknown-linux-gnu"
    };
    format!("{}-{system}", std::env::consts::ARCH)
}
