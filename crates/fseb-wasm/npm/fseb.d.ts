/** The contents of a file. */
export type Bytes = ArrayBuffer | ArrayBufferView;

/** The three files of a model's folder. */
export type ModelFiles = Record<"model.json" | "calibration.json" | "weights.safetensors", Bytes>;

/**
 * A value of each column. A string is read as the cell of a file is, and a `Date` as its time in UTC. A key that is absent,
 * `null` or `NaN` is a missing value, and keys that the model does not read are ignored.
 */
export type Row = Record<string, unknown>;

/** What is asked of a prediction. The names are those of the command's flags, and the defaults are the model's own. */
export interface Options {
  /** How often a set or an interval should hold the truth. */
  coverage?: number;
  /** The share of ordinary inputs to abstain on. */
  abstain_rate?: number;
  /** Whether sets keep their coverage for each class, or only overall. */
  sets?: "per-class" | "overall";
  /** Adds `because`, which takes many times as long. */
  explain?: boolean;
  /** Adds `remarks`. */
  remarks?: boolean;
  /** For a number, adds the key `q_LEVEL` for each of these levels. */
  quantiles?: number[];
  /** The highest share of the answers that may be wrong. An exported model refuses any change to this and the next five. */
  max_error?: number;
  /** A number that misses by more than this is wrong. */
  tolerance?: number;
  /** What a wrong answer costs, by the true class, and perhaps by the answer. */
  cost?: Record<string, number | Record<string, number>>;
  /** Abstains where the expected cost of answering is above this. */
  abstain_cost?: number;
  /** The share of one class that must be found. */
  min_recall?: Record<string, number>;
  /** The share of the inputs that each of these classes now makes up. */
  base_rate?: Record<string, number>;
}

/** The answer for one input. If it could not be read at all, it abstains with a reason, and the other values are `null`. */
export interface Prediction {
  /** The place of a row among the inputs, from 1. */
  row?: number;
  /** A photo that is given as bytes has no path. */
  path?: null;
  /** The class, the number, or the tags joined by `|`. It is there even if the model abstains. */
  prediction: string | number | null;
  /** About −log₁₀ of the share of ordinary inputs that are as doubtful. */
  uncertainty: number | null;
  /** Whether the answer must not be relied on. */
  abstain: boolean;
  reason: string | null;
  /** The probability that the class is right, or that all the tags are. */
  confidence?: number | null;
  /** The classes or tags that are not ruled out. */
  set?: string[] | null;
  [probability: `p_${string}`]: number | null;
  std?: number | null;
  /** An end of the interval is `null` if it is unbounded. */
  lower?: number | null;
  upper?: number | null;
  [quantile: `q_${string}`]: number | null;
  because?: string | null;
  remarks?: { column: string; kind: "missing" | "unreadable" | "out-of-range" | "cut" }[];
}

/** A column that the model reads. */
export interface Column {
  name: string;
  kind: "number" | "date" | "time" | "category" | "text";
  /** The common categories, the most frequent first. */
  categories?: string[];
  /** Round numbers between which those of training lay. */
  range?: [number, number];
  /** The offset from UTC, in minutes, that its times are converted to. */
  utc_offset?: number;
}

export interface Description {
  input: "table" | "photo";
  task: "classify" | "regress" | "tags";
  target: string | null;
  classes: string[] | null;
  tags: string[] | null;
  columns: Column[];
  coverage: number;
  /** It is `null` if the decision takes its place. */
  abstain_rate: number | null;
  decision: Options;
  training_scores: Record<string, number>;
  can_explain: boolean;
}

/** A loaded model. Its memory is freed with the object. */
export interface Model {
  readonly description: Description;
  /** Predicts rows, or the files of photos. It blocks until it is done, so a page should call it in a worker. */
  predict(inputs: readonly (Row | Bytes)[], options?: Options): Prediction[];
  /** Says in words what the model has too few held-out examples to promise under these options. */
  shortfalls(options?: Options): string[];
}

/** Loads a model from the URL of its folder, from its path in Node.js, or from the contents of its files. */
export function load(source: string | URL | ModelFiles): Promise<Model>;
