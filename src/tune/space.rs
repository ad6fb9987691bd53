//! The configurations that there are to choose from.

use trex_base::{Error, Result};

/// One thing to choose. Values that behave alike stand next to each other.
pub(crate) struct Knob {
    pub name: &'static str,
    pub values: &'static [u32],
}

/// A value for each of a space's knobs, in their order.
pub(crate) type Config = Vec<u32>;

/// Values for some knobs, each with its knob's place.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(Vec<(usize, u32)>);

type Constraint = Box<dyn Fn(&Config) -> bool + Send + Sync>;

pub(crate) struct Space {
    pub knobs: &'static [Knob],
    /// What is used without tuning.
    pub default: Config,
    /// Whether the values go together.
    pub constraint: Constraint,
}

impl Pattern {
    pub fn matches(&self, config: &Config) -> bool {
        self.0.iter().all(|&(knob, value)| config[knob] == value)
    }
}

impl Space {
    /// A space in which any values go together.
    pub fn unconstrained(knobs: &'static [Knob], default: Config) -> Space {
        Space { knobs, default, constraint: Box::new(|_| true) }
    }

    /// Every configuration that meets the constraint.
    pub fn configs(&self) -> Vec<Config> {
        let mut configs = vec![Config::new()];
        for knob in self.knobs {
            let extend = |start: &Config| -> Vec<Config> {
                knob.values.iter().map(|&value| [&start[..], &[value]].concat()).collect()
            };
            configs = configs.iter().flat_map(extend).collect();
        }
        configs.retain(&self.constraint);
        configs
    }

    /// As in `rows=64,steps=384`.
    pub fn spell(&self, config: &Config) -> String {
        let pairs = self.knobs.iter().zip(config);
        pairs.map(|(knob, value)| format!("{}={value}", knob.name)).collect::<Vec<_>>().join(",")
    }

    /// Reads what [`spell`](Space::spell) writes, or a part of it.
    pub fn pattern(&self, text: &str) -> Result<Pattern> {
        let pair = |text: &str| {
            let (name, value) = text.split_once('=').unwrap_or((text, ""));
            let Some(place) = self.knobs.iter().position(|knob| knob.name == name) else {
                let names: Vec<_> = self.knobs.iter().map(|knob| knob.name).collect();
                return Err(format!("there is no knob {name:?}; use {}", names.join(", ")));
            };
            let values = self.knobs[place].values;
            let value = value.parse().ok().filter(|value| values.contains(value));
            Ok((place, value.ok_or_else(|| format!("{name} takes one of {values:?}"))?))
        };
        text.split(',')
            .map(pair)
            .collect::<Result<_, _>>()
            .map(Pattern)
            .map_err(Error::InvalidOption)
    }

    /// The default, with the knobs that `text` names changed.
    pub fn config(&self, text: &str) -> Result<Config> {
        let mut config = self.default.clone();
        for (knob, value) in self.pattern(text)?.0 {
            config[knob] = value;
        }
        if !(self.constraint)(&config) {
            let message = format!("this device cannot use {}", self.spell(&config));
            return Err(Error::InvalidOption(message));
        }
        Ok(config)
    }
}
