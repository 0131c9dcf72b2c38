//! The arguments that give a `replay` command the same plan with no file.

use std::ffi::OsString;

use serde::Serialize;

use super::Sheet;
use crate::design::DesignOptions;
use crate::portable::time::{Stamp, Time};
use crate::replay::shrink::GoodBuild;
use crate::replay::{Link, Plan, Port};

impl Sheet {
    /// `inferred` is the plan that `design` gives. `None` if options cannot say how this one differs from it.
    pub fn arguments(&self, design: &DesignOptions, inferred: &Plan) -> Option<Vec<OsString>> {
        let mut words: Vec<OsString> = [self.plan.recording.clone().into()].into();
        words.extend(design.arguments());
        if self.plan.design != inferred.design || self.plan.ports.len() != inferred.ports.len() {
            return None;
        }
        for (port, first) in self.plan.ports.iter().zip(&inferred.ports) {
            let Port { role, timing, hold, evidence, .. } = port.clone();
            let settings = [
                ("role", setting(Some(role).filter(|&role| role != first.role))),
                ("timing", setting(timing)),
                ("hold", hold.clone()),
            ];
            let option = |(name, value): (_, Option<_>)| Some(format!("--{name}={}={}", port.name, value?).into());
            words.extend(settings.into_iter().filter_map(option));
            (*port == Port { role, timing, hold, evidence, ..first.clone() }).then_some(())?;
        }
        match *self.plan.chain.as_slice() {
            [] => {}
            [.., Link::Window { from, to }] if self.review.fragment(from, to).ok()? == self.plan.chain => {
                words.extend([format!("--from={}", typed(from)).into(), format!("--to={}", typed(to)).into()]);
            }
            _ => return None,
        }
        Some(words)
    }
}

/// The options of `replay shrink` that name this good build.
pub fn good_arguments(good: &GoodBuild) -> Vec<OsString> {
    let paths = [("rtl", &good.rtl), ("file-list", &good.file_lists), ("include", &good.include_folders)];
    let paths = paths.into_iter().flat_map(|(name, paths)| paths.iter().map(move |path| (name, path.into())));
    let texts = [("define", &good.defines), ("undefine", &good.undefines), ("param", &good.params)];
    let texts = texts.into_iter().flat_map(|(name, texts)| texts.iter().map(move |text| (name, text.into())));
    paths.chain(texts).flat_map(|(name, value)| [format!("--good-{name}").into(), value]).collect()
}

fn setting(value: Option<impl Serialize>) -> Option<String> {
    serde_json::to_value(value).ok()?.as_str().map(str::to_owned)
}

fn typed(stamp: Stamp) -> String {
    match stamp {
        Stamp::Absolute(time) => format!("{}ns", time.ns_decimal()),
        Stamp::Bare(millionths) => Time(millionths).ns_decimal(),
    }
}
