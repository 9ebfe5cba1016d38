use salar_data::{Result, Str, Value, bail};
use salar_engine::{Arguments, Call, Function};

/// Return a box of comment lines that warns people not to edit a managed file.
#[derive(Arguments)]
pub struct Banner {
    /// How many characters wide it is.
    #[arg(default = 72)]
    width: u16,
    /// What starts and ends each line.
    #[arg(default = "#")]
    commentchar: Str,
    /// What the top and the bottom are drawn with.
    #[arg(default = "#")]
    borderchar: Str,
    /// A line before the box, such as `/*`.
    blockstart: Option<String>,
    /// A line after the box.
    blockend: Option<String>,
    /// The heading, which is centred.
    #[arg(default = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT")]
    title: Str,
    /// The text below the heading.
    #[arg(
        default = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
    )]
    text: Str,
    /// End with a line break.
    #[arg(default)]
    newline: bool,
}

impl Function for Banner {
    fn call(self, _: &Call) -> Result<Value> {
        let mark = self.commentchar.as_str();
        let (left, right) = (mark.trim_end(), mark.trim());
        let between = usize::from(self.width).saturating_sub(length(left) + length(right));
        let room = between.saturating_sub(2);
        if room == 0 {
            bail!("a width of {} leaves no room for text", self.width);
        }
        let stroke: String = self.borderchar.chars().take(1).collect();
        let border = format!("{mark}{}{right}", stroke.repeat(between));
        let gap = usize::from(self.width).saturating_sub(2 * length(mark));
        let blank = format!("{mark}{:gap$}{mark}", "");
        let row = |line: String| format!("{left} {line:room$} {right}");
        let centred = |line: String| {
            let spare = room.saturating_sub(length(&line));
            // Python puts the odd space on the left only when the width is odd.
            row(" ".repeat(spare / 2 + (spare & room & 1)) + &line)
        };
        let mut lines = Vec::from_iter(self.blockstart);
        lines.extend([border.clone(), blank.clone()]);
        lines.extend(wrap(&self.title, room).into_iter().map(centred));
        lines.push(blank);
        lines.extend(wrap(&self.text, room).into_iter().map(row));
        lines.push(border);
        lines.extend(self.blockend);
        lines.extend(self.newline.then(String::new));
        Ok(lines.join("\n").into())
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// Fills lines, breaking at blanks, after a hyphen between words, and inside a word that is too long.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let text: Vec<char> =
        text.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }).collect();
    let letter = |at: usize| text.get(at).is_some_and(|c| c.is_alphabetic());
    let is_break = |at: usize| {
        at >= text.len()
            || (text[at - 1] == ' ') != (text[at] == ' ')
            || at > 2 && text[at - 1] == '-' && [at - 3, at - 2, at, at + 1].into_iter().all(letter)
    };
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let limit = text.len().min(start + width);
        let fitting = (start + 1..=limit).rev().find(|at| is_break(*at));
        let end = fitting.filter(|end| (end + 1..=end + width).any(is_break)).unwrap_or(limit);
        lines.push(String::from_iter(&text[start..end]).trim_end().to_owned());
        start = end + text[end..].iter().take_while(|c| **c == ' ').count();
    }
    lines.retain(|line| !line.is_empty());
    lines
}
