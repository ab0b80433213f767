// Connects the page to the server that it came from.
/* global number, start */

/** @returns {Promise<Model>} */
async function connectToServer() {
  const description = await fetch("model")
    .then((response) => response.json())
    .catch(() => undefined);
  if (!description?.limits) throw new Error("The server did not describe its model. Load the page again.");

  /** @type {Model["ask"]} */
  async function ask(input) {
    const body = input instanceof File ? input : JSON.stringify({ rows: [input] });
    const limit = description.limits.body_bytes;
    if (new Blob([body]).size > limit) {
      const size = `${number(Number((limit / 1e6).toPrecision(2)))} MB`;
      return { error: `the ${input instanceof File ? "photo" : "text"} is too large, as the server takes up to ${size}` };
    }
    const sent = fetch(`predict?remarks=true&explain=${description.can_explain}`, { method: "POST", body });
    return sent.then((response) => response.json()).catch(() => ({ error: "the server did not answer" }));
  }
  return { ...description, ask };
}

start(connectToServer());
