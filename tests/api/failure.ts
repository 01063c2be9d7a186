import { expect } from '@jest/globals';

/** Matches a LanewiseError by its code and message. */
export function failure(code: string, message: RegExp | string = ''): Error {
  const text = typeof message === 'string' ? expect.stringContaining(message) : expect.stringMatching(message);
  return expect.objectContaining({ name: 'LanewiseError', code, message: text }) as unknown as Error;
}
