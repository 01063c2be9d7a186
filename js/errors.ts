/** A code's name and meaning never change. docs/api.md describes each. */
export type ErrorCode =
  | 'MODEL_FORMAT'
  | 'MODEL_INVALID'
  | 'UNSUPPORTED_OPERATOR'
  | 'UNSUPPORTED'
  | 'EXTERNAL_DATA'
  | 'LIMIT_EXCEEDED'
  | 'OUT_OF_MEMORY'
  | 'INPUT_MISSING'
  | 'INPUT_UNKNOWN'
  | 'INPUT_TYPE'
  | 'INPUT_SHAPE'
  | 'SHAPE_MISMATCH'
  | 'INVALID_VALUE'
  | 'INVALID_OPTION'
  | 'INVALID_ARGUMENT'
  | 'TIMEOUT'
  | 'DISPOSED'
  | 'BUSY'
  | 'CALLBACK'
  | 'INTERNAL'
  | 'FILE'
  | 'NETWORK'
  | 'WASM_LOAD'
  | 'WORKER';

const MAX_MESSAGE_LENGTH = 10_000;

/** Takes the user name, password and query out of each URL in a text, since messages end up in logs. */
export function withoutSecrets(text: string): string {
  if (!text.includes('://')) return text;
  return text.replace(/:\/\/[^\s"]*/g, (url) =>
    url.replace(/^:\/\/[^/?#]*@/, '://').replace(/[?#].*?([.:,;)]?)$/, '$1'),
  );
}

/** Every failure but an abort. The message names the cause and, where there is one, the cure. */
export class LanewiseError extends Error {
  override readonly name = 'LanewiseError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(withoutSecrets(String(message)), options);
    this.code = code;
  }
}

/** The built-in class of a value, such as "Float32Array". Unlike `instanceof`, it sees through realms. */
export function classOf(value: unknown): string {
  try {
    return Object.prototype.toString.call(value).slice(8, -1);
  } catch {
    return 'Object';
  }
}

/** Users' text as messages show it: quoted, shortened, with control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 300 ? `${text.slice(0, 300)}...` : text);
}

export function showDims(dims: readonly (number | string)[]): string {
  return `[${dims.join(', ')}]`;
}

/** Any value as messages show it. */
export function show(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'number' || typeof value === 'boolean' || value === undefined || value === null) {
    return String(value);
  }
  const name = classOf(value);
  return `${/^[AEIO]/.test(name) ? 'an' : 'a'} ${name}`;
}

// Anything can be thrown, such as a revoked proxy, which throws again at a touch. The functions below never do.

/** The message of whatever was thrown, in any realm. */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    if (typeof message !== 'string') return show(thrown);
    return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}...` : message;
  } catch {
    return show(thrown);
  }
}

/** The code of a `LanewiseError`, and undefined for all else. */
export function codeOf(thrown: unknown): ErrorCode | undefined {
  try {
    return thrown instanceof LanewiseError ? thrown.code : undefined;
  } catch {
    return undefined;
  }
}

/** What to throw for an error that came of reading a user's value, whose getters and proxies may throw anything. */
export function readingError(what: string, cause: unknown, code: ErrorCode = 'INVALID_ARGUMENT'): LanewiseError {
  if (codeOf(cause)) return cause as LanewiseError;
  return new LanewiseError(code, `could not read ${what}: ${messageOf(cause)}`, { cause });
}

export function noRoomError(bytes: number, cause: unknown): LanewiseError {
  return new LanewiseError('OUT_OF_MEMORY', `JavaScript has no room for ${bytes} more bytes.`, { cause });
}
