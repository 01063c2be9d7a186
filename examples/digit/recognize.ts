// What `npm start` runs: reads the digit in sample.png.
import { fileURLToPath } from 'node:url';

import { cpuInfo, pixelsToTensor, Session, topK } from 'lanewise';
import sharp from 'sharp';

const WARM_UP_RUNS = 200;

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

const session = await Session.load(beside('digit.tflite'));
const [input] = session.inputs;
const { data, info } = await sharp(beside('sample.png')).greyscale().raw().toBuffer({ resolveWithObject: true });
const feeds = { [input.name]: await pixelsToTensor({ data, width: info.width, height: info.height }, { input }) };

for (let run = 0; run < WARM_UP_RUNS; run++) await session.run(feeds);
const start = performance.now();
const outputs = await session.run(feeds);
const time = performance.now() - start;
const [best] = topK(outputs[session.outputs[0].name], 1);

// Half blocks show two rows of pixels on each line.
const ink = (x: number, y: number): number => Number(data[y * info.width + x] > 127);
for (let y = 0; y < info.height; y += 2) {
  const line = Array.from({ length: info.width }, (_, x) => ' ▀▄█'[ink(x, y) + 2 * ink(x, y + 1)]).join('');
  if (line.trim()) console.log(line.trimEnd());
}
const kernels = new Set((await session.profile(feeds)).map(({ kernel }) => kernel));
console.log(`
The digit is ${best.index} (${(100 * best.score).toFixed(1)}% sure).
Time:    ${time.toFixed(3)} ms
Kernels: ${(await cpuInfo()).model} (${[...kernels].join(', ')})
Threads: ${session.threads}

For a model of your own: npm start -- MODEL INPUT`);
session.dispose();
