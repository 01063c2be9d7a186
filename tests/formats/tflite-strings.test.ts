import { readFileSync } from 'node:fs';

import { expect, test } from '@jest/globals';
import { LanewiseError, Session, Tensor, type TensorType } from 'lanewise';

import { failure } from '../api/failure.js';

type Plain = Record<string, { type: TensorType; dims: number[]; data: number[] }>;

/** Written by make_tflite_strings.py. */
const cases: { name: string; model: string; inputs: Plain; outputs: Plain }[] = JSON.parse(
  readFileSync(new URL('tflite_strings.json', import.meta.url), 'utf8'),
);

const tensorsOf = (plain: Plain) =>
  Object.fromEntries(Object.entries(plain).map(([name, { type, data, dims }]) => [name, new Tensor(type, data, dims)]));

test.each(cases)("gives what TensorFlow's interpreter does: $name", async ({ model, inputs, outputs }) => {
  using session = await Session.load(Buffer.from(model, 'base64'), { threads: 1 });
  expect(await session.run(tensorsOf(inputs))).toEqual(tensorsOf(outputs));
});

test('a string that is not UTF-8 is refused', async () => {
  const model = Buffer.from(cases[0].model, 'base64');
  model[model.indexOf('café') + 4] = 0xff;
  await expect(Session.load(model)).rejects.toThrow(failure('INVALID_VALUE', 'not UTF-8'));
});

test('damage to the offsets of strings gives a typed error', async () => {
  const sound = Buffer.from(cases[0].model, 'base64');
  const end = sound.indexOf('thecafé');
  const codes = new Set<string>();
  // The count and six offsets come before the characters.
  for (let at = end - 7 * 4; at < end; at++) {
    const model = Buffer.from(sound);
    model[at] ^= 0x81;
    await Session.load(model, { threads: 1 }).then(
      (session) => session.dispose(),
      (error: LanewiseError) => codes.add(error.code),
    );
  }
  expect([...codes]).toEqual(['MODEL_INVALID']);
});
