//! Minimises a function of some bounded numbers, without derivatives.
//!
//! This is Nelder and Mead's simplex, with Gao and Han's coefficients for many dimensions. A simplex
//! can collapse short of a minimum, above all on the rough surface of a simulated loss, so a search
//! has converged only when a fresh simplex at its best point finds nothing better.

use crate::kernels::Stream;

/// The size of a fresh simplex, in units of each axis.
const FIRST_STEP: f64 = 0.2;
/// A simplex has settled at this size.
const SETTLED: f64 = 1e-6;
/// A fresh simplex that has shrunk to this size and found nothing better confirms the best point.
const CONFIRMED: f64 = 1e-3;
/// Losses that differ by less than this fraction are level.
const LEVEL: f64 = 1e-12;
/// A fresh simplex must lower the loss by this fraction to earn another.
const GAIN: f64 = 1e-7;
/// A number this near a bound, in units of its axis, is on it.
const TOUCHING: f64 = 1e-5;
/// How many points are tried for a finite loss, when that of the start is infinite.
const PROBES: usize = 200;

/// One number to find. `low <= start <= high`, and `low < high`.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub start: f64,
    pub low: f64,
    pub high: f64,
}

impl Axis {
    /// The size of a large change near `x`.
    fn unit(&self, x: f64) -> f64 {
        let typical = if self.start == 0.0 { 1.0 } else { self.start.abs() };
        typical.max(x.abs()).min(self.high - self.low)
    }

    /// A place to start from, for `u` between 0 and 1: anywhere between two finite bounds, or else near `start`.
    pub fn scatter(&self, u: f64) -> f64 {
        let reach = if (self.high - self.low).is_finite() { f64::INFINITY } else { 2.0 * self.unit(self.start) };
        let (low, high) = (self.low.max(self.start - reach), self.high.min(self.start + reach));
        (low + u * (high - low)).clamp(self.low, self.high)
    }

    /// The bound that `x` is on.
    pub fn touched(&self, x: f64) -> Option<f64> {
        [self.low, self.high].into_iter().find(|bound| (x - bound).abs() <= TOUCHING * self.unit(x))
    }

    fn margin(&self) -> f64 {
        self.unit(self.start) / 16.0
    }

    /// The simplex moves freely, and this folds it between the bounds: straight in the middle, and
    /// turning back along a parabola at each end. A minimum on a bound is then a smooth one, and the
    /// simplex is never flattened against it.
    fn fold(&self, free: f64) -> f64 {
        let margin = self.margin();
        let (floor, ceiling) = (self.low - margin, self.high + margin);
        let period = 2.0 * (ceiling - floor);
        let mut y = free;
        if period.is_finite() && !(floor..=ceiling).contains(&y) {
            y = floor + (y - floor).rem_euclid(period);
        }
        y = y.max(2.0 * floor - y);
        y = y.min(2.0 * ceiling - y);
        let bend = |distance: f64| distance * (distance / (4.0 * margin));
        let x = match y {
            _ if y < self.low + margin => self.low + bend(y - floor),
            _ if y > self.high - margin => self.high - bend(ceiling - y),
            _ => y,
        };
        x.clamp(self.low, self.high)
    }

    fn unfold(&self, x: f64) -> f64 {
        let margin = self.margin();
        let unbend = |distance: f64| margin * (2.0 * (distance / margin).sqrt() - 1.0);
        match x {
            _ if x < self.low + margin => self.low + unbend(x - self.low),
            _ if x > self.high - margin => self.high - unbend(self.high - x),
            _ => x,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Converged,
    OutOfBudget,
    /// Moving along this axis never changed the loss.
    Flat(usize),
    /// The loss kept falling until a number overflowed.
    Bottomless,
    /// No point had a finite loss.
    Infinite,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub best: Vec<f64>,
    pub loss: f64,
    pub evaluations: usize,
    pub ending: Ending,
}

/// Searches from `from`, with at most `limit` calls of `loss`, which never gives NaN. An infinite loss is a bad point.
pub fn minimise<E>(
    axes: &[Axis],
    from: &[f64],
    limit: usize,
    loss: &mut dyn FnMut(&[f64]) -> Result<f64, E>,
) -> Result<Found, E> {
    let found = Found { best: from.to_vec(), loss: f64::INFINITY, evaluations: 0, ending: Ending::OutOfBudget };
    let mut search = Search { axes, limit, loss, found, felt: vec![false; axes.len()] };
    match search.run() {
        Ok(ending) => search.found.ending = ending,
        Err(Stop::Spent) if search.found.loss.is_infinite() => search.found.ending = Ending::Infinite,
        Err(Stop::Spent) => {}
        Err(Stop::Overflow) => search.found.ending = Ending::Bottomless,
        Err(Stop::Failed(error)) => return Err(error),
    }
    Ok(search.found)
}

enum Stop<E> {
    Spent,
    Overflow,
    Failed(E),
}

/// A corner of the simplex, before folding.
struct Vertex {
    at: Vec<f64>,
    loss: f64,
}

struct Search<'a, E> {
    axes: &'a [Axis],
    limit: usize,
    loss: &'a mut dyn FnMut(&[f64]) -> Result<f64, E>,
    found: Found,
    /// The axes that the loss is known to depend on.
    felt: Vec<bool>,
}

impl<E> Search<'_, E> {
    fn run(&mut self) -> Result<Ending, Stop<E>> {
        self.evaluate(self.found.best.clone())?;
        let mut stream = Stream::derive(self.found.best.first().map_or(0, |x| x.to_bits()), 0.0);
        while self.found.loss.is_infinite() {
            if self.found.evaluations > PROBES || self.axes.is_empty() {
                return Ok(Ending::Infinite);
            }
            self.evaluate(self.axes.iter().map(|axis| axis.scatter(stream.next() as f64 / u64::MAX as f64)).collect())?;
        }
        if self.axes.is_empty() {
            return Ok(Ending::Converged);
        }
        self.descend(1.0, f64::INFINITY)?;
        // Fresh simplices point each way in turn, so that none retraces the one before.
        for direction in [-1.0, 1.0].into_iter().cycle() {
            let (from, to_beat) = (self.found.best.clone(), self.found.loss - GAIN * self.found.loss.abs());
            self.descend(direction, to_beat)?;
            if self.found.loss >= to_beat || self.distance(&from, &self.found.best) <= 10.0 * SETTLED {
                break;
            }
        }
        self.snap_to_bounds()?;
        Ok(self.felt.iter().position(|felt| !felt).map_or(Ending::Converged, Ending::Flat))
    }

    fn evaluate(&mut self, x: Vec<f64>) -> Result<f64, Stop<E>> {
        if self.found.evaluations >= self.limit {
            return Err(Stop::Spent);
        }
        if !x.iter().all(|x| x.is_finite()) {
            return Err(Stop::Overflow);
        }
        self.found.evaluations += 1;
        let loss = (self.loss)(&x).map_err(Stop::Failed)?;
        let loss = if loss.is_finite() { loss } else { f64::INFINITY };
        if loss < self.found.loss {
            (self.found.best, self.found.loss) = (x, loss);
        }
        Ok(loss)
    }

    fn vertex(&mut self, at: Vec<f64>) -> Result<Vertex, Stop<E>> {
        let loss = self.evaluate(self.axes.iter().zip(&at).map(|(axis, y)| axis.fold(*y)).collect())?;
        Ok(Vertex { at, loss })
    }

    /// The point that lies this `way` along the line from one point to another.
    fn along(&mut self, from: &[f64], to: &[f64], way: f64) -> Result<Vertex, Stop<E>> {
        self.vertex(from.iter().zip(to).map(|(from, to)| from + way * (to - from)).collect())
    }

    /// The largest difference on any axis, in its units.
    fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let gaps = self.axes.iter().zip(&self.found.best).zip(a.iter().zip(b));
        gaps.map(|((axis, near), (a, b))| (a - b).abs() / axis.unit(*near)).fold(0.0, f64::max)
    }

    /// Builds a simplex at the best point, and moves it until it settles.
    fn descend(&mut self, direction: f64, to_beat: f64) -> Result<(), Stop<E>> {
        let best = self.found.best.clone();
        let origin: Vec<f64> = self.axes.iter().zip(&best).map(|(axis, x)| axis.unfold(*x)).collect();
        let mut simplex = vec![Vertex { at: origin.clone(), loss: self.found.loss }];
        for (i, axis) in self.axes.iter().enumerate() {
            let mut at = origin.clone();
            at[i] += direction * FIRST_STEP * axis.unit(best[i]);
            simplex.push(self.vertex(at)?);
            self.felt[i] |= simplex[i + 1].loss != simplex[0].loss;
        }
        loop {
            simplex.sort_by(|a, b| a.loss.total_cmp(&b.loss));
            let (best, worst) = (&simplex[0], &simplex[self.axes.len()]);
            let size = simplex.iter().map(|vertex| self.distance(&vertex.at, &best.at)).fold(0.0, f64::max);
            // Corners on either side of a minimum can be level too, so that counts only in a small simplex.
            let idle = best.loss >= to_beat || worst.loss - best.loss <= LEVEL * best.loss.abs();
            if size <= if idle { CONFIRMED } else { SETTLED } {
                return Ok(());
            }
            self.improve(&mut simplex)?;
        }
    }

    /// One move of a sorted simplex.
    fn improve(&mut self, simplex: &mut [Vertex]) -> Result<(), Stop<E>> {
        let n = self.axes.len();
        let dimensions = n.max(2) as f64;
        let (expand, contract, shrink) = (1.0 + 2.0 / dimensions, 0.75 - 0.5 / dimensions, 1.0 - 1.0 / dimensions);
        let (others, [worst]) = simplex.split_at_mut(n) else { unreachable!("a simplex has n + 1 corners") };
        let centre: Vec<f64> = (0..n).map(|i| others.iter().map(|vertex| vertex.at[i] / n as f64).sum()).collect();
        let reflected = self.along(&centre, &worst.at, -1.0)?;
        if reflected.loss < others[0].loss {
            let expanded = self.along(&centre, &worst.at, -expand)?;
            *worst = if expanded.loss < reflected.loss { expanded } else { reflected };
        } else if reflected.loss < others[n - 1].loss {
            *worst = reflected;
        } else {
            let side = if reflected.loss < worst.loss { &reflected } else { &*worst };
            let contracted = self.along(&centre, &side.at, contract)?;
            if contracted.loss < side.loss {
                *worst = contracted;
            } else {
                for i in 1..=n {
                    simplex[i] = self.along(&simplex[0].at, &simplex[i].at, shrink)?;
                }
            }
        }
        Ok(())
    }

    /// Folding only approaches a bound, so this tries the bound itself.
    fn snap_to_bounds(&mut self) -> Result<(), Stop<E>> {
        let on_bounds: Vec<f64> =
            self.axes.iter().zip(&self.found.best).map(|(axis, x)| axis.touched(*x).unwrap_or(*x)).collect();
        if on_bounds != self.found.best
            && self.found.evaluations < self.limit
            && self.evaluate(on_bounds.clone())? == self.found.loss
        {
            self.found.best = on_bounds;
        }
        Ok(())
    }
}
