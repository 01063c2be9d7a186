// Operators whose result's size depends on the values. Each gets inputs of its own, from which that size is known.
import { tensorOf } from '../../onnx/protos.js';
import { eachRun, fixed, range } from '../dims.js';
import type { Pattern } from '../draft.js';

export const nonZero: Pattern = (g) => {
  const dims = range(g.dice.between(1, 3)).map(() => g.size() % 20);
  const feeds = eachRun(() => g.noise('bool', dims));
  const counts = feeds.map(({ data }) => (data as Uint8Array).filter(Boolean).length);
  const places = g.add('NonZero', [g.fed(feeds)], {}, { type: 'int64', dims: [fixed(dims.length), counts] });
  return g.add('Cast', [places], { to: 1 }, { type: 'float32' });
};

export const unique: Pattern = (g) => {
  const feeds = eachRun(() => g.noise('int64', [g.size()], -5, 20));
  const x = g.fed(feeds);
  const dims = [feeds.map(({ data }) => new Set(data as BigInt64Array).size)];
  const results = [{ dims }, { dims }, { dims: x.dims }, { dims }];
  const [values] = g.addMany('Unique', [x], { sorted: g.dice.between(0, 1) }, results);
  return g.add('Cast', [values], { to: 1 }, { type: 'float32' });
};

/** The boxes of a cluster overlap by far more than the threshold, and clusters do not touch. */
export const suppression: Pattern = (g) => {
  const { dice } = g;
  const [clusters, classes, most] = [dice.between(1, 9), dice.between(1, 3), dice.between(1, 9)];
  const count = clusters * dice.between(1, 5);
  const corners = (box: number): number[] =>
    [0, 20 * (box % clusters), 10, 20 * (box % clusters) + 10].map((edge) => edge + dice.real(0, 0.5));
  const boxes = g.fed(eachRun(() => tensorOf('float32', [1, count, 4], range(count).flatMap(corners))));
  const scores = g.fed(eachRun(() => g.noise('float32', [1, classes, count], 0.1, 1)));
  const dims = [fixed(classes * Math.min(clusters, most)), fixed(3)];
  const inputs = [boxes, scores, g.scalar(most, 'int64'), g.scalar(0.5)];
  const kept = g.add('NonMaxSuppression', inputs, {}, { type: 'int64', dims });
  return g.add('Cast', [kept], { to: 1 }, { type: 'float32' });
};
