//! The body of a request is a photo, and the response is JSON.

use std::io::Read;

use fseb::{Answer, Model, Policy};
use serde_json::{Value, json};
use tiny_http::{Response, Server};

pub(crate) const WORKERS: usize = 4;
const MAX_BYTES: u64 = 50 << 20;

/// Answers until the server has been unblocked once for each worker. The workers share the model, without a lock.
pub(crate) fn serve(model: &Model, server: &Server) {
    let work = || {
        for mut request in server.incoming_requests() {
            let response = match answer(model, request.as_reader()) {
                Ok(answer) => Response::from_string(answer.to_string()),
                Err(error) => {
                    Response::from_string(json!({ "error": error.to_string() }).to_string()).with_status_code(400)
                }
            };
            // A client that has left needs no answer.
            let _ = request.respond(response);
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
}

fn answer(model: &Model, body: impl Read) -> Result<Value, Box<dyn std::error::Error>> {
    let mut photo = Vec::new();
    body.take(MAX_BYTES).read_to_end(&mut photo)?;
    let prediction = model.predict_photos(&[photo], &Policy::default())?.remove(0)?;
    let (Answer::Class { class, probabilities, .. }, Some(classes)) = (&prediction.answer, model.classes()) else {
        return Err("the model is not a classifier".into());
    };
    Ok(json!({
        "prediction": classes[*class],
        "confidence": probabilities[*class],
        "uncertainty": prediction.uncertainty,
        "abstain": prediction.abstain.map(|reason| reason.to_string()),
    }))
}
