//! Times rivals in turn.

use std::time::{Duration, Instant};

use bytemuck::{Pod, cast_slice_mut};
use memmap2::MmapMut;

use super::shape::{Shape, aligned};

const RACE: Duration = Duration::from_millis(1500);
const MIN_TURNS: usize = 5;
/// A turn repeats a small product to about this many operations, which dwarfs reading the clock.
const TURN_OPERATIONS: usize = 50_000_000;

type Multiply<'a> = Box<dyn FnMut(&mut [u8]) + 'a>;

/// One way to compute a product, with a C of its own.
pub struct Rival<'a> {
    multiply: Multiply<'a>,
    c: MmapMut,
    operations: usize,
}

impl<'a> Rival<'a> {
    pub fn new<S: Pod>(shape: Shape, mut multiply: impl FnMut(&mut [S]) + 'a) -> Rival<'a> {
        Rival {
            multiply: Box::new(move |c| multiply(cast_slice_mut(c))),
            c: aligned(shape.m * shape.n * size_of::<S>()),
            operations: 2 * shape.m * shape.k * shape.n,
        }
    }

    pub fn result(&mut self) -> Vec<u8> {
        (self.multiply)(&mut self.c);
        self.c.to_vec()
    }

    fn take_turn(&mut self) -> f64 {
        // The last rival's turn has emptied the caches.
        (self.multiply)(&mut self.c);
        let (calls, start) = (TURN_OPERATIONS.div_ceil(self.operations), Instant::now());
        for _ in 0..calls {
            (self.multiply)(&mut self.c);
        }
        (calls * self.operations) as f64 / start.elapsed().as_secs_f64() / 1e9
    }
}

/// Each rival's best speed, in billions of operations a second.
pub fn race(rivals: &mut [Rival]) -> Vec<f64> {
    let (mut speeds, start) = (vec![0f64; rivals.len()], Instant::now());
    for _ in (0..).take_while(|&turn| turn < MIN_TURNS || start.elapsed() < RACE) {
        for (rival, best) in rivals.iter_mut().zip(&mut speeds) {
            *best = best.max(rival.take_turn());
        }
    }
    speeds
}
