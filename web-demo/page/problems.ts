import { LanewiseError, type ErrorCode } from 'lanewise';

import { GuessError } from '../../js/workbench/first-run.js';
import { messageOf } from '../../js/workbench/format.js';

/** What a visitor is told, and what a programmer may unfold below it. */
export interface Problem {
  text: string;
  detail?: string;
}

const MISFIT = 'What the model was given does not fit it. Try another file or size.';
const LACKING = 'This model uses something that Lanewise cannot run yet.';
const TOO_LARGE = 'This needs more memory than a page may have. Try a smaller model or input.';
const BROKEN_PAGE = 'A part of this page did not load. Check your connection, and reload it.';

const BY_CODE: Partial<Record<ErrorCode, string>> = {
  MODEL_FORMAT: 'That file is not an ONNX, TFLite or MXNet model.',
  MODEL_INVALID: "The model's file is damaged or incomplete. Try downloading it again.",
  UNSUPPORTED_OPERATOR: LACKING,
  UNSUPPORTED: LACKING,
  EXTERNAL_DATA: 'This model keeps its weights in other files. Choose them together with it.',
  LIMIT_EXCEEDED: TOO_LARGE,
  OUT_OF_MEMORY: TOO_LARGE,
  INPUT_TYPE: MISFIT,
  INPUT_SHAPE: MISFIT,
  SHAPE_MISMATCH: MISFIT,
  INVALID_VALUE: MISFIT,
  INVALID_OPTION: 'The settings do not suit this model. Try changing them back.',
  FILE: 'The file could not be read. Choose it again.',
  NETWORK: 'The model could not be downloaded. Check your connection, and try again.',
  WASM_LOAD: BROKEN_PAGE,
  WORKER: BROKEN_PAGE,
};

export function explain(error: unknown): Problem {
  if (error instanceof GuessError)
    return { text: `${error.message} Type the size that it was made for.`, detail: error.detail };
  const unexpected = 'Something went wrong. Reloading the page may help.';
  if (error instanceof LanewiseError)
    return { text: BY_CODE[error.code] ?? unexpected, detail: `${error.code}: ${error.message}` };
  // The page's own errors are plain ones, and are written for visitors.
  if (!(error instanceof Error) || error.name !== 'Error') return { text: unexpected, detail: String(error) };
  return { text: error.message, detail: error.cause === undefined ? undefined : messageOf(error.cause) };
}

/** Has a failure name the file. */
export async function readFile<Result>(file: File, parse: (bytes: Uint8Array) => Result): Promise<Result> {
  try {
    return parse(new Uint8Array(await file.arrayBuffer()));
  } catch (error) {
    throw new Error(`${file.name} cannot be used: ${messageOf(error)}`);
  }
}
