//! Holds the rows that match the search, and the cursor among them.

use std::sync::Arc;

use crank::ui::{picker::PickerRow, theme};
use ratatui::{buffer::Buffer, layout::Rect, style::Stylize, text::Line};
use skim::tui::{SkimWidget, item_list::ItemList};
use skim::{item::MatchedItem, matcher::Matcher, prelude::*, theme::ColorTheme};

/// No colours, which would turn into backgrounds under the cursor.
const COLOURS: &str = "none,matched:bold:underlined,current_match:bold:underlined";

struct ListItem {
    row: PickerRow,
    /// The task is no longer listed, and stays only because the cursor is on it.
    is_stale: bool,
}

impl SkimItem for ListItem {
    fn text(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.row.text)
    }

    fn display(&self, context: DisplayContext) -> Line<'_> {
        if self.is_stale { self.text().dim().crossed_out().into() } else { context.to_line(self.text()) }
    }
}

pub struct MatchList {
    matcher: Matcher,
    widget: ItemList,
    matches: Vec<(Arc<ListItem>, MatchedItem)>,
    cursor: usize,
    /// The first row on the screen.
    top: usize,
}

impl MatchList {
    pub fn new() -> MatchList {
        let mut options = SkimOptions::default();
        options.reverse = true;
        options.no_hscroll = true;
        options.ellipsis = "…".to_owned();
        options.color = Some(COLOURS.to_owned());
        let options = options.build();
        let widget = ItemList::from_options(&options, Arc::new(ColorTheme::init_from_options(&options)));
        MatchList { matcher: Matcher::from_options(&options), widget, matches: Vec::new(), cursor: 0, top: 0 }
    }

    pub fn len(&self) -> usize {
        self.matches.len()
    }

    pub fn current(&self) -> Option<&PickerRow> {
        self.matches.get(self.cursor).map(|(item, _)| &item.row)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.matches.iter().position(|(item, _)| item.row.id == id)
    }

    /// Shows the rows that match, the best first and equals in queue order, with the cursor at the top.
    pub fn fill(&mut self, rows: &[PickerRow], query: &str) {
        let engine =
            self.matcher.engine_factory().create_engine_with_case(query, self.matcher.case_matching());
        let matched = |row: &PickerRow| {
            let item = Arc::new(ListItem { row: row.clone(), is_stale: false });
            let MatchResult { rank, matched_range } = engine.match_item(&*item)?;
            let shown = MatchedItem::new(item.clone(), rank, Some(matched_range), &self.matcher.rank_builder);
            Some((item, shown))
        };
        self.matches = rows.iter().filter_map(matched).collect();
        self.matches.sort_by_key(|(_, matched)| std::cmp::Reverse(matched.rank.score));
        self.cursor = 0;
        self.top = 0;
    }

    /// Refills the list. The cursor keeps its task even if that is gone, since `enter` may be queued.
    pub fn refresh(&mut self, rows: &[PickerRow], query: &str) {
        let current = self.current().cloned();
        let cursor = self.cursor;
        let top = self.top;
        self.fill(rows, query);
        let Some(row) = current else { return };
        self.cursor = self.position(&row.id).unwrap_or_else(|| {
            let item = Arc::new(ListItem { row, is_stale: true });
            let at = cursor.min(self.len());
            let shown = MatchedItem::new(item.clone(), Rank::default(), None, &self.matcher.rank_builder);
            self.matches.insert(at, (item, shown));
            at
        });
        self.top = self.cursor.saturating_sub(cursor.saturating_sub(top));
    }

    pub fn move_by(&mut self, rows: isize) {
        self.move_to(self.cursor.saturating_add_signed(rows));
    }

    /// Moves the cursor, and removes the stale row that it was on, if any.
    pub fn move_to(&mut self, mut row: usize) {
        if self.matches.get(self.cursor).is_some_and(|(item, _)| item.is_stale) {
            self.matches.remove(self.cursor);
            if row > self.cursor {
                row -= 1;
            }
        }
        self.cursor = row.min(self.len().saturating_sub(1));
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer) {
        let height = usize::from(area.height);
        if height == 0 {
            return;
        }
        let lowest_top = self.cursor.min(self.len().saturating_sub(height));
        self.top = self.top.min(lowest_top).max((self.cursor + 1).saturating_sub(height));
        let shown = self.matches.iter().skip(self.top).take(height);
        self.widget.clear();
        self.widget.append(&mut shown.map(|(_, matched)| matched.clone()).collect());
        self.widget.scroll_by(i32::try_from(self.cursor - self.top).unwrap_or(0));
        self.widget.render(area, buffer);
        if let Some(row) = area.rows().nth(self.cursor - self.top) {
            buffer.set_style(row, theme::selected());
        }
    }
}
