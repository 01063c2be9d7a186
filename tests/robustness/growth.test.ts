// bench/growth.ts times these models. Here they are long enough to overflow the stack of anything that recurses.
import { expect, test } from '@jest/globals';
import { Session } from 'lanewise';

import { numbers } from '../support/cases.js';
import { LONG_MODELS } from './long-models.js';

const NODES = 20_000;

test.each(Object.entries(LONG_MODELS))('a long model of %s loads, runs and is freed', async (_, model) => {
  using session = await Session.load(model.make(NODES), { threads: 1 });
  const outputs = Object.values(await session.run({ x: model.x }));
  expect(outputs.length).toBe(session.outputs.length);
  expect(outputs.flatMap(numbers).every(Number.isFinite)).toBe(true);
});
