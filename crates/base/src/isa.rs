//! Which vector instructions the CPU offers.

use crate::error::{Error, Result};

/// A CPU back end. All of them write the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isa {
    /// The plain reference coder, which runs anywhere.
    Scalar,
    /// NEON, which every 64-bit Arm CPU has.
    Neon,
    /// AVX2 with BMI2.
    Avx2,
    /// AVX-512 F, BW and VL, for the stages. Neither VBMI nor VNNI is needed.
    Avx512,
}

impl Isa {
    /// Every back end, slowest first.
    pub const ALL: &[Isa] = &[Isa::Scalar, Isa::Neon, Isa::Avx2, Isa::Avx512];

    /// The name that `TREX_ISA` takes.
    pub fn name(self) -> &'static str {
        match self {
            Isa::Scalar => "scalar",
            Isa::Neon => "neon",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }

    /// Whether this CPU can run the back end.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        use std::arch::is_x86_feature_detected as has;
        match self {
            Isa::Scalar => true,
            Isa::Neon => cfg!(all(
                target_arch = "aarch64",
                target_feature = "neon",
                target_endian = "little"
            )),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => {
                has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
            }
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => {
                Isa::Avx2.is_available() && has!("avx512f") && has!("avx512bw") && has!("avx512vl")
            }
            #[cfg(not(target_arch = "x86_64"))]
            Isa::Avx2 | Isa::Avx512 => false,
        }
    }

    /// The back end that `TREX_ISA` names, or else the fastest that this CPU has.
    pub fn detect() -> Result<Isa> {
        let Some(name) = std::env::var_os("TREX_ISA").filter(|name| !name.is_empty()) else {
            let fastest = Isa::ALL.iter().rfind(|isa| isa.is_available());
            return Ok(fastest.copied().unwrap_or(Isa::Scalar));
        };
        let problem = match Isa::ALL.iter().find(|isa| name == isa.name()) {
            Some(isa) if isa.is_available() => return Ok(*isa),
            Some(_) => "this CPU lacks those instructions",
            None => "use scalar, neon, avx2 or avx512",
        };
        Err(Error::InvalidOption(format!("TREX_ISA={name:?}: {problem}")))
    }
}
