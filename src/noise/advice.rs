//! Suggests UVM plusargs and waivers that silence messages, and plusargs that raise the verbosity.
//!
//! UVM splits an argument at commas, compares its id exactly, and matches its component as a glob against each
//! component's full name.

use super::NoiseSource;
use super::count::{MessageSource, Volume};
use crate::log::bytes::ByteParsing;
use crate::log::waiver::{HITS_ID, is_catch_all, quoted};
use crate::log::{SUMMARY_ID, Severity};
use crate::run::Run;

/// What UVM prints for its root component, whose full name is empty.
const ROOT: &str = "reporter";
/// The verdict depends on the messages that start the test and give its summary. No plusarg affects the others.
const UNSILENCEABLE_IDS: [&str; 5] = ["RNTST", "UVM/REPORT/SERVER", HITS_ID, "DVLENS/EXPIRED", SUMMARY_ID];

pub fn is_uvm_name(comp: &[u8]) -> bool {
    comp.starts("uvm_test_top") || comp.until("@@") == ROOT.as_bytes()
}

fn total(sources: &[&MessageSource]) -> Volume {
    let mut total = Volume::default();
    sources.iter().for_each(|source| total += source.volume);
    total
}

/// An action silences an id even at UVM_NONE, which a verbosity cannot. Errors get no advice, because they need fixing.
pub fn for_id(sources: &[&MessageSource]) -> NoiseSource {
    let MessageSource { sev, id, .. } = sources[0];
    let can_silence = *sev < Severity::Error
        && !id.is_empty()
        && !UNSILENCEABLE_IDS.contains(&id.as_str())
        && !id.contains(char::is_control);
    let (comp, fits_uvm) =
        (common_glob(sources), sources.iter().all(|source| source.is_uvm) && !id.contains(',') && id != "_ALL_");
    let uvm_comp = if comp.starts_with("uvm_test_top") { uvm_glob(&comp) } else { "*".to_owned() };
    let (id_glob, sev_word) = (id.replace('*', "?"), sev.name().to_ascii_lowercase());
    let comp_term = if matches!(&*comp, "" | "*") { String::new() } else { format!(" comp={}", quoted(&comp)) };
    NoiseSource {
        name: Some(id.clone()).filter(|id| !id.is_empty()),
        sev: Some(*sev),
        volume: total(sources),
        plusarg: (can_silence && fits_uvm).then(|| format!("+uvm_set_action={uvm_comp},{id},UVM_{sev},UVM_NO_ACTION")),
        waiver: (can_silence && !is_catch_all(&id_glob))
            .then(|| format!("drop id={} sev={sev_word}{comp_term} reason=\"\"", quoted(&id_glob))),
    }
}

/// A verbosity set in the build phase is inherited by child components, so this sets it in the connect phase.
pub fn for_component(sources: &[&MessageSource]) -> NoiseSource {
    let comp = &sources[0].comp;
    let can_silence =
        comp.starts_with("uvm_test_top") && sources.iter().any(|source| source.is_uvm && source.sev == Severity::Info);
    let plusarg = can_silence.then(|| format!("+uvm_set_verbosity={},_ALL_,UVM_NONE,connect", uvm_glob(comp)));
    let name = Some(comp.clone()).filter(|comp| !comp.is_empty());
    NoiseSource { name, sev: None, volume: total(sources), plusarg, waiver: None }
}

/// The plusargs that give full verbosity to the component of a run's first error, and to its children.
pub fn louder_rerun(run: &Run) -> Option<Vec<String>> {
    let comp = run.first_error.as_ref()?.comp.as_deref().filter(|comp| is_uvm_name(comp.as_bytes()))?;
    let louder = match comp.split("@@").next()? {
        // Above UVM_HIGH, the root component traces the UVM library itself.
        ROOT => "+UVM_VERBOSITY=UVM_HIGH".to_owned(),
        comp => format!("+uvm_set_verbosity={},_ALL_,UVM_DEBUG,build", uvm_glob(comp)),
    };
    Some(run.test.iter().map(|test| format!("+UVM_TESTNAME={test}")).chain([louder]).collect())
}

/// The component's name, or for several components a glob of their common prefix.
fn common_glob(sources: &[&MessageSource]) -> String {
    let first = &sources[0].comp;
    let shared = |source: &&MessageSource| {
        first.bytes().zip(source.comp.bytes()).take_while(|(ours, theirs)| ours == theirs).count()
    };
    let shared = first.floor_char_boundary(sources.iter().map(shared).min().unwrap_or(0));
    if sources.len() == 1 { first.clone() } else { format!("{}*", &first[..shared]) }
}

/// With DPI, UVM turns a glob into a regex and escapes only some punctuation, so any other byte becomes `?`.
fn uvm_glob(name: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_.[]*-:".contains(&byte);
    name.bytes().map(|byte| if is_safe(byte) { char::from(byte) } else { '?' }).collect()
}
