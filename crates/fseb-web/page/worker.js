// Runs the model of an exported page. It describes the model, and then replies to each row or photo in turn.

import { load } from "./fseb.js";

/**
 * @param {import("./fseb.js").Model} model
 * @param {import("./fseb.js").Row | File} input
 */
async function replyTo(model, input) {
  const inputs = [input instanceof File ? await input.arrayBuffer() : input];
  const predictions = model.predict(inputs, { remarks: true, explain: model.description.can_explain });
  return predictions[0].prediction === null ? { error: predictions[0].reason } : { predictions };
}

/** @param {Error} error */
const report = (error) => postMessage({ error: error.message });

load(new URL(".", import.meta.url)).then((model) => {
  let earlier = Promise.resolve();
  onmessage = ({ data }) => {
    earlier = earlier.then(() => replyTo(model, data)).then((reply) => postMessage(reply), report);
  };
  postMessage({ description: model.description });
}, report);
