import { spawnSync } from 'node:child_process';

import { projectRoot } from '../../scripts/process.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { describeWhen, needsNode24 } from './requirements.js';

/** Runs a TypeScript file of the project, which must print one JSON value. */
export type ScriptRunner = <Result>(script: string, ...args: string[]) => Result;

function runnerFor(node: () => string): ScriptRunner {
  return (script, ...args) => {
    const { stdout, stderr } = spawnSync(node(), ['--import', 'tsx', script, ...args], {
      cwd: projectRoot,
      encoding: 'utf8',
    });
    if (stdout === '') throw new Error(`${script} printed nothing: ${stderr}`);
    return JSON.parse(stdout);
  };
}

/** Describes `body` for this Node.js, which in CI has only plain SIMD, and for the toolchain's, which has relaxed SIMD. */
export function describeBothModules(body: (run: ScriptRunner, isNode24: boolean) => void): void {
  describeWhen([], 'in this Node.js', () =>
    body(
      runnerFor(() => process.execPath),
      false,
    ),
  );
  describeWhen([needsNode24()], 'with relaxed SIMD', () =>
    body(
      runnerFor(() => findToolchain().node),
      true,
    ),
  );
}
