import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

import { BuildTree } from './cmake.js';
import { projectRoot } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

export interface Counts {
  passed: number;
  failed: number;
  skipped: number;
}

export interface CppTestOptions {
  /** Regular expressions over the paths of the *_test.cpp files. Only those that match are built. */
  patterns?: readonly string[];
  /** A wildcard over the test cases' names. */
  case?: string;
  relaxed?: boolean;
  /** Builds natively, with this value of -fsanitize. */
  sanitize?: string;
  /** With `sanitize`: builds only the thread pool and its tests. */
  pool?: boolean;
}

/** Builds and runs the C++ tests. */
export function runCppTests(options: CppTestOptions): Counts {
  const toolchain = findToolchain();
  if (options.relaxed && !toolchain.nodeHasRelaxedSimd) {
    console.error('The relaxed C++ tests (skipped: they need conda, or Node.js 22 or later)');
    return { passed: 0, failed: 0, skipped: 1 };
  }
  const tree = options.sanitize ? BuildTree.native(toolchain, options.sanitize) : BuildTree.wasm(toolchain);
  const target = options.pool ? 'tests_pool' : options.relaxed ? 'tests_relaxed' : 'tests_plain';
  tree.configure({ LANEWISE_TESTS: options.patterns?.join('|') ?? '' });
  tree.build([target]);

  const output = join(tree.folder, target);
  const [program, ...args]: string[] = options.sanitize ? [output] : [toolchain.node, `${output}.cjs`];
  args.push('--no-intro', '--no-colors', `--test-case=${options.case ?? '*'}`);
  const { status, stdout } = spawnSync(program, args, {
    cwd: projectRoot,
    stdio: ['ignore', 'pipe', 2],
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  process.stdout.write(stdout);

  const [, passed = 0, failed = 0] = /test cases:.*?(\d+) passed \|\s*(\d+) failed/.exec(stdout)?.map(Number) ?? [];
  // A crash prints no summary, a leak is reported after it, and a pattern may match nothing.
  const broken = status !== 0 || passed === 0;
  return { passed, failed: Math.max(failed, Number(broken)), skipped: 0 };
}
