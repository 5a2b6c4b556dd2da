//! A plot of score against cost, in SVG.
//!
//! Places are percentages and there is no `viewBox`, so the plot fills any width while its text
//! keeps its size. A point has only its row's number, since labels would collide on a phone.

use super::row::Row;
use super::{OTHER_TASKS, page};
use crate::format::{number, percent, range};

/// What a plot has on its horizontal axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spending {
    Dollars,
    Tokens,
}

impl Spending {
    pub(super) fn of(self, row: &Row) -> Option<f64> {
        let spent = match self {
            Self::Dollars => row.cost_per_episode_usd,
            Self::Tokens => row.tokens_per_episode,
        };
        spent.filter(|spent| spent.is_finite() && *spent >= 0.0)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dollars => "cost",
            Self::Tokens => "tokens",
        }
    }

    /// To three significant digits, since an episode may cost far less than a cent.
    pub(super) fn show(self, amount: f64) -> String {
        match self {
            Self::Tokens => number(amount.round() as u64),
            Self::Dollars => {
                let places = (2.0 - amount.log10().floor()).clamp(1.0, 12.0) as usize;
                format!("${amount:.places$}").trim_end_matches('0').trim_end_matches('.').to_owned()
            }
        }
    }
}

/// An axis, whose ends are its first and last ticks.
struct Axis {
    ticks: Vec<f64>,
    is_logarithmic: bool,
}

impl Axis {
    /// Up to about five steps of 1, 2 or 5 times a power of ten.
    fn linear(low: f64, high: f64) -> Self {
        let rough = if high > low { (high - low) / 5.0 } else { 1.0 };
        let power = 10_f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.find(|step| step * 1.000_001 >= rough).unwrap_or(10.0 * power);
        let (first, last) =
            ((low / step + 1e-9).floor() as i32, (high / step - 1e-9).ceil() as i32);
        let ticks = (first..=last.max(first + 1)).map(|at| f64::from(at) * step).collect();
        Self { ticks, is_logarithmic: false }
    }

    /// From 0, unless the dearest run would then crowd the others into a corner.
    fn of_spending(low: f64, high: f64) -> Self {
        if low <= 0.0 || high < 20.0 * low {
            return Self::linear(0.0, high);
        }
        let powers = Self::linear(low.log10().floor(), high.log10().ceil()).ticks.into_iter();
        let whole = powers.filter(|power| power.fract() == 0.0);
        Self { ticks: whole.map(|power| 10_f64.powf(power)).collect(), is_logarithmic: true }
    }

    /// From 0 to 100.
    fn place(&self, value: f64) -> f64 {
        let [value, low, high] = [value, self.ticks[0], self.ticks[self.ticks.len() - 1]]
            .map(|value| if self.is_logarithmic { value.log10() } else { value });
        100.0 * (value - low) / (high - low)
    }
}

/// The plot of those `rows` that have a score and this spending; `None` if none has.
pub(super) fn plot(rows: &[Row], spending: Spending) -> Option<String> {
    let points: Vec<_> = (1..)
        .zip(rows)
        .filter_map(|(at, row): (usize, _)| Some((at, row, spending.of(row)?, row.scores.hard?)))
        .collect();
    let spent = || points.iter().map(|point| point.2);
    let x = Axis::of_spending(spent().reduce(f64::min)?, spent().reduce(f64::max)?);
    let ends = || points.iter().flat_map(|point| [point.3.interval.low, point.3.interval.high]);
    let y = Axis::linear(ends().reduce(f64::min)?, ends().reduce(f64::max)?);
    let height = |score| 100.0 - y.place(score);

    let mut shapes = Vec::new();
    for &tick in &y.ticks {
        let (at, text) = (height(tick), percent(tick).replace(".0%", "%"));
        shapes.push(format!(
            r#"<line class="rule" x1="0" x2="100%" y1="{at:.2}%" y2="{at:.2}%"/><text class="y" x="-16" y="{at:.2}%">{text}</text>"#
        ));
    }
    for &tick in &x.ticks {
        let (at, text) = (x.place(tick), spending.show(tick));
        shapes.push(format!(
            r#"<line class="rule" x1="{at:.2}%" x2="{at:.2}%" y1="0" y2="100%"/><text class="x" x="{at:.2}%" y="100%" dy="26">{text}</text>"#
        ));
    }
    // Every interval is drawn before any point, so that none crosses a number.
    for (_, _, spent, hard) in &points {
        let (across, top, bottom) =
            (x.place(*spent), height(hard.interval.high), height(hard.interval.low));
        shapes.push(format!(
            r#"<line class="interval" x1="{across:.2}%" x2="{across:.2}%" y1="{top:.2}%" y2="{bottom:.2}%"/>"#
        ));
    }
    let places: Vec<_> =
        points.iter().map(|point| [x.place(point.2), height(point.3.mean)]).collect();
    for (index, (at, row, spent, hard)) in points.iter().enumerate() {
        let [across, down] = places[index];
        // A number that an earlier point's would cover stands below that.
        let is_near =
            |other: &&[f64; 2]| (other[0] - across).abs() < 6.0 && (other[1] - down).abs() < 4.0;
        let shift = 13 * places[..index].iter().filter(is_near).count();
        let class = if row.marks.contains(&OTHER_TASKS) { "point other" } else { "point" };
        let title = format!(
            "{}: {} ({}), {}",
            row.name,
            percent(hard.mean),
            range(hard.interval),
            spending.show(*spent)
        );
        shapes.push(format!(
            r#"<g class="{class}"><title>{}</title><circle cx="{across:.2}%" cy="{down:.2}%" r="5"/><text x="{across:.2}%" y="{down:.2}%" dx="9" dy="{shift}">{at}</text></g>"#,
            page::escape(&title)
        ));
    }
    let (name, scale) =
        (spending.name(), if x.is_logarithmic { ", on a logarithmic scale" } else { "" });
    Some(format!(
        "<div class=\"plot\"><svg role=\"img\" aria-label=\"Score against {name}\">\n{}\n</svg></div>\n\
         <p class=\"axis\">Mean {name} of an episode{scale}</p>",
        shapes.join("\n")
    ))
}
