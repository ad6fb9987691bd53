//! The sizes of an LSTM, and the tensors that they call for.

use crate::stage::tree::NODES;

/// Input, forget, candidate and output, in PyTorch's order.
pub(crate) const GATES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub embedding: usize,
    pub hidden: usize,
    pub layers: usize,
    /// The output layer reads this many of the last layers, the earliest first.
    pub read_layers: usize,
}

/// One of a network's tensors. A number is a layer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Embedding,
    Output,
    OutputBias,
    Input(usize),
    Recurrent(usize),
    Bias(usize),
}

impl Part {
    /// What PyTorch calls it.
    pub fn name(self) -> String {
        match self {
            Part::Embedding => "embedding.weight".into(),
            Part::Output => "output.weight".into(),
            Part::OutputBias => "output.bias".into(),
            Part::Input(layer) => format!("lstm.weight_ih_l{layer}"),
            Part::Recurrent(layer) => format!("lstm.weight_hh_l{layer}"),
            Part::Bias(layer) => format!("lstm.bias_ih_l{layer}"),
        }
    }

    /// Its place in [`Shape::parts`].
    pub fn number(self) -> usize {
        match self {
            Part::Embedding => 0,
            Part::Output => 1,
            Part::OutputBias => 2,
            Part::Input(layer) => 3 + 3 * layer,
            Part::Recurrent(layer) => 4 + 3 * layer,
            Part::Bias(layer) => 5 + 3 * layer,
        }
    }
}

impl Shape {
    /// What the trainer makes: about the most that fits in 600 KB.
    pub const TRAINED: Shape = Shape { embedding: 32, hidden: 192, layers: 2, read_layers: 2 };
    pub const MAX_LAYERS: usize = 4;
    /// The most hidden units, and the widest embedding.
    pub const MAX_WIDTH: usize = 512;

    pub fn gate_rows(&self) -> usize {
        GATES * self.hidden
    }

    /// The hidden units of all layers.
    pub fn units(&self) -> usize {
        self.layers * self.hidden
    }

    /// How many of the last units the output layer reads.
    pub fn features(&self) -> usize {
        self.read_layers * self.hidden
    }

    pub fn inputs(&self, layer: usize) -> usize {
        if layer == 0 { self.embedding } else { self.hidden }
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        let of_layer = |layer| [Part::Input(layer), Part::Recurrent(layer), Part::Bias(layer)];
        let first = [Part::Embedding, Part::Output, Part::OutputBias];
        first.into_iter().chain((0..self.layers).flat_map(of_layer))
    }

    pub fn dimensions(&self, part: Part) -> Vec<usize> {
        match part {
            Part::Embedding => vec![256, self.embedding],
            Part::Output => vec![NODES, self.features()],
            Part::OutputBias => vec![NODES],
            Part::Input(layer) => vec![self.gate_rows(), self.inputs(layer)],
            Part::Recurrent(_) => vec![self.gate_rows(), self.hidden],
            Part::Bias(_) => vec![self.gate_rows()],
        }
    }
}
