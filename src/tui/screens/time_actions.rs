//! Going to a typed time, moving by cycles, and the named markers.

use crate::base::cycles::CycleEnd;
use crate::tui::prelude::*;
use crate::tui::timeline::Marker;

impl Screen {
    /// Goes to a time such as `4us` or `124cyc`, or marks a window such as `4us..5us`.
    pub fn go_to_typed(&mut self, typed: &str) -> ActionResult {
        let timeline = &mut self.cx.timeline;
        let (from, to) = match typed.split_once("..") {
            Some((from, to)) => (timeline.parse(from)?, Some(timeline.parse_end(to, CycleEnd::Last)?)),
            None => (timeline.parse(typed)?, None),
        };
        timeline.move_to(from);
        if let Some(to) = to {
            timeline.set_window(from, to);
        }
        if timeline.cursor() < from {
            self.cx.message = Some(format!("the run ends at {}", timeline.show_with_cycle(timeline.cursor())));
        }
        Ok(())
    }

    pub(super) fn step_cycle(&mut self, direction: TimeDirection) -> ActionResult {
        let edge = self.cx.timeline.edge_from_cursor(direction, 1)?;
        self.cx.timeline.move_to(edge);
        Ok(())
    }

    pub(super) fn toggle_cycles(&mut self) -> ActionResult {
        let timeline = &mut self.cx.timeline;
        let basis = timeline.require_cycles()?.basis();
        timeline.is_in_cycles ^= true;
        let message =
            if timeline.is_in_cycles { format!("showing cycles, {basis}") } else { "showing time".to_owned() };
        self.cx.tell(message);
        Ok(())
    }

    /// On a marker it offers that one's name, to change or to clear.
    pub(super) fn ask_marker(&mut self) -> ActionResult {
        let timeline = &self.cx.timeline;
        if timeline.is_empty() {
            return Err("there is no time to put a marker at".to_owned());
        }
        let (time, here) = (timeline.cursor(), timeline.markers.at(timeline.cursor()).map(|marker| marker.name));
        let (label, advice) = match here {
            Some(_) => ("rename marker: ", "enter removes the marker"),
            None => ("marker: ", "a name for this time"),
        };
        let default = here.clone().unwrap_or_else(|| timeline.markers.free_name());
        let prompt = Prompt::new(label, advice, move |screen, typed| {
            let markers = &screen.cx.timeline.markers;
            if !typed.is_empty() || here.is_none() {
                markers.set(typed, time)?;
            }
            if let Some(old) = here.as_ref().filter(|old| !old.eq_ignore_ascii_case(typed)) {
                markers.remove(old);
            }
            Ok(())
        });
        self.cx.show(prompt.with_default(&default))
    }

    fn markers(&self) -> ActionResult<Vec<Marker>> {
        let markers = Some(self.cx.timeline.markers.by_time()).filter(|markers| !markers.is_empty());
        markers.ok_or_else(|| format!("there is no marker; {} sets one", self.cx.key_for("marker")))
    }

    fn go_to_marker(&mut self, marker: &Marker) -> ActionResult {
        self.cx.timeline.markers.visit(marker);
        self.cx.timeline.move_to(marker.time);
        Ok(())
    }

    /// Wraps around at either end.
    pub(super) fn step_marker(&mut self, direction: TimeDirection) -> ActionResult {
        let markers = self.markers()?;
        let wrapped = &markers[if direction == Forward { 0 } else { markers.len() - 1 }];
        let marker = direction.nearest(&markers, self.cx.timeline.cursor(), |marker| marker.time).unwrap_or(wrapped);
        self.cx.tell(format!("marker {}", marker.name));
        self.go_to_marker(marker)
    }

    fn choose_marker(&mut self, title: &str, act: fn(&mut Screen, &Marker) -> ActionResult) -> ActionResult {
        let (timeline, cursor) = (&self.cx.timeline, self.cx.timeline.cursor());
        let choice = |marker: Marker| {
            let direction = if marker.time < cursor { Back } else { Forward };
            let distance = match marker.time == cursor {
                true => "at the cursor".to_owned(),
                false => format!("{} {}", timeline.distance(cursor, marker.time), direction.word()),
            };
            let description = format!("{} · {distance}", timeline.show_with_cycle(marker.time));
            Choice::new(&marker.name.clone(), "", &description, move |screen| act(screen, &marker))
        };
        let choices = self.markers()?.into_iter().map(choice).collect();
        self.cx.choose(title, choices)
    }

    pub(super) fn list_markers(&mut self) -> ActionResult {
        self.choose_marker("Go to a marker", Screen::go_to_marker)
    }

    /// The one at the cursor goes at once.
    pub(super) fn remove_marker(&mut self) -> ActionResult {
        let remove = |screen: &mut Screen, marker: &Marker| {
            screen.cx.timeline.markers.remove(&marker.name);
            screen.cx.tell(format!("removed marker {}", marker.name));
            Ok(())
        };
        match self.cx.timeline.markers.at(self.cx.timeline.cursor()) {
            Some(marker) => remove(self, &marker),
            None => self.choose_marker("Remove a marker", remove),
        }
    }
}

pub(super) fn go_to_failure(screen: &mut Screen) -> ActionResult {
    let timeline = &mut screen.cx.timeline;
    timeline.move_to(timeline.failure.ok_or("the time of the failure is not known")?);
    Ok(())
}
