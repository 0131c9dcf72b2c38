use std::io::Write;

use dvlens::base::text::printable;
use dvlens::io::{Progress, Source};
use dvlens::log::line::uncoloured;
use proptest::prelude::*;

use crate::support::{Scratch, seeded};

fn packings(text: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let mut gz = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut bz2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    let mut xz = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    for packer in [&mut gz as &mut dyn Write, &mut bz2, &mut xz] {
        packer.write_all(text).unwrap();
    }
    let zst = ruzstd::encoding::compress_to_vec(text, ruzstd::encoding::CompressionLevel::Fastest);
    [("gz", gz.finish().unwrap()), ("bz2", bz2.finish().unwrap()), ("xz", xz.finish().unwrap()), ("zst", zst)]
}

fn opened(bytes: &[u8]) -> (Vec<u8>, bool) {
    let scratch = Scratch::new();
    let source = Source::open(&scratch.write("any.name", bytes), &Progress::default()).unwrap();
    (source.slice(0, usize::MAX, &mut Vec::new()).unwrap().to_vec(), source.damage().is_some())
}

#[test]
fn every_member_of_a_compressed_file_is_read() {
    for ((name, first), (_, second)) in packings(b"\xef\xbb\xbfone\n").into_iter().zip(packings(b"two\n")) {
        assert_eq!(opened(&[first, second].concat()), (b"one\ntwo\n".to_vec(), false), "{name}");
    }
}

#[test]
fn zeros_after_the_last_member_are_no_damage_unless_data_follows_them() {
    for (name, packed) in packings(b"one\n").into_iter().filter(|(name, _)| *name != "zst") {
        let padded = [packed, vec![0; 512]].concat();
        assert_eq!(opened(&padded), (b"one\n".to_vec(), false), "{name}");
        assert!(opened(&[&padded[..], b"lost"].concat()).1, "{name}");
    }
}

#[test]
fn a_cut_compressed_file_gives_its_start_and_says_so() {
    let text: String = (0..60_000u64).map(|line| format!("line {}\n", line * line)).collect();
    for (name, packed) in packings(text.as_bytes()) {
        let (start, damaged) = opened(&packed[..packed.len() * 9 / 10]);
        assert!(damaged && start.len() > text.len() / 2 && text.as_bytes().starts_with(&start), "{name}");
    }
}

#[test]
fn a_compressed_file_cut_at_any_byte_never_seems_whole() {
    let text: String = (0..20).map(|line| format!("UVM_INFO @ {line} ns: env [M] line {}\n", line * line)).collect();
    for (name, packed) in packings(text.as_bytes()) {
        // Anything shorter is too short to be recognised.
        for length in 6..packed.len() {
            let (start, damaged) = opened(&packed[..length]);
            assert!(damaged && text.as_bytes().starts_with(&start), "{name} cut at {length}");
        }
    }
}

#[test]
fn large_compressed_text_is_spooled_whole() {
    let member = &packings(&[b'x'; 1 << 20])[0].1;
    assert_eq!(opened(&member.repeat(17)), (vec![b'x'; 17 << 20], false));
}

#[test]
fn byte_order_marks_are_not_text() {
    assert_eq!(opened(b"\xef\xbb\xbfok").0, b"ok");
    assert_eq!(opened(b"\xff\xfeo\0k\0").0, b"ok");
}

#[test]
fn a_file_that_shrinks_is_an_error_and_not_an_end() {
    let scratch = Scratch::new();
    let source = Source::open(&scratch.write("sim.log", "a long first run"), &Progress::default()).unwrap();
    scratch.write("sim.log", "rerun");
    assert!(source.read_at(0, &mut [0; 16]).unwrap_err().to_string().contains("shrank"));
}

#[test]
fn escapes_go_and_their_text_stays() {
    let coloured = b"\x1b[1;31mUVM_\x1b(BERROR\x1b[m \x1b]0;title\x07x\x1b]8;;\x1b\\y\x1b]open";
    assert_eq!(uncoloured(coloured, &mut Vec::new()), b"UVM_ERROR xyopen");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn nothing_that_steers_a_terminal_is_printed(text in "(\\PC|[\x00-\x1f\u{80}-\u{9f}\\[\\];m])*") {
        prop_assert!(!printable(&text).contains(char::is_control));
        prop_assert!(!uncoloured(text.as_bytes(), &mut Vec::new()).contains(&0x1b));
    }
}

#[test]
fn settings_pasted_from_a_web_page_are_refused_with_the_cause() {
    let scratch = crate::support::Scratch::new();
    scratch.write("sim.log", "");
    for (text, cause) in [("\ntheme =\u{a0}\"dark\"", "no-break space"), ("\n```toml\n", "Markdown fence")] {
        scratch.write(".config/dvlens/settings.toml", text);
        let refusal = scratch.run(&["log", "sim.log"]).stderr;
        assert!(refusal.contains("settings.toml:2: ") && refusal.contains(cause), "{refusal}");
    }
}
