//! The actions that reorder, group and remove rows, and change how they are shown.

use super::adding::Arrival;
use super::outline::RowId;
use super::{NAME, WavesPane};
use crate::session::RowContent;
use crate::session::signal_list::{ListItem, RowStyle};
use crate::tui::prelude::*;
use crate::wave::{Colour, Radix, ValueMapping};

/// The heights that one key steps through.
const ANALOG_STEPS: [u8; 3] = [2, 4, 8];

impl WavesPane {
    pub(super) fn remove(&mut self, cx: &mut Context) -> ActionResult {
        let targets = self.outline.targets(self.selected()?);
        let count = targets.iter().map(Range::len).sum();
        self.edit(|outline| {
            targets.into_iter().rev().for_each(|block| drop(outline.rows.drain(block)));
            Ok(None)
        })?;
        cx.tell(format!("removed {}; {} undoes that", counted(count, "row"), cx.key_for("undo-rows")));
        Ok(())
    }

    pub(super) fn remove_all(&mut self, cx: &mut Context) -> ActionResult {
        self.outline.rows.iter_mut().for_each(|row| row.is_ticked = true);
        self.remove(cx)?;
        self.outline.clear_ticks();
        Ok(())
    }

    pub(super) fn undo(&mut self, direction: TimeDirection, _: &mut Context) -> ActionResult {
        let chosen = self.outline.undo(direction, self.selected_id())?;
        self.outline.clear_ticks();
        self.show_rows(chosen);
        Ok(())
    }

    pub(super) fn tick(&mut self, _: &mut Context) -> ActionResult {
        let index = self.selected()?;
        self.outline.rows[index].is_ticked ^= true;
        self.list.apply(Motion::Down);
        self.settle_selection();
        Ok(())
    }

    pub(super) fn shift(&mut self, direction: TimeDirection, _: &mut Context) -> ActionResult {
        let index = self.selected()?;
        self.edit(|outline| outline.shift(index, direction).map(Some))
    }

    pub(super) fn ask_group(&mut self, cx: &mut Context) -> ActionResult {
        self.selected()?;
        cx.show(Prompt::new("group: ", "a name for the new group", |screen, typed| {
            let pane = screen.panes.get::<WavesPane>()?;
            let (blocks, name) =
                (pane.outline.targets(pane.selected()?), if typed.is_empty() { "group" } else { typed });
            pane.edit(|outline| Ok(Some(outline.group(blocks, name))))
        }))
    }

    /// Dissolves the selected group, or the one that the selected row is in.
    pub(super) fn ungroup(&mut self, _: &mut Context) -> ActionResult {
        let mut outwards = std::iter::successors(Some(self.selected()?), |&index| self.outline.parent(index));
        let group = outwards.find(|&index| self.row(index).source().is_none()).ok_or("this row is in no group")?;
        self.edit(|outline| {
            let inner = group + 1..outline.extent(group).end;
            outline.rows[inner].iter_mut().for_each(|row| row.listed.depth -= 1);
            outline.rows.remove(group);
            Ok(None)
        })
    }

    pub(super) fn ask_label(&mut self, cx: &mut Context) -> ActionResult {
        let line = &self.lines[self.list.selected().ok_or("the Waves pane has no rows")?];
        let prompt = Prompt::new("name: ", "what to show; nothing gives a row its own name back", |screen, typed| {
            let pane = screen.panes.get::<WavesPane>()?;
            let (index, label) = (pane.selected()?, Some(typed.to_owned()).filter(|label| !label.is_empty()));
            pane.edit(|outline| {
                let listed = &mut outline.rows[index].listed;
                match &mut listed.item {
                    ListItem::Group(name) => *name = label.ok_or("a group needs a name")?,
                    ListItem::Wave(_) => listed.style.label = label,
                }
                Ok(None)
            })
        });
        cx.show(prompt.with_default(self.outline.short_name(line)))
    }

    /// The rows that a format or a search applies to. There is at least one.
    pub(super) fn target_waves(&self) -> ActionResult<Vec<usize>> {
        let has_values =
            |index| self.row(index).source().is_some() && !matches!(self.content(index), Some(RowContent::Container));
        let waves = self.outline.waves_among(self.outline.targets(self.selected()?), has_values);
        Ok(Some(waves).filter(|waves| !waves.is_empty()).ok_or("this row has no values of its own; open it first")?)
    }

    fn restyle(&mut self, rows: &[usize], change: impl Fn(&mut RowStyle)) -> ActionResult {
        self.edit(|outline| {
            rows.iter().for_each(|&index| change(&mut outline.rows[index].listed.style));
            Ok(None)
        })
    }

    pub(super) fn cycle_radix(&mut self, cx: &mut Context) -> ActionResult {
        let rows = self.target_waves()?;
        self.set_radix(self.format(rows[0]).next_radix(), cx)
    }

    fn set_radix(&mut self, radix: Option<Radix>, cx: &mut Context) -> ActionResult {
        let rows = self.target_waves()?;
        let widths = rows.iter().filter_map(|&index| Some(self.traces(index)?.bad.trace.width()));
        let suited: Vec<_> =
            widths.map(|width| width == 0 || radix.unwrap_or_default().suits(width as usize)).collect();
        if !suited.is_empty() && !suited.contains(&true) {
            return Err("a float has 16, 32 or 64 bits, and a bfloat16 has 16".to_owned());
        }
        self.restyle(&rows, |style| style.radix = radix)?;
        cx.tell(self.format(rows[0]).words());
        Ok(())
    }

    pub(super) fn ask_format(&mut self, cx: &mut Context) -> ActionResult {
        self.target_waves()?;
        let radix = |radix: Radix, description| {
            Choice::new(&radix.to_string(), "", description, move |screen| {
                screen.with_value(WavesPane::set_radix, Some(radix))
            })
        };
        let fixed = |name, description, radix| {
            Choice::new(name, "", description, move |screen| ask_fraction(radix, &mut screen.cx))
        };
        let choices = vec![
            Choice::new("default", "", "An enum's names, or else hex", |screen| {
                screen.with_value(WavesPane::set_radix, None)
            }),
            radix(Radix::Hex, "Hexadecimal"),
            radix(Radix::Binary, "Binary"),
            radix(Radix::Unsigned, "Decimal"),
            radix(Radix::Signed, "Decimal, in two's complement"),
            radix(Radix::Ascii, "Text"),
            radix(Radix::Octal, "Octal"),
            radix(Radix::Float, "IEEE 754 floating point of 16, 32 or 64 bits"),
            radix(Radix::Bfloat, "Floating point with 8 bits of exponent in 16"),
            fixed("fixed", "Signed fixed point", Radix::Fixed as fn(u8) -> Radix),
            fixed("ufixed", "Unsigned fixed point", Radix::UnsignedFixed),
            Choice::new("mapping", "", "Names from a GTKWave translate or Surfer mapping file", |s| {
                s.with(WavesPane::ask_mapping)
            }),
        ];
        cx.choose("Format", choices)
    }

    fn ask_mapping(&mut self, cx: &mut Context) -> ActionResult {
        let current = self.row(self.target_waves()?[0]).style.mapping.as_ref().map(|path| path.display().to_string());
        let prompt = Prompt::new(
            "mapping: ",
            "a file of lines such as `1f IDLE`; nothing removes the mapping",
            |screen, typed| {
                let pane = screen.panes.get::<WavesPane>()?;
                let rows = pane.target_waves()?;
                if typed.is_empty() {
                    return pane.restyle(&rows, |style| style.mapping = None);
                }
                let (ids, path) =
                    (rows.iter().map(|&index| pane.outline.rows[index].id).collect(), crate::io::with_home(typed));
                pane.arrivals.push(screen.cx.jobs.start(JobKind::reading(NAME), move |_| {
                    Ok(Arrival::Mapping(ids, path.clone(), ValueMapping::load(&path)?.into()))
                }));
                Ok(())
            },
        );
        cx.show(prompt.with_default(&current.unwrap_or_default()))
    }

    pub(super) fn apply_mapping(
        &mut self,
        ids: &[RowId],
        path: PathBuf,
        mapping: Arc<ValueMapping>,
        cx: &mut Context,
    ) -> ActionResult {
        let rows: Vec<_> = ids.iter().filter_map(|&id| self.outline.position(id)).collect();
        self.restyle(&rows, |style| style.mapping = Some(path.clone()))?;
        if let Some(&first) = rows.first().filter(|_| !mapping.is_by_number()) {
            let radix = self.row(first).style.radix.unwrap_or_default();
            cx.tell(format!(
                "its values are read in the row's radix, now {radix}; {} changes that",
                cx.key_for("radix")
            ));
        }
        self.store.set_mapping(path, mapping);
        Ok(())
    }

    /// A group or a bus takes the colour with all inside it.
    pub(super) fn cycle_colour(&mut self, cx: &mut Context) -> ActionResult {
        let rows: Vec<_> = self.outline.targets(self.selected()?).into_iter().flatten().collect();
        let next = Colour::ALL.get(self.row(rows[0]).style.colour.map_or(0, |colour| colour as usize + 1)).copied();
        cx.tell(next.map_or("no colour".to_owned(), |colour| colour.to_string()));
        self.restyle(&rows, |style| style.colour = next)
    }

    pub(super) fn cycle_analog(&mut self, _: &mut Context) -> ActionResult {
        let rows = self.target_waves()?;
        let next = ANALOG_STEPS.into_iter().find(|&height| Some(height) > self.row(rows[0]).style.analog);
        self.restyle(&rows, |style| style.analog = next)
    }

    pub(super) fn toggle_reference(&mut self, _: &mut Context) -> ActionResult {
        let rows = self.target_waves()?;
        let shows = !self.row(rows[0]).style.shows_reference;
        if shows && !self.is_pair() {
            return Err("there is no waveform of a reference run".to_owned());
        }
        self.restyle(&rows, |style| style.shows_reference = shows)
    }

    pub(super) fn is_pair(&self) -> bool {
        self.store.basis.ready().is_some_and(|basis| basis.waves.pair().is_some())
    }
}

fn ask_fraction(radix: fn(u8) -> Radix, cx: &mut Context) -> ActionResult {
    cx.show(Prompt::new("bits after the point: ", "such as 8", move |screen, typed| {
        let bits = typed.parse().map_err(|_| "type a number from 0 to 255")?;
        screen.with_value(WavesPane::set_radix, Some(radix(bits)))
    }))
}
