// Times one network from each of the three formats, on one thread of the Node that runs this.
//   npx tsx bench/formats.ts

import { Session, Tensor } from 'lanewise';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';

import { sharedPath } from '../scripts/shared.js';
import { mobilenetV2, resnet18 } from './mxnet-twins.js';

const ROUNDS = 40;
const image = Float32Array.from({ length: 3 * 224 * 224 }, () => Math.random());

for (const [network, twin] of [
  ['mobilenet_v2', mobilenetV2],
  ['resnet18', resnet18],
] as const) {
  const file = (format: string): Buffer =>
    gunzipSync(readFileSync(sharedPath('models', 'timing', `${network}_f32.${format}.gz`)));
  const entrants = [];
  for (const source of [file('onnx'), file('tflite'), twin()]) {
    const session = await Session.load(source, { threads: 1 });
    const dims = session.format === 'tflite' ? [1, 224, 224, 3] : [1, 3, 224, 224];
    entrants.push({ session, feeds: { [session.inputs[0].name]: new Tensor('float32', image, dims) }, best: Infinity });
  }
  // The formats take turns, so that a busy moment slows them alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const entrant of entrants) {
      const start = performance.now();
      await entrant.session.run(entrant.feeds);
      entrant.best = Math.min(entrant.best, performance.now() - start);
    }
  }
  console.log(network, entrants.map(({ session, best }) => `${session.format} ${best.toFixed(1)} ms`).join(', '));
  for (const { session } of entrants) session.dispose();
}
