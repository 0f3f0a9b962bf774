//! Draws the README's picture from a session of the real Claude Code. See `scripts/picture`.

use std::fmt::Write;

use checkrein_tests::{Claude, Sandbox, Step, repository};

const COLUMNS: usize = 104;
const PERSON: &str = "#7ee787";
const AGENT: &str = "#79c0ff";
const HOOK: &str = "#ff9b93";
const OUTPUT: &str = "#c9d1d9";

struct Screen {
    sandbox: Sandbox,
    claude: Claude,
    lines: Vec<(&'static str, String)>,
}

fn main() {
    let sandbox = Sandbox::repository();
    let claude = sandbox
        .claude(&["developer-safety"])
        .expect("the picture needs Claude Code");
    sandbox.write("src/draft.txt", "an afternoon's work\n");
    let mut screen = Screen {
        sandbox,
        claude,
        lines: Vec::new(),
    };

    screen.agent(&["rm -rf src", "echo oops > src/draft.txt"]);
    screen.person(&["undo"]);
    assert_eq!(
        screen.sandbox.read("src/draft.txt"),
        "an afternoon's work\n"
    );
    screen.person(&["stop", "wrong", "branch"]);
    screen.agent(&["git commit -am done"]);
    fs_err::write(repository().join("docs/session.svg"), screen.draw()).unwrap();
}

impl Screen {
    fn agent(&mut self, commands: &[&str]) {
        let script = commands.iter().map(|command| Step::bash(command));
        let run = self
            .claude
            .session(&self.sandbox.project, script)
            .run()
            .unwrap();
        let results = run
            .events
            .iter()
            .map(|event| &event["message"]["content"][0]);
        let results = results.filter(|block| block["type"] == "tool_result");
        for (command, result) in commands.iter().zip(results) {
            self.print(AGENT, "agent> ", command);
            if result["is_error"] == true {
                let said = result["content"].as_str().unwrap();
                self.print(
                    HOOK,
                    "       ",
                    said.trim_start_matches("PreToolUse:Bash hook error: "),
                );
            }
        }
    }

    fn person(&mut self, arguments: &[&str]) {
        self.print(OUTPUT, "", " ");
        self.print(
            PERSON,
            "you  $ ",
            &format!("checkrein {}", arguments.join(" ")),
        );
        let ran = self.sandbox.checkrein(arguments).success();
        self.print(OUTPUT, "       ", &ran.stdout);
    }

    fn print(&mut self, colour: &'static str, margin: &str, text: &str) {
        for paragraph in text
            .replace(self.sandbox.home.to_str().unwrap(), "~")
            .lines()
        {
            let mut line = margin.to_owned();
            for word in paragraph.split_inclusive(' ') {
                if line.chars().count() + word.chars().count() > COLUMNS {
                    self.lines
                        .push((colour, std::mem::replace(&mut line, margin.to_owned())));
                }
                line += word;
            }
            self.lines.push((colour, line));
        }
    }

    fn draw(&self) -> String {
        let (width, height) = (COLUMNS * 79 / 10 + 32, self.lines.len() * 18 + 26);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-size=\"13\" \
             font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n\
             <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"#0d1117\"/>\n"
        );
        for (number, (colour, line)) in self.lines.iter().enumerate() {
            let text = line.trim_end().replace('&', "&amp;").replace('<', "&lt;");
            let y = 26 + number * 18;
            writeln!(
                svg,
                r#"<text x="16" y="{y}" fill="{colour}" xml:space="preserve">{text}</text>"#
            )
            .unwrap();
        }
        svg + "</svg>\n"
    }
}
