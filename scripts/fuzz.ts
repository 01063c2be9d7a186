// Fuzzes one target natively, and then replays its corpus and findings in wasm too.
//
//   fuzz.ts onnx|tflite|mxnet|calls [--minutes N] [--no-replay]
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { BuildTree } from './cmake.js';
import { replay } from './fuzz/replay.js';
import { makeSeeds, MAX_INPUT_BYTES, saveInputs, TARGETS } from './fuzz/seeds.js';
import { main, projectRoot } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

const FUZZER_FLAGS = [
  '-timeout=10',
  '-malloc_limit_mb=256',
  '-entropic_scale_per_exec_time=1',
  '-print_funcs=0',
  '-print_final_stats=1',
  `-max_len=${MAX_INPUT_BYTES}`,
];
const ASAN_OPTIONS = 'malloc_context_size=2:quarantine_size_mb=16';

const filesIn = (folder: string): string[] => readdirSync(folder).map((name) => join(folder, name));

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { minutes: { type: 'string', default: '20' }, 'no-replay': { type: 'boolean' } },
    allowPositionals: true,
  });
  const target = TARGETS.find((name) => name === positionals.join());
  if (!target) throw new Error(`Name one target: ${TARGETS.join(', ')}.`);
  const seconds = Math.ceil(Number(values.minutes) * 60);
  if (!Number.isSafeInteger(seconds) || seconds < 0) throw new Error('--minutes takes a number, 0 or more.');

  const folderOf = (part: string): string => join(projectRoot, 'build', 'fuzz', part, target);
  const [corpus, findings] = [folderOf('corpus'), folderOf('findings')];
  if (!existsSync(corpus)) saveInputs(corpus, await makeSeeds(target, folderOf('models')));
  mkdirSync(findings, { recursive: true });

  const toolchain = findToolchain();
  const tree = BuildTree.fuzz(toolchain);
  tree.configure();
  tree.build(['fuzzer', 'replay_plain']);
  const env = { ...toolchain.env, ASAN_OPTIONS, LANEWISE_FUZZ_TARGET: target, LANEWISE_FUZZ_FINDINGS: findings };
  // A crash ends the process, and the search goes on in another.
  const end = performance.now() + seconds * 1000;
  for (let left = seconds; left > 0; left = Math.floor((end - performance.now()) / 1000)) {
    const before = filesIn(findings).length;
    const args = [...FUZZER_FLAGS, `-max_total_time=${left}`, `-artifact_prefix=${findings}/`, corpus];
    const { error, status } = spawnSync(join(tree.folder, 'fuzzer'), args, { env, stdio: [0, 2, 2] });
    if (error) throw error;
    if (status === 0) break;
    if (filesIn(findings).length === before) throw new Error('The fuzzer stopped without a new finding.');
  }

  const found = filesIn(findings);
  console.log(`${found.length} findings in ${findings}`);
  const faults = values['no-replay'] ? 0 : replay(toolchain, [...found, ...filesIn(corpus)]);
  if (found.length + faults > 0) process.exitCode = 1;
});
