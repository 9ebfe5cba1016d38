use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function};
use salar_jinja::wrap;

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
