//! A layer's net input: the aggregate over the joined signals of all its incoming connections.

use super::semiring::{Aggregate, Semiring, Signals};
use super::{layer, link, parts_in, span_of};
use crate::eval::{Interpreter, Per, Res};
use crate::kernels::{Binary, Fold, Func, Pairing};
use crate::value::{Array, Form, Kind, Part, Record, Value};

/// What one connection brings.
struct Arrival {
    /// Already folded, if the aggregate is a fold.
    signals: Signals,
    /// Whether each unit receives anything, or one boolean for all; `None` if all surely do.
    reaches: Option<Array>,
}

impl Interpreter {
    pub fn integrate(&mut self, part: Part) -> Res<Array> {
        let receiver = self.part(part)?;
        let (semiring, span) = (self.semiring(&receiver.values[layer::SEMIRING])?, span_of(&receiver));
        let silence = self.units_at(&receiver, semiring.off)?;
        let mut arrivals = vec![];
        for connection in parts_in(&receiver.values[layer::INCOMING]) {
            arrivals.extend(self.arrival(connection, &semiring)?);
        }
        let mut net = silence.clone();
        if !arrivals.is_empty() {
            let total = self.combine(&semiring, &arrivals, &receiver, span)?;
            net = silence.with_data(total.data);
            let silent_is_off = matches!(semiring.reduces, Aggregate::Fold(fold) if fold.neutral() == semiring.off)
                || semiring.reduces == Aggregate::Kth && semiring.off == f64::INFINITY;
            let reaches: Option<Vec<&Array>> = arrivals.iter().map(|arrival| arrival.reaches.as_ref()).collect();
            if let (Some(reaches), false) = (reaches, silent_is_off) {
                let any = reaches
                    .into_iter()
                    .try_fold(Array::boolean(false), |any, one| self.map(Func::Binary(Binary::Or), &[&any, one]))?;
                net = self.map(Func::Select, &[&any, &net, &silence])?;
            }
        }
        self.with_noise(net, &receiver.values[layer::NOISE])
    }

    /// Each connection is folded apart, so a loop can hoist the part that an unchanging input brings.
    fn combine(
        &mut self,
        semiring: &Semiring,
        arrivals: &[Arrival],
        receiver: &Record,
        span: crate::diagnostic::Span,
    ) -> Res<Array> {
        if let Aggregate::Fold(fold) = semiring.reduces {
            let op = match fold {
                Fold::Sum => Binary::Add,
                Fold::Product => Binary::Multiply,
                Fold::Min => Binary::Min,
                Fold::Max => Binary::Max,
            };
            let mut parts = arrivals.iter().map(|arrival| arrival.signals.joined.clone());
            let first = parts.next().expect("something arrives");
            return parts.try_fold(first, |total, part| self.map(Func::Binary(op), &[&total, &part]));
        }
        let joined: Vec<Array> = arrivals.iter().map(|arrival| arrival.signals.joined.clone()).collect();
        let shape = [joined.iter().map(|part| part.shape[0]).sum(), joined[0].shape[1]];
        let mut present = None;
        if arrivals.iter().any(|arrival| arrival.signals.present.is_some()) {
            let whole = |Signals { joined, present }: &Signals| {
                self.broadcast_to(&present.clone().unwrap_or(Array::boolean(true)), &joined.shape)
            };
            let parts = arrivals.iter().map(|arrival| &arrival.signals).map(whole).collect::<Res<Vec<_>>>()?;
            present = Some(self.join_flat(&parts, &shape)?);
        }
        let signals = Signals { joined: self.join_flat(&joined, &shape)?, present };
        let state = &self.of_form(&receiver.values[layer::STATE], Form::Plain)?.values;
        self.aggregate(semiring, signals, state, span).and_then(|total| self.array(&total))
    }

    fn with_noise(&mut self, signals: Array, noise: &Value) -> Res<Array> {
        let distribution = self.with_setting(noise, Self::checked_noise)?;
        if distribution.is_none() {
            return Ok(signals);
        }
        let noise = self.sample(&distribution, Some(&signals.shape))?;
        self.map(Func::Binary(Binary::Add), &[&signals, &self.array(&noise)?])
    }

    /// A gain's present value, for a sender with these units.
    pub(super) fn gain(&mut self, setting: &Value, semiring: &Semiring, units: &Array) -> Res<Array> {
        self.with_setting(setting, |this, gain| {
            let gain = if gain.is_none() { Array::scalar(semiring.on) } else { this.array(&gain)? };
            let gain = if gain.rank() == 0 { gain } else { this.fit(&gain, units)? };
            this.coded(semiring, &gain)
        })
    }

    /// The sender's `out` joined with the gains, and which of its signals they let through.
    fn gated(&mut self, connection: &Record, semiring: &Semiring) -> Res<(Array, Option<Array>)> {
        let sender = self.part_of(&connection.values[link::FROM])?.1;
        let out = self.array(&sender.values[layer::OUT])?;
        let (mut signal, mut open) = (out.reshaped(&out.shape), Array::boolean(true));
        for setting in [&sender.values[layer::GAIN], &connection.values[link::GAIN]] {
            let gain = self.gain(setting, semiring, &out)?;
            let gain = gain.reshaped(&gain.shape);
            let skipped = self.map(Func::Binary(Binary::Equal), &[&gain, &Array::scalar(semiring.on)])?;
            if skipped.is_all(1.0) {
                continue;
            }
            let joined = self.join(semiring, &signal, &gain, &out.shape, span_of(connection))?;
            // Multiplying by 1 is already no change.
            let neutral = semiring.pairing == Some(Pairing::MultiplySum) && semiring.on == 1.0;
            signal = if neutral { joined } else { self.map(Func::Select, &[&skipped, &signal, &joined])? };
            let passes = self.map(Func::Binary(Binary::NotEqual), &[&gain, &Array::scalar(semiring.off)])?;
            open = self.map(Func::Binary(Binary::And), &[&open, &passes])?;
        }
        Ok((signal, (!open.is_all(1.0)).then_some(open)))
    }

    /// `None` if the connection is known to bring nothing.
    fn arrival(&mut self, part: Part, semiring: &Semiring) -> Res<Option<Arrival>> {
        let connection = self.part(part)?;
        let (signal, open) = self.gated(&connection, semiring)?;
        let w = self.weights(part)?;
        let (w, copies) = (w.reshaped(&w.shape), self.count(&connection.values[link::COPIES])?);
        let mask = connection.values[link::MASK].as_array().map(|mask| mask.reshaped(&mask.shape));
        if mask.is_none() && !connection.values[link::MASK].is_none() {
            return Err(self.expected("a mask", &connection.values[link::MASK]));
        }
        // Noise is drawn whatever the gain, so that gating does not shift the random stream.
        let plain = copies == 1 && connection.values[link::NOISE].is_none();
        if plain && open.as_ref().is_some_and(|open| open.is_all(0.0)) {
            return Ok(None);
        }
        let rows = open.as_ref().map(|open| open.reshaped(&[open.size(), 1]));
        let present = match (&rows, &mask) {
            (Some(rows), Some(mask)) => Some(self.map(Func::Binary(Binary::And), &[rows, mask])?),
            _ => rows.or(mask.clone()),
        };
        let reaches = present.as_ref().map(|present| self.any_in_columns(present)).transpose()?;
        let zero = Array::scalar(0.0);
        let signals = match semiring.pairing.filter(|_| plain) {
            // Zeros drop out of a sum of products, so a layer at rest costs nothing.
            Some(Pairing::MultiplySum) if signal.is_all(0.0) => {
                Signals { joined: Array::filled(&w.shape[1..], 0.0)?, present: None }
            }
            Some(pairing @ Pairing::MultiplySum) => {
                // A gain of 0 has zeroed its signals. An infinite one gives NaN, and that cell then runs at once.
                let open = open.filter(|open| open.known().is_some() || semiring.off != 0.0);
                let signal =
                    open.map_or(Ok(signal.clone()), |open| self.map(Func::Select, &[&open, &signal, &zero]))?;
                let w = mask.map_or(Ok(w.clone()), |mask| self.map(Func::Select, &[&mask, &w, &zero]))?;
                Signals { joined: self.product(pairing, &signal, &w)?, present: None }
            }
            Some(pairing) if present.is_none() => {
                Signals { joined: self.product(pairing, &signal, &w)?, present: None }
            }
            _ => self.channels(&connection, semiring, (&signal, &w), present, copies)?,
        };
        Ok(Some(Arrival { signals, reaches }))
    }

    /// Joins every channel apart, with its noise.
    fn channels(
        &mut self,
        connection: &Record,
        semiring: &Semiring,
        (signal, w): (&Array, &Array),
        present: Option<Array>,
        copies: usize,
    ) -> Res<Signals> {
        let (span, all, flat) =
            (span_of(connection), [copies, w.shape[0], w.shape[1]], [copies * w.shape[0], w.shape[1]]);
        let joined = self.join_rows(semiring, signal, w, span)?;
        let joined = self.broadcast_to(&joined, &all)?;
        let joined = self.with_noise(joined, &connection.values[link::NOISE])?.reshaped(&flat);
        let present = match present {
            Some(present) if copies > 1 && present.size() > 1 => {
                Some(self.broadcast_to(&present, &all)?.reshaped(&flat))
            }
            present => present,
        };
        let signals = Signals { joined, present };
        if !matches!(semiring.reduces, Aggregate::Fold(_)) {
            return Ok(signals);
        }
        let folded = self.aggregate(semiring, signals, &[], span)?;
        Ok(Signals { joined: self.array(&folded)?, present: None })
    }

    fn any_in_columns(&mut self, present: &Array) -> Res<Array> {
        let any = self.fold(Fold::Max, &present.clone().into(), Per::Column)?;
        Ok(self.array(&any)?.of_kind(Kind::Boolean))
    }
}
