//! Lines, tables and numbers for a terminal.
//!
//! Names and source lines come from the script, so every line is escaped on its way onto the page. The only control
//! sequences in a report are those for colour, which are added afterwards.

/// Prose is wrapped to this many columns.
const WIDTH: usize = 100;

pub struct Page {
    text: String,
    colour: bool,
}

/// Escapes control characters, and those that change the direction of text.
fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => out.push(' '),
            '\0'..' ' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                out.extend(character.escape_default())
            }
            _ => out.push(character),
        }
    }
    out
}

impl Page {
    pub fn new(colour: bool) -> Page {
        Page { text: String::new(), colour }
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn styled(&mut self, style: &str, line: &str) {
        let line = printable(line.trim_end_matches(' '));
        self.text +=
            &if self.colour && !style.is_empty() { format!("\x1b[{style}m{line}\x1b[0m\n") } else { line + "\n" };
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.styled("", line.as_ref());
    }

    pub fn highlight(&mut self, line: impl AsRef<str>) {
        self.styled("33", line.as_ref());
    }

    pub fn quote(&mut self, line: impl AsRef<str>) {
        self.styled("36", line.as_ref());
    }

    /// A bold line, with an empty one before it unless it is the first.
    pub fn heading(&mut self, line: impl AsRef<str>) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.styled("1", line.as_ref());
    }

    pub fn paragraph(&mut self, indent: usize, text: &str) {
        let mut line = " ".repeat(indent);
        for word in text.split(' ') {
            if line.len() > indent && line.chars().count() + word.chars().count() > WIDTH {
                self.line(std::mem::replace(&mut line, " ".repeat(indent)));
            }
            line = line + word + " ";
        }
        self.line(line);
    }

    /// A table with at most `most` rows. Its first title is its heading, and a column whose title starts with `>`
    /// is aligned to the right.
    pub fn table<const N: usize>(
        &mut self,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        most: usize,
    ) {
        let mut rows = rows.into_iter();
        let mut lines = vec![titles.map(|title| title.trim_start_matches('>').to_string())];
        for row in rows.by_ref().take(most) {
            lines.push(std::array::from_fn(|i| printable(if i == 0 { "  " } else { "" }) + &printable(&row[i])));
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(|column| width(column).min(200));
        for (number, line) in lines.iter().enumerate() {
            let cells =
                line.iter().zip(titles).zip(widths).map(|((cell, title), width)| match title.starts_with('>') {
                    true => format!("{cell:>width$}"),
                    false => format!("{cell:<width$}"),
                });
            let text = cells.collect::<Vec<_>>().join("   ");
            if number == 0 { self.heading(text) } else { self.line(text) }
        }
        match rows.count() {
            0 if lines.len() == 1 => self.line("  none"),
            0 => {}
            rest => self.line(format!("  and {} more", number(rest as u64))),
        }
    }
}

/// `1,204,511`.
pub fn number(value: u64) -> String {
    if value < 1000 { value.to_string() } else { format!("{},{:03}", number(value / 1000), value % 1000) }
}

/// `1 loop`, `2 loops`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// A fraction in percent, which is only shown as 0 or 100 if it is.
pub fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        0.0 => "0%".into(),
        100.0 => "100%".into(),
        ..0.005 => "<0.01%".into(),
        99.95..100.0 => ">99.9%".into(),
        value @ ..0.1 => format!("{value:.2}%"),
        value => format!("{value:.1}%"),
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        ..10_000 => format!("{} bytes", number(count)),
        10_000..10_000_000 => format!("{} KiB", number(count >> 10)),
        _ => format!("{} MiB", number(count >> 20)),
    }
}

pub fn seconds(time: f64) -> String {
    if time < 0.1 { format!("{:.1} ms", time * 1e3) } else { format!("{time:.2} s") }
}
