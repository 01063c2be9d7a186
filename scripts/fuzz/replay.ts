// Runs inputs natively and in wasm, where size_t has 32 bits, and compares what comes of them.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

import { BuildTree } from '../cmake.js';
import type { Toolchain } from '../toolchain/toolchain.js';

const FAULT = 'FAULT';
const DEPENDS_ON_BUILD = /TIMEOUT|OUT_OF_MEMORY/;
const BATCH = 200;
const BATCH_TIMEOUT = 120_000;

/** One outcome for each file. After a crash or a hang, the program starts again at the next. */
function outcomesOf([program, ...args]: readonly string[], files: readonly string[], env: NodeJS.ProcessEnv): string[] {
  const outcomes: string[] = [];
  while (outcomes.length < files.length) {
    const batch = files.slice(outcomes.length, outcomes.length + BATCH);
    const { status, stdout, stderr, error } = spawnSync(program, args, {
      input: batch.join('\n'),
      encoding: 'utf8',
      env: { ...env, UBSAN_OPTIONS: 'halt_on_error=1' },
      timeout: BATCH_TIMEOUT,
      maxBuffer: 1 << 28,
    });
    const lines = stdout.split('\n').slice(0, -1);
    // A leak is reported at the end, and is put down to the batch's last file.
    if (status !== 0) lines[Math.min(lines.length, batch.length - 1)] = `${FAULT}\n${error?.message ?? stderr}`;
    outcomes.push(...lines);
  }
  return outcomes;
}

/** Returns the number of faults, which it prints. */
export function replay(toolchain: Toolchain, files: readonly string[]): number {
  const [native, wasm] = [BuildTree.fuzz(toolchain), BuildTree.wasm(toolchain)];
  const variants = toolchain.nodeHasRelaxedSimd ? ['plain', 'relaxed'] : ['plain'];
  wasm.configure();
  wasm.build(variants.map((variant) => `replay_${variant}`));

  const expected = outcomesOf([join(native.folder, 'replay_plain')], files, toolchain.env);
  let faults = 0;
  const check = (build: string, outcomes: readonly string[]): void => {
    for (const [index, outcome] of outcomes.entries()) {
      const other = expected[index];
      const differs = outcome !== other && !other.startsWith(FAULT) && !DEPENDS_ON_BUILD.test(outcome + other);
      if (!differs && !outcome.startsWith(FAULT)) continue;
      faults++;
      console.log(`${files[index]}\n  ${build}: ${outcome}${differs ? `\n  native: ${other}` : ''}`);
    }
  };
  check('native', expected);
  for (const variant of variants) {
    const program = [toolchain.node, join(wasm.folder, `replay_${variant}.cjs`)];
    check(`wasm, ${variant}`, outcomesOf(program, files, toolchain.env));
  }
  console.log(`Replayed ${files.length} inputs natively and in wasm (${variants.join(', ')}): ${faults} faults.`);
  return faults;
}
