// The form and its answers. `served.js` or `local.js` follows this in one script, and calls `start`.
/* exported start */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} kind
 * @property {string[]} [categories]
 * @property {[number, number]} [range]
 *
 * @typedef {{error?: string, predictions?: Answer[]}} Reply
 *
 * @typedef {object} Model The description of the model, and the way to ask it.
 * @property {"table" | "photo"} input
 * @property {string | null} target
 * @property {string[] | null} classes
 * @property {string[] | null} tags
 * @property {Column[]} columns
 * @property {number} coverage
 * @property {{cost?: object}} decision
 * @property {(input: object | File) => Promise<Reply>} ask Takes one row or one photo.
 *
 * @typedef {{column: string, kind: "missing" | "unreadable" | "out-of-range" | "cut"}} Remark
 *
 * @typedef {object} Answer One prediction. It also has the key `p_CLASS` for each class or tag.
 * @property {string | number | null} prediction
 * @property {boolean} abstain
 * @property {string | null} reason
 * @property {Remark[]} remarks
 * @property {number} confidence
 * @property {string[]} set
 * @property {number | null} lower
 * @property {number | null} upper
 * @property {string} [because]
 *
 * @typedef {object} Field
 * @property {Column} column
 * @property {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
 * @property {HTMLElement} problem Says why its value cannot be read.
 */

const MOST_OPTIONS = 100;
const MOST_CLASSES = 5;
const STORAGE_KEY = "fseb-fields";
/** These reasons concern the answer. Any other concerns the input, for which the model then promises nothing. */
const REASONS_OF_FAMILIAR_INPUTS = /^(ambiguous|imprecise|risky|costly)/;
/** @type {Record<string, string>} */
const KINDS = { number: "a number", date: "a date", time: "a time of day" };

/** Only the answer to the latest request, for the input as it now is, may be shown as current. */
let latestRequest = 0;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;
/** @param {number | null} value */
const number = (value) => value?.toLocaleString(undefined, { maximumSignificantDigits: 5 }) ?? "no limit";

/**
 * Strings among the children become text nodes, so no text of a user is ever read as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text */
const paragraph = (text) => element("p", {}, text);

/**
 * A number is typed as text, since a browser's field for numbers silently drops what it does not like.
 * @param {Column} column
 * @returns {Field["control"]}
 */
function controlFor({ kind, categories, range }) {
  if (kind === "text") return element("textarea", { rows: 4 });
  if (kind === "number") return element("input", { placeholder: range?.join(" to ") ?? "" });
  if (categories?.length && categories.length <= MOST_OPTIONS) {
    const options = categories.map((value) => element("option", { value }, value));
    return element("select", {}, ...options, element("option", { value: "" }, "(missing)"));
  }
  const example = { date: "2026-01-31", time: "14:30" }[kind] ?? categories?.[0];
  return element("input", { placeholder: example ? `such as ${example}` : "" });
}

/**
 * @param {Model} model
 * @param {string[]} classes The names of the classes, or of the tags.
 * @param {Answer} answer
 */
function describeClasses(model, classes, answer) {
  const probabilities = /** @type {Record<string, number>} */ (/** @type {unknown} */ (answer));
  const shares = classes.map((name) => ({ name, value: probabilities[`p_${name}`] }));
  shares.sort((a, b) => b.value - a.value);
  // Every tag of the answer is shown, however many it has.
  const rows = shares.filter(({ value }, rank) => rank < MOST_CLASSES || value > 0.5).map(({ name, value }) => {
    const cells = [name, element("meter", { value }), percent(value)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  /** @type {HTMLElement[]} */
  const parts = [element("table", {}, ...rows)];
  if (model.decision.cost && shares[0].name !== answer.prediction) {
    const mistakes = "since some mistakes were said to cost more than others";
    parts.unshift(paragraph(`${shares[0].name} is likelier, but ${answer.prediction} is the safer answer, ${mistakes}.`));
  }
  return parts;
}

/**
 * The coverage is a rate over many inputs, and must not read as the confidence in this one. It is not given where the model
 * abstains, since an input that it is unsure of may also be unlike those of training.
 * @param {Model} model
 * @param {Answer} answer
 */
function describeRange(model, answer) {
  const misses = `about ${Number((100 * (1 - model.coverage)).toPrecision(2))} in 100`;
  if (model.tags) {
    const list = `Not ruled out: ${answer.set.join(", ") || "no tag"}.`;
    return answer.abstain ? list : `${list} Over many inputs like those of training, ${misses} such lists miss a true tag.`;
  }
  const rate = model.classes ? `${misses} such lists miss the true class` : `${misses} such ranges miss the true value`;
  const range = model.classes
    ? `Not ruled out: ${answer.set.join(", ")}.`
    : `Likely range: from ${number(answer.lower)} to ${number(answer.upper)}.`;
  return answer.abstain ? range : `${range} Over many inputs like those of training, ${rate}.`;
}

/**
 * @param {Model} model
 * @param {Remark[]} remarks
 */
function describeRemarks(model, remarks) {
  /** @param {Remark["kind"]} kind */
  const columnsWith = (kind) => model.columns.filter(({ name }) => remarks.some((r) => r.column === name && r.kind === kind));
  /** @type {[string, string[]][]} */
  const lists = [
    ["Taken as missing", columnsWith("missing").map(({ name }) => name)],
    ["Outside the range of training", columnsWith("out-of-range").map(({ name, range }) => `${name} (${range?.join(" to ")})`)],
    ["Too long, so only the beginning was read", columnsWith("cut").map(({ name }) => name)],
  ];
  return lists.filter(([, names]) => names.length).map(([title, names]) => paragraph(`${title}: ${names.join(", ")}.`));
}

/**
 * @param {Model} model
 * @param {Answer} answer
 */
function describe(model, answer) {
  let prediction = typeof answer.prediction === "number" ? number(answer.prediction) : answer.prediction;
  if (model.tags) prediction = prediction?.replaceAll("|", ", ") || "no tag";
  /** @type {HTMLElement[]} */
  const parts = [element("h2", {}, answer.abstain ? "The model abstains" : `Prediction: ${prediction}`)];
  if (answer.abstain) parts.push(paragraph(`Reason: ${answer.reason}.`));
  parts.push(...describeRemarks(model, answer.remarks));
  if (answer.reason && !REASONS_OF_FAMILIAR_INPUTS.test(answer.reason)) {
    return [...parts, paragraph("Nothing that the model says of such an input can be relied on.")];
  }
  if (answer.abstain) parts.push(paragraph(`Its best guess is ${prediction}.`));
  const names = model.classes ?? model.tags;
  if (names) parts.push(...describeClasses(model, names, answer));
  if (model.tags) parts.push(paragraph(`The chance that no tag is wrong or missing is ${percent(answer.confidence)}.`));
  parts.push(paragraph(describeRange(model, answer)));
  if (answer.because) parts.push(paragraph(`Explanation: ${answer.because}`));
  return parts;
}

/**
 * @param {string} className
 * @param {HTMLElement[]} parts
 */
function show(className, parts) {
  byId("status").textContent = "";
  Object.assign(byId("result"), { className }).replaceChildren(...parts);
  byId("result").scrollIntoView({ block: "nearest" });
}

/** @param {string} message */
const showError = (message) => show("error", [paragraph(message)]);

/**
 * Marks what is shown as being of an earlier input, and returns the number of the request that may replace it.
 * @param {string} status
 */
function outdate(status) {
  byId("result").classList.add("stale");
  byId("status").textContent = status;
  return ++latestRequest;
}

/**
 * @param {Model} model
 * @param {object | File} input
 * @returns {Promise<Answer | undefined>} There is none after an error, which is shown, or if the input has changed since.
 */
async function predict(model, input) {
  const request = outdate("Waiting for the model…");
  const reply = await model.ask(input);
  if (request !== latestRequest) return undefined;
  if (reply.error) showError(`No prediction: ${reply.error}.`);
  return reply.predictions?.[0];
}

/**
 * @param {Model} model
 * @param {Answer} answer
 */
function showAnswer(model, answer) {
  show(answer.abstain || answer.remarks.length ? "doubtful" : "", describe(model, answer));
}

/**
 * @param {Field} field
 * @param {string} problem This is empty if there is none.
 */
function mark({ control, problem: note }, problem) {
  control.setAttribute("aria-invalid", String(problem !== ""));
  note.textContent = problem;
}

/**
 * @param {Model} model
 * @param {Field[]} fields
 */
async function submit(model, fields) {
  const row = Object.fromEntries(fields.map(({ column, control }) => [column.name, control.value || null]));
  const answer = await predict(model, row);
  if (!answer) return;
  const names = answer.remarks.filter(({ kind }) => kind === "unreadable").map(({ column }) => column);
  for (const field of fields) {
    mark(field, names.includes(field.column.name) ? `This cannot be read as ${KINDS[field.column.kind]}.` : "");
  }
  if (names.length) showError(`No prediction: please correct ${names.join(", ")}.`);
  else showAnswer(model, answer);
}

/** @param {Model} model */
function offerForm(model) {
  // The fields are made after the page has loaded, so the browser does not fill them in again after "Back".
  const typed = new Map(history.state?.[STORAGE_KEY]);
  const fields = model.columns.map((column) => {
    const field = { column, control: controlFor(column), problem: element("small", {}) };
    if (typed.has(column.name)) field.control.value = typed.get(column.name);
    const className = column.kind === "text" ? "wide" : "";
    byId("fields").append(element("label", { className }, column.name, field.control, field.problem));
    return field;
  });
  const remember = () => history.replaceState({ [STORAGE_KEY]: fields.map((f) => [f.column.name, f.control.value]) }, "");
  byId("about").textContent = `It predicts ${model.target}. A field that you leave empty is a missing value.`;
  byId("form").hidden = false;
  byId("form").onchange = remember;
  byId("form").oninput = (event) => {
    fields.filter(({ control }) => control === event.target).forEach((field) => mark(field, ""));
    outdate(byId("result").hasChildNodes() ? "The input has changed. Press Predict for its answer." : "");
  };
  byId("form").onsubmit = (event) => {
    event.preventDefault();
    remember();
    submit(model, fields);
  };
}

/** @param {Model} model */
function offerPhoto(model) {
  const photo = /** @type {HTMLImageElement} */ (byId("photo"));
  const chooser = /** @type {HTMLInputElement} */ (byId("file"));
  /** @param {File | undefined} file */
  const send = async (file) => {
    if (!file) return;
    URL.revokeObjectURL(photo.src);
    Object.assign(photo, { src: URL.createObjectURL(file), hidden: false });
    const answer = await predict(model, file);
    if (answer) showAnswer(model, answer);
  };
  byId("about").textContent = model.tags
    ? `It gives a photo any of ${model.tags.length} tags.`
    : `It sorts photos into ${model.classes?.length} classes.`;
  byId("drop").hidden = false;
  photo.onerror = () => (photo.hidden = true);
  chooser.onchange = () => send(chooser.files?.[0]);
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    send(event.dataTransfer?.files[0]);
  };
}

/** @param {Promise<Model>} loading If it fails, its message is shown. */
async function start(loading) {
  try {
    const model = await loading;
    (model.input === "photo" ? offerPhoto : offerForm)(model);
  } catch (error) {
    byId("about").textContent = "";
    showError(/** @type {Error} */ (error).message);
  }
}
