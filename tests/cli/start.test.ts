import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';

import { expect, test } from '@jest/globals';

import { DIGIT_MODEL } from '../support/digit.js';
import { projectRoot } from '../support/index.js';

function start(...args: string[]): string {
  const env = { ...process.env, INIT_CWD: dirname(DIGIT_MODEL) };
  return execFileSync(process.execPath, ['--import', 'tsx', 'scripts/start.ts', ...args], {
    cwd: projectRoot,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

test('with no arguments it reads the sample, and says how', () => {
  expect(start()).toMatch(/The digit is 7 .*\nTime: +[\d.]+ ms\nKernels: \w+.*\nThreads: \d/);
});

test('with arguments it runs a model on files named from where npm was started', () => {
  expect(start('digit.tflite', 'sample.png')).toMatch(/^sample.png .*\n.*class 7/);
});
