//! The manual's links.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::run::project;

fn pages() -> Vec<PathBuf> {
    let roots = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md", "docs", "examples"];
    let files = roots.into_iter().flat_map(|root| WalkDir::new(project(root)));
    files
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension() == Some("md".as_ref()))
        .collect()
}

/// A page without its blocks of code, where `#` and `](` mean something else.
fn prose(page: &Path) -> String {
    let text = std::fs::read_to_string(page).unwrap();
    let unfenced: String = text.split("```").step_by(2).collect();
    unfenced.lines().filter(|line| !line.starts_with("    ")).collect::<Vec<_>>().join("\n")
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages() {
        let text = prose(&page);
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', ' ']).next());
        for link in targets.filter(|link| !link.contains("://")) {
            links += 1;
            if !resolves(&page, link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(links > 0 && broken.is_empty(), "of {links} links, these lead nowhere: {broken:#?}");
}
