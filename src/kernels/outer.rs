//! `w + scale * outer(a, b)`, the change that most learning rules make. A chain gives the same bits,
//! but spends more on dispatch than on these three operations.

use super::chain::{Link, Value};
use super::op::{Access, Binary, Func};
use super::step::{Kernel, Lanes, Operand, Step, all_lanes};
use super::vector::{Four, Vector, Wide};

#[derive(Clone, Copy)]
struct Update {
    rows: usize,
    columns: usize,
    /// One number for each row, and one for each column.
    a: Operand,
    b: Operand,
    scale: Option<Operand>,
    /// -1 to subtract. Changing a factor's sign changes no other bit.
    sign: f64,
    old: Operand,
    out: Operand,
    masked: bool,
}

/// A step for a chain that is nothing but such updates.
pub fn plan(mut links: &[Link], shape: &[usize], width: usize) -> Option<Step> {
    let &[rows, columns] = shape else { return None };
    let mut updates = vec![];
    while !links.is_empty() {
        updates.push(recognise(&mut links, rows, columns).filter(|u| u.b.width == width && u.old.width == width)?);
    }
    Some(Step::new(Updates(updates)))
}

/// Takes one update from the front of `links`.
fn recognise(links: &mut &[Link], rows: usize, columns: usize) -> Option<Update> {
    let product = links.split_off_first().filter(|link| link.func == Func::Binary(Binary::Multiply))?;
    let along = |wanted: [usize; 2]| {
        product.args.iter().find_map(|arg| match *arg {
            (Value::Memory(operand), Access::Strided { offset, strides }) if strides[..] == wanted => {
                Some(moved(operand, *offset))
            }
            _ => None,
        })
    };
    let (a, b) = (along([1, 0])?, along([0, 1])?);
    let (mut before, mut link, mut scale) = (product, links.split_off_first()?, None);
    if link.func == Func::Binary(Binary::Multiply) {
        let (_, operand, Access::One(offset)) = other_operand(before, link)? else { return None };
        (scale, before, link) = (Some(moved(operand, *offset)), link, links.split_off_first()?);
    }
    let (side, old, Access::Same) = other_operand(before, link)? else { return None };
    let sign = match (link.func, side) {
        (Func::Binary(Binary::Add), _) => 1.0,
        (Func::Binary(Binary::Subtract), 0) => -1.0,
        _ => return None,
    };
    let Value::Memory(out) = link.out else { return None };
    Some(Update { rows, columns, a, b, scale, sign, old, out, masked: link.masked })
}

/// The operand of `link`, and its side, that meets the temporary result of the link before it.
fn other_operand<'a>(before: &Link, link: &Link<'a>) -> Option<(usize, Operand, &'a Access)> {
    let side = link.args.iter().position(|arg| arg.0 != before.out)?;
    match (before.out, link.args[side], link.args.get(1 - side.min(1))) {
        (Value::Temporary(_), (Value::Memory(operand), access), Some(held)) if held.0 == before.out => {
            Some((side, operand, access))
        }
        _ => None,
    }
}

fn moved(operand: Operand, elements: usize) -> Operand {
    Operand { start: operand.at(elements, 0), ..operand }
}

// These rest on the promise of `Kernel::run`.
impl Update {
    #[inline(always)]
    unsafe fn factor<V: Vector>(&self, lane: usize) -> V {
        // SAFETY: the scale has one element.
        self.scale
            .map_or(
                V::splat(1.0),
                #[inline(always)]
                |scale| unsafe { scale.lanes::<V>(0, lane) },
            )
            .mul(V::splat(self.sign))
    }

    /// The new values of the run that starts `at` numbers into the matrix, and `column` numbers into `b`.
    #[inline(always)]
    unsafe fn changed<V: Vector>(&self, a: V, scale: V, at: usize, column: usize) -> V {
        // SAFETY: the caller has a vector at each.
        unsafe { V::load(self.old.start.add(at)).add(a.mul(V::load(self.b.start.add(column))).mul(scale)) }
    }

    /// Updates as many whole vectors of a row as there are from `column`, and gives the next column.
    #[inline(always)]
    unsafe fn along_row<V: Vector>(&self, row: usize, mut column: usize, scale: f64) -> usize {
        // SAFETY: the row exists, and each vector lies in it.
        unsafe {
            let a = V::splat(*self.a.start.add(row));
            while column + V::LEN <= self.columns {
                let at = row * self.columns + column;
                self.changed(a, V::splat(scale), at, column).store(self.out.start.add(at));
                column += V::LEN;
            }
        }
        column
    }

    #[inline(always)]
    unsafe fn across_lanes<V: Vector, const MASKED: bool>(&self, lanes: &Lanes) {
        let width = self.out.width;
        for lane in (0..width / V::LEN).map(|vector| vector * V::LEN) {
            // SAFETY: the elements and the lanes exist.
            unsafe {
                let scale = self.factor::<V>(lane);
                for row in 0..self.rows {
                    let a = self.a.lanes::<V>(row, lane);
                    for column in 0..self.columns {
                        let at = (row * self.columns + column) * width + lane;
                        let (new, to) = (self.changed(a, scale, at, column * width + lane), self.out.start.add(at));
                        if MASKED { lanes.mask.get::<V>(lane).overwrite(new, V::load(to)) } else { new }.store(to);
                    }
                }
            }
        }
    }
}

struct Updates(Vec<Update>);

impl Kernel for Updates {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        for &update in &self.0 {
            // SAFETY: the caller's promise.
            unsafe {
                if !update.out.varies() {
                    let scale = update.factor::<f64>(0);
                    for row in 0..update.rows {
                        let column = update.along_row::<Four<W>>(row, 0, scale);
                        let column = update.along_row::<W>(row, column, scale);
                        update.along_row::<f64>(row, column, scale);
                    }
                } else if update.masked && lanes.active != all_lanes(update.out.width) {
                    update.across_lanes::<Four<W>, true>(lanes);
                } else {
                    update.across_lanes::<Four<W>, false>(lanes);
                }
            }
        }
        0
    }
}
