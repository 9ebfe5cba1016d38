//! The libyaml under Salt escapes characters above U+FFFF even where Unicode is allowed. Ours does
//! not, so it is handed a stand-in that it does escape, to the same width: a control character
//! (`\x86`) and six hex digits.

use crate::Str;

pub(super) struct StandIn(char);

impl StandIn {
    /// Puts stand-ins into `texts`, if they need any.
    pub fn insert(texts: &mut [&mut Str]) -> Option<Self> {
        let astral = |text: &str| text.bytes().any(|byte| byte >= 0xf0);
        if !texts.iter().any(|text| astral(text)) {
            return None;
        }
        let unused = |stand_in: &Self| {
            let escape = stand_in.escape();
            !texts.iter().any(|text| text.contains(stand_in.0) || text.contains(&escape))
        };
        let stand_in = ('\u{86}'..='\u{9f}').map(Self).find(unused)?;
        let spell = |c: char| match c {
            ..='\u{ffff}' => c.to_string(),
            _ => format!("{}{:06X}", stand_in.0, u32::from(c)),
        };
        for text in texts.iter_mut().filter(|text| astral(text)) {
            **text = text.chars().map(spell).collect::<String>().into();
        }
        Some(stand_in)
    }

    /// Turns each written stand-in into the escape that it stood for.
    pub fn resolve(&self, yaml: &str) -> String {
        yaml.replace(&self.escape(), r"\U00")
    }

    fn escape(&self) -> String {
        format!(r"\x{:02X}", u32::from(self.0))
    }
}
