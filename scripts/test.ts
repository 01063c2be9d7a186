// Builds the package and runs all tests. --ci adds the linters and the sanitizers, and fails on a skipped test.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { runCppTests, type Counts } from './doctest.js';
import { main, projectRoot, run } from './process.js';

type Stage = [name: string, body: () => Counts | void];

function runJest(): Counts {
  const file = join(projectRoot, 'build', 'jest-results.json');
  rmSync(file, { force: true });
  let broken = false;
  try {
    run('npm', ['run', '-s', 'test:js', '--', '--json', `--outputFile=${file}`]);
  } catch {
    broken = true;
  }
  const results = JSON.parse(readFileSync(file, 'utf8')) as Record<string, number>;
  return {
    passed: results.numPassedTests,
    failed: Math.max(results.numFailedTests + results.numRuntimeErrorTestSuites, Number(broken)),
    skipped: results.numPendingTests + results.numTodoTests,
  };
}

function runStage([name, body]: Stage): Counts {
  console.error(`\n== ${name}`);
  const start = performance.now();
  try {
    return body() ?? { passed: 0, failed: 0, skipped: 0 };
  } catch (error) {
    console.error(String(error));
    return { passed: 0, failed: 1, skipped: 0 };
  } finally {
    console.error(`== ${name}: ${((performance.now() - start) / 1000).toFixed()} s`);
  }
}

await main(() => {
  const { ci } = parseArgs({ options: { ci: { type: 'boolean' } } }).values;
  const build = runStage(['Build', () => run('npm', ['run', '-s', 'build'])]);
  const stages: Stage[] = [
    ['C++ tests, plain SIMD', () => runCppTests({})],
    ['C++ tests, relaxed SIMD', () => runCppTests({ relaxed: true })],
    ['The module whose allocations fail', () => run('npm', ['run', '-s', 'build:faults'])],
    ['Jest', runJest],
  ];
  if (ci) {
    stages.push(
      ['C++ tests, native with sanitizers', () => runCppTests({ sanitize: 'address,undefined' })],
      ['The thread pool under ThreadSanitizer', () => runCppTests({ sanitize: 'thread', pool: true })],
      ['Lint', () => run('npm', ['run', '-s', 'lint'])],
    );
  }
  const counts = build.failed > 0 ? [build] : stages.map(runStage);

  const sum = (key: keyof Counts): number => counts.reduce((total, stage) => total + stage[key], 0);
  const [failed, skipped] = ci ? [sum('failed') + sum('skipped'), 0] : [sum('failed'), sum('skipped')];
  console.log(`\n${sum('passed')} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`);
  if (failed > 0) process.exitCode = 1;
});
