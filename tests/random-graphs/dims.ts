/** Each graph is run at this many sets of sizes. */
export const RUNS = 3;

/** The size of one axis in each of the runs. */
export type Dim = readonly number[];
export type Dims = readonly Dim[];

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
export const eachRun = <T>(make: (run: number) => T): T[] => range(RUNS).map(make);
export const fixed = (size: number): Dim => eachRun(() => size);
export const ONE = fixed(1);

export const isFixed = (dim: Dim): boolean => dim.every((size) => size === dim[0]);
export const isFull = (dim: Dim): boolean => !dim.includes(0);
export const sameDim = (a: Dim, b: Dim): boolean => a.every((size, run) => size === b[run]);
export const sameDims = (a: Dims, b: Dims): boolean => a.length === b.length && a.every((dim, i) => sameDim(dim, b[i]));

export const product = (dims: Dims): Dim => eachRun((run) => dims.reduce((count, dim) => count * dim[run], 1));
export const total = (dims: Dims): Dim => eachRun((run) => dims.reduce((sum, dim) => sum + dim[run], 0));
export const mostElements = (dims: Dims): number => Math.max(...product(dims));

/** Undefined if they do not fit each other in some run. */
export function broadcast(a: Dims, b: Dims): Dims | undefined {
  const rank = Math.max(a.length, b.length);
  const dims = range(rank).map((axis) => {
    const [left, right] = [a, b].map((side) => side[axis - rank + side.length] ?? ONE);
    return eachRun((run) => (left[run] === 1 ? right[run] : [1, left[run]].includes(right[run]) ? left[run] : NaN));
  });
  return dims.flat().includes(NaN) ? undefined : dims;
}
