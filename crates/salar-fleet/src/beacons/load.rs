//! The beacon `load`.

use salar_data::{Arguments, FromValue, Map, Result, Value, bail, error};

use super::{Beacon, NewJob, kernel_file};
use crate::fields::Fields;

const PERIODS: [&str; 3] = ["1m", "5m", "15m"];

/// The least and the most of each load average that is watched.
struct Bounds([Option<[f64; 2]>; 3]);

impl FromValue for Bounds {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        let (given, mut bounds) = (Map::from_value(value)?, [None; 3]);
        for (period, slot) in
            PERIODS.into_iter().zip(&mut bounds).filter(|(it, _)| given.contains(it))
        {
            let pair = given.field::<Vec<f64>>(period)?.try_into();
            *slot = Some(
                pair.map_err(|_| error!("`{period}` takes two numbers: the least and the most"))?,
            );
        }
        if given.is_empty() || given.len() != bounds.iter().flatten().count() {
            bail!("expected some of `1m`, `5m` and `15m`");
        }
        Ok(Self(bounds))
    }
}

/// Report the load averages as `1m`, `5m` and `15m`, while one is outside its bounds.
#[derive(Arguments)]
pub(super) struct Load {
    /// For `1m`, `5m` or `15m`, a list of the least and the most.
    averages: Bounds,
    /// Report only when an average leaves its bounds.
    #[arg(default)]
    onchangeonly: bool,
    /// With `onchangeonly`, also report an average that is outside them at the start.
    #[arg(default = true)]
    emitatstartup: bool,
}

/// For each average, whether it is below its bounds and whether it is above them.
type Sides = [[bool; 2]; 3];

impl Load {
    fn is_news(&self, averages: [f64; 3], last: &mut Option<Sides>) -> bool {
        let sides: Sides = std::array::from_fn(|index| {
            let average = averages[index];
            self.averages.0[index]
                .map_or([false; 2], |[least, most]| [average < least, average > most])
        });
        let before = match last.replace(sides) {
            Some(before) if self.onchangeonly => before,
            None if self.onchangeonly && !self.emitatstartup => sides,
            _ => Sides::default(),
        };
        sides.as_flattened().iter().zip(before.as_flattened()).any(|(is, was)| *is && !was)
    }
}

impl Beacon for Load {
    type Memory = Option<Sides>;

    fn poll(&self, last: &mut Option<Sides>, _: NewJob) -> Result<Vec<Map>> {
        let text = kernel_file("/proc/loadavg")?;
        let numbers: Vec<f64> = text.split(' ').take(3).filter_map(|it| it.parse().ok()).collect();
        let averages: [f64; 3] =
            numbers.try_into().map_err(|_| error!("/proc/loadavg cannot be read"))?;
        Ok(Vec::from_iter(
            self.is_news(averages, last).then(|| PERIODS.into_iter().zip(averages).collect()),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_crossing_is_a_change() {
        let news = |onchangeonly, emitatstartup| {
            let load = Load {
                averages: Bounds([Some([1.0, 2.0]), None, None]),
                onchangeonly,
                emitatstartup,
            };
            let mut last = None;
            [3.0, 4.0, 1.5, 2.5, 0.5].map(|average| load.is_news([average, 9.0, 9.0], &mut last))
        };
        assert_eq!(news(false, true), [true, true, false, true, true]);
        assert_eq!(news(true, true), [true, false, false, true, true]);
        assert_eq!(news(true, false), [false, false, false, true, true]);
    }
}
