import { expect, test } from '@jest/globals';
import { Tensor, topK } from 'lanewise';

test('agrees with a stable sort, for every k', () => {
  const scores = Array.from({ length: 60 }, (_, index) => (index * 37) % 23);
  const sorted = scores.map((score, index) => ({ index, score })).sort((a, b) => b.score - a.score);
  for (let k = 0; k <= 62; k++) expect(topK(scores, k)).toEqual(sorted.slice(0, k));
});

test('takes tensors, keeps -Infinity and leaves out NaN', () => {
  expect(topK(new Tensor('float32', [NaN, -Infinity, 2, NaN]), 4)).toEqual([
    { index: 2, score: 2 },
    { index: 1, score: -Infinity },
  ]);
  expect(topK(new Tensor('int64', [1n, 5n]), 1)).toEqual([{ index: 1, score: 5 }]);
});

test('ranks float16 by value, not by its bits', () => {
  const [minusTwo, one, half] = [0xc000, 0x3c00, 0x3800];
  expect(topK(new Tensor('float16', Uint16Array.of(minusTwo, one, half)), 3).map(({ score }) => score)).toEqual([
    1, 0.5, -2,
  ]);
});

test.each([
  [[1], -1],
  [[1], 1.5],
  [undefined, 1],
  ['123', 1],
])('refuses the scores %j with k = %j', (scores, k) => {
  expect(() => topK(scores as never, k)).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
});
