//! The manual's links, and its list of environment variables.

use std::path::Path;

use checkrein_tests::repository;
use pulldown_cmark::{Event, Parser, Tag};

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = glob::Pattern::escape(repository().to_str().unwrap());
    let pages = ["*.md", "docs/*.md", "plugins/*/*/**/*.md"]
        .into_iter()
        .flat_map(|pattern| glob::glob(&format!("{root}/{pattern}")).unwrap().flatten());
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages {
        for link in links(&page)
            .into_iter()
            .filter(|link| !link.contains("://"))
        {
            followed += 1;
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            if !target.exists() || !(heading.is_empty() || has_heading(&target, heading)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(followed > 0 && broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_variable_that_is_read_is_listed() {
    let read = |file: &str| fs_err::read_to_string(repository().join(file)).unwrap();
    let folders = checkrein_hosts::all().map(|host| host.id().replace('-', "_"));
    let files = folders.map(|folder| format!("crates/hosts/src/{folder}/env.rs"));
    let source: String = files.map(|file| read(&file)).collect();
    let (source, page) = (
        source + &read("crates/base/src/env.rs"),
        read("docs/settings.md"),
    );
    let is_name = |word: &&str| {
        word.chars()
            .all(|letter| letter.is_ascii_uppercase() || letter == '_')
    };
    let names: Vec<_> = source
        .lines()
        .filter_map(|line| line.trim().strip_suffix(','))
        .filter(is_name)
        .collect();
    let is_listed =
        |name: &str| page.contains(&format!("`{name}`")) || page.contains(&format!("`{name}="));
    let missing: Vec<_> = names.iter().filter(|name| !is_listed(name)).collect();
    assert!(
        names.contains(&"NO_COLOR") && missing.is_empty(),
        "docs/settings.md lacks {missing:?}"
    );
}

fn links(page: &Path) -> Vec<String> {
    let text = fs_err::read_to_string(page).unwrap();
    let destination = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    };
    Parser::new(&text).filter_map(destination).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs_err::read_to_string(page).unwrap();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            == anchor
    })
}
