//! Finds the word that a misspelling was meant to be.

/// Returns the candidate that `word` is most likely a misspelling of, if any is near enough.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest_of(word, &mut candidates.into_iter())
}

fn closest_of<'a>(word: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = (word.chars().count() / 3).clamp(1, 3);
    candidates
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Returns the candidate that `word` is so close to that it can hardly mean anything else. This is
/// stricter than [`closest`], because what it finds is refused and not only hinted at.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| text.replace(['_', '-', ' '], "").to_lowercase();
    let word = letters(word);
    let distance = |candidate: &'a str| {
        let meant = letters(candidate);
        let is_long = meant.len().min(word.len()) >= 7 && meant.len().abs_diff(word.len()) <= 1;
        let tolerance = if is_long { 2 } else { 1 };
        let distance = strsim::osa_distance(&word, &meant);
        (distance <= tolerance).then_some((distance, candidate))
    };
    candidates.into_iter().filter_map(distance).min().map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::{closest, near_miss};

    #[test]
    fn a_near_miss_is_a_slip_and_not_another_word() {
        let known = ["mode", "onlyif", "require", "refresh"];
        for (word, meant) in [("Mdoe", "mode"), ("only_if", "onlyif"), ("requiers", "require")] {
            assert_eq!(near_miss(word, known), Some(meant));
        }
        assert_eq!(["refresh_db", "recurse"].map(|word| near_miss(word, known)), [None, None]);
    }

    #[test]
    fn finds_a_swap_and_refuses_a_stranger() {
        assert_eq!(closest("mdoe", ["name", "mode"]), Some("mode"));
        assert_eq!(closest("owner", ["name", "mode"]), None);
    }
}
