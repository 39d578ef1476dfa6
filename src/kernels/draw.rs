//! The operations that use a random stream.

use std::mem::MaybeUninit;

use super::op::{Op, Sampler};
use super::step::{Kernel, Lanes, Operand, Row, Step, Streams, StreamsOf, all_lanes, each_lane};
use super::stream::{Stream, advance, unit};
use super::vector::Wide;
use super::ziggurat::{EXPONENTIAL, NORMAL, Ziggurat};

/// So many elements take their first outputs of a stream together, while its state is in registers.
/// Those that need more take them afterwards, in order.
const BATCH: usize = 8;

pub fn plan(op: &Op, args: &[Operand], out: Operand) -> Step {
    let (first, last) = (*args.first().unwrap_or(&out), *args.last().unwrap_or(&out));
    let draws = |kind, len| {
        let draws = Draws { kind, len, out };
        if out.varies() { Step::new(draws) } else { Step::new(OneLane(draws)) }
    };
    // SAFETY (of each closure): it reaches only the elements that its operation has.
    match *op {
        Op::Draw { sampler: Sampler::Uniform, len } => draws(Kind::Uniform, len),
        Op::Draw { sampler: Sampler::Normal, len } => draws(Kind::Ziggurat(&NORMAL), len),
        Op::Draw { sampler: Sampler::Exponential, len } => draws(Kind::Ziggurat(&EXPONENTIAL), len),
        Op::Permutation { len } => draws(Kind::Permutation, len),
        Op::Draw { sampler, len } => super::samplers::plan(sampler, len, args, out),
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
        each_lane(lanes.active).for_each(|lane| lanes.with_stream(lane, |stream| work(lane, stream)));
        0
    })
}

#[derive(Clone, Copy)]
enum Kind {
    Uniform,
    Ziggurat(&'static Ziggurat),
    Permutation,
}

/// Draws that start from one output of the stream for each element.
#[derive(Clone, Copy)]
struct Draws {
    kind: Kind,
    len: usize,
    out: Operand,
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

    /// Makes one element in every lane from these outputs of their streams.
    #[inline(always)]
    unsafe fn finish<W: Wide>(self, element: usize, bits: &[f64], streams: &mut Streams, active: u64) {
        let (to, width) = (self.out.at(element, 0), bits.len());
        let vectors = (0..width / W::LEN).map(|vector| vector * W::LEN);
        // SAFETY: the result has this element, of `width` lanes.
        unsafe {
            match self.kind {
                Kind::Uniform => {
                    for lane in vectors {
                        unit(W::load(bits.as_ptr().add(lane))).store(to.add(lane));
                    }
                }
                Kind::Permutation => {
                    for lane in 0..width {
                        self.insert(element, lane, bits[lane]);
                    }
                }
                Kind::Ziggurat(ziggurat) => {
                    let doubtful = match ziggurat.is_normal {
                        true => ziggurat.propose_row::<W, true>(bits, to),
                        false => ziggurat.propose_row::<W, false>(bits, to),
                    };
                    for lane in each_lane(doubtful & active) {
                        let mut stream = streams.get(lane);
                        *to.add(lane) = ziggurat.draw(bits[lane], &mut stream);
                        streams.set(lane, stream);
                    }
                }
            }
        }
    }
}

/// The same draws for a single lane.
struct OneLane(Draws);

impl Kernel for OneLane {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let (this, StreamsOf::One(stream)) = (self.0, &mut lanes.streams) else { unreachable!("it has one lane") };
        // SAFETY: the result has `len` elements.
        unsafe {
            match this.kind {
                Kind::Uniform => {
                    let mut own = **stream;
                    (0..this.len).for_each(|at| *this.out.start.add(at) = own.uniform());
                    **stream = own;
                }
                Kind::Permutation => in_batches(this.len, stream, |at, bits, _| this.insert(at, 0, bits)),
                Kind::Ziggurat(ziggurat) => in_batches(this.len, stream, |at, bits, stream| {
                    *this.out.start.add(at) = ziggurat.draw(bits, stream)
                }),
            }
        }
        0
    }
}

/// Gives `finish` each element's first output of the stream.
#[inline(always)]
fn in_batches(len: usize, kept: &mut Stream, finish: impl Fn(usize, f64, &mut Stream)) {
    if len == 1 {
        return finish(0, f64::from_bits(kept.next()), kept);
    }
    let (mut stream, mut bits) = (*kept, [0.0; BATCH]);
    for first in (0..len).step_by(BATCH) {
        let bits = &mut bits[..BATCH.min(len - first)];
        bits.iter_mut().for_each(|bits| *bits = f64::from_bits(stream.next()));
        (first..).zip(&*bits).for_each(|(element, bits)| finish(element, *bits, &mut stream));
    }
    *kept = stream;
}

impl Kernel for Draws {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let (this, width) = (*self, self.out.width.min(super::MAX_WIDTH));
        let StreamsOf::Many(streams) = &mut lanes.streams else { unreachable!("it has many lanes") };
        let (mut batch, everyone) = ([const { MaybeUninit::<Row>::uninit() }; BATCH], lanes.active == all_lanes(width));
        for first in (0..this.len).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(this.len - first)];
            for lane in (0..width / W::LEN).map(|vector| vector * W::LEN) {
                let [a, b, c, d] = &streams.0;
                let old: [W; 4] = [a.get(lane), b.get(lane), c.get(lane), d.get(lane)];
                let mut new = old;
                for bits in &mut *batch {
                    let output;
                    (output, new) = advance(new);
                    // SAFETY: a row has room for every lane.
                    unsafe { output.store(bits.as_mut_ptr().cast::<f64>().add(lane)) };
                }
                for word in 0..4 {
                    let kept =
                        if everyone { new[word] } else { lanes.mask.get::<W>(lane).overwrite(new[word], old[word]) };
                    streams.0[word].set(lane, kept);
                }
            }
            for (element, bits) in (first..).zip(&*batch) {
                // SAFETY: the caller's promise; and the row's first `width` numbers were just written.
                unsafe {
                    this.finish::<W>(
                        element,
                        std::slice::from_raw_parts(bits.as_ptr().cast(), width),
                        streams,
                        lanes.active,
                    )
                };
            }
        }
        0
    }
}
