//! The forms of a triage, each read back by a parser of its own kind, and the exit codes for `git bisect run`.

use std::fs;
use std::os::unix::fs::FileTypeExt;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::support::Scratch;
use crate::triage::{failing, passing, started, table, tree};

const HOSTILE: &str = "</pre><script>document.title='owned'</script><img src=u> ]]> &amp; \"q\" `` | \\| [l](u) @all \u{ffff}\x01\u{202e} end";
const RULES: &str = "version: 3\nrerun: make T={{ test }} S={{ seed }}\nrules:\n- match: {id: ODD}\n  owner: '<b>|`'\n";
const LICENCE: &str = "** Error: Failure to obtain a Verilog simulation license. Unable to checkout 'msimhdlsim'.\n";

fn night() -> Scratch {
    let at = |seed, time| format!("{}UVM_ERROR sb.sv(7) @ {time} ns: env.sb [CRC] got {seed}00\n", started("a", seed));
    tree(&[
        ("rules.yaml", RULES),
        ("n/a/1/sim.log", &at(1, 900)),
        ("n/a/2/sim.log", &at(2, 80)),
        ("n/a/3/sim.log", &at(3, 5000)),
        ("n/a/4/sim.log", &at(4, 300)),
        ("n/a/5/sim.log", &passing("a", 5)),
        ("n/<i>\"&/6/sim.log", &format!("UVM_ERROR @ 5 ns: env.sb [ODD] {HOSTILE}\n")),
        ("n/b/7/sim.log", LICENCE),
    ])
}

fn written(scratch: &Scratch, option: &str) -> String {
    let args = ["triage", "n", "--rules", "rules.yaml", "--history", "h", "--record", option, "report.html"];
    assert_eq!(scratch.run(&args).status, 1);
    fs::read_to_string(scratch.path().join("report.html")).unwrap()
}

#[test]
fn json_gives_the_quickest_seeds_and_their_command() {
    let report = night().json(&["triage", "n", "--rules", "rules.yaml"]);
    let buckets = table(&report["buckets"], &["kind", "infrastructure", "seeds", "rerun"]);
    assert_eq!(buckets[0], r#"check false ["2","4","1"] make T=a S=2"#);
    assert!(buckets.contains(&r#"licence true ["7"] make T=b S=7"#.to_owned()), "{buckets:?}");
    assert!(buckets.contains(&r#"check false ["6"] null"#.to_owned()), "{buckets:?}");
    assert_eq!([&report["rules_version"], &report["fingerprint_version"]], [3, dvlens::fingerprint::VERSION]);
}

#[test]
fn one_bucket_is_shown_with_its_reason_and_raw_lines() {
    let scratch = night();
    let id = scratch.json(&["triage", "n"])["buckets"][0]["id"].as_str().unwrap().to_uppercase();
    let text = scratch.run(&["triage", "n", "--bucket", &id]);
    assert_eq!((text.status, text.stdout.matches("| UVM_ERROR sb.sv(7) @ ").count()), (1, 4));
    assert!(text.stdout.contains("One checker says the same words"));
    let report = scratch.json(&["triage", "n", "--bucket", &id]);
    assert_eq!(
        report["runs"][0]["raw"].as_str().unwrap().trim_end(),
        "UVM_ERROR sb.sv(7) @ 80 ns: env.sb [CRC] got 200"
    );
    assert_eq!(scratch.run(&["triage", "n", "--bucket", "00000000"]).status, 2);
}

#[test]
fn markdown_keeps_hostile_text_in_its_cell() {
    let text = written(&night(), "--markdown");
    let events: Vec<_> = Parser::new_ext(&text, Options::ENABLE_TABLES).collect();
    let is_markup =
        |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }));
    assert!(!events.iter().any(is_markup), "{text}");
    assert_eq!(events.iter().filter(|event| **event == Event::Start(Tag::TableRow)).count(), 3);
    let has_code = |test: fn(&str) -> bool| events.iter().any(|event| matches!(event, Event::Code(code) if test(code)));
    assert!(has_code(|code| code.contains("<script>") && code.ends_with(" end")), "{text}");
    assert!(has_code(|code| code == "<b>|`") && has_code(|code| code == "make T=a S=2"), "{text}");
}

#[test]
fn junit_is_well_formed_and_tells_failures_from_the_farms_errors() {
    let text = written(&night(), "--junit");
    let xml = roxmltree::Document::parse(&text).unwrap();
    assert_eq!(
        ["tests", "failures", "errors"].map(|name| xml.root_element().attribute(name).unwrap()),
        ["7", "5", "1"]
    );
    let case = xml.descendants().find(|node| node.attribute("name") == Some("seed 6")).unwrap();
    assert_eq!(case.attribute("classname"), Some("<i>\"&"));
    assert!(case.first_element_child().unwrap().text().unwrap().contains("<img src=u> ]]> &amp; \"q\""));
}

#[test]
fn html_holds_no_tag_or_address_of_a_users() {
    let page = written(&night(), "--html");
    assert!(page.contains("&lt;script&gt;") && page.contains("make T=a S=2"));
    for foreign in ["<script", "<img", "<i>", "<b>|", "href", "url(", "://", "\x01", "\u{202e}"] {
        assert!(!page.contains(foreign), "{foreign}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_shows_hostile_text_as_text() {
    let scratch = night();
    written(&scratch, "--html");
    let mut browser = scratch.command("chromium");
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=profile", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]);
    browser
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let dom = String::from_utf8(browser.arg(scratch.path().join("report.html")).output().unwrap().stdout).unwrap();
    assert_eq!(dom.matches("<details").count(), 3, "{dom}");
    assert!(dom.contains("<title>Regression") && dom.contains("&lt;/pre&gt;&lt;script&gt;"));
    assert!(!dom.contains("<script") && !dom.contains("<img"));
}

#[test]
fn a_report_replaces_neither_a_log_nor_a_pipe() {
    let scratch = night();
    assert_eq!(scratch.run(&["triage", "n", "--html", "n/a/5/sim.log"]).status, 2);
    assert!(scratch.command("mkfifo").arg("pipe").status().unwrap().success());
    let pipe = scratch.path().join("pipe");
    let reader = std::thread::spawn(move || (fs::read_to_string(&pipe).unwrap(), pipe.metadata().unwrap()));
    scratch.run(&["triage", "n", "--markdown", "pipe"]);
    assert!(scratch.path().join("pipe").metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().0.starts_with("## 7 runs"));
}

fn id_in(scratch: &Scratch, args: &[&str]) -> String {
    table(&scratch.json(&[&["triage"], args].concat())["buckets"], &["id"]).remove(0)
}

/// A run that another bug fails early, and that then goes past the time of the bucket's error.
fn outlives_the_bucket() -> String {
    started("a", 1) + "UVM_ERROR @ 40 ns: env.sb [LEN] frame too long\nUVM_INFO t.sv(1) @ 950 ns: env [END] drained\n"
}

#[test]
fn bisection_calls_a_commit_good_only_if_its_runs_could_have_shown_the_bucket() {
    let scratch = tree(&[
        ("bad/a/1/sim.log", &failing("a", 1, "CRC")),
        ("good/a/1/sim.log", &passing("a", 1)),
        ("other/a/1/sim.log", &outlives_the_bucket()),
        ("sooner/a/1/sim.log", &(started("a", 1) + "UVM_FATAL @ 0: env [CFG] no interface\n")),
        ("second/a/1/sim.log", &(outlives_the_bucket() + "UVM_ERROR sb.sv(7) @ 990 ns: env.sb [CRC] got 7\n")),
        ("reseeded/a/2/sim.log", &passing("a", 2)),
        ("elsewhere/b/1/sim.log", &passing("b", 1)),
        ("cut/a/1/sim.log", &started("a", 1)),
        ("licence/a/1/sim.log", LICENCE),
        ("unbuilt/compile.log", "Error-[SE] Syntax error\n"),
        ("empty/notes.md", ""),
        ("rules.yaml", "rules:\n- match: {id: CRC}\n  fingerprint: renamed\n"),
    ]);
    let id = id_in(&scratch, &["bad"]);
    let status =
        |args: &str| scratch.run(&[vec!["triage", "--bisect", &id], args.split(' ').collect()].concat()).status;
    let wanted = [
        ("bad", 1),
        ("bad cut", 1),
        ("good", 0),
        ("other", 125),
        ("other --baseline bad", 0),
        ("sooner --baseline bad", 125),
        ("second --baseline bad", 125),
        ("reseeded --baseline bad", 125),
        ("cut", 125),
        ("good cut", 125),
        ("licence", 125),
        ("unbuilt", 125),
        ("empty", 125),
        ("missing", 125),
        ("elsewhere --baseline bad", 125),
        ("bad --rules rules.yaml", 128),
        ("good --rules rules.yaml --baseline bad", 128),
        ("good --baseline missing", 128),
        ("good --rules missing.yaml", 128),
        ("good --typo", 128),
    ];
    assert_eq!(wanted.map(|(args, _)| (args, status(args))), wanted);
    assert_eq!(scratch.run(&["triage", "good", "--bisect", "crc"]).status, 128);
    assert_eq!(scratch.json(&["triage", "bad", "--bisect", &id])["presence"], json!("present"));
}

#[test]
fn git_bisect_finds_the_commit_past_another_bug_and_a_broken_build() {
    let scratch = tree(&[("bad/sim.log", &failing("a", 1, "CRC"))]);
    let git = |args: &[&str]| {
        let mut command = scratch.command("git");
        command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        let output =
            command.args(["-c", "user.name=test", "-c", "user.email=test@invalid"]).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    git(&["init", "-q"]);
    let (good, other, bad) = (passing("a", 1), outlives_the_bucket(), failing("a", 1, "CRC"));
    let broken = "Error-[SE] Syntax error\n".to_owned();
    for (number, log) in [&good, &other, &other, &broken, &broken, &other, &bad, &bad, &bad].iter().enumerate() {
        scratch.write("output", log);
        git(&["add", "output"]);
        git(&["commit", "-q", "--allow-empty", "-m", &format!("commit {number}")]);
    }
    let script = format!(
        "mkdir -p out && cp output out/sim.log && dvlens triage out --baseline bad --bisect {}",
        id_in(&scratch, &["bad"])
    );
    git(&["bisect", "start", "HEAD", "HEAD~8"]);
    let said = git(&["bisect", "run", "sh", "-c", &script]);
    assert!(said.contains("is untestable") && said.contains("is absent"), "{said}");
    assert_eq!(git(&["log", "-1", "--format=%s", "refs/bisect/bad"]), "commit 6\n");
}
