//! The order of package versions, and conditions such as `>=1.2,<2`.

use std::cmp::Ordering;

use salar_data::{Result, bail, glob};

/// An `Order` is a function that compares two versions.
pub type Order = fn(&str, &str) -> Ordering;

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

fn epoch(version: &str) -> &[u8] {
    version.split_once(':').map_or("", |(epoch, _)| epoch).as_bytes()
}

/// Takes the leading bytes that `belongs` accepts.
fn take<'a>(text: &mut &'a [u8], belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (run, rest) = text.split_at(text.iter().take_while(|byte| belongs(byte)).count());
    *text = rest;
    run
}

/// Compares digits as numbers of any size.
fn numerically(mut a: &[u8], mut b: &[u8]) -> Ordering {
    take(&mut a, |digit| *digit == b'0');
    take(&mut b, |digit| *digit == b'0');
    (a.len(), a).cmp(&(b.len(), b))
}

/// Compares two versions in the order of deb-version(7).
pub fn debian(a: &str, b: &str) -> Ordering {
    let [x, y] = [a, b].map(without_epoch).map(|rest| rest.rsplit_once('-').unwrap_or((rest, "")));
    numerically(epoch(a), epoch(b))
        .then_with(|| debian_part(x.0.as_bytes(), y.0.as_bytes()))
        .then_with(|| debian_part(x.1.as_bytes(), y.1.as_bytes()))
}

fn debian_part(mut a: &[u8], mut b: &[u8]) -> Ordering {
    fn weights(text: &mut &[u8]) -> impl Iterator<Item = i32> {
        let weight = |byte: &u8| match *byte {
            b'~' => -1,
            letter if letter.is_ascii_alphabetic() => letter.into(),
            other => i32::from(other) + 256,
        };
        take(text, |byte| !byte.is_ascii_digit()).iter().map(weight).chain([0])
    }
    let mut order = Ordering::Equal;
    while order.is_eq() && !(a.is_empty() && b.is_empty()) {
        order = weights(&mut a).cmp(weights(&mut b));
        order = order
            .then(numerically(take(&mut a, u8::is_ascii_digit), take(&mut b, u8::is_ascii_digit)));
    }
    order
}

/// Compares two versions in the order of rpm-version(7). A version without a release equals each of
/// its releases.
pub fn rpm(a: &str, b: &str) -> Ordering {
    let [x, y] = [a, b].map(without_epoch).map(|rest| rest.split_once('-').unwrap_or((rest, "")));
    let release = || match (x.1, y.1) {
        ("", _) | (_, "") => Ordering::Equal,
        (x, y) => segments(x).cmp(segments(y)),
    };
    numerically(epoch(a), epoch(b))
        .then_with(|| segments(x.0).cmp(segments(y.0)))
        .then_with(release)
}

/// A `Segment` is one part of an RPM version. The variants are in rising order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a [u8]),
    Number(usize, &'a [u8]),
}

fn segments(text: &str) -> impl Iterator<Item = Segment<'_>> {
    let mut rest = text.as_bytes();
    let next = move || {
        take(&mut rest, |byte| !byte.is_ascii_alphanumeric() && !b"~^".contains(byte));
        Some(match rest.split_first()? {
            (sign @ (b'~' | b'^'), after) => {
                rest = after;
                if *sign == b'~' { Segment::Tilde } else { Segment::Caret }
            }
            (b'0'..=b'9', _) => {
                take(&mut rest, |digit| *digit == b'0');
                let digits = take(&mut rest, u8::is_ascii_digit);
                Segment::Number(digits.len(), digits)
            }
            _ => Segment::Letters(take(&mut rest, u8::is_ascii_alphabetic)),
        })
    };
    std::iter::from_fn(next).chain([Segment::End])
}

/// A `Constraint` is a set of conditions on a version, all of which must hold.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub text: String,
    conditions: Vec<(&'static [Ordering], String)>,
}

/// `MatchOptions` say how strictly a [`Constraint`] is read.
#[derive(Clone, Copy, Default)]
pub struct MatchOptions {
    /// By default, an epoch counts in a range, and in an exact version that has one.
    pub ignore_epoch: Option<bool>,
    /// A lone exact version is a minimum.
    pub allow_updates: bool,
}

impl Constraint {
    pub fn parse(text: &str) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        let condition = |condition: &str| {
            let version = condition.trim().trim_start_matches(['<', '>', '=', '!']);
            let accepted: &[_] = match condition.trim().strip_suffix(version).unwrap_or_default() {
                "" | "=" | "==" => &[Equal],
                "!=" | "<>" => &[Less, Greater],
                "<" | "<<" => &[Less],
                "<=" => &[Less, Equal],
                ">" | ">>" => &[Greater],
                ">=" => &[Greater, Equal],
                other => bail!("`{other}` is not a way to compare versions"),
            };
            let version = version.trim();
            if version.is_empty() || version.contains(|c: char| c.is_whitespace() || c.is_control())
            {
                bail!("{text:?} is not a version, or conditions such as `>=1.2,<2`");
            }
            Ok((accepted, version.to_owned()))
        };
        let conditions = text.split(',').map(condition).collect::<Result<_>>()?;
        Ok(Self { text: text.trim().into(), conditions })
    }

    /// Tells whether the constraint names a version, perhaps with wildcards, rather than a range.
    pub fn is_exact(&self) -> bool {
        matches!(self.conditions[..], [([Ordering::Equal], _)])
    }

    /// Tells whether a version meets all the conditions.
    pub fn accepts(&self, version: &str, order: Order, matching: MatchOptions) -> bool {
        self.conditions.iter().all(|(accepted, wanted)| {
            let exact = *accepted == [Ordering::Equal];
            let minimum = matching.allow_updates && self.is_exact();
            let ranged = minimum
                || accepted.contains(&Ordering::Less) != accepted.contains(&Ordering::Greater);
            let found = if matching.ignore_epoch.unwrap_or(!ranged && !wanted.contains(':')) {
                order(without_epoch(version), without_epoch(wanted))
            } else {
                order(version, wanted)
            };
            accepted.contains(&found)
                || (exact && glob::matches(wanted, version))
                || (minimum && found.is_gt())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_rising(order: Order, versions: &str) {
        let versions: Vec<_> = versions.split(' ').collect();
        for (i, a) in versions.iter().enumerate() {
            for (j, b) in versions.iter().enumerate() {
                assert_eq!(order(a, b), i.cmp(&j), "{a} against {b}");
            }
        }
    }

    #[test]
    fn orders_as_dpkg_does() {
        assert_rising(
            debian,
            "1.0~~ 1.0~rc1 1.0 1.0-1~bpo 1.0-1 1.0-1+b1 1.0a 1.0+git 1.0.1 1.9 1.10 99999999999999999999999 1:0.1",
        );
        assert!(debian("0:1.00-0", "1.0").is_eq());
    }

    #[test]
    fn orders_as_rpm_does() {
        assert_rising(
            rpm,
            "1.0~rc1-1 1.0-1 1.0-1.el9 1.0-2 1.0^git-1 1.0a-1 1.0.1-1 1.10-1 1:0.1-1",
        );
        assert!(rpm("1.0", "1_00-7").is_eq());
    }

    #[test]
    fn reads_conditions() {
        let accepts = |text, version| {
            Constraint::parse(text).unwrap().accepts(version, debian, MatchOptions::default())
        };
        assert!(accepts(">=1.2, <2", "1.10") && !accepts(">=1.2,<2", "2.0"));
        assert!(accepts("1.*", "1.4-1") && !accepts("1.*", "11.4"));
        assert!(accepts("1.0", "2:1.0") && !accepts("1:1.0", "2:1.0") && !accepts("<3", "2:1.0"));
        assert!(["=>1", ">=", "1 2", "1,"].iter().all(|text| Constraint::parse(text).is_err()));
    }
}
