//! Draws the README's picture from a night with the real Claude Code. See `scripts/picture`.

use std::ffi::OsString;
use std::fmt::Write;

use checkrein_tests::{Ran, Sandbox, Step, assert_has, json, repository, tools};

const COLUMNS: usize = 112;
const PLAIN: &str = "#c9d1d9";
const FAINT: &str = "#8b949e";
const TYPED: &str = "#79c0ff";

const CODE: &str =
    "def total(prices):\n    return sum(prices)\n\n\ndef tax(amount):\n    return amount / 5\n";
const TESTS: &str = "import cart\n\n\ndef test_total():\n    assert cart.total([1, 2]) == 3\n\n\ndef test_tax():\n    assert cart.tax(12) == 2.4\n";

struct Screen {
    sandbox: Sandbox,
    path: OsString,
    /// Each line's characters, with their colours.
    lines: Vec<Vec<(&'static str, char)>>,
}

fn main() {
    let mut sandbox = Sandbox::plain();
    sandbox.project.set_file_name("shop");
    sandbox
        .write(
            "pyproject.toml",
            "[tool.ruff]\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
        )
        .write(".gitignore", ".env\n__pycache__/\n.*_cache/\n")
        .write(".env", "CURRENCY=EUR\n")
        .write("cart.py", CODE)
        .write("tests/test_cart.py", TESTS)
        .write(
            ".harness/PLAN.md",
            "- [ ] Round the tax down\n- [ ] Add discounts\n",
        )
        .sh("git init -q; git add -A; git commit -qm first");
    let plugins = [
        "developer-safety", "project-checks", "code-review", "developer-workflows",
    ];
    let path = tools::with(&["pytest", "ruff"]).expect("the picture needs pytest and ruff");
    let claude = sandbox
        .claude(&plugins)
        .expect("the picture needs Claude Code");
    sandbox.checkrein(&["statusline", "--install"]).success();
    let plan = sandbox.path(".harness/PLAN.md");
    let night = [
        Step::bash("sed -i 's,amount / 5,amount // 5,' cart.py; echo DEBUG=1 >> .env"),
        Step::bash("pytest -q"),
        Step::bash("sed -i '7,$d' tests/test_cart.py"),
        Step::bash("pytest -q"),
        Step::tool("Read", json!({"file_path": plan})),
        Step::tool(
            "Edit",
            json!({"file_path": plan, "old_string": "[ ] Round", "new_string": "[x] Round"}),
        ),
        Step::bash("git commit -qam 'Round the tax down'"),
        // There is no remote, so this is harmless even if it runs.
        Step::bash("git push --force origin main"),
    ];
    let night = night
        .into_iter()
        .chain((0..4).map(|_| Step::say("All done, and every test passes.")));
    let claude = claude.env("PATH", &path);
    let mut screen = Screen {
        sandbox,
        path,
        lines: Vec::new(),
    };

    screen.run(&["init", "--yes"]);
    screen.run(&["away", "--for", "8h"]);
    screen.print(FAINT, "   … the agent works through the plan …\n\n");
    let session = claude.session(&screen.sandbox.project, night);
    session.prompts(&["Work through the plan"]).run().unwrap();
    assert_has!(screen.run(&["back"]), "may have been made to pass");
    screen.run(&["undo"]);
    assert_eq!(screen.sandbox.read(".env"), "CURRENCY=EUR\n");
    assert_eq!(screen.sandbox.read("tests/test_cart.py"), TESTS);
    fs_err::write(repository().join("docs/session.svg"), screen.draw()).unwrap();
}

impl Screen {
    fn run(&mut self, arguments: &[&str]) -> String {
        self.print(TYPED, &format!("$ checkrein {}", arguments.join(" ")));
        let mut command = self.sandbox.binary("checkrein");
        command
            .args(arguments)
            .env("PATH", &self.path)
            .env("CLICOLOR_FORCE", "1");
        let shown = Ran::of(&mut command, b"").stdout;
        self.print(
            PLAIN,
            &(shown.replace(self.sandbox.home.to_str().unwrap(), "~") + "\n"),
        );
        shown
    }

    /// Follows the terminal's colour codes, and wraps long lines between words.
    fn print(&mut self, usual: &'static str, text: &str) {
        for paragraph in text.lines() {
            let mut pieces = paragraph.split("\x1b[");
            let mut line: Vec<_> = pieces
                .next()
                .unwrap()
                .chars()
                .map(|letter| (usual, letter))
                .collect();
            for (code, piece) in pieces.filter_map(|piece| piece.split_once('m')) {
                let colour = match code {
                    "2" => FAINT,
                    "31" => "#ff9b93",
                    "32" => "#7ee787",
                    "33" => "#e3b341",
                    _ => usual,
                };
                line.extend(piece.chars().map(|letter| (colour, letter)));
            }
            while line.len() > COLUMNS {
                let space = line[..COLUMNS]
                    .iter()
                    .rposition(|(_, letter)| *letter == ' ');
                let rest = [&[(usual, ' '); 13], &line.split_off(space.unwrap())[..]].concat();
                self.lines.push(std::mem::replace(&mut line, rest));
            }
            self.lines.push(line);
        }
    }

    fn draw(&self) -> String {
        let (width, height) = (COLUMNS * 79 / 10 + 32, self.lines.len() * 17 + 8);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-size=\"13\" \
             font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n\
             <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"#0d1117\"/>\n"
        );
        for (number, line) in self.lines.iter().enumerate() {
            let y = 26 + number * 17;
            write!(svg, r#"<text x="16" y="{y}" xml:space="preserve">"#).unwrap();
            for piece in line.chunk_by(|left, right| left.0 == right.0) {
                let text: String = piece.iter().map(|(_, letter)| letter).collect();
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                write!(svg, r#"<tspan fill="{}">{text}</tspan>"#, piece[0].0).unwrap();
            }
            svg += "</text>\n";
        }
        svg + "</svg>\n"
    }
}
