//! Writes the UVM arguments and the waivers that quiet messages, and the arguments that bring out more.
//!
//! UVM splits an argument at commas, compares its id exactly, and matches its component as a glob against each
//! component's full name.

use super::Speaker;
use super::count::{Voice, Volume};
use crate::log::Severity;
use crate::log::bytes::Bytes;
use crate::log::waiver::{HITS_ID, is_catch_all, quoted};
use crate::run::Run;

/// What UVM prints for its root component, whose full name is empty.
const ROOT: &str = "reporter";
/// A verdict rests on the messages that start the test and hold its summary. No argument reaches the rest.
const NEEDED: [&str; 5] = ["RNTST", "UVM/REPORT/SERVER", HITS_ID, "DVLENS/EXPIRED", "DVLENS/SUMMARY"];

pub fn is_uvm_name(comp: &[u8]) -> bool {
    comp.starts("uvm_test_top") || comp.until("@@") == ROOT.as_bytes()
}

fn total(voices: &[&Voice]) -> Volume {
    let mut total = Volume::default();
    voices.iter().for_each(|voice| total += voice.volume);
    total
}

/// An action silences an id even at UVM_NONE, where a verbosity cannot. Errors get no advice: they are for fixing.
pub fn for_id(voices: &[&Voice]) -> Speaker {
    let Voice { sev, id, .. } = voices[0];
    let can_go =
        *sev < Severity::Error && !id.is_empty() && !NEEDED.contains(&id.as_str()) && !id.contains(char::is_control);
    let (comp, fits_uvm) =
        (covering(voices), voices.iter().all(|voice| voice.is_uvm) && !id.contains(',') && id != "_ALL_");
    let uvm_comp = if comp.starts_with("uvm_test_top") { uvm_glob(&comp) } else { "*".to_owned() };
    let (id_glob, sev_word) = (id.replace('*', "?"), sev.name().to_ascii_lowercase());
    let comp_term = if matches!(&*comp, "" | "*") { String::new() } else { format!(" comp={}", quoted(&comp)) };
    Speaker {
        name: id.clone(),
        sev: Some(*sev),
        volume: total(voices),
        plusarg: (can_go && fits_uvm).then(|| format!("+uvm_set_action={uvm_comp},{id},UVM_{sev},UVM_NO_ACTION")),
        waiver: (can_go && !is_catch_all(&id_glob))
            .then(|| format!("drop id={} sev={sev_word}{comp_term} reason=\"\"", quoted(&id_glob))),
    }
}

/// A level that is set while building is inherited by the children, so this waits for the next phase.
pub fn for_component(voices: &[&Voice]) -> Speaker {
    let comp = &voices[0].comp;
    let can_go =
        comp.starts_with("uvm_test_top") && voices.iter().any(|voice| voice.is_uvm && voice.sev == Severity::Info);
    let plusarg = can_go.then(|| format!("+uvm_set_verbosity={},_ALL_,UVM_NONE,connect", uvm_glob(comp)));
    Speaker { name: comp.clone(), sev: None, volume: total(voices), plusarg, waiver: None }
}

/// The arguments that make the component of a run's first error, and those under it, say all they can.
pub fn louder_rerun(run: &Run) -> Option<Vec<String>> {
    let comp = run.first_error.as_ref()?.comp.as_deref().filter(|comp| is_uvm_name(comp.as_bytes()))?;
    let louder = match comp.split("@@").next()? {
        // Above UVM_HIGH the root traces the library's own work.
        ROOT => "+UVM_VERBOSITY=UVM_HIGH".to_owned(),
        comp => format!("+uvm_set_verbosity={},_ALL_,UVM_DEBUG,build", uvm_glob(comp)),
    };
    Some(run.test.iter().map(|test| format!("+UVM_TESTNAME={test}")).chain([louder]).collect())
}

/// The one component, or a glob for all: what their names start with.
fn covering(voices: &[&Voice]) -> String {
    let first = &voices[0].comp;
    let shared =
        |voice: &&Voice| first.bytes().zip(voice.comp.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
    let shared = first.floor_char_boundary(voices.iter().map(shared).min().unwrap_or(0));
    if voices.len() == 1 { first.clone() } else { format!("{}*", &first[..shared]) }
}

/// With DPI, UVM turns a glob into a regex and escapes only some punctuation. `?` stands for any other byte.
fn uvm_glob(name: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_.[]*-:".contains(&byte);
    name.bytes().map(|byte| if is_safe(byte) { char::from(byte) } else { '?' }).collect()
}
