// Connects the page to a model that runs in this browser. It runs in a worker, so that the page stays responsive.
/* global start */

/** @returns {Promise<Model>} */
async function connectToWorker() {
  if (location.protocol === "file:") {
    throw new Error("A browser does not load a model from a file. Serve this folder, as `python3 -m http.server` does.");
  }
  const worker = new Worker("worker.js", { type: "module" });
  /** @type {((reply: any) => void)[]} The worker replies in order, and first describes its model. */
  const waiting = [];
  const nextReply = () => new Promise((resolve) => waiting.push(resolve));
  worker.onmessage = ({ data }) => waiting.shift()?.(data);
  worker.onerror = () => waiting.shift()?.({ error: "its scripts did not load" });

  const { error, description } = await nextReply();
  if (error) throw new Error(`The model cannot run: ${error}.`);

  /** @type {Model["ask"]} */
  function ask(input) {
    worker.postMessage(input);
    return nextReply();
  }
  return { ...description, ask };
}

start(connectToWorker());
