//! Checks that the manual's links resolve, its options exist, and its examples work.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser as _};
use dvlens::cli::Cli;
use dvlens::replay::Plan;
use dvlens::tui::{Keymap, Theme};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::Scratch;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// An example that contains one of these words is parsed but not run. The feature's own tests cover it.
const NOT_RUN: &[(&str, &str)] = &[
    ("--bisect", "git runs it"),
    ("--follow", "it never ends"),
    ("/proj/", "it writes outside the scratch folder"),
    ("shrink dump.vcd", "each needs a bug of another kind"),
    ("$args", "it needs a build of UVM"),
];

#[derive(Default)]
struct Page {
    path: PathBuf,
    anchors: BTreeSet<String>,
    links: Vec<String>,
    inline_code: Vec<String>,
    /// The language and the text of each code block.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Page {
        let (source, mut text) = (fs::read_to_string(&path).unwrap(), String::new());
        let (mut page, mut language) = (Page { path, ..Page::default() }, String::new());
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { "sh".into() };
                }
                Event::Text(part) => text += &part,
                Event::Code(code) => {
                    text += &code;
                    page.inline_code.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => {
                    let kept = text.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
                    page.anchors.insert(kept.replace(' ', "-"));
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                _ => {}
            }
        }
        page
    }

    /// The command lines that call dvlens, each with the output that is shown under it.
    fn examples(&self) -> Vec<(String, Vec<String>)> {
        let mut examples: Vec<(String, Vec<String>)> = Vec::new();
        for (language, text) in &self.blocks {
            let text = text.replace("\\\n", "");
            if language == "console" {
                let (command, output) = text.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
                examples.push((command.into(), output.lines().map(Into::into).collect()));
            } else {
                let calls =
                    text.lines().filter(|line| line.trim_start().trim_start_matches("$ ").starts_with("dvlens "));
                examples.extend(calls.map(|line| (line.trim_start_matches("$ ").into(), Vec::new())));
            }
        }
        examples
    }

    /// The blocks whose first line is a comment that names a file.
    fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let named =
            self.blocks.iter().filter_map(|(_, text)| Some((text.lines().next()?.strip_prefix("# ")?, &**text)));
        named.filter(|(name, _)| name.contains('.') && !name.contains(' '))
    }
}

fn pages() -> Vec<Page> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name));
    docs.chain(others).filter(|path| path.extension().is_some_and(|it| it == "md")).map(Page::read).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_to_every_page() {
    let (pages, mut faults) = (pages(), Vec::new());
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !Page::read(target).anchors.contains(anchor) {
                faults.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    let readme = pages.iter().find(|page| page.path.ends_with("README.md")).unwrap();
    let is_listed = |page: &&Page| readme.links.iter().any(|link| page.path.ends_with(link));
    let unlisted = pages.iter().filter(|page| page.path != readme.path && !is_listed(page));
    faults.extend(unlisted.map(|page| format!("the README does not lead to {}", page.path.display())));
    assert_eq!(faults, [""; 0]);
}

fn long_options(command: &clap::Command) -> Vec<String> {
    let own = command
        .get_arguments()
        .flat_map(|arg| arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default()));
    own.map(|name| format!("--{name}")).chain(command.get_subcommands().flat_map(long_options)).collect()
}

#[test]
fn every_option_that_is_named_exists_and_every_example_parses() {
    const OF_THE_BENCHMARK: &[&str] = &["--seed", "--scale", "--no-peers"];
    let mut grammar = Cli::command();
    grammar.build();
    let (known, mut faults) = (long_options(&grammar), Vec::new());
    for page in pages() {
        let ours = page.inline_code.iter().filter(|code| code.starts_with("--") || code.starts_with("dvlens "));
        let options =
            ours.flat_map(|code| code.split([' ', '=', ']'])).filter(|word| word.starts_with("--") && word.len() > 2);
        let unknown = options.filter(|&word| !known.iter().any(|it| it == word) && !OF_THE_BENCHMARK.contains(&word));
        faults.extend(unknown.map(|word| format!("{}: {word}", page.path.display())));
        for (example, _) in page.examples() {
            let words = shlex::split(&example).unwrap_or_else(|| shlex::split(example.trim_end_matches('\'')).unwrap());
            let own =
                words.iter().skip_while(|word| *word != "dvlens").take_while(|word| !["|", ">"].contains(&&***word));
            faults.extend(Cli::try_parse_from(own).err().map(|error| format!("{example}: {error}")));
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// Creates a folder with copies of the samples under the names that the examples use.
fn stage() -> Scratch {
    let scratch = Scratch::new();
    let script = r#"
        ln -s "$0/samples" samples
        mkdir -p nightly .zfunc .config/fish/completions .local/share/bash-completion/completions
        cp -rp samples/nights/yesterday nightly/0101
        cp -rp samples/nights/tonight nightly/0102
        good=nightly/0101/dma_frames/101 bad=nightly/0102/dma_frames/101 hung=nightly/0102/job_parity/207
        cp -rp $good icarus && cp -rp $bad verilator
        gzip -dc $good/dump.vcd.gz | tee dump.vcd >good.vcd
        gzip -dc $bad/dump.vcd.gz >bad.vcd && vcd2fst bad.vcd bad.fst >/dev/null
        gzip -dc $hung/run.jsonl.gz >run.jsonl
        cp -p $hung/sim.log . && cp -p $bad/sim.log bad.log
        ls samples/rtl/*.sv >files.f"#;
    assert!(scratch.command("sh").args(["-ec", script, ROOT]).status().unwrap().success());
    scratch
}

/// Whether `printed` has the `shown` lines, where `...` stands for any number of others.
fn shows(printed: &[&str], shown: &[String]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((first, rest)) if first == "..." => (0..=printed.len()).any(|skipped| shows(&printed[skipped..], rest)),
        Some((first, rest)) => printed.first().is_some_and(|line| line == first) && shows(&printed[1..], rest),
    }
}

#[test]
#[ignore = "needs Icarus, Verilator, jq and GTKWave's vcd2fst"]
fn the_examples_run_on_the_samples_with_icarus_verilator_jq_and_gtkwave() {
    let (pages, scratch, mut faults, mut excuses) = (pages(), stage(), Vec::new(), BTreeSet::new());
    for (name, text) in pages.iter().flat_map(Page::files) {
        scratch.write(name, text);
    }
    for (example, shown) in pages.iter().flat_map(Page::examples) {
        if let Some(excuse) = NOT_RUN.iter().find(|(words, _)| example.contains(words)) {
            excuses.insert(excuse);
            continue;
        }
        let mut shell = scratch.command("bash");
        let output = shell.args(["-o", "pipefail", "-c", &example]).env("LC_ALL", "C.UTF-8").output().unwrap();
        let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if !matches!(output.status.code(), Some(0 | 1)) {
            faults.push(format!("{example}\n{errors}"));
        } else if !shown.is_empty() && !shows(&printed.lines().collect::<Vec<_>>(), &shown) {
            faults.push(format!("{example}\nprints:\n{printed}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(excuses, NOT_RUN.iter().collect());
}

#[test]
#[ignore = "needs jq"]
fn each_jq_example_prints_the_same_as_the_dvlens_command_under_it() {
    let scratch = Scratch::new();
    let run = |line: &str| {
        let output = scratch.command("sh").args(["-c", line, ROOT]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    run(r#"gzip -dc "$0/samples/nights/tonight/job_parity/207/run.jsonl.gz" >run.jsonl"#);
    let lines: Vec<_> = include_str!("../../docs/explain.md").lines().collect();
    let pairs: Vec<_> = lines.windows(2).filter(|pair| pair[0].starts_with("jq ")).collect();
    assert_eq!(pairs.len(), 4);
    for pair in pairs {
        let expected = run(pair[0]);
        assert!(!expected.is_empty() && pair[1].starts_with("dvlens "), "{}", pair[0]);
        assert_eq!(run(pair[1]), expected, "{}", pair[1]);
    }
}

#[test]
fn the_files_that_are_shown_open() {
    let (scratch, mut opened) = (Scratch::new(), 0);
    let (config, log) =
        (scratch.path().join(".config/dvlens"), format!("{ROOT}/samples/nights/tonight/dma_frames/101"));
    for page in pages() {
        let typed = page.blocks.iter().filter(|(language, _)| ["toml", "yaml"].contains(&&**language));
        assert!(typed.count() <= page.files().count(), "{}: a block does not name its file", page.path.display());
        for (name, text) in page.files() {
            let path = scratch.write(&format!(".config/dvlens/{name}"), text);
            let (stem, file) = (path.file_stem().unwrap().to_str().unwrap(), path.to_str().unwrap());
            let triage = |options: &[&str]| {
                let outcome = scratch.run(&[&["triage", &log], options].concat());
                assert_eq!(outcome.status, 1, "{}: {}", page.path.display(), outcome.stderr);
            };
            match name.split(['/', '.']).next().unwrap() {
                "keymaps" => drop(Keymap::load(stem, Some(&config)).unwrap()),
                "themes" => drop(Theme::load(stem, Some(&config)).unwrap()),
                "plan" => drop(Plan::load(&path).unwrap()),
                "dma" => drop(scratch.json(&["wave", &format!("{log}/dump.vcd.gz"), "--signals", file, "--at", "5us"])),
                "dma_states" => drop(dvlens::wave::ValueMapping::load(&path).unwrap()),
                "rules" => triage(&["--rules", file]),
                "waivers" => triage(&["--waivers", file]),
                "settings" => triage(&[]),
                "checkout" => drop(scratch.json(&["rtl", "--project", file, "--rtl", &format!("{ROOT}/samples/rtl")])),
                _ => panic!("{}: nothing opens {name}", page.path.display()),
            }
            opened += 1;
        }
    }
    assert!(opened >= 6, "{opened}");
}
