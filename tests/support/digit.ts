import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { projectRoot } from '../../scripts/process.js';

export const DIGIT_MODEL = join(projectRoot, 'examples', 'digit', 'digit.tflite');
/** MNIST labels it 7. */
export const DIGIT_PICTURE = join(projectRoot, 'examples', 'digit', 'sample.png');

/** The digit model, with its output renamed. */
export function digitModelWithOutput(name: string): Buffer {
  const text = readFileSync(DIGIT_MODEL, 'latin1');
  return Buffer.from(
    text.replace(/StatefulPartitionedCall_1:0/, (old) => name.padEnd(old.length).slice(0, old.length)),
    'latin1',
  );
}
