//! Reads JUnit XML, as cocotb, pytest, VUnit and regression scripts write it.

use std::path::Path;

use roxmltree::{Document, Node};

use super::{CaseOutcome, Framework, TestCase, pytest};
use crate::io::{InputError, Progress, Source};
use crate::log::bytes::ByteParsing;
use crate::log::{self, MessageRole};
use crate::run::VerdictPatterns;
use crate::run::discover::layout::name_of;
use crate::run::discover::left_out::LeftOutReason;
use crate::run::discover::names::{self, FileKind};
use crate::run::identity::NameSource;
use crate::run::verdict::error_context::ErrorContext;
use crate::run::verdict::evidence::{FileEvidence, FirstError};
use crate::run::verdict::text::{self, LogSection};

pub const LARGEST_RESULTS_MIB: u64 = 256;
/// The root element appears within this many bytes of the start.
const HEAD: usize = 2 << 10;
/// The suffixes that cocotb's runner gives the result file of a pytest case, in versions 2 and 1.9.
const PYTEST_SUFFIXES: [&str; 2] = [".result.xml", ".None"];

/// Adds the test cases to `file`. An XML file of another kind gets no cases and no error.
pub fn read(
    source: &Source,
    patterns: &VerdictPatterns,
    progress: &Progress,
    file: &mut FileEvidence,
) -> Result<(), InputError> {
    let (mut bytes, name) = (Vec::new(), name_of(source.path()).to_ascii_lowercase());
    let head = source.slice(0, HEAD, &mut bytes)?;
    let is_cut_at_once = !head.has("<testsuite")
        && head.len() < 100
        && ["results.xml", ".result.xml", "junit.xml"].iter().any(|end| name.ends_with(end));
    if !head.has("<testsuite") && !is_cut_at_once {
        file.unread = None;
        return Ok(());
    }
    if source.len() > LARGEST_RESULTS_MIB << 20 {
        return Err(source.refusal(0, format!("a result file is larger than the limit of {LARGEST_RESULTS_MIB} MiB")));
    }
    // Simulators' colour codes end up in these files, though XML forbids them.
    let text = log::text(source.slice(0, source.len() as usize, &mut bytes)?)
        .replace(|c: char| c < ' ' && !"\t\r\n".contains(c), " ");
    let document = Document::parse(text.trim_ascii_end()).map_err(|fault| InputError::Refused {
        path: source.path().to_owned(),
        line: fault.pos().row.into(),
        problem: format!("this result file is cut short or is not XML: {fault}"),
    })?;
    if document.root_element().attribute("name") == Some("dvlens") {
        file.not_a_run = Some(LeftOutReason::Summary);
        return Ok(());
    }
    let mut reader = JunitReader { file, patterns, progress, text: &text, line: (0, 1) };
    let mut cases = Vec::new();
    for suite in
        document.descendants().filter(|node| node.has_tag_name("testsuite") || child(*node, &["testcase"]).is_some())
    {
        cases.extend(reader.suite(suite)?);
    }
    if cases.is_empty() {
        cases.push(file.for_a_part().into_case(TestCase::default(), None, None));
    }
    file.cases = match pytest_case_of(source.path()) {
        Some(name) => vec![as_one_pytest_case(name, cases)],
        None => cases,
    };
    Ok(())
}

pub(super) fn pytest_case_of(file: &Path) -> Option<String> {
    let name = name_of(file);
    PYTEST_SUFFIXES
        .iter()
        .find_map(|suffix| names::without_compression_suffix(&name).strip_suffix(suffix))
        .map(str::to_owned)
}

/// pytest counts one case for a simulation, however many cocotb tests it ran.
fn as_one_pytest_case(name: String, mut cases: Vec<FileEvidence>) -> FileEvidence {
    cases.sort_by_key(|case| {
        (case.failure.is_none(), case.outcome().is_some(), case.outcome() == Some(CaseOutcome::Skipped))
    });
    let mut worst = cases.swap_remove(0);
    let case = TestCase { framework: Framework::Pytest, name: name.clone(), outcome: worst.outcome() };
    worst.identity.bench = None;
    worst.into_case(case, Some(name), None)
}

fn child<'a, 'b>(node: Node<'a, 'b>, names: &[&str]) -> Option<Node<'a, 'b>> {
    node.children().find(|child| names.contains(&child.tag_name().name()))
}

/// cocotb 1 puts a property straight into its suite, and others into `<properties>`.
fn property<'a>(node: Node<'a, '_>, names: &[&str]) -> Option<&'a str> {
    let listed = node.children().chain(child(node, &["properties"]).into_iter().flat_map(|list| list.children()));
    let mut properties = listed.filter(|each| each.has_tag_name("property"));
    properties.find(|each| each.attribute("name").is_some_and(|name| names.contains(&name)))?.attribute("value")
}

struct JunitReader<'a> {
    file: &'a FileEvidence,
    patterns: &'a VerdictPatterns,
    progress: &'a Progress,
    text: &'a str,
    /// The last offset that was looked up and its line number, so that lines are counted only once.
    line: (usize, u64),
}

impl JunitReader<'_> {
    fn line_of(&mut self, node: Node) -> u64 {
        let (offset, (from, line)) =
            (node.range().start, if node.range().start < self.line.0 { (0, 1) } else { self.line });
        self.line = (offset, line + memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..offset]).count() as u64);
        self.line.1
    }

    fn error_at(&mut self, node: Node, role: MessageRole, text: &str) -> FirstError {
        let line = self.line_of(node);
        FirstError {
            offset: node.range().start as u64,
            ..FirstError::of_line(&self.file.path, line, role, text.as_bytes())
        }
    }

    fn suite(&mut self, suite: Node) -> Result<Vec<FileEvidence>, InputError> {
        let mut nodes: Vec<Node> = suite.children().filter(|node| node.has_tag_name("testcase")).collect();
        let listed = nodes.len() as u64;
        // pytest lists a case again if its teardown fails too.
        let is_same =
            |a: &Node, b: &Node| ["classname", "name"].iter().all(|name| a.attribute(*name) == b.attribute(*name));
        nodes.dedup_by(|later, first| {
            is_same(later, first) && child(*first, &["failure"]).is_some() && child(*later, &["error"]).is_some()
        });
        let output = |node: Node<'_, '_>| {
            let streams = node.children().filter(|each| {
                each.has_tag_name("system-out")
                    || each.has_tag_name("system-err") && child(node, &["failure"]).is_none()
            });
            Some(streams.filter_map(|stream| stream.text()).collect::<Vec<_>>().join("\n"))
                .filter(|text| !text.is_empty())
        };
        // VUnit gives the output of a simulation to each test in it, though only one may have failed.
        let failed = nodes.iter().filter(|node| child(**node, &["failure", "error"]).is_some());
        let explained: rustc_hash::FxHashSet<String> = failed.filter_map(|node| output(*node)).collect();
        let (seed, mut cases) = (property(suite, &["random_seed", "seed"]), Vec::new());
        for &node in &nodes {
            let has_failed = child(node, &["failure", "error"]).is_some();
            let output = output(node).filter(|text| has_failed || !explained.contains(text));
            let mut case = self.case(suite, node, output)?;
            let seed = property(node, &["random_seed", "seed"]).or(seed);
            case.identity.seed = seed.map(|seed| (NameSource::Tool, seed.to_owned())).or(case.identity.seed.take());
            cases.push(case);
        }
        let count = |name: &str| suite.attribute(name).and_then(|count| count.as_bytes().count()).unwrap_or_default();
        let has_failure = count("failures") > 0 || count("errors") > 0 || child(suite, &["failure", "error"]).is_some();
        let outcome = match () {
            () if child(suite, &["testsuite"]).is_some() || cases.iter().any(|case| case.failure.is_some()) => {
                return Ok(cases);
            }
            () if has_failure => Some(CaseOutcome::Failed),
            () if count("tests") > listed => None,
            () => return Ok(cases),
        };
        let error = self.error_at(suite, MessageRole::Trailer, "the suite has a failure that none of its cases has");
        let case = TestCase { outcome, ..TestCase::default() };
        cases.push(self.file.for_a_part().into_case(case, suite.attribute("name").map(str::to_owned), Some(error)));
        Ok(cases)
    }

    fn case(&mut self, suite: Node, node: Node, output: Option<String>) -> Result<FileEvidence, InputError> {
        let (name, class) =
            (node.attribute("name").unwrap_or_default(), node.attribute("classname").unwrap_or_default());
        let is_cocotb_2 = property(node, &["cocotb"]).is_some();
        let qualified =
            if class.is_empty() || name.starts_with(class) { name.to_owned() } else { format!("{class}.{name}") };
        // Each test has the name that its console prints.
        let (framework, bench, test) = match () {
            () if is_cocotb_2 => (Framework::Cocotb, Some(class.to_owned()), qualified),
            () if node.has_attribute("sim_time_ns") => (Framework::Cocotb, Some(class.to_owned()), name.to_owned()),
            () if suite.attribute("name") == Some("pytest") => {
                (Framework::Pytest, Some(class.to_owned()), name.to_owned())
            }
            () => (Framework::Junit, None, qualified),
        };
        let failure = child(node, &["failure", "error"]);
        let outcome = match (failure, child(node, &["skipped"]), node.attribute("status").or(node.attribute("result")))
        {
            (Some(_), ..) => Some(CaseOutcome::Failed),
            (_, Some(_), _) => Some(CaseOutcome::Skipped),
            // pytest leaves this for the case that it was interrupted in.
            _ if name.is_empty() => None,
            (_, _, Some(status)) => outcome_named(status),
            _ => Some(CaseOutcome::Passed),
        };
        let mut evidence = self.judge_output(node, output.filter(|_| child(node, &["skipped"]).is_none()))?;
        let mut stated = self.stated_failure(failure.unwrap_or(node), framework);
        stated.comp = (framework == Framework::Cocotb).then(|| test.clone());
        evidence.identity.bench = bench;
        let mut evidence =
            evidence.into_case(TestCase { framework, name: name.to_owned(), outcome }, Some(test), Some(stated));
        if let (None, Some(raw)) = (&evidence.error_context, failure.and_then(|failure| failure.text())) {
            evidence.error_context = Some(Box::new(ErrorContext::quoting(raw)));
        }
        Ok(evidence)
    }

    /// Judges the test's captured output, if there is any, in the same way as a log.
    fn judge_output(&mut self, node: Node, output: Option<String>) -> Result<FileEvidence, InputError> {
        let mut evidence = FileEvidence { kind: FileKind::Log, ..self.file.for_a_part() };
        if let (Some(output), Some(element)) = (output, child(node, &["system-out", "system-err"])) {
            let source = Source::from_bytes(&self.file.path, output);
            let section = LogSection { first_line: self.line_of(element), ..LogSection::all_of(&source) };
            text::read_test(&source, &[section], self.patterns, self.progress, &mut evidence)?;
            if let Some(failure) = &mut evidence.failure {
                failure.offset += element.range().start as u64;
            }
        }
        Ok(FileEvidence { kind: FileKind::Results, ..evidence })
    }

    fn stated_failure(&mut self, element: Node, framework: Framework) -> FirstError {
        let first_line = |text: &'_ str| text.lines().map(str::trim).find(|line| !line.is_empty()).map(str::to_owned);
        let message = element.attribute("message").and_then(first_line).or_else(|| first_line(element.text()?));
        let (message, exception) = (message.unwrap_or_else(|| "failed".to_owned()), element.attribute("type"));
        let says_nothing = message.eq_ignore_ascii_case("failed") || message.starts_with("Test failed with ");
        match (framework, exception) {
            (Framework::Cocotb, Some(exception)) => {
                self.error_at(element, MessageRole::Report, &format!("{exception}: {message}"))
            }
            _ if says_nothing => self.error_at(element, MessageRole::Trailer, &message),
            _ => self.error_at(element, pytest::role_of(message.as_bytes()), &message),
        }
    }
}

/// Some tools give the result as an attribute. An unknown value does not count as a pass.
fn outcome_named(status: &str) -> Option<CaseOutcome> {
    match &*status.to_ascii_lowercase() {
        "pass" | "passed" | "success" | "ok" | "run" | "completed" | "" => Some(CaseOutcome::Passed),
        "fail" | "failed" | "failure" | "error" | "timeout" => Some(CaseOutcome::Failed),
        "skip" | "skipped" | "notrun" | "disabled" => Some(CaseOutcome::Skipped),
        _ => None,
    }
}
