use dvlens::base::time::{Stamp, Time, Timescale};
use proptest::prelude::*;

use crate::support::{Scratch, seeded};

fn typed(text: &str) -> Option<u128> {
    text.parse::<Stamp>().ok().map(|stamp| stamp.resolve("1ps".parse().unwrap()).0)
}

#[test]
fn times_are_read_as_people_type_them() {
    for text in ["1.5us", "1500 ns", " 1,500 NS ", "1_500ns", "1.5 µs", "0.0015ms", "1500000"] {
        assert_eq!(typed(text), Some(1_500_000_000), "{text}");
    }
    for text in ["", "ns", "-1ns", "1,5us", "15 parsecs", "1e3ns", "1.ns", "999999999999999999999s"] {
        assert_eq!(typed(text), None, "{text}");
    }
}

#[test]
fn a_word_after_a_bare_number_is_not_its_unit() {
    assert_eq!(Stamp::parse_prefix(b"40 seen"), Some((Stamp::Bare(40_000_000), 2)));
    assert_eq!(Stamp::parse_prefix(b"40 NS + 3"), Some((Stamp::Absolute(Time::from_ns(40)), 5)));
}

#[test]
fn odd_timescales_keep_their_length() {
    let shown = |text: &str| text.parse::<Timescale>().map(|scale| scale.to_string()).ok();
    assert_eq!(shown("244 ns").as_deref(), Some("244ns"));
    assert_eq!(shown("0.1ps").as_deref(), Some("100fs"));
    assert_eq!(shown("us").as_deref(), Some("1us"));
    assert_eq!([shown("0ns"), shown("10")], [None, None]);
}

#[test]
fn a_bad_option_exits_with_two() {
    let outcome = Scratch::new().run(&["log", "sim.log", "--from", "soon"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (2, ""));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_shown_time_can_be_typed_back(digits in 0u64.., zeros in 0u32..7) {
        let time = Time(u128::from(digits >> (digits % 64)) * 10u128.pow(zeros));
        prop_assert_eq!(typed(&time.to_string()), Some(time.0));
    }
}

#[test]
fn a_typed_unit_is_refused_until_the_unit_of_bare_times_is_known() {
    let log = dvlens::io::Source::from_bytes("sim.log", "UVM_INFO a.sv(1) @ 4100: env [ID] text\n");
    let resolve = |given: Option<Timescale>, typed: &str| {
        let clock = dvlens::log::LogClock::of(&log, &given, &Default::default()).unwrap();
        clock.resolve(typed.parse().unwrap(), log.path()).ok()
    };
    assert_eq!([resolve(None, "4ns"), resolve(None, "4")], [None, Some(Time::from_ns(4))]);
    let picosecond = "1ps".parse().ok();
    assert_eq!([resolve(picosecond, "4ns"), resolve(picosecond, "4000")], [Some(Time::from_ns(4)); 2]);
}
