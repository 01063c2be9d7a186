import { LanewiseError, quote, show } from './errors.js';
import { isPlainObject } from './ffi/tape.js';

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
export const abortSignal = rule(
  'an AbortSignal',
  (value) => typeof (value as Partial<AbortSignal> | null)?.throwIfAborted === 'function',
);

export function recordOf(expected: string, accepts: (value: unknown) => boolean): Rule {
  return [expected, (value) => isPlainObject(value) && Object.values(value).every(accepts)];
}

/** Refuses an option that is unknown or breaks its rule. An undefined one counts as left out. */
export function checkOptions(owner: string, options: unknown, rules: Readonly<Record<string, Rule>>): void {
  if (options === undefined) return;
  if (!isPlainObject(options)) {
    throw new LanewiseError(
      'INVALID_OPTION',
      `the options of ${owner} must be a plain object, but got ${show(options)}.`,
    );
  }
  for (const [name, value] of Object.entries(options)) {
    const found = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!found) {
      const valid = Object.keys(rules).join(', ');
      throw new LanewiseError('INVALID_OPTION', `${owner} has no option ${quote(name)}. Valid options: ${valid}.`);
    }
    const [expected, accepts] = found;
    if (value !== undefined && !accepts(value)) {
      throw new LanewiseError('INVALID_OPTION', `the option "${name}" must be ${expected}, but got ${show(value)}.`);
    }
  }
}
