//! What the CPU promises beyond the suite.

use fastrand::Rng;
use trex::internal::gemm::{
    Activation, Blocking, Cpu, Epilogue, Instructions, Layout, Matrix, MatrixMut, Operand, Problem,
};
use trex::{Error, Isa};
use trex_base::start_pool;

pub fn the_deepest_integer_sums_are_exact(cpu: Cpu) {
    let k = Problem::MAX_INTEGER_DEPTH;
    let ends = [(-128, -128), (-128, 127), (-128, -64), (127, -128), (127, 64), (127, -64)];
    for (m, (x, y)) in ends.into_iter().flat_map(|pair| [(1, pair), (9, pair)]) {
        let (a, b) = (vec![x; m * k], vec![y; k * 3]);
        let (a, b) = (Matrix::<i8>::new(&a, m, k), Matrix::new(&b, k, 3));
        let (mut loose, mut packed) = (vec![0i32; m * 3], vec![0i32; m * 3]);
        cpu.multiply(a, b, MatrixMut::new(&mut loose, m, 3), Epilogue::STORE).unwrap();
        let (b, c) = (cpu.pack(b).unwrap(), MatrixMut::new(&mut packed, m, 3));
        cpu.multiply_packed(a, &b, c, Epilogue::STORE).unwrap();
        let expected = vec![i32::from(x) * i32::from(y) * k as i32; m * 6];
        assert_eq!([loose, packed].concat(), expected, "{m} rows of {x} by {y}");
    }
}

/// If packing misses it, a single row runs on a kernel that would saturate.
pub fn one_pair_over_the_bound_anywhere_is_exact(cpu: Cpu) {
    let (lines, len, stride) = (6, 10, 11);
    for stored in [Layout::new(lines, len), Layout::new(lines, len).t()] {
        let layout = stored.stride(stride);
        let (k, n) = (layout.rows, layout.cols);
        for (row, col) in (0..k / 2 * n).map(|at| (at / n * 2, at % n)) {
            for pair in [[127, 1], [127, 2], [-128, 0], [-128, -1]] {
                let mut data = vec![0; lines * stride];
                [data[layout.index(0, row, col)], data[layout.index(0, row + 1, col)]] = pair;
                let (b, mut c) = (cpu.pack(Matrix { data: &data, layout }).unwrap(), vec![0i32; n]);
                let has_bytes = ["Avx2", "Avx512"].iter().any(|it| format!("{cpu:?}").contains(it));
                let is_bounded = matches!(pair, [127, 1] | [-128, 0]);
                assert_eq!(format!("{b:?}").contains("bounded: Some"), has_bytes && is_bounded);
                let a = Matrix::new(&[127i8; 10], 1, k);
                cpu.multiply_packed(a, &b, MatrixMut::new(&mut c, 1, n), Epilogue::STORE).unwrap();
                assert_eq!(
                    c[col],
                    127 * pair.map(i32::from).iter().sum::<i32>(),
                    "at {row}, {col}"
                );
            }
        }
    }
}

pub fn float_bits_ignore_threads_layout_and_packing(cpu: Cpu) {
    let cpu = cpu.blocking(Blocking { task_work: 1, ..Blocking::DEFAULT });
    let mut rng = Rng::with_seed(1);
    let mut random = |len| (0..len).map(|_| rng.f32() - 0.5).collect::<Vec<_>>();
    let pools = [1, 2, 3, 7].map(|threads| start_pool(threads).unwrap());
    // Threads share these by rows, by columns, by parts of K, and by batches.
    for (m, k, n, batches) in
        [(230, 800, 70, 1), (5, 800, 500, 1), (9, 9000, 20, 1), (40, 400, 50, 5)]
    {
        let (a, b, old) = (random(batches * m * k), random(k * n), random(batches * m * n));
        let (bias, b_turned) = (random(n), transposed(&b, k, n));
        let a_turned: Vec<_> = a.chunks(m * k).flat_map(|a| transposed(a, m, k)).collect();
        let lefts = [Matrix::new(&a, m, k), Matrix::new(&a_turned, k, m).t()];
        let rights = [Matrix::new(&b, k, n), Matrix::new(&b_turned, n, k).t()];
        let fused =
            Epilogue { bias: Some(&bias[..]), activation: Activation::Gelu, ..Epilogue::ADD };
        for epilogue in [Epilogue::ADD, fused] {
            let bits = |cpu: Cpu, route: usize| {
                let (mut a, b) = (lefts[route & 1], rights[route >> 1 & 1]);
                a.layout = a.layout.batched(batches, m * k);
                let mut c = old.clone();
                let layout = Layout::new(m, n).batched(batches, m * n);
                let out = MatrixMut { data: &mut c, layout };
                match route >> 2 {
                    0 => cpu.multiply(a, b, out, epilogue).unwrap(),
                    _ => cpu.multiply_packed(a, &cpu.pack(b).unwrap(), out, epilogue).unwrap(),
                }
                c.into_iter().map(f32::to_bits).collect::<Vec<_>>()
            };
            let expected = bits(cpu, 0);
            for (pool, route) in
                pools.iter().flat_map(|pool| (0..8).map(move |route| (pool, route)))
            {
                let same = pool.install(|| bits(cpu.threaded(true), route)) == expected;
                assert!(same, "{m}x{k}x{n}, route {route}, {} threads", pool.current_num_threads());
            }
        }
    }
}

fn transposed(matrix: &[f32], rows: usize, cols: usize) -> Vec<f32> {
    (0..rows * cols).map(|at| matrix[at % rows * cols + at / rows]).collect()
}

pub fn activations_hold_over_the_whole_range() {
    let mut inputs: Vec<_> = (-4000..=4000).map(|at| at as f32 / 33.0).collect();
    inputs.extend([f32::MAX, f32::MIN, 1e20, -1e20, 1e-30, f32::NAN]);
    for activation in [Activation::Relu, Activation::Gelu, Activation::Silu] {
        let (n, mut outputs) = (inputs.len(), inputs.clone());
        let (a, b) = (Matrix::new(&[1.0], 1, 1), Matrix::<f32>::new(&inputs, 1, n));
        let epilogue = Epilogue { activation, ..Epilogue::STORE };
        Cpu::new(Isa::Scalar).multiply(a, b, MatrixMut::new(&mut outputs, 1, n), epilogue).unwrap();
        assert!(outputs.pop().unwrap().is_nan(), "{activation:?} hides a NaN");
        for (x, found) in inputs.iter().zip(outputs).map(|(&x, y)| (f64::from(x), f64::from(y))) {
            let expected = match activation {
                Activation::Gelu => {
                    x / 2.0 * (1.0 + (0.7978845608 * (x + 0.044715 * x.powi(3))).tanh())
                }
                Activation::Silu => x / (1.0 + (-x).exp()),
                _ => x.max(0.0),
            };
            let close = (found - expected).abs() <= 3e-7 * expected.abs().max(x.abs().min(1.0));
            assert!(close, "{activation:?}({x}) is {found}, not {expected}");
        }
    }
}

pub fn an_isa_limits_the_kernels() {
    let kernels = |cpu: Cpu| format!("{cpu:?}");
    let mut best = Cpu::with_instructions(Instructions::Portable).unwrap();
    for &isa in Isa::ALL {
        let sets = Instructions::ALL.into_iter().filter(|set| set.isa() == isa);
        best = sets.filter_map(Cpu::with_instructions).next_back().unwrap_or(best);
        assert_eq!(kernels(Cpu::new(isa)), kernels(best));
    }
}

pub fn sizes_over_the_limits_are_refused() {
    let check = |layout| Operand { layout, len: usize::MAX }.check("A");
    let most = Problem::MAX_SPAN;
    check(Layout::new(2, 1).stride(most - 1)).unwrap();
    for layout in [
        Layout::new(2, 1).stride(most),
        Layout::new(1, 1).batched(2, most),
        Layout::new(1, 1).batched(most + 1, 0),
        Layout::new(most + 1, 0),
        Layout::new(usize::MAX, usize::MAX),
    ] {
        assert!(matches!(check(layout), Err(Error::OverLimit(_))), "{layout:?}");
    }
}

pub fn packing_refuses_a_bad_matrix() {
    let (cpu, b) = (Cpu::new(Isa::Avx512), Matrix::new(&[0i8; 12], 2, 3));
    cpu.pack(b).unwrap();
    let batched = |count| Matrix { layout: b.layout.batched(count, 6), ..b };
    for bad in [b.stride(2), b.stride(10), batched(2), batched(0)] {
        assert!(matches!(cpu.pack(bad), Err(Error::InvalidOption(_))), "{:?}", bad.layout);
    }
}
