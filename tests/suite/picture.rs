//! Draws a terminal's screen as SVG, for the README and the manual.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const CELL: (usize, usize) = (9, 18);
const INK: &str = "#d8d8d8";
const PAPER: &str = "#161616";
const LEVELS: &str = "▁▂▃▄▅▆▇";

/// One of the 240 colours that every terminal has alike.
pub fn rgb(index: u8) -> [u8; 3] {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match index - 16 {
        grey @ 216.. => [8 + 10 * (grey - 216); 3],
        cube => [cube / 36, cube / 6 % 6, cube % 6].map(level),
    }
}

fn colour(colour: Color, default: &str) -> String {
    let Color::Idx(index) = colour else { return default.to_owned() };
    let [red, green, blue] = rgb(index);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Ink, paper and weight.
fn look(cell: &Cell) -> (String, String, bool) {
    let (ink, paper) = (colour(cell.fgcolor(), INK), colour(cell.bgcolor(), PAPER));
    match cell.contents().trim() {
        _ if cell.inverse() => (paper, ink, cell.bold()),
        // A space is written in whichever ink was at hand.
        "" => (String::new(), paper, false),
        _ => (ink, paper, cell.bold()),
    }
}

/// Blocks and rules are drawn as shapes, since browsers' fonts leave gaps between them. Gives top, width and height.
fn block(glyph: &str) -> Option<(usize, usize, usize)> {
    let (width, height) = CELL;
    let level = LEVELS.chars().position(|level| glyph.starts_with(level)).map(|level| (level + 1) * height / 8);
    match glyph {
        "▌" => Some((height / 8 + 1, width / 2, height * 7 / 8)),
        "─" => Some((height / 2, width, 1)),
        "━" => Some((height / 2 - 1, width, 2)),
        _ => level.map(|filled| (height - filled, width, filled)),
    }
}

pub fn svg(screen: &Screen) -> String {
    let ((rows, columns), (width, height)) = (screen.size(), CELL);
    let (rows, columns) = (u16::from(rows), u16::from(columns));
    let size = format!(r#"width="{}" height="{}""#, usize::from(columns) * width, usize::from(rows) * height);
    let font = r#"font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15""#;
    let mut svg =
        format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size} {font}>\n<rect {size} fill=\"{PAPER}\"/>\n");
    for row in 0..rows {
        let cells: Vec<&Cell> = (0..columns).map(|column| screen.cell(row, column).unwrap()).collect();
        let (mut x, y) = (0, usize::from(row) * height);
        for run in cells
            .chunk_by(|a, b| look(a) == look(b) && block(a.contents()) == block(b.contents()) && b.contents() != "▌")
        {
            let ((ink, paper, is_bold), across) = (look(run[0]), run.len() * width);
            let mut fill = |top: usize, across: usize, down: usize, colour: &str| {
                write!(svg, r#"<rect x="{x}" y="{}" width="{across}" height="{down}" fill="{colour}"/>"#, y + top)
                    .unwrap();
            };
            if paper != PAPER {
                fill(0, across, height, &paper);
            }
            if let Some((top, last, down)) = block(run[0].contents()) {
                fill(top, across - width + last, down, &ink);
            } else {
                let weight = if is_bold { r#" font-weight="bold""# } else { "" };
                let mut left = x;
                // Each word is placed by itself, so that a font of another width cannot shift the columns.
                for word in run.split(|cell| cell.contents().trim().is_empty()) {
                    let text: String = word.iter().map(|cell| cell.contents()).collect();
                    let (text, length) = (text.replace('&', "&amp;").replace('<', "&lt;"), word.len() * width);
                    if length > 0 {
                        let place = format!(r#"x="{left}" y="{}" textLength="{length}""#, y + 14);
                        write!(svg, r#"<text {place} fill="{ink}"{weight}>{text}</text>"#).unwrap();
                    }
                    left += length + width;
                }
            }
            x += across;
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}
