import { LanewiseError, quote, readingError, show } from './errors.js';
import { isPlainObject } from './values.js';

/** What an option must be, in words and as a test. */
export type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];

export function rule(expected: string, accepts: (value: unknown) => boolean): Rule {
  return [expected, accepts];
}

export const flag = rule('true or false', (value) => typeof value === 'boolean');
export const text = rule('a string', (value) => typeof value === 'string');
export const callback = rule('a function', (value) => typeof value === 'function');
export const positiveInteger = rule('a positive integer', (value) => Number.isSafeInteger(value) && Number(value) > 0);
export const positiveNumber = rule('a positive number', (value) => typeof value === 'number' && value > 0);
export const abortSignal = rule('an AbortSignal', (value) =>
  (['throwIfAborted', 'addEventListener', 'removeEventListener'] as const).every(
    (method) => typeof (value as Partial<AbortSignal> | null)?.[method] === 'function',
  ),
);

/** As deep as any option goes: `input.quantization.scales`. */
const COPIED_LEVELS = 3;

export function recordOf(expected: string, accepts: (value: unknown) => boolean): Rule {
  return [expected, (value) => isPlainObject(value) && Object.values(value).every(accepts)];
}

function copyOf(value: unknown, levels: number): unknown {
  if (levels === 0) return value;
  if (Array.isArray(value)) return value.map((item) => copyOf(item, levels - 1));
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copyOf(item, levels - 1)]));
}

function readOption(owner: string, name: string, given: unknown, rules: Readonly<Record<string, Rule>>): unknown {
  const found = Object.hasOwn(rules, name) ? rules[name] : undefined;
  if (!found) {
    const valid = Object.keys(rules).join(', ');
    throw new LanewiseError('INVALID_OPTION', `${owner} has no option ${quote(name)}. Valid options: ${valid}.`);
  }
  const [expected, accepts] = found;
  const value = found === abortSignal ? given : copyOf(given, COPIED_LEVELS);
  if (value === undefined || accepts(value)) return value;
  throw new LanewiseError('INVALID_OPTION', `the option "${name}" must be ${expected}, but got ${show(value)}.`);
}

/**
 * Refuses an option that is unknown or breaks its rule. An undefined one counts as left out. Returns a copy, which
 * has no getters or proxies, and which the caller cannot change.
 */
export function readOptions<T extends object>(
  owner: string,
  options: T | undefined,
  rules: Readonly<Record<string, Rule>>,
): Partial<T> {
  const copy: Record<string, unknown> = {};
  try {
    if (options !== undefined && !isPlainObject(options)) {
      throw new LanewiseError(
        'INVALID_OPTION',
        `the options of ${owner} must be a plain object, but got ${show(options)}.`,
      );
    }
    if (options) for (const name of Object.keys(options)) copy[name] = readOption(owner, name, options[name], rules);
  } catch (cause) {
    throw readingError(`the options of ${owner}`, cause, 'INVALID_OPTION');
  }
  return copy as Partial<T>;
}
