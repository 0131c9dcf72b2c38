//! The lines that have changed since the last good commit.

use std::os::unix::fs::PermissionsExt;

use dvlens::io::Progress;
use dvlens::session::{RecentChanges, Request, Session, SessionError};

use crate::support::Scratch;

const TOP: &str = "module top(input a, b, output w, x, y, z);
  assign w = a;
  assign x = b;
  assign y = a & b;
  assign z = a | b;
  wire spare;
  leaf u_leaf(a);
endmodule
";
const LEAF: &str = "module leaf(input a);\n  wire b = a;\nendmodule\n";

fn git(scratch: &Scratch, line: &str) -> String {
    let mut command = scratch.command("git");
    command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
    command.args(["-c", "user.name=Designer", "-c", "user.email=designer@invalid"]);
    let output = command.args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "git {line}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Commits all that is in `folder`, and returns the clause that names the commit.
fn commit(scratch: &Scratch, folder: &str, subject: &str) -> String {
    git(scratch, &format!("-C {folder} add -A"));
    git(scratch, &format!("-C {folder} commit -q -m {subject}"));
    format!("in {} by Designer, \"{subject}\"", &git(scratch, &format!("-C {folder} rev-parse HEAD"))[..7])
}

/// A project whose leaf is in a submodule, at the tag `good`.
fn project() -> Scratch {
    let scratch = Scratch::new();
    for (folder, file, text) in [("rtl/ip", "leaf.v", LEAF), ("rtl", "top.v", TOP)] {
        scratch.write(&format!("{folder}/{file}"), text);
        git(&scratch, &format!("-C {folder} init -q"));
        commit(&scratch, folder, "first");
    }
    git(&scratch, "-C rtl tag good");
    scratch
}

fn request(scratch: &Scratch, good: Option<&str>) -> Request {
    let mut request = Request::default();
    request.waves.ranking.design.rtl = vec![scratch.path().join("rtl")];
    request.waves.ranking.lines.good_commit = good.map(str::to_owned);
    request
}

fn changes(scratch: &Scratch, good: Option<&str>) -> Result<RecentChanges, SessionError> {
    Session::new(&request(scratch, good)).recent_changes(&Progress::default())
}

fn listed(scratch: &Scratch, changes: &RecentChanges, file: &str) -> Vec<String> {
    let file = scratch.path().join("rtl").join(file);
    (1..20).filter_map(|line| Some(format!("{line} {}", changes.commit_of(&file, line)?))).collect()
}

#[test]
fn changed_lines_and_the_neighbours_of_deleted_ones_have_their_commits() {
    let scratch = project();
    let edited = TOP.replace("w = a", "w = !a");
    scratch.write("rtl/top.v", &edited);
    let inverted = commit(&scratch, "rtl", "invert");
    let edited = edited.replace("  wire spare;\n", "");
    scratch.write("rtl/top.v", &edited);
    let tidied = commit(&scratch, "rtl", "tidy");
    // Other line ends and another indentation are no change.
    scratch.write("rtl/top.v", format!("// new\n{edited}").replace('\n', "\r\n").replace("  assign x", "\tassign x"));
    let wanted = [
        "1 changed and not committed".to_owned(),
        format!("3 changed {inverted}"),
        format!("6 next to lines deleted {tidied}"),
        format!("7 next to lines deleted {tidied}"),
    ];
    assert_eq!(listed(&scratch, &changes(&scratch, Some("good")).unwrap(), "top.v"), wanted);
    assert!(changes(&scratch, None).unwrap().is_empty());
}

#[test]
fn a_submodule_is_compared_with_the_commit_that_the_project_had() {
    let scratch = project();
    scratch.write("rtl/ip/leaf.v", LEAF.replace("= a", "= !a"));
    let inverted = commit(&scratch, "rtl/ip", "invert");
    scratch.write("rtl/ip/README", "A leaf.");
    commit(&scratch, "rtl/ip", "describe");
    commit(&scratch, "rtl", "update");
    let changes = changes(&scratch, Some("HEAD~1")).unwrap();
    assert_eq!(listed(&scratch, &changes, "ip/leaf.v"), [format!("2 changed {inverted}")]);
    assert_eq!(listed(&scratch, &changes, "top.v"), [""; 0]);
}

#[test]
fn a_renamed_file_keeps_its_old_lines() {
    let scratch = project();
    git(&scratch, "-C rtl mv top.v chip.v");
    scratch.write("rtl/chip.v", TOP.replace("x = b", "x = a"));
    let renamed = commit(&scratch, "rtl", "rename");
    assert_eq!(listed(&scratch, &changes(&scratch, Some("good")).unwrap(), "chip.v"), [format!("3 changed {renamed}")]);
}

#[test]
fn a_wrong_commit_is_an_error() {
    let scratch = project();
    for wrong in ["nonesuch", "--all", "good:top.v", "^good"] {
        let error = changes(&scratch, Some(wrong)).err().unwrap().to_string();
        assert!(error.starts_with(&format!("--good-commit {wrong}: git finds no such commit in /")), "{error}");
    }
}

#[test]
fn the_baseline_names_the_good_commit_if_git_knows_it() {
    let scratch = project();
    let good = git(&scratch, "-C rtl rev-parse --short HEAD");
    scratch.write("rtl/top.v", TOP.replace("x = b", "x = a"));
    for (hash, count) in [(format!("{good}-dirty"), 1), ("0123abcd".to_owned(), 0)] {
        for (night, verdict) in [("old", "pass"), ("new", "fail")] {
            let header = format!(r#"{{"kind":"run","test":"t","seed":"1","rtl_hash":"{hash}"}}"#);
            let end = format!(r#"{{"kind":"end","verdict":"{verdict}"}}"#);
            scratch.write_aged(&format!("{night}/t_1/run.jsonl"), format!("{header}\n{end}\n"));
        }
        let (mut request, progress) = (request(&scratch, None), &Progress::default());
        request.triage.baseline = Some(scratch.path().join("old"));
        let session = Session::open(&request, &scratch.path().join("new/t_1"), progress).unwrap();
        assert_eq!(listed(&scratch, &session.recent_changes(progress).unwrap(), "top.v").len(), count);
    }
}

#[test]
fn no_program_that_the_checkout_names_is_run() {
    let scratch = project();
    scratch.write("rtl/top.v", TOP.replace("  wire spare;\n", ""));
    commit(&scratch, "rtl", "tidy");
    scratch.write("rtl/top.v", TOP.replace("  wire spare;\n", "").replace("x = b", "x = a"));
    let mark = scratch.path().join("ran");
    let program = scratch.write("program", format!("#!/bin/sh\ntouch {}\n", mark.display()));
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    scratch.write("rtl/.gitattributes", "*.v diff=own filter=own\n");
    for key in ["diff.own.textconv", "diff.external", "filter.own.clean", "core.fsmonitor", "core.pager"] {
        git(&scratch, &format!("-C rtl config {key} {}", program.display()));
    }
    assert_eq!(listed(&scratch, &changes(&scratch, Some("good")).unwrap(), "top.v").len(), 3);
    assert!(!mark.exists());
}
