//! Counts each thread's allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use trex::internal::gemm::{Cpu, Epilogue, Matrix, MatrixMut};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub fn warm_products_allocate_nothing(cpu: Cpu) {
    let (k, n) = (192, 768);
    let before_packing = ALLOCATIONS.get();
    let (bytes, floats) = (vec![3i8; k * n], vec![0.5f32; k * n]);
    let packed_bytes = cpu.pack(Matrix::new(&bytes, k, n)).unwrap();
    let packed_floats = cpu.pack(Matrix::new(&floats, k, n)).unwrap();
    assert!(ALLOCATIONS.get() > before_packing);
    let (mut sums, mut narrow, mut reals) =
        (vec![0i32; 32 * n], vec![0i8; 32 * n], vec![0.0; 32 * n]);
    let mut round = || {
        for m in [1, 32] {
            let (a, c) = (Matrix::new(&bytes, m, k), MatrixMut::new(&mut sums, m, n));
            cpu.multiply_packed(a, &packed_bytes, c, Epilogue::ADD).unwrap();
            let c = MatrixMut::new(&mut narrow, m, n);
            cpu.multiply_packed(a, &packed_bytes, c, Epilogue::STORE).unwrap();
            let (a, c) = (Matrix::new(&floats, m, k), MatrixMut::new(&mut reals, m, n));
            cpu.multiply_packed(a, &packed_floats, c, Epilogue::ADD).unwrap();
        }
        ALLOCATIONS.get()
    };
    let warm = round();
    assert_eq!(round(), warm);
}
