import type { TensorParts } from '../support/npy.js';

/** How `actual` differs by more than `bound`, if it does. A NaN matches only a NaN, and an infinity only itself. */
export function excess(actual: TensorParts, expected: TensorParts, bound: number): string | undefined {
  const [got, wanted] = [actual, expected].map(({ type, dims }) => `${type}[${dims.join()}]`);
  if (got !== wanted) return `it is ${got}, not ${wanted}`;
  if (sameBytes(actual, expected)) return undefined;
  const [values, goals] = [actual, expected].map(({ data }) =>
    data instanceof Float32Array ? data : Float32Array.from(data as never, Number),
  );
  const isInteger = expected.type !== 'float32';
  for (let i = 0; i < goals.length; i++) {
    const distance = Math.abs(values[i] - goals[i]);
    if (distance <= bound && distance < Infinity && !(isInteger && bound === 0)) continue;
    if (actual.data[i] === expected.data[i] || (Number.isNaN(values[i]) && Number.isNaN(goals[i]))) continue;
    return `element ${i} of ${got} is ${actual.data[i]}, not within ${bound} of ${expected.data[i]}`;
  }
  return undefined;
}

function sameBytes(a: TensorParts, b: TensorParts): boolean {
  const [left, right] = [a, b].map(({ data }) => Buffer.from(data.buffer, data.byteOffset, data.byteLength));
  return left.equals(right);
}

/** How their bytes differ, if they do. WebAssembly leaves the bits of a NaN open. */
export function byteDifference(actual: TensorParts, expected: TensorParts): string | undefined {
  const found = excess(actual, expected, 0);
  if (found !== undefined || sameBytes(actual, expected)) return found;
  const index = expected.data.findIndex((goal, position) => !Object.is(goal, actual.data[position]));
  return index < 0 ? undefined : `element ${index} is a zero of the other sign`;
}
