//! A triage as GitHub's Markdown, for a job summary or a comment.

use super::{absent_buckets, badge, has_returned, left_out_rows, percent, remarks, run_summary, sparkline, summary};
use crate::base::text::printable;
use crate::base::time::grouped;
use crate::triage::{Bucket, BucketStatus, Triage};

/// Users' text goes in a code span, where nothing is a link, a mention or a tag.
pub fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    if text.trim().is_empty() { String::new() } else { format!("{fence}{pad}{}{pad}{fence}", printable(text)) }
}

/// Columns that are empty in every row are left out.
pub fn table<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> String {
    let used: Vec<usize> = (0..N).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
    let line =
        |cell: &dyn Fn(usize) -> String| used.iter().map(|&at| format!("| {} ", cell(at))).collect::<String>() + "|\n";
    let body: String = rows.iter().map(|row| line(&|at| row[at].replace('|', "\\|"))).collect();
    if used.is_empty() { body } else { line(&|at| headings[at].to_owned()) + &line(&|_| "---".to_owned()) + &body }
}

fn notes(bucket: &Bucket) -> String {
    code(&remarks(bucket).join("; "))
}

pub fn render(triage: &Triage) -> String {
    let row = |bucket: &Bucket| {
        let is_news = bucket.status == Some(BucketStatus::New) || has_returned(bucket);
        [
            if is_news { format!("**{}**", badge(bucket)) } else { badge(bucket).to_owned() },
            code(&bucket.id),
            grouped(&bucket.runs.len()),
            percent(bucket.share).replace('<', "&lt;"),
            bucket.past.as_ref().map(sparkline).unwrap_or_default(),
            code(&bucket.title),
            code(bucket.owner.as_deref().unwrap_or_default()),
            code(&triage.seeds(bucket).join(", ")),
            code(&triage.shortest_rerun(bucket).unwrap_or_default()),
            notes(bucket),
        ]
    };
    let headings = ["Status", "Bucket", "Runs", "Share", "Trend", "Title", "Owner", "Seeds", "Rerun", "Notes"];
    let mut text = format!("## {}\n\n{}", summary(triage), table(headings, triage.buckets.iter().map(row).collect()));
    for (heading, buckets) in absent_buckets(triage) {
        let rows = buckets.iter().map(|bucket| [code(&bucket.id), code(&bucket.title), notes(bucket)]).collect();
        text += &format!("\n### {heading}\n\n{}", table(["Bucket", "Title", "Notes"], rows));
    }
    let lists: [(_, Vec<String>); 3] = [
        ("Still running", triage.running.iter().map(run_summary).collect()),
        ("Left out", left_out_rows(triage)),
        ("Warnings", triage.all_warnings().cloned().collect()),
    ];
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n### {heading}\n\n");
        text.extend(items.iter().map(|item| format!("- {}\n", code(item))));
    }
    text
}
