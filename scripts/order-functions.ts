// Puts a linked module's functions in an order that compresses well. cmake/modules.cmake calls it:
//
//   order-functions.ts MODULE WASM_OPT [FEATURE...]
//
// gzip looks back only 32 KB, so each function should follow those that hold the same runs of bytes.
import { readFileSync, writeFileSync } from 'node:fs';

import { functionBodies, withFunctionNames } from './bundle/wasm-file.js';
import { main, run } from './process.js';

// These gave the least size of the values tried.
const RUN_BYTES = 5;
/** A run counts less by a factor of e for each such distance from where it last stood. */
const FADING_BYTES = 20_000;
/** A run that more functions hold is always near, and says nothing. */
const MAX_HOLDERS = 300;
/** A function's score is divided by this power of its number of runs. Below 1, long ones lead and short ones follow. */
const LENGTH_POWER = 0.8;
const LENGTH_BIAS = 8;

interface Run {
  holders: Candidate[];
  /** The weight of the place where it last stood. */
  weight: number;
}

interface Candidate {
  index: number;
  runs: Run[];
  /** What one shared run adds to its score. */
  share: number;
  score: number;
}

function findRuns(bodies: readonly Uint8Array[]): Candidate[] {
  const known = new Map<string, Run>();
  return bodies.map((body, index) => {
    const candidate: Candidate = { index, runs: [], share: 0, score: 0 };
    const bytes = Buffer.from(body).toString('latin1');
    for (let end = RUN_BYTES; end <= bytes.length; end++) {
      const key = bytes.slice(end - RUN_BYTES, end);
      if (!known.has(key)) known.set(key, { holders: [], weight: 0 });
      const found = known.get(key)!;
      if (found.holders.at(-1) === candidate) continue;
      found.holders.push(candidate);
      candidate.runs.push(found);
    }
    candidate.share = (candidate.runs.length + LENGTH_BIAS) ** -LENGTH_POWER;
    return candidate;
  });
}

/** Each function's place. The next is always the one that shares the most rare runs with the latest ones. */
function choosePlaces(bodies: readonly Uint8Array[]): number[] {
  const waiting = findRuns(bodies);
  const places = bodies.map(() => 0);
  // Later places weigh more, which is as if all earlier ones faded. A double holds this for 14 MB of code.
  let weight = 1;
  for (let place = 0; place < bodies.length; place++) {
    const next = waiting.reduce((best, candidate) => (candidate.score > best.score ? candidate : best));
    waiting.splice(waiting.indexOf(next), 1);
    places[next.index] = place;
    weight *= Math.exp(bodies[next.index].length / FADING_BYTES);
    for (const shared of next.runs) {
      if (shared.holders.length > MAX_HOLDERS) continue;
      const gain = (weight - shared.weight) * Math.log(bodies.length / shared.holders.length);
      shared.weight = weight;
      for (const holder of shared.holders) holder.score += gain * holder.share;
    }
  }
  return places;
}

await main(() => {
  const [file, optimizer, ...features] = process.argv.slice(2);
  const wasm = readFileSync(file);
  // wasm-opt renumbers the calls, but takes an order only from names.
  const names = choosePlaces(functionBodies(wasm)).map((place) => String(place).padStart(6, '0'));
  writeFileSync(file, withFunctionNames(wasm, names));
  const options = ['--reorder-functions-by-name', '--strip-debug', '--optimize-level=2', '--shrink-level=1'];
  run(optimizer, [...features, ...options, file, '-o', file]);
});
