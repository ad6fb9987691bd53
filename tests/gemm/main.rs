//! Matrix products on each set of CPU kernels. One that this CPU lacks shows as ignored.

mod allocation;
mod broken;
mod products;

use libtest_mimic::{Arguments, Completion, Trial};
use trex::internal::gemm::suite::{self, CpuUnderTest, Settings};
use trex::internal::gemm::{Cpu, Instructions};

macro_rules! named {
    ($type:ty; $($module:ident::$test:ident,)*) => { [$((stringify!($test), $module::$test as $type)),*] };
}

fn main() {
    let on_each_set = named![fn(Cpu);
        self::passes_the_suite,
        products::the_deepest_integer_sums_are_exact,
        products::one_pair_over_the_bound_anywhere_is_exact,
        products::float_bits_ignore_threads_layout_and_packing,
        allocation::warm_products_allocate_nothing,
    ];
    let once = named![fn();
        products::activations_hold_over_the_whole_range,
        products::an_isa_limits_the_kernels,
        products::sizes_over_the_limits_are_refused,
        products::packing_refuses_a_bad_matrix,
    ];
    let mut trials = Vec::new();
    for set in Instructions::ALL {
        trials.extend(on_each_set.map(|(name, test)| {
            Trial::ignorable_test(format!("{}::{name}", set.name()), move || {
                let Some(cpu) = Cpu::with_instructions(set) else {
                    return Ok(Completion::ignored_with("this CPU lacks the instructions"));
                };
                test(cpu);
                Ok(Completion::Completed)
            })
        }));
    }
    trials.extend(once.map(|(name, test)| trial(name, test)));
    trials.extend(broken::FAULTS.map(|(fault, signs)| {
        trial(&format!("the_suite_catches::{fault:?}"), move || broken::is_caught(fault, signs))
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn passes_the_suite(cpu: Cpu) {
    let settings = Settings::from_env();
    let report = suite::run(&CpuUnderTest::new(cpu).unwrap(), settings);
    assert!(report.failures.is_empty(), "{}", report.failures.join("\n"));
    assert!(report.cases > settings.cases);
}
