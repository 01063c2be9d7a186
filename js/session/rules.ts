import { isPlainObject } from '../values.js';
import {
  abortSignal,
  callback,
  flag,
  positiveInteger,
  positiveNumber,
  recordOf,
  type Rule,
  rule,
  text,
} from '../options.js';
import { LENT } from './lender.js';
import type { ImportOptions, LoadOptions, RunOptions } from './types.js';

const isString = (value: unknown): boolean => typeof value === 'string';
const isSize = (value: unknown): boolean => Number.isSafeInteger(value) && Number(value) >= 0;

const names = rule(
  'an array of one or more names',
  (value) => Array.isArray(value) && value.length > 0 && [...(value as unknown[])].every(isString),
);

export const IMPORT_RULES: Record<keyof ImportOptions, Rule> = {
  signature: text,
  dims: recordOf('an object of sizes by name', isSize),
  shapes: recordOf(
    'an object with an array of sizes and names for each input',
    (dims) => Array.isArray(dims) && dims.every((dim) => isSize(dim) || (isString(dim) && dim !== '...')),
  ),
  outputs: names,
  externalData: ['an object of files by location', isPlainObject],
  cache: rule(
    "true, false, or a cache's name or folder",
    (value) => value !== '' && /^(boolean|string)$/.test(typeof value),
  ),
  fetch: callback,
  signal: abortSignal,
  onProgress: callback,
};

export const LOAD_RULES: Record<keyof LoadOptions, Rule> = {
  threads: positiveInteger,
  backends: rule(
    'an array of one or more backend ids',
    (value) => Array.isArray(value) && value.length > 0 && value.every(isString),
  ),
  backendOptions: recordOf('an object with an object of options for each backend', isPlainObject),
  memoryPolicy: rule('"normal" or "minimize"', (value) => value === 'normal' || value === 'minimize'),
  memoryLimit: positiveInteger,
  state: rule(
    '"auto", or an object of output names by input name',
    (value) => value === 'auto' || value === LENT || (isPlainObject(value) && Object.values(value).every(isString)),
  ),
  worker: flag,
  ...IMPORT_RULES,
};

export const SYNC_RUN_RULES = { timeout: positiveNumber, observe: callback, outputs: names };

export const RUN_RULES: Record<keyof RunOptions, Rule> = { signal: abortSignal, ...SYNC_RUN_RULES, transfer: flag };
