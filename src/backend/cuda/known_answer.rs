//! The small test that a device passes, once for each model and set of stages, before it is given
//! a real block.

use trex_base::{Error, Isa, Result};
use trex_mixing::CpuCoder;
use trex_mixing::model::{Layout, Model, Plan, Primer};
use trex_mixing::specimens::{listing, sample};

use crate::gpu::{CudaCoder, LstmKernel, StageSet};

/// Has `gpu` code a few hundred bytes both ways, and compares it with the scalar reference.
pub(super) fn examine(gpu: &mut CudaCoder, model: &'static Model, primer: &Primer) -> Result<()> {
    let question = Question::new(model, primer)?;
    let Question { plan, content, payload } = &question;
    let encode = |gpu: &mut CudaCoder, kernel| {
        gpu.force(kernel);
        let encoded = gpu.encode(&[(*plan, *primer, content)], &|_| {});
        gpu.force(None);
        encoded
    };
    // A real batch may choose any of the LSTM's kernels, so each must answer.
    let [first, others @ ..] = LstmKernel::ALL;
    let encoded = encode(gpu, Some(first))?;
    if StageSet::lstm_among(primer.stages).is_some() {
        for kernel in others {
            question.mark(&encode(gpu, Some(kernel))?, content)?;
        }
    }
    let Some(payload) = payload else {
        return question.mark(&encoded, content);
    };
    let mut decoded = vec![0; content.len()];
    match gpu.decode(&mut [(*plan, *primer, payload, &mut decoded)], &|_| {}) {
        Ok(()) | Err(Error::Corrupt(_) | Error::Truncated) => question.mark(&encoded, &decoded),
        Err(error) => Err(error),
    }
}

struct Question {
    plan: Plan,
    content: Vec<u8>,
    /// `None` if a prior misleads the model so far that the content does not shrink.
    payload: Option<Vec<u8>>,
}

impl Question {
    fn new(model: &'static Model, primer: &Primer) -> Result<Question> {
        // Several lanes and a repeat, so that the learned table and the matches take part.
        let mut content = sample(160).repeat(2);
        if model.alphabets {
            content.extend(listing(520));
        }
        let layout = Layout { lanes: Some(3), ..Layout::default() };
        let plan = Plan::new(model, layout, content.len())?;
        let payload = CpuCoder::new(Isa::Scalar)?.encode(&plan, primer, &content, &|_| {})?;
        Ok(Question { plan, content, payload })
    }

    fn mark(&self, encoded: &[Option<Vec<u8>>], decoded: &[u8]) -> Result<()> {
        match encoded {
            [payload] if *payload == self.payload && decoded == self.content => Ok(()),
            _ => Err(Error::Device("it gave a wrong answer to its first test".into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use trex_mixing::model::PlanKind;

    #[test]
    fn every_wide_model_has_a_question_with_one_right_answer() {
        for model in trex_mixing::model::MODELS.iter().filter(|model| model.kind == PlanKind::Wide)
        {
            let question = Question::new(model, &Primer::NONE).unwrap();
            assert!(question.plan.absorbs);
            let (payload, content) = (question.payload.as_ref().unwrap(), &question.content);
            let (alphabets, _) =
                trex_mixing::payload::split(&question.plan, &Primer::NONE, payload).unwrap();
            let longest =
                content.windows(2).map(|pair| alphabets.spell(pair[0], pair[1]).count()).max();
            assert_eq!(longest, Some(model.most_steps()));
            question.mark(&[Some(payload.clone())], content).unwrap();
            question.mark(&[Some(payload.clone())], &vec![0; content.len()]).unwrap_err();
            question.mark(&[Some(payload[1..].to_vec())], content).unwrap_err();
            question.mark(&[None], content).unwrap_err();
        }
    }
}
