//! Reads the last blocks of a VCD to find its end time, and whether it is truncated.

use super::feed::VcdFeed;
use super::parse::BlockSummary;
use super::tokens::VcdMode;
use super::{MAX_TOKEN_BYTES, Vcd, VcdError, read_range};
use crate::io::Progress;
use crate::wave::Truncation;
use crate::wave::playback::ChangeBlock;

#[derive(Default)]
pub struct VcdEnding {
    pub time: u64,
    pub truncation: Option<Truncation>,
    pub(super) mode: VcdMode,
}

/// Sets `vcd.ending`, and removes an incomplete last change from the body.
pub(super) fn read(vcd: &mut Vcd, progress: &Progress) -> Result<(), VcdError> {
    let file_end = vcd.body.end;
    let last_token = unterminated_token(vcd)?;
    vcd.body.end -= last_token.len() as u64;
    let mut summary = scan_last_blocks(vcd, progress)?;

    vcd.body.end = summary.dangling.unwrap_or(vcd.body.end);
    if let Some(rest) = whole_without_line_feed(vcd, &summary, &last_token, file_end) {
        summary.extend(rest)?;
        vcd.body.end = file_end;
    }
    let cause = match vcd.source.damage() {
        Some(damage) => Some(damage),
        None if !summary.end_mode.takes_values() => Some("it ends inside a command"),
        None if vcd.body.end < file_end => Some("it ends in the middle of a line"),
        None if ends_at_dump_limit(vcd)? => Some("it reached its $dumplimit"),
        None => None,
    };
    let time = summary.last_time.unwrap_or(0);
    let truncation = cause.map(|cause| Truncation { time, offset: vcd.body.end, cause: cause.to_owned() });
    vcd.ending = VcdEnding { time, truncation, mode: summary.end_mode };
    Ok(())
}

/// A simulator that reaches the limit writes a last comment to say so, and runs on.
fn ends_at_dump_limit(vcd: &Vcd) -> Result<bool, VcdError> {
    let mut text = Vec::new();
    read_range(&vcd.source, vcd.body.end.saturating_sub(256).max(vcd.body.start)..vcd.body.end, &mut text)?;
    let text = String::from_utf8_lossy(&text).to_ascii_lowercase();
    let comment = text.rsplit_once("$comment").and_then(|(_, rest)| rest.split_once("$end"));
    Ok(comment.is_some_and(|(words, _)| words.contains("dump") && words.contains("limit")))
}

/// What follows the last white space.
fn unterminated_token(vcd: &Vcd) -> Result<Vec<u8>, VcdError> {
    let mut text = Vec::new();
    for reach in [256, MAX_TOKEN_BYTES as u64] {
        let start = vcd.body.end.saturating_sub(reach).max(vcd.body.start);
        read_range(&vcd.source, start..vcd.body.end, &mut text)?;
        match text.iter().rposition(u8::is_ascii_whitespace) {
            Some(space) => return Ok(text.split_off(space + 1)),
            None if start == vcd.body.start => return Ok(text),
            None => {}
        }
    }
    Err(VcdError::too_long(vcd.body.end))
}

/// Starts further and further back, until there is a time that cannot be the text of a comment.
fn scan_last_blocks(vcd: &Vcd, progress: &Progress) -> Result<BlockSummary, VcdError> {
    let wanted = vec![true; vcd.header.declared.hierarchy.net_count()];
    let mut count = 2;
    loop {
        let first = vcd.block_count().saturating_sub(count);
        let mut scan = VcdFeed::at_block(vcd, first, VcdMode::Values, &wanted, progress);
        let (mut outcome, mut blocks) = (Ok(()), Vec::new());
        while outcome.is_ok() && !scan.is_finished() {
            blocks.resize_with(16, ChangeBlock::default);
            outcome = scan.parse_next(std::mem::take(&mut blocks), |block, _| blocks.push(block));
        }
        let is_sure =
            if scan.summary.has_end { scan.summary.has_time_after_end } else { scan.summary.last_time.is_some() };
        match outcome {
            Ok(()) if is_sure || first == 0 => return Ok(scan.summary),
            Err(error) if first == 0 || matches!(error, VcdError::Other(_)) => return Err(error),
            _ => count *= 8,
        }
    }
}

/// An editor may drop the last line feed. What follows the body is then kept, if it cannot be the start of
/// something longer.
fn whole_without_line_feed(vcd: &Vcd, before: &BlockSummary, last_token: &[u8], file_end: u64) -> Option<BlockSummary> {
    let rest = vcd.parse(vcd.body.end..file_end, before.end_mode, &mut ChangeBlock::default()).ok()?;
    let is_whole = match last_token {
        [] => false,
        id if before.dangling.is_some() => !vcd.header.ids.is_start_of_another(id),
        _ if rest.dangling.is_some() => false,
        [b'#', ..] => rest.last_time > before.last_time,
        [b'$', ..] => last_token == b"$end",
        [_, id @ ..] => !vcd.header.ids.is_start_of_another(id),
    };
    is_whole.then_some(rest)
}
