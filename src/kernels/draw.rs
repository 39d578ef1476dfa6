//! The operations that use a random stream.

use rand_distr::{Binomial, Distribution, Gamma, Poisson};

use super::math::normal_log;
use super::op::{Op, Sampler};
use super::step::{Kernel, Lanes, Operand, Row, Step, StreamsOf, all_lanes, each_lane};
use super::stream::{Stream, advance, unit};
use super::vector::{Vector, Wide};
use super::ziggurat::ZIGGURAT;

/// Above this, not every whole number has an `f64`.
const MAX_TRIALS: f64 = (1u64 << 53) as f64;

pub fn plan(op: &Op, args: &[Operand], out: Operand) -> Step {
    let (first, last) = (*args.first().unwrap_or(&out), *args.last().unwrap_or(&out));
    // SAFETY (of each closure): it reaches only the elements that its operation has.
    match *op {
        Op::Draw { sampler: Sampler::Uniform, len } => Step::new(Draws { kind: Kind::Uniform, len, out }),
        Op::Draw { sampler: Sampler::Normal, len } => Step::new(Draws { kind: Kind::Normal, len, out }),
        Op::Draw { sampler: Sampler::Exponential, len } => Step::new(Draws { kind: Kind::Exponential, len, out }),
        Op::Permutation { len } => Step::new(Draws { kind: Kind::Permutation, len, out }),
        Op::Draw { sampler, len } => lane_by_lane(move |lane, stream| unsafe {
            for element in 0..len {
                let drawn = with_parameters(sampler, *first.at(element, lane), *last.at(element, lane), stream);
                *out.at(element, lane) = drawn.unwrap_or(f64::NAN);
            }
        }),
        Op::Key => lane_by_lane(move |lane, stream| unsafe { *out.at(0, lane) = f64::from_bits(stream.next()) }),
        Op::SaveStream => lane_by_lane(move |lane, stream| unsafe {
            for (element, word) in stream.0.into_iter().enumerate() {
                *out.at(element, lane) = f64::from_bits(word);
            }
        }),
        Op::RestoreStream => lane_by_lane(move |lane, stream| unsafe {
            let words = std::array::from_fn(|element| (*first.at(element, lane)).to_bits());
            // A stream of zeros would keep a rejection sampler going for ever.
            *stream = if words == [0; 4] { Stream::derive(0, 0.0) } else { Stream(words) };
        }),
        Op::DeriveStream => lane_by_lane(move |lane, stream| unsafe {
            *stream = Stream::derive((*first.at(0, lane)).to_bits(), *last.at(0, lane));
        }),
        _ => unreachable!("{op:?} uses no stream"),
    }
}

fn lane_by_lane(work: impl Fn(usize, &mut Stream) + 'static) -> Step {
    Step::scalar(move |lanes| {
        lanes.each_stream(&work);
        0
    })
}

fn with_parameters(sampler: Sampler, first: f64, last: f64, stream: &mut Stream) -> Option<f64> {
    match sampler {
        Sampler::Gamma if first.is_finite() => Some(Gamma::new(first, 1.0).ok()?.sample(stream)),
        Sampler::Poisson if first == 0.0 => Some(0.0),
        Sampler::Poisson => Some(Poisson::new(first).ok()?.sample(stream)),
        Sampler::Binomial if (0.0..=MAX_TRIALS).contains(&first) && first.fract() == 0.0 => {
            Some(Binomial::new(first as u64, last).ok()?.sample(stream) as f64)
        }
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Uniform,
    Normal,
    Exponential,
    Permutation,
}

/// Draws that start from one output of the stream for each element.
#[derive(Clone, Copy)]
struct Draws {
    kind: Kind,
    len: usize,
    out: Operand,
}

#[inline(always)]
fn exponential<V: Vector>(bits: V) -> V {
    normal_log(unit(bits), V::splat(0.0)).neg()
}

impl Draws {
    /// One step of the inside-out Fisher-Yates shuffle. Its bias is below `element / 2^64`.
    #[inline(always)]
    unsafe fn insert(self, element: usize, lane: usize, bits: f64) {
        let other = ((u128::from(bits.to_bits()) * (element as u128 + 1)) >> 64) as usize;
        let position = (element + 1) as f64;
        // SAFETY: `other` is at most `element`, which the caller has; all before that are written.
        unsafe {
            *self.out.at(element, lane) = position;
            *self.out.at(element, lane) = *self.out.at(other, lane);
            *self.out.at(other, lane) = position;
        }
    }

    #[inline(always)]
    unsafe fn one_lane(self, kept: &mut Stream) {
        let (mut stream, ziggurat) = (*kept, matches!(self.kind, Kind::Normal).then(|| &*ZIGGURAT));
        for element in 0..self.len {
            let (bits, to) = (f64::from_bits(stream.next()), self.out.start.wrapping_add(element));
            // SAFETY: the result has `len` elements.
            unsafe {
                match (self.kind, ziggurat) {
                    (_, Some(ziggurat)) => *to = ziggurat.draw(bits, &mut stream),
                    (Kind::Exponential, _) => *to = exponential(bits),
                    (Kind::Permutation, _) => self.insert(element, 0, bits),
                    _ => *to = unit(bits),
                }
            }
        }
        *kept = stream;
    }
}

impl Kernel for Draws {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let (this, width) = (*self, self.out.width.min(super::MAX_WIDTH));
        let streams = match &mut lanes.streams {
            StreamsOf::Many(streams) => &mut **streams,
            StreamsOf::One(stream) => {
                // SAFETY: the caller's promise.
                unsafe { this.one_lane(stream) };
                return 0;
            }
        };
        let (mut bits, everyone) = (Row::ZERO, lanes.active == all_lanes(width));
        let vectors = (0..width / W::LEN).map(|vector| vector * W::LEN);
        for element in 0..this.len {
            for lane in vectors.clone() {
                let [a, b, c, d] = &streams.0;
                let old: [W; 4] = [a.get(lane), b.get(lane), c.get(lane), d.get(lane)];
                let (output, new) = advance(old);
                bits.set(lane, output);
                for word in 0..4 {
                    let kept =
                        if everyone { new[word] } else { lanes.mask.get::<W>(lane).select(new[word], old[word]) };
                    streams.0[word].set(lane, kept);
                }
            }
            let to = this.out.at(element, 0);
            // SAFETY: the result has `len` elements of `width` lanes.
            unsafe {
                match this.kind {
                    Kind::Uniform => {
                        for lane in vectors.clone() {
                            unit(bits.get::<W>(lane)).store(to.add(lane));
                        }
                    }
                    Kind::Exponential => {
                        for lane in vectors.clone() {
                            exponential(bits.get::<W>(lane)).store(to.add(lane));
                        }
                    }
                    Kind::Permutation => {
                        for lane in 0..width {
                            this.insert(element, lane, bits.0[lane]);
                        }
                    }
                    Kind::Normal => {
                        let (ziggurat, mut doubtful) = (&*ZIGGURAT, 0);
                        for lane in vectors.clone() {
                            let (x, doubt) = ziggurat.propose_four::<W>(&bits.0.as_chunks().0[lane / W::LEN]);
                            x.store(to.add(lane));
                            doubtful |= doubt.bitmask() << lane;
                        }
                        for lane in each_lane(doubtful & lanes.active) {
                            let mut stream = streams.get(lane);
                            *to.add(lane) = ziggurat.draw(bits.0[lane], &mut stream);
                            streams.set(lane, stream);
                        }
                    }
                }
            }
        }
        0
    }
}
