//! Which kernels this CPU can run.

use trex_base::Isa;

/// A set of kernels. Integer results are the same on all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instructions {
    /// What every CPU of its architecture has, such as SSE2 or NEON.
    Portable,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 F and BW.
    Avx512,
    /// The same, with VNNI for int8.
    Vnni,
}

impl Instructions {
    /// Every set, slowest first.
    pub const ALL: [Self; 4] = [Self::Portable, Self::Avx2, Self::Avx512, Self::Vnni];

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Vnni => "vnni",
        }
    }

    /// The back end that the set belongs to.
    pub fn isa(self) -> Isa {
        match self {
            Self::Portable => Isa::Scalar,
            Self::Avx2 => Isa::Avx2,
            Self::Avx512 | Self::Vnni => Isa::Avx512,
        }
    }

    /// Whether this CPU can run the set.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        let extras = match self {
            Self::Portable => true,
            Self::Avx2 | Self::Avx512 => is_x86_feature_detected!("fma"),
            Self::Vnni => is_x86_feature_detected!("fma") && is_x86_feature_detected!("avx512vnni"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let extras = self == Self::Portable;
        extras && self.isa().is_available()
    }

    /// The fastest set that this CPU has, going no further than `isa`.
    pub fn best(isa: Isa) -> Self {
        let mut allowed = Self::ALL.into_iter().rev().skip_while(|set| set.isa() != isa);
        allowed.find(|set| set.is_available()).unwrap_or(Self::Portable)
    }
}
